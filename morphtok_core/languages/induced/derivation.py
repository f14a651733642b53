"""Cuts inside the stems of lemmas: suffixes, prefixes and compounds, from the other lemmas."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from morphtok_core.languages.induced.evidence import weigh_affixes
from morphtok_core.languages.induced.paradigms import Form, shared_length
from morphtok_core.native.jit import Array

_LONGEST_SUFFIX, _LONGEST_PREFIX = 9, 7  # A suffix includes its lemma's ending.
_SHORTEST_BASE = 3  # One that is not known to stand alone, or is part of a compound.
_KINDS = 16  # Of base: the commonest endings that their lemmas have. The rest are `_OTHER`.
_LEMMA, _OTHER = "=", "~"
# The lists lack many bases, so the odds of a match understate an affix. Short bases match easily.
_SUFFIX_CREDIT, _PREFIX_CREDIT, _SHORT_CREDIT = 2.0, 4.0, 0.3
_SUREST_UNMATCHED = 0.9
_PRODUCTIVE = 0.1  # The share of a prefix's cuts that are real, for it to vouch for a bound base.
_NEGLIGIBLE = 0.05


class _Analysis(NamedTuple):
    gap: int
    odds: float
    has_left: bool  # Whether what lies left of the gap is a known base, and so brings its cuts.
    has_right: bool
    link: int = 0  # The letters before the gap that only join two bases, and are cut off too.


class Derivations:
    """The lemmas' stems, as the cuts of inflection leave them, and how they build on each other."""

    def __init__(self, forms: Sequence[Form], offsets: Sequence[int], inflection: Array) -> None:
        self._forms, self._offsets, self._inflection = forms, offsets, inflection
        self._rows = {form.word: row for row, form in enumerate(forms)}
        self._stem_ends: dict[str, int] = {}  # by lemma
        self._bases: dict[str, dict[str, str]] = {}  # For each, a lemma of each kind that has it.
        self._uses = Counter[str]()
        self._find_bases()
        self._chances = {lemma: [0.0] * len(lemma) for lemma in self._stem_ends}
        self._analyse()

    def chances(self) -> Array:
        """For each letter of the forms, the chance that its lemma is cut before it."""
        found: list[float] = []
        for word, lemma, start, *_ in self._forms:
            own = self._carried(lemma, word[start:])
            found += [0.0] * start + own + [0.0] * (len(word) - start - len(own))
        return np.array(found)

    def stems(self) -> dict[str, int]:
        """Each base with a number that says if it stands alone, inflects, and builds many words."""
        return {
            base: (_LEMMA in kinds)
            + 2 * (len(kinds) > (_LEMMA in kinds))
            + 4 * min(self._uses[base].bit_length(), 4)
            for base, kinds in self._bases.items()
        }

    def _find_bases(self) -> None:
        is_cut, found = (self._inflection > 0.5).tobytes(), {}
        for (word, lemma, start, *_), offset in zip(self._forms, self._offsets, strict=False):
            cut = is_cut.find(1, offset + start + 1, offset + len(word))
            if word == lemma:
                self._stem_ends[lemma] = len(word) if cut < 0 else cut - offset
                found[lemma, _LEMMA] = lemma
            if cut >= 0:
                base = word[start : cut - offset]
                kind = lemma[len(base) :][-3:] if lemma.startswith(base) else _OTHER
                found.setdefault((base, kind), lemma)
        common = dict(Counter(kind for _, kind in found).most_common(_KINDS))
        for (base, kind), lemma in found.items():
            self._bases.setdefault(base, {})[kind if kind in common else _OTHER] = lemma

    def _analyse(self) -> None:
        """Analyses of one type compete, and each passes on the cuts of its bases."""
        rivals: dict[tuple[str, int], list[_Analysis]] = defaultdict(list)
        for number, analyses in enumerate((self._suffixes(), self._prefixes(), self._compounds())):
            for lemma, analysis in analyses:
                rivals[lemma, number].append(analysis)
        for lemma, number in sorted(rivals, key=lambda key: len(key[0])):  # Bases come first.
            total, found = 1.0, [0.0] * len(lemma)
            for analysis in rivals[lemma, number]:
                total += analysis.odds
            for gap, odds, has_left, has_right, link in rivals[lemma, number]:
                if (chance := odds / total) < _NEGLIGIBLE:
                    continue
                for place in {gap - link, gap}:
                    found[place] += chance
                left, right = (0, lemma[: gap - link]), (gap, lemma[gap:])
                for start, base in [left] * has_left + [right] * has_right:
                    self._uses[base] += chance > 0.5
                    for place, inner in enumerate(self._inside(base, lemma), start):
                        found[place] += chance * inner
            self._chances[lemma] = list(map(max, self._chances[lemma], found))

    def _inside(self, base: str, derived: str) -> list[float]:
        if base in self._chances:
            return self._chances[base]
        for lemma in self._bases.get(base, {}).values():
            if lemma != derived:
                return self._carried(lemma, base)
        if (row := self._rows.get(base)) is None:
            return []
        inflected = self._inflection[self._offsets[row] : self._offsets[row + 1]].tolist()
        stem = self._carried(self._forms[row].lemma, base)
        return [*map(max, stem, inflected), *inflected[len(stem) :]]

    def _carried(self, lemma: str, word: str) -> list[float]:
        """The lemma's chances, as far as the word is spelt like it."""
        return self._chances[lemma][: min(shared_length(lemma, word) + 1, len(word))]

    def _suffixes(self) -> Iterator[tuple[str, _Analysis]]:
        cuts = [
            (lemma, gap)
            for lemma, end in self._stem_ends.items()
            for gap in range(max(2, len(lemma) - _LONGEST_SUFFIX), end)
        ]
        bases = ((lemma, self._bases.get(lemma[:gap])) for lemma, gap in cuts)
        odds, shares = weigh_affixes(
            (lemma[gap:] for lemma, gap in cuts),
            ((min(gap, 8), lemma[gap - 1]) for lemma, gap in cuts),
            [[k for k in kinds if kinds[k] != lemma] if kinds else () for lemma, kinds in bases],
        )
        for (lemma, gap), matched, unmatched in _likely(cuts, odds, shares):
            matched *= _SUFFIX_CREDIT * _credit(gap)
            best = max(matched, unmatched * (gap >= _SHORTEST_BASE))
            yield lemma, _Analysis(gap, best, matched > 0, False)

    def _prefixes(self) -> Iterator[tuple[str, _Analysis]]:
        ends = self._stem_ends
        cuts = [
            (lemma, gap)
            for lemma, end in ends.items()
            for gap in range(1, min(end - 2, len(lemma) - _SHORTEST_BASE, _LONGEST_PREFIX) + 1)
        ]

        def match(lemma: str, gap: int) -> tuple[str, ...]:
            if lemma[gap:] in ends:
                return (_LEMMA,)
            is_stem = gap + _SHORTEST_BASE <= ends[lemma] < len(lemma)
            return ("stem",) if is_stem and lemma[gap : ends[lemma]] in self._bases else ()

        def weigh() -> tuple[Array, Array]:
            contexts = ((min(len(lemma) - gap, 9), lemma[gap]) for lemma, gap in cuts)
            return weigh_affixes((lemma[:gap] for lemma, gap in cuts), contexts, matches)

        matches = [match(*cut) for cut in cuts]
        # A base that never stands alone is known by following several prefixes: re-duce, in-duce.
        letters_before = defaultdict(set)
        for lemma, gap in map(cuts.__getitem__, np.flatnonzero(weigh()[1] > _PRODUCTIVE)):
            letters_before[lemma[gap:]].add(lemma[gap - 1])
        for number, (lemma, gap) in enumerate(cuts):
            before = None if matches[number] else letters_before.get(lemma[gap:])
            if before and before != {lemma[gap - 1]}:
                matches[number] = ("bound",)
        for (lemma, gap), matched, unmatched in _likely(cuts, *weigh()):
            matched *= _PREFIX_CREDIT * _credit(ends[lemma] - gap)
            best = max(matched, unmatched * (ends[lemma] - gap >= _SHORTEST_BASE))
            yield lemma, _Analysis(gap, best, False, matched > 0)

    def _compounds(self) -> Iterator[tuple[str, _Analysis]]:
        """Both sides are known, at lengths at which that is commoner than either alone suggests."""
        firsts, ends = set(chain(self._bases, self._rows)), self._stem_ends
        counts, both, unjoined = Counter[tuple[int, int, bool, bool]](), [], []
        for lemma, end in ends.items():
            for gap in range(_SHORTEST_BASE, min(end - 2, len(lemma) - _SHORTEST_BASE) + 1):
                lengths = min(gap, 7), min(len(lemma) - gap, 7)
                left, right = lemma[:gap] in firsts, lemma[gap:] in ends
                counts[*lengths, left, right] += 1
                if left and right:
                    both.append((lemma, gap, lengths))
                elif right and len(lemma) - gap > _SHORTEST_BASE:
                    unjoined.append((lemma, gap))
        for lemma, gap, lengths in both:
            alone = (counts[*lengths, True, False] + 1) * (counts[*lengths, False, True] + 1)
            odds = counts[*lengths, True, True] * (counts[*lengths, False, False] + 1) / alone - 1
            if odds > 0:
                yield lemma, _Analysis(gap, odds * _credit(min(lengths)), True, True)
        yield from self._linked(unjoined)

    def _linked(self, heads: Sequence[tuple[str, int]]) -> Iterator[tuple[str, _Analysis]]:
        """Compounds with a letter or two between their bases: Beruf-s-gruppe."""
        cuts = [
            (lemma, gap, link)
            for lemma, gap in heads
            for link in (1, 2)
            if gap - link >= _SHORTEST_BASE
        ]
        odds, _ = weigh_affixes(
            (lemma[gap - link : gap] for lemma, gap, link in cuts),
            (min(gap - link, 8) for _, gap, link in cuts),
            [(_LEMMA,) * (lemma[: gap - link] in self._bases) for lemma, gap, link in cuts],
        )
        for (lemma, gap, link), each in zip(cuts, odds.tolist(), strict=True):
            if each:
                yield lemma, _Analysis(gap, each * _SUFFIX_CREDIT, True, True, link)


def _credit(base_length: int) -> float:
    return _SHORT_CREDIT if base_length <= _SHORTEST_BASE else 1


def _likely(
    cuts: Sequence[tuple[str, int]], odds: Array, shares: Array
) -> Iterator[tuple[tuple[str, int], float, float]]:
    """Yield the cuts worth a look, with the odds from their base and from their affix alone."""
    rows = np.flatnonzero((odds > _NEGLIGIBLE) | (shares > _NEGLIGIBLE))
    # As many bases are taken to be missing from the lists as were found.
    unmatched = np.minimum(shares[rows] / (1 - shares[rows]), _SUREST_UNMATCHED)
    chosen = map(cuts.__getitem__, rows.tolist())
    return zip(chosen, odds[rows].tolist(), (unmatched / (1 - unmatched)).tolist(), strict=True)
