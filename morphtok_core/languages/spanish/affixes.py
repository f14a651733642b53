"""The inventory of prefixes, suffixes and bound roots, and where each may attach."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from morphtok_core.languages.spanish.lexicon import Lemma
from morphtok_core.morphology import marks
from morphtok_core.morphology.tables import read_table

_AFTER_THEME_VOWEL = re.compile(r"(:i?[aeiáéí])[-.]")

_VERBS = ("ar", "er", "ir")
_KINDS = ("noun", "adjective", "verb")
_SHORTEST_HEAD = 3  # Letters before a final element.


class Suffix(NamedTuple):
    analysis: str
    length: int
    makes: frozenset[str]
    bases: frozenset[str]
    unknown_root: int | None  # The shortest root that is no word from which it may be cut.


class _Prefix(NamedTuple):
    analysis: str
    makes: frozenset[str]
    shortest_base: int
    unknown_root: int | None


def kind_of(lemma: Lemma) -> str:
    """What affixes select: a conjugation, `noun`, or `adjective`, which takes in gendered nouns."""
    if lemma.category == "verb":
        return marks.unaccent(lemma.word[-2:])
    return "noun" if lemma.category == "noun" else "adjective"


def _kinds(names: list[str]) -> frozenset[str]:
    return frozenset([*names, *(_VERBS if "verb" in names else ())])


class Affixes:
    def __init__(self, folder: Path) -> None:
        self._suffixes: dict[str, list[Suffix]] = defaultdict(list)
        for row in read_table(folder / "suffixes.tsv", "suffixes", "makes", "base", "root"):
            makes = _kinds(row.choices("makes", (*_KINDS, "unstressed", "rare", "late")))
            bases = _kinds(row.choices("base", _KINDS + _VERBS))
            for analysis in row.analyses("suffixes"):
                if not analysis.startswith(tuple(marks.MARKS)):
                    raise row.error(f"`{analysis}` must start with a mark, as in -{analysis}.")
                letters = marks.spell(analysis)
                suffix = Suffix(analysis, len(letters), makes, bases, row.number("root"))
                self._suffixes[letters].append(suffix)

        self._prefixes: dict[str, list[_Prefix]] = defaultdict(list)
        for row in read_table(folder / "prefixes.tsv", "prefixes", "makes", "base", "root"):
            makes = _kinds(row.choices("makes", (*_KINDS, "parasynthetic")))
            for analysis in row.analyses("prefixes"):
                if not analysis.endswith(("+", "=")):
                    raise row.error(f"`{analysis}` must end with + or =, as in {analysis}+.")
                prefix = _Prefix(analysis, makes, row.number("base") or 0, row.number("root"))
                self._prefixes[marks.spell(analysis)].append(prefix)

        self.bound_stems = [
            f"{prefix}+{root}" if prefix else root
            for row in read_table(folder / "roots.tsv", "roots", "prefixes")
            for root in row.analyses("roots")
            for prefix in row.analyses("prefixes")
        ]
        self._final_elements: dict[str, tuple[str, ...]] = {}
        for row in read_table(folder / "elements.tsv", "after", "elements"):
            for element in row.analyses("elements"):
                vowels = self._final_elements.get(element, ())
                self._final_elements[element] = (*vowels, *row.items("after"))

    def suffixes_of(self, lemma: Lemma) -> list[Suffix]:
        """The suffixes that could have made this lemma, longest first, but `late` ones last."""
        kind = kind_of(lemma)
        suffixes = [
            suffix
            for start in range(1, len(lemma.word))
            for suffix in self._suffixes.get(lemma.word[start:], ())
            if kind in suffix.makes
        ]
        return sorted(suffixes, key=lambda suffix: "late" in suffix.makes)

    def prefixes_of(self, word: str, kind: str) -> Iterator[tuple[str, str, str]]:
        """Yield each prefix, longest first, with the rest as written and as spelt alone."""
        for end in range(len(word) - 1, 0, -1):
            for prefix in self._prefixes.get(word[:end], ()):
                rest = word[end:]
                base = rest[1:] if rest.startswith("rr") else rest
                # Between vowels a root's first r is doubled, so a single one starts no root.
                soft_r = base == rest and rest[0] == "r" and word[end - 1] in "aeiou"
                if kind in prefix.makes and len(base) >= prefix.shortest_base and not soft_r:
                    yield prefix.analysis, rest, base

    def prefix_on_unknown_root(self, word: str, kind: str) -> str | None:
        """The longest prefix that may be cut though the rest is no word, with the word's accent."""
        bare = marks.unaccent(word)
        for end in range(len(word) - 1, 0, -1):
            for prefix in self._prefixes.get(bare[:end], ()):
                shortest = prefix.unknown_root
                if kind in prefix.makes and shortest and len(word) - end >= shortest:
                    return word[:end] + prefix.analysis[-1]
        return None

    def initial_element(self, letters: str) -> str | None:
        return next((prefix.analysis for prefix in self._prefixes.get(letters, ())), None)

    def final_element(self, stem: str) -> int | None:
        """Where the element that ends this stem starts: 3 in `biolog`."""
        for start in range(_SHORTEST_HEAD, len(stem)):
            after = self._final_elements.get(stem[start:])
            if after and (stem[:start].endswith(after) or stem[:start] in self._prefixes):
                return start
        return None

    def prefixes(self) -> list[str]:
        """Those that are not members of compounds."""
        return [word for word, rows in self._prefixes.items() if rows[0].analysis.endswith("+")]

    def morphemes(self) -> list[str]:
        """Every affix as a vocabulary names it: `des`, `##ción`."""
        pieces: list[str] = []
        for suffix in (suffix for rows in self._suffixes.values() for suffix in rows):
            written = suffix.analysis
            if "ar" in suffix.makes:  # Inflection cuts off the infinitive, or the gender vowel.
                written = written[:-2]
            elif "adjective" in suffix.makes:
                written = written.removesuffix("o")
            pieces += filter(None, marks.split(written))
        return self.prefixes() + ["##" + piece for piece in pieces]


def join_theme_vowels(analysis: str) -> str:
    """`join_theme_vowels("habit:a-ción")` is `"habit:ación"`."""
    return _AFTER_THEME_VOWEL.sub(r"\1", analysis)
