"""Whether an affix leaves a known base more often than any other run of letters would."""

from collections.abc import Collection, Hashable, Iterable, Sequence

import numpy as np

from morphtok_core.native.jit import Array

_ROUNDS = 4
_DEVIATIONS, _FLUKES = 3, 2  # Matches within this much of what chance gives are ignored.
_FEW_WORDS = 5  # An affix of about so few words is credited with half of its matches.


def weigh_affixes(
    affixes: Iterable[str], contexts: Iterable[Hashable], matches: Sequence[Collection[str]]
) -> tuple[Array, Array]:
    """Return the odds that each cut is real, and the share of its affix's cuts that are.

    A cut has an affix, and `matches` the kinds of known base that the rest of its word is. Many
    match by chance, as often as other cuts in the same `context` do. An affix is credited with its
    excess for each kind of base, and what that explains is then taken out of the chance.
    """
    affix, context = number(affixes), number(contexts)
    cut = np.repeat(np.arange(len(matches)), list(map(len, matches)))
    kind = number(kind for kinds in matches for kind in kinds)
    words, in_context, odds = np.bincount(affix), np.bincount(context), np.zeros(len(affix))
    for matching in (cut[kind == each] for each in range(kind.max(initial=-1) + 1)):
        own_affix, own_context = affix[matching], context[matching]
        observed = np.bincount(own_affix, minlength=len(words))
        rivals = np.flatnonzero(observed[affix] > _FLUKES)
        rival_affix, rival_context, found = affix[rivals], context[rivals], np.zeros(len(matching))
        for _ in range(_ROUNDS):
            unexplained = np.bincount(own_context, 1 / (1 + found), len(in_context))
            chance = (unexplained + 0.02) / (in_context + 2)
            expected = np.bincount(rival_affix, chance[rival_context], len(words))
            excess = observed - expected - _DEVIATIONS * np.sqrt(expected) - _FLUKES
            rate = np.maximum(excess, 0) / (words - expected + 1)
            found = rate[own_affix] / chance[own_context]
        odds[matching] = np.maximum(odds[matching], found)
    return odds, (np.bincount(affix, odds / (1 + odds)) / (words + _FEW_WORDS))[affix]


def number(keys: Iterable[Hashable]) -> Array:
    """`number("abac")` is `[0, 1, 0, 2]`."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)
