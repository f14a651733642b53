"""Cuts in and before the endings of forms, from how each lemma's forms differ."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from morphtok_core.languages.induced.evidence import number
from morphtok_core.languages.induced.paradigms import Form
from morphtok_core.native.jit import Array

_SHORTEST_STEM = 2
_COMPARED = 3  # Letters of an ending: longer runs have too few examples.
_UNBRANCHED = 0.3  # The mixing that is supposed where no other form parts from this one.
_LEAST_MIXING, _LEAST_WHOLE = 0.01, 0.03  # No share is so sure as to rule a cut out.
# The odds are multiplied by these for a cut one letter after a whole form, and inside the stem.
_AFTER_FORM, _IN_STEM = 0.2, 0.1
_EVEN_ODDS = 16
_PREFIXED_FORMS, _PREFIX_CHANCE = 20, 0.9


def inflection_chances(forms: Sequence[Form], offsets: Sequence[int]) -> Array:
    """Return the chance of a cut before each letter of the forms, which start at `offsets`.

    A cut is the likelier the more ways the lemma's forms go on from it, the more letters come
    before the same ending elsewhere, and the more often that ending follows a whole stem. It also
    needs *mixing*: `talos|sa` parts from `talos|ta`, but that choice only ever follows an `s`.
    """
    places, endings, choices, letters, ways, at_end, doubts = [], [], [], [], [], [], []
    for (word, _, start, end, shared, branches), offset in zip(forms, offsets, strict=False):
        previous: tuple[str, ...] = ()
        for gap in range(shared, len(word)):
            onward = branches.get(word[shared:gap], ())
            if gap >= start + _SHORTEST_STEM and (onward or 0 < end <= gap):
                ending = word[gap:]
                rival = onward and onward[onward[0][:1] == ending[0]]  # the shortest other way
                places.append(offset + gap)
                endings.append(ending)
                choices.append((ending[:_COMPARED], rival))
                letters.append(word[gap - 1])
                ways.append(len(onward) or 1)
                at_end.append(gap == end)
                doubt = _AFTER_FORM if previous and not previous[0] else 1.0
                doubts.append(doubt * _IN_STEM if gap < end else doubt)
            previous = onward
    ending_ids, letter_ids, branching = number(endings), number(letters), np.array(ways, np.int64)
    variety, with_ending, _ = _letters_before(ending_ids, letter_ids)
    _, with_choice, commonest = _letters_before(number(choices), letter_ids)
    mixing = np.where(branching > 1, (with_choice - commonest) / (with_choice + 1), _UNBRANCHED)
    whole = np.bincount(ending_ids, at_end)[ending_ids] / (with_ending + 1)
    strength = branching**3 * variety * (mixing + _LEAST_MIXING) * np.sqrt(whole + _LEAST_WHOLE)
    odds = np.square(strength * doubts / _EVEN_ODDS)

    chances = np.zeros(offsets[-1])
    chances[places] = odds / (1 + odds)
    prefixes = Counter(form.word[: form.start] for form in forms if form.start)
    for form, offset in zip(forms, offsets, strict=False):
        if form.start and prefixes[form.word[: form.start]] >= _PREFIXED_FORMS:
            chances[offset + form.start] = _PREFIX_CHANCE
    return chances


def _letters_before(keys: Array, letters: Array) -> tuple[Array, Array, Array]:
    """For each row: its key's distinct letters, its rows, and those with the commonest letter."""
    width = letters.max(initial=0) + 1
    pairs, counts = np.unique(keys * width + letters, return_counts=True)
    commonest = np.zeros(keys.max(initial=0) + 1, np.int64)
    np.maximum.at(commonest, pairs // width, counts)
    return np.bincount(pairs // width)[keys], np.bincount(keys)[keys], commonest[keys]
