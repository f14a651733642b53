"""The tagger of `tagger.py`, compiled: its features, its cuts, and a pass that fits its weights.

Words have at most MAX_WORD letters, which bounds the scratch. `Tagger` checks its arrays on load.
"""

from typing import NamedTuple

import numpy as np

from morphtok_core.morphology.index import MAX_WORD
from morphtok_core.morphology.tagger import (
    LONG,
    LONGEST_STEM,
    MASK,
    MULTIPLIER,
    PAIRED,
    REACH,
    SHORTEST_STEM,
)
from morphtok_core.native.jit import Array, inline, kernel, step

FEATURES = 2 * REACH + PAIRED * PAIRED + 3 + 6 + 4 * PAIRED
# The longest stem that ends at a gap, the longest that starts at it, and the longest across it.
_GAP = np.dtype(
    [(name, np.int64) for name in ("ending", "ending_kind", "starting", "starting_kind")]
    + [(name, np.int64) for name in ("across", "across_start")]
)
_SCRATCH = np.dtype(
    [
        ("word", np.int32, MAX_WORD),
        ("gaps", _GAP, MAX_WORD + 1),
        *((side, np.int64, MAX_WORD + REACH) for side in ("left", "right")),
        ("slots", np.int64, FEATURES),
    ],
    align=True,
)


class Lessons(NamedTuple):
    """Bare words back to back, as code points, and the chance of a cut before each letter."""

    letters: Array
    offsets: Array
    chances: Array


def new_scratch() -> Array:
    return np.zeros(1, _SCRATCH)


def stem_slots(stems: Array) -> Array:
    """A hash table of a `Tagger`'s stems. Over half its slots are 0, for empty."""
    slots = np.zeros(2 << len(stems).bit_length(), np.int64)
    if len(stems):
        _fill(slots, np.array(stems))
    return slots


@kernel
def _fill(slots: Array, stems: Array) -> None:
    for stem in stems:
        slots[_place(slots, stem >> 8)] = stem


@inline
def _place(slots: Array, key: int) -> int:
    """Return the slot that holds the stem with this digest, or else the empty one that would."""
    slot = (key & MASK) * len(slots) >> 32
    while slots[slot] and slots[slot] >> 8 != key:
        slot = slot + 1 & len(slots) - 1
    return slot


@inline
def _mix(state: int, value: int) -> int:
    return ((state ^ state >> 15) + value + 1) * MULTIPLIER & MASK


@step
def _find_stems(stems: Array, scratch: Array, length: int, longest: int) -> None:
    word, gaps = scratch[0]["word"], scratch[0]["gaps"]
    for place in range(length + 1):
        gap = gaps[place]
        gap["ending"] = gap["ending_kind"] = gap["starting"] = gap["starting_kind"] = 0
        gap["across"] = 0
    for start in range(length):
        key = 0
        for end in range(start + 1, min(length, start + longest) + 1):
            key, size = _mix(key, word[end - 1]), end - start
            kind = stems[_place(stems, key)] & 0xFF if size >= SHORTEST_STEM else 0
            if kind:
                gaps[start]["starting"], gaps[start]["starting_kind"] = size, kind
                if not gaps[end]["ending"]:
                    gaps[end]["ending"], gaps[end]["ending_kind"] = size, kind
        size = gaps[start]["starting"]
        for place in range(start + 1, start + size):
            if size >= gaps[place]["across"]:
                gaps[place]["across"], gaps[place]["across_start"] = size, start


@inline
def _add(slots: Array, number: int, first: int, second: int, size: int) -> int:
    slots[number] = _mix(_mix(_mix(0, number), first), second) * size >> 32
    return number + 1


@step
def _find_features(scratch: Array, length: int, gap: int, size: int) -> None:
    """Fill the scratch's `slots` with the places of the gap's features among `size` weights."""
    word, slots = scratch[0]["word"], scratch[0]["slots"]
    left, right, rest, n = scratch[0]["left"], scratch[0]["right"], length - gap, 0
    for reach in range(1, max(gap, REACH) + 1):
        left[reach] = _mix(left[reach - 1], word[gap - reach] if reach <= gap else 0)
    for reach in range(1, max(rest, REACH) + 1):
        right[reach] = _mix(right[reach - 1], word[gap + reach - 1] if reach <= rest else 0)
    for reach in range(1, REACH + 1):
        n = _add(slots, n, left[reach], 0, size)
        n = _add(slots, n, right[reach], 0, size)
    for back in range(1, PAIRED + 1):
        for on in range(1, PAIRED + 1):
            n = _add(slots, n, left[back], right[on], size)
    n = _add(slots, n, left[gap], 0, size)
    n = _add(slots, n, right[rest], 0, size)
    n = _add(slots, n, min(gap, LONG), min(rest, LONG), size)

    stems = scratch[0]["gaps"][gap]
    before = 2 * min(stems["ending"], LONG) + (stems["ending"] == gap)
    after = 2 * min(stems["starting"], LONG) + (stems["starting"] == rest)
    behind = gap - stems["across_start"] if stems["across"] else 0
    overhang = min(stems["across"] - behind, LONG)
    n = _add(slots, n, before, stems["ending_kind"], size)
    n = _add(slots, n, after, stems["starting_kind"], size)
    n = _add(slots, n, before, after, size)
    n = _add(slots, n, overhang, min(behind, LONG), size)
    n = _add(slots, n, overhang, before, size)
    n = _add(slots, n, overhang, after, size)
    for reach in range(1, PAIRED + 1):
        n = _add(slots, n, right[reach], before, size)
        n = _add(slots, n, right[reach], stems["ending_kind"], size)
        n = _add(slots, n, right[reach], overhang, size)
        n = _add(slots, n, left[reach], after, size)


@step
def tag_word(weights: Array, stems: Array, scratch: Array, length: int) -> int:
    """Return the cut mask of the scratch's `word`."""
    _find_stems(stems, scratch, length, LONGEST_STEM)
    cuts = 0
    for gap in range(1, length):
        _find_features(scratch, length, gap, len(weights))
        score = 0
        for slot in scratch[0]["slots"]:
            score += weights[slot]
        cuts |= (score > 0) << gap
    return cuts


@kernel
def fit(
    lessons: Lessons,
    rows: Array,
    longest: Array,
    stems: Array,
    scratch: Array,
    rate: float,
    state: Array,
) -> None:
    """Take a step of AdaGrad for each gap of these rows, knowing only stems up to `longest`.

    A row of `state` is a weight and the sum of its squared errors. There is no `exp`, since only
    arithmetic and square roots are rounded alike on every machine.
    """
    word, slots = scratch[0]["word"], scratch[0]["slots"]
    for number, row in enumerate(rows):
        start = lessons.offsets[row]
        length = lessons.offsets[row + 1] - start
        for letter in range(length):
            word[letter] = lessons.letters[start + letter]
        _find_stems(stems, scratch, length, longest[number])
        for gap in range(1, length):
            _find_features(scratch, length, gap, len(state))
            score = 0.0
            for slot in slots:
                score += state[slot, 0]
            error = lessons.chances[start + gap] - min(max(0.5 + score / 2, 0.0), 1.0)
            if error:
                for slot in slots:
                    state[slot, 1] += error * error
                    state[slot, 0] += rate * error / np.sqrt(state[slot, 1])
