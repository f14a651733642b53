"""Fitting a tagger: to the noisy cuts of many words, or to a user's few exact ones."""

from collections.abc import Mapping, Sequence

import numpy as np

from morphtok_core.morphology.index import MAX_WORD, Entry
from morphtok_core.morphology.letters import LetterTable
from morphtok_core.morphology.tagger import LONGEST_STEM, SHORTEST_STEM, Tagger, digest
from morphtok_core.morphology.tagger_kernel import FEATURES, Lessons, fit, new_scratch, stem_slots
from morphtok_core.native.jit import Array

_WEIGHTS = 1 << 20
_UNIT = 4096  # The integer score of a sure cut.
_INERTIA = 0.1
_RATE, _LEAST_STEPS = 0.025, 300_000
_EAGERNESS = 0.3  # Induced cuts miss more than they invent, so a chance of 35% is enough.
_HIDDEN_SHARE, _HIDDEN_FROM = 0.3, (3, 10)
_EXACT_RATE, _EXACT_PASSES, _MOST_EXACT_STEPS = 0.03, 5, 1_000_000
_CONVINCING = 100  # The more examples past about so many, the nearer to half the old weights get.


def teach(
    words: Sequence[str], chances: Array, stems: Mapping[str, int], table: LetterTable
) -> Tagger:
    """`chances` has the chance of a cut before each letter, and `stems` the kind of each stem."""
    kinds = {
        digest(*map(ord, table.bare(stem))): kind
        for stem, kind in stems.items()
        if SHORTEST_STEM <= len(stem) <= LONGEST_STEM
    }
    keys = np.array(sorted(key << 8 | kind for key, kind in kinds.items()), np.int64)
    random = np.random.RandomState(0)  # Unlike newer generators, it is the same in every NumPy.
    rows = np.resize(random.permutation(len(words)), max(len(words), _LEAST_STEPS))
    # Every word's own stem is known. Hiding the long ones shows what a new word looks like.
    is_hidden = random.rand(len(rows)) < _HIDDEN_SHARE
    longest = np.where(is_hidden, random.randint(*_HIDDEN_FROM, len(rows)), LONGEST_STEM)
    start = np.zeros(_WEIGHTS)
    weights = _fit(_lessons(words, chances, table), rows, longest, keys, start, _RATE)
    return Tagger(_rounded(weights + _EAGERNESS / FEATURES), keys)


def correct(tagger: Tagger | None, entries: Sequence[Entry], table: LetterTable) -> Tagger:
    """Return the tagger, or a new one, taught these words' cuts."""
    tagger = tagger or Tagger(np.zeros(_WEIGHTS, np.int16), np.zeros(0, np.int64))
    cuts = [entry.cuts >> gap & 1 for entry in entries for gap in range(len(entry.word))]
    lessons = _lessons([entry.word for entry in entries], np.array(cuts), table)
    steps = min(_EXACT_PASSES * len(entries), _MOST_EXACT_STEPS)
    rows = np.resize(np.random.RandomState(0).permutation(len(entries)), steps)
    start = tagger.weights / _UNIT * (1 + _CONVINCING / (_CONVINCING + len(entries))) / 2
    weights = _fit(lessons, rows, np.full(steps, LONGEST_STEM), tagger.stems, start, _EXACT_RATE)
    return Tagger(_rounded(weights), tagger.stems)


def _lessons(words: Sequence[str], chances: Array, table: LetterTable) -> Lessons:
    letters = np.frombuffer(table.bare("".join(words)).encode("utf-32-le"), "<i4").copy()
    offsets = np.cumsum([0, *map(len, words)], dtype=np.int64)
    if len(chances) != len(letters) or np.diff(offsets).max(initial=0) > MAX_WORD:
        raise ValueError(f"each letter needs a chance, in words of at most {MAX_WORD}")
    return Lessons(letters, offsets, chances.astype(np.float32))


def _fit(
    lessons: Lessons, rows: Array, longest: Array, stems: Array, weights: Array, rate: float
) -> Array:
    state = np.column_stack([weights, np.full(len(weights), _INERTIA)]).astype(np.float32)
    fit(lessons, rows, longest, stem_slots(stems), new_scratch(), rate, state)
    return state[:, 0]


def _rounded(weights: Array) -> Array:
    return np.array(np.rint(weights * _UNIT).clip(-(2**15), 2**15 - 1), np.int16)
