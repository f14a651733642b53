"""Which analysis of a homograph goes into the index: `casa` the noun, or `cas:a` the verb."""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from pathlib import Path
from statistics import median

from morphtok_core.languages.spanish.attested import is_mostly_a_name
from morphtok_core.languages.spanish.conjugation import Slot
from morphtok_core.languages.spanish.lexicon import CATEGORIES, CLOSED, Lemma
from morphtok_core.languages.spanish.usage import Usage
from morphtok_core.morphology.tables import read_table

_WITNESSES = ("infinitive", "gerund", "present.3p", "present.1p", "preterite.3s")
_VERBAL_SHARE = 0.7  # Well over a half, since the estimate is rough.

Rank = tuple[int, int]  # The lowest wins: a kind of reading, then a place in the paradigm.
# After the invariable categories (§3.3.5).
_PAPER = ("verb", "noun", "gendered-noun", "adjective", "gendered-adjective", "name")
_NOUN_RATIO = 4  # `pata` is too many times as common as `pato` to be its feminine.


class VerbModel:
    def __init__(
        self, slots: Sequence[Slot], paradigms: Iterable[Sequence[str]], usage: Usage
    ) -> None:
        """Learn from common verbs how frequent each form is beside the infinitive."""
        self._usage = usage
        self._witnesses = [number for number, slot in enumerate(slots) if slot.name in _WITNESSES]
        ratios = [[usage.of(form) / usage.of(forms[0]) for form in forms] for forms in paradigms]
        self._ratios = [median(column) for column in zip(*ratios, strict=True)]

    def likely_forms(self, forms: Sequence[str]) -> set[str]:
        """`forms` has a word for each slot."""
        if not self._ratios or not self._usage.of(forms[0]):
            return set()
        scale = median(
            self._usage.of(forms[number]) / self._ratios[number]
            for number in self._witnesses
            if self._ratios[number]
        )
        return {
            form
            for form, ratio in zip(forms, self._ratios, strict=True)
            if 0 < self._usage.of(form) * _VERBAL_SHARE <= scale * ratio
        }


class _Kind(IntEnum):
    """Kinds of reading, from the likeliest."""

    USER = 0
    OVERRIDE = 1
    INVARIABLE = 2
    LISTED = 3
    LIKELY_NAME = 4
    NONFINITE = 5
    LIKELY_FINITE = 6
    LIKELY_NOUN = 7
    GENDERED = 8
    NOMINAL = 9
    NOMINAL_IN_S = 10  # Often a plural that the word list takes for a lemma.
    FINITE = 11
    ATTESTED = 12
    NAME = 13
    RARE = 14


class Priority:
    def __init__(
        self, folder: Path, slots: Sequence[Slot], usage: Usage, verbs: VerbModel, *, as_paper: bool
    ) -> None:
        self._usage, self._verbs = usage, verbs
        self._as_paper = as_paper
        self._verb = [(_verb_kind(slot), number) for number, slot in enumerate(slots)]
        self._overrides = {
            word: row.choice("category", CATEGORIES)
            for row in read_table(folder / "readings.tsv", "category", "words")
            for word in row.analyses("words")
        }

    def ranks(self, lemma: Lemma, forms: Sequence[str]) -> Sequence[Rank]:
        """How likely each form of a lemma is beside its homographs."""
        if lemma.source == "user":
            return [(_Kind.USER, 0)] * len(forms)
        if self._as_paper and lemma.source != "usage":
            place = _PAPER.index(lemma.category) + 1 if lemma.category in _PAPER else 0
            return [(_Kind.INVARIABLE + place, number) for number in range(len(forms))]
        if lemma.source == "usage":
            return [(self._attested_kind(lemma), 0)] * len(forms)
        if lemma.category == "verb":
            usual = self._verb_ranks(forms)
        else:
            usual = [(_Kind.LIKELY_NOUN if self._is_likely_noun(lemma) else _kind(lemma), 0)]
            usual *= len(forms)
        return [
            (_Kind.OVERRIDE, rank[1]) if self._overrides.get(form) == lemma.category else rank
            for form, rank in zip(forms, usual, strict=True)
        ]

    def _attested_kind(self, lemma: Lemma) -> _Kind:
        if lemma.nominal:
            return _Kind.ATTESTED
        wins = not self._as_paper and is_mostly_a_name(lemma.word, self._usage)
        return _Kind.LIKELY_NAME if wins else _Kind.NAME

    def _verb_ranks(self, forms: Sequence[str]) -> list[Rank]:
        likely = self._verbs.likely_forms(forms)
        return [
            (_Kind.LIKELY_FINITE if kind == _Kind.FINITE and form in likely else kind, number)
            for form, (kind, number) in zip(forms, self._verb, strict=True)
        ]

    def _is_likely_noun(self, lemma: Lemma) -> bool:
        if lemma.category != "noun" or lemma.source == "table" or not lemma.word.endswith("a"):
            return False
        masculine = self._usage.of(lemma.word[:-1] + "o")
        return 0 < masculine * _NOUN_RATIO < self._usage.of(lemma.word)


def _kind(lemma: Lemma) -> _Kind:
    if lemma.category in (*CLOSED, "adverb", "form"):
        return _Kind.INVARIABLE
    if lemma.source == "table":
        return _Kind.LISTED
    if lemma.category == "name":
        return _Kind.NAME
    if lemma.gendered:
        return _Kind.GENDERED
    return _Kind.NOMINAL_IN_S if lemma.word.endswith("s") else _Kind.NOMINAL


def _verb_kind(slot: Slot) -> _Kind:
    if "rare" in slot.traits:
        return _Kind.RARE
    return _Kind.NONFINITE if "nonfinite" in slot.traits else _Kind.FINITE
