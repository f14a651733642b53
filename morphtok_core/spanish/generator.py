"""The index generator (§3.3.4): every analysis of every form, and the choice of one."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Literal, NamedTuple

from morphtok_core.spanish import marks
from morphtok_core.spanish.affixes import Affixes
from morphtok_core.spanish.conjugation import Conjugator, Slot
from morphtok_core.spanish.derivation import Deriver
from morphtok_core.spanish.index import MAX_WORD, Entry, Index, cuts_of
from morphtok_core.spanish.inflection import Inflector
from morphtok_core.spanish.lexicon import CATEGORIES, CLOSED, NOTICE, Lemma, read_listed_lemmas
from morphtok_core.spanish.runtime import WordClass, read_rules
from morphtok_core.spanish.tables import DATA, read_table
from morphtok_core.spanish.user_lexicon import read_user_lexicon

_AFTER_THEME_VOWEL = re.compile(r"(:i?[aeiáéí])[-.]")
_INVARIABLE_CLASSES = {"adverb": WordClass.WORD | WordClass.ADVERB, "name": WordClass.NAME}


@dataclass(frozen=True)
class IndexOptions:
    priority: Literal["likeliest", "paper"] = "likeliest"  # Which analysis of a homograph wins.
    theme_vowel: Literal["apart", "suffix"] = "apart"  # `habit a ción` or `habit ación`.
    oversegment: bool = False  # `cas a`, since other words share the root.
    lexicons: tuple[str, ...] = ()  # Users' TSV files.


class Reading(NamedTuple):
    """One analysis of one form."""

    analysis: str
    lemma: Lemma
    form: str  # Its place in the paradigm: `plural`, `present.1s`.
    classes: int


class _Rank(IntEnum):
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


class Generator:
    def __init__(
        self,
        lemmas: Iterable[Lemma],
        lemma_of: Mapping[str, str],
        options: IndexOptions,
        folder: Path = DATA,
    ) -> None:
        """`lemma_of` is a word list, consulted for irregular plurals."""
        self._options = options
        self._affixes = Affixes(folder)
        self._conjugator = Conjugator(folder)
        self._inflector = Inflector(folder, lemma_of)
        self._rules = read_rules(folder)
        self._overrides = {
            word: row.choice("category", CATEGORIES)
            for row in read_table(folder / "readings.tsv", "category", "words")
            for word in row.analyses("words")
        }
        fixed = {
            marks.spell(analysis): analysis
            for row in read_table(folder / "cuts.tsv", "words")
            for analysis in row.analyses("words")
        }
        omitted = {
            word
            for row in read_table(folder / "omitted.tsv", "words")
            for word in row.items("words")
        }
        kept = (lemma for lemma in lemmas if lemma.word not in omitted)
        self.lemmas = _merge(kept, read_listed_lemmas(folder))
        for url in options.lexicons:
            self.lemmas = _merge(self.lemmas, _categorised(read_user_lexicon(url), self.lemmas))
        self._deriver = Deriver(self._affixes, self.lemmas, fixed)
        self._slot_classes = [_slot_classes(slot) for slot in self._conjugator.slots]

    def generate(self) -> tuple[Index, list[tuple[str, Reading]]]:
        """Return the index, and every form with each of its readings, the chosen ones first."""
        ranked: dict[tuple[int, int], list[tuple[str, Reading]]] = defaultdict(list)
        holders: Counter[str] = Counter()
        # Few verbs are in -er or -ir, and they are the common ones: `creo` is from `creer`.
        for lemma in sorted(self.lemmas, key=lambda lemma: lemma.word.endswith("ar")):
            readings = self.readings(lemma)
            analyses = " ".join(reading.analysis for reading in readings)
            holders.update(set(" ##".join(marks.split(analyses)).split()))
            ranks = self._ranks(lemma, len(readings))
            words = marks.spell(analyses).split()
            for word, reading, rank in zip(words, readings, ranks, strict=True):
                if word in self._overrides and self._is_override(word, lemma):
                    rank = min(rank, (_Rank.OVERRIDE, rank[1]))
                if len(word) <= MAX_WORD:
                    ranked[rank].append((word, reading))
        rows = [row for rank in sorted(ranked) for row in ranked[rank]]
        return Index.from_entries(
            _entries(rows), self._rules, self._morphemes(holders), NOTICE
        ), rows

    def readings(self, lemma: Lemma) -> list[Reading]:
        """Every form of a lemma."""
        analysis = self._deriver.analyse(lemma)
        if lemma.category == "verb":
            forms = self._conjugator.conjugate(analysis)
            names = [slot.name for slot in self._conjugator.slots]
            classes = self._slot_classes
        elif lemma.nominal:
            singulars, plurals = self._inflector.inflect(lemma, self._oversegment(lemma, analysis))
            forms = singulars + plurals
            names = ["singular"] * len(singulars) + ["plural"] * len(plurals)
            kind = WordClass.NOUN if lemma.category.endswith("noun") else WordClass.ADJECTIVE
            classes = [WordClass.WORD | kind] * len(singulars)
            classes[0] |= WordClass.MASCULINE
            classes += [WordClass.WORD | WordClass.PLURAL] * len(plurals)
        else:
            forms, names = [analysis], [""]
            classes = [_INVARIABLE_CLASSES.get(lemma.category, WordClass.WORD)]
        if self._options.theme_vowel == "suffix":
            forms = [_AFTER_THEME_VOWEL.sub(r"\1", form) for form in forms]
        return [
            Reading(form, lemma, name, int(bits))
            for form, name, bits in zip(forms, names, classes, strict=True)
        ]

    def _oversegment(self, lemma: Lemma, analysis: str) -> str:
        """Cut the final vowel of a root that other words share."""
        ends_in_root = marks.types(analysis)[-1] == "root" and lemma.word[-1] in "aoe"
        if self._options.oversegment and ends_in_root and self._deriver.shares_stem(lemma):
            return analysis if lemma.gendered else f"{analysis[:-1]}.{analysis[-1]}"
        return analysis

    def _ranks(self, lemma: Lemma, forms: int) -> list[tuple[int, int]]:
        """How likely each form of a lemma is beside its homographs: the lowest wins."""
        if lemma.source == "user":
            return [(_Rank.USER, 0)] * forms
        if self._options.priority == "paper":
            order = ("verb", "noun", "gendered-noun", "adjective", "gendered-adjective", "name")
            place = order.index(lemma.category) if lemma.category in order else -1
            return [(_Rank.INVARIABLE + 1 + place, slot) for slot in range(forms)]
        if lemma.category == "verb":
            return [
                (_slot_rank(slot), number) for number, slot in enumerate(self._conjugator.slots)
            ]
        return [(_lemma_rank(lemma), 0)] * forms

    def _is_override(self, word: str, lemma: Lemma) -> bool:
        return self._options.priority == "likeliest" and self._overrides[word] == lemma.category

    def _morphemes(self, holders: Counter[str]) -> list[str]:
        """The grammar's own affixes, then the rest by the number of lemmas that hold them."""
        inventory = self._affixes.morphemes()
        for rule in self._rules:
            if rule.side == "suffix":
                inventory += ["##" + piece for piece in rule.affix.split("-")[1:]]
        by_holders = sorted(holders, key=lambda name: (-holders[name], name))
        return list(dict.fromkeys(inventory + by_holders))


