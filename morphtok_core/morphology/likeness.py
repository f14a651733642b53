"""Learning how an index's words are spelt, so that a rule can tell a likely root from noise."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from morphtok_core.morphology.index import Index


class Likeness(NamedTuple):
    """A root is spelt like a class of words if each run of `letters` letters in it occurs at least
    `times` times among them. A word's start and end count as letters. Higher values are stricter.
    """

    letters: int = 3  # From 2 to `MAX_GRAM`.
    times: int = 3


DEFAULT_LIKENESS = Likeness()


def learn_grams(index: Index, likeness: Likeness = DEFAULT_LIKENESS) -> Index:
    """Return the index with the runs of letters that its guessing rules consult."""
    guessing = [rule for rule in index.rules if rule.guesses and rule.accepts]
    wanted = sorted({(rule.gram_set, rule.accepts) for rule in guessing})
    return replace(index, grams={key: _grams(index, classes, likeness) for key, classes in wanted})


def _grams(index: Index, classes: int, likeness: Likeness) -> frozenset[str]:
    """Follow `grams_of`, for all the words of these classes at once."""
    chosen, lengths = index.classes & classes != 0, np.diff(index.offsets)
    letters = index.letters[np.repeat(chosen, lengths)]
    gap = likeness.letters - 1
    text = np.insert(letters, np.repeat(np.cumsum(lengths[chosen], dtype=np.int64), gap), 0)
    keys = np.zeros(len(text), np.int64)
    for back in range(min(likeness.letters, len(text))):
        keys[back:] |= text[: len(text) - back].astype(np.int64) << 8 * back
    keys = keys[keys & 0xFFFF != 0]  # A word's end counts once.
    distinct, counts = np.unique(keys, return_counts=True)
    return frozenset(
        index.table.decode(key.to_bytes(likeness.letters)).replace("\0", " ")
        for key in distinct[counts >= likeness.times].tolist()
    )
