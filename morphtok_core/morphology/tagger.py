"""A linear model that cuts any word: each gap is cut if its features' weights add up to over 0.

The features of a gap are the letters on either side of it, and the known stems that end at it,
start at it or run across it. Saved tokenizers depend on them, so they never change: other features
need a new format version. This is their readable definition, and `tagger_kernel` follows it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

REACH = 7  # The most letters on one side of a gap that a feature holds, but for the whole side.
PAIRED = 3  # The most on each side, in a feature of both.
SHORTEST_STEM, LONGEST_STEM = 2, 24
LONG = 9  # Greater lengths are not told apart.
MULTIPLIER, MASK = 0x9E3779B1, 0xFFFFFFFF


@dataclass(frozen=True, eq=False)
class Tagger:
    weights: NDArray[np.int16]  # By the top bits of a feature's hash.
    stems: NDArray[np.int64]  # The `digest` of each, above 8 bits of its kind, in order.

    def __post_init__(self) -> None:
        # The kernel checks no bounds, and relies on these.
        shapes = [(array.dtype.name, array.ndim) for array in (self.weights, self.stems)]
        if shapes != [("int16", 1), ("int64", 1)] or len(self.weights).bit_count() != 1:
            raise ValueError("the arrays of the tagger have the wrong shape")
        if (np.diff(self.stems >> 8) <= 0).any() or (self.stems & 0xFF == 0).any():
            raise ValueError("the tagger's stems are out of order, or have no kind")

    @cached_property
    def kinds(self) -> dict[int, int]:
        return dict(zip((self.stems >> 8).tolist(), (self.stems & 0xFF).tolist(), strict=True))

    def cuts(self, word: str) -> int:
        """Return the cut mask of a word, which its index has made `bare`."""
        codes, size = list(map(ord, word)), len(self.weights)
        stems = list(_stems_in(codes, self.kinds))

        def score(gap: int) -> int:
            features = enumerate(_features(codes, gap, stems))
            return sum(self.weights.item(digest(n, *each) * size >> 32) for n, each in features)

        return sum(1 << gap for gap in range(1, len(word)) if score(gap) > 0)


def mix(state: int, value: int) -> int:
    return ((state ^ state >> 15) + value + 1) * MULTIPLIER & MASK


def digest(*values: int) -> int:
    return reduce(mix, values, 0)


class _Stem(NamedTuple):
    length: int = 0
    start: int = -1
    end: int = -1
    kind: int = 0  # From 1 to 255. Whoever lists the stems chooses what it means.


def _stems_in(word: list[int], kinds: Mapping[int, int]) -> Iterator[_Stem]:
    for start in range(len(word)):
        digests = accumulate(word[start : start + LONGEST_STEM], mix, initial=0)
        for length, key in enumerate(digests):
            if length >= SHORTEST_STEM and key in kinds:
                yield _Stem(length, start, start + length, kinds[key])


def _features(word: list[int], gap: int, stems: list[_Stem]) -> Iterator[tuple[int, int]]:
    """Yield two numbers for each feature. Zeros stand before the word and after it."""
    left = list(accumulate(word[:gap][::-1] + [0] * REACH, mix, initial=0))
    right = list(accumulate(word[gap:] + [0] * REACH, mix, initial=0))
    rest = len(word) - gap
    for reach in range(1, REACH + 1):
        yield left[reach], 0
        yield right[reach], 0
    for back in range(1, PAIRED + 1):
        for on in range(1, PAIRED + 1):
            yield left[back], right[on]
    yield left[gap], 0
    yield right[rest], 0
    yield min(gap, LONG), min(rest, LONG)

    ending = max((stem for stem in stems if stem.end == gap), default=_Stem())
    starting = max((stem for stem in stems if stem.start == gap), default=_Stem())
    across = max((stem for stem in stems if stem.start < gap < stem.end), default=_Stem())
    before = 2 * min(ending.length, LONG) + (ending.start == 0)
    after = 2 * min(starting.length, LONG) + (starting.end == len(word))
    overhang = min(across.end - gap, LONG) if across.length else 0
    yield before, ending.kind
    yield after, starting.kind
    yield before, after
    yield overhang, min(gap - across.start, LONG) if across.length else 0
    yield overhang, before
    yield overhang, after
    for reach in range(1, PAIRED + 1):
        yield right[reach], before
        yield right[reach], ending.kind
        yield right[reach], overhang
        yield left[reach], after
