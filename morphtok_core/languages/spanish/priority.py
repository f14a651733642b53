"""Which analysis of a homograph goes into the index: `casa` the noun, or `cas:a` the verb."""

from collections.abc import Sequence
from enum import IntEnum
from pathlib import Path

from morphtok_core.languages.spanish.conjugation import Slot
from morphtok_core.languages.spanish.lexicon import CATEGORIES, CLOSED, Lemma
from morphtok_core.morphology.tables import read_table

Rank = tuple[int, int]  # The lowest wins: a kind of reading, then a place in the paradigm.
# After the invariable categories (§3.3.5).
_PAPER = ("verb", "noun", "gendered-noun", "adjective", "gendered-adjective", "name")


class _Kind(IntEnum):
    """Kinds of reading, from the likeliest."""

    USER = 0
    OVERRIDE = 1
    INVARIABLE = 2
    LISTED = 3
    NONFINITE = 4
    GENDERED = 5
    NOMINAL = 6
    NOMINAL_IN_S = 7  # Often a plural that the word list takes for a lemma.
    FINITE = 8
    NAME = 9
    RARE = 10


class Priority:
    def __init__(self, folder: Path, slots: Sequence[Slot], *, as_paper: bool) -> None:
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
        if self._as_paper:
            place = _PAPER.index(lemma.category) + 1 if lemma.category in _PAPER else 0
            return [(_Kind.INVARIABLE + place, number) for number in range(len(forms))]
        usual = self._verb if lemma.category == "verb" else [(_kind(lemma), 0)] * len(forms)
        return [
            (_Kind.OVERRIDE, rank[1]) if self._overrides.get(form) == lemma.category else rank
            for form, rank in zip(forms, usual, strict=True)
        ]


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