def _merge(lemmas: Iterable[Lemma], listed: Iterable[Lemma]) -> list[Lemma]:
    """A listed word replaces the earlier lemma whose category it corrects."""

    def key(lemma: Lemma) -> tuple[str, str]:
        apart = lemma.category in ("verb", "name", "form")
        return lemma.word, lemma.category if apart else ""

    listed = list(listed)
    replaced = {key(lemma) for lemma in listed}
    return listed + [lemma for lemma in lemmas if key(lemma) not in replaced]


def _categorised(rows: Iterable[Lemma], lemmas: list[Lemma]) -> Iterator[Lemma]:
    """A row with no category is about every lemma spelt so, or else about that one form."""
    categories = defaultdict(list)
    for lemma in lemmas:
        categories[lemma.word].append(lemma.category)
    for row in rows:
        for category in [row.category] if row.category else categories.get(row.word, ["form"]):
            yield row._replace(category=category)


def _lemma_rank(lemma: Lemma) -> _Rank:
    if lemma.category in (*CLOSED, "adverb", "form"):
        return _Rank.INVARIABLE
    if lemma.source == "table":
        return _Rank.LISTED
    if lemma.category == "name":
        return _Rank.NAME
    if lemma.gendered:
        return _Rank.GENDERED
    return _Rank.NOMINAL_IN_S if lemma.word.endswith("s") else _Rank.NOMINAL


def _slot_rank(slot: Slot) -> _Rank:
    if "rare" in slot.traits:
        return _Rank.RARE
    return _Rank.NONFINITE if "nonfinite" in slot.traits else _Rank.FINITE


def _slot_classes(slot: Slot) -> int:
    classes = 0 if "rare" in slot.traits else WordClass.WORD | WordClass.VERB
    classes |= WordClass.HOST if "host" in slot.traits else 0
    return int(classes | (WordClass.LITERARY_HOST if "literary-host" in slot.traits else 0))


def _entries(rows: list[tuple[str, Reading]]) -> Iterator[Entry]:
    """Each form has the cuts of its first reading and the classes of them all."""
    chosen: dict[str, str] = {}
    classes: dict[str, int] = defaultdict(int)
    for word, reading in rows:
        chosen.setdefault(word, reading.analysis)
        classes[word] |= reading.classes
    for word, analysis in chosen.items():
        yield Entry(word, cuts_of(marks.split(analysis)), classes[word])
