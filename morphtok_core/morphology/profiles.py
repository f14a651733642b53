"""Which of several languages a word is likeliest in, by how rare its runs of letters are."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from morphtok_core.morphology.marks import fold
from morphtok_core.morphology.tagger import MASK, MULTIPLIER

SLOTS = 1 << 20
UNCLAIMED = -1
_LONGEST_RUN, _TELLING_RUN = 5, 3
_UNSEEN = 96  # The cost of a run that a language lacks. A cost is in quarters of a bit.
_MOST_UNSEEN = 0.25  # Of a word's runs of `_TELLING_RUN` letters, for a language to claim it.
_BATCH = 20_000


def learn_profile(words: Sequence[str]) -> NDArray[np.uint8]:
    """Return the cost of each run of letters in a language, by its hash."""
    letters, _ = _spaced(words)
    counts = np.bincount(np.concatenate(list(_runs(letters))), minlength=SLOTS)
    # The exponent of a float is exact on every machine, as a logarithm is not.
    costs = np.frexp(np.square(np.square(len(letters) / np.maximum(counts, 1))))[1]
    return np.where(counts, costs.clip(0, _UNSEEN - 1), _UNSEEN).astype(np.uint8)


def choose_languages(profiles: NDArray[np.uint8], words: Sequence[str]) -> NDArray[np.int64]:
    """Return the row of each word's likeliest profile, or UNCLAIMED if it is unlike even that."""
    chosen = np.empty(len(words), np.int64)
    for first in range(0, len(words), _BATCH):
        letters, starts = _spaced(words[first : first + _BATCH])
        runs, lengths = list(_runs(letters)), np.diff(starts, append=len(letters))
        costs = [np.add.reduceat(costs[runs].sum(axis=0), starts) for costs in profiles]
        best = np.argmin(costs, axis=0)
        is_unseen = profiles[np.repeat(best, lengths), runs[_TELLING_RUN - 1]] == _UNSEEN
        is_unlike = np.add.reduceat(is_unseen, starts, dtype=np.int64) > _MOST_UNSEEN * lengths
        chosen[first : first + _BATCH] = np.where(is_unlike, UNCLAIMED, best)
    return chosen


def _spaced(words: Sequence[str]) -> tuple[NDArray[np.uint64], NDArray[np.int64]]:
    """Return the folded words' code points, each word followed by a space, and their starts."""
    text = fold(" ".join([*words, ""])).encode("utf-32-le")
    starts = np.cumsum([0, *(len(word) + 1 for word in words)], dtype=np.int64)
    return np.frombuffer(text, "<u4").astype(np.uint64), starts[:-1]


def _runs(letters: NDArray[np.uint64]) -> Iterator[NDArray[np.int64]]:
    """For each length, the slot of the run that ends at each letter. Spaces go before a word."""
    state, earlier = np.zeros_like(letters), letters
    for _ in range(_LONGEST_RUN):
        state = ((state ^ state >> 15) + earlier + 1) * MULTIPLIER & MASK
        yield (state * SLOTS >> 32).astype(np.int64)
        earlier = np.roll(np.where(letters == ord(" "), letters, earlier), 1)
