"""The tables of affixes, and the bases that each affix could have left in a word."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from morphtok_core.languages.english.lexicon import CATEGORIES
from morphtok_core.languages.english.spelling import Respeller, Spelling
from morphtok_core.morphology import marks
from morphtok_core.morphology.tables import Row, read_table

_KINDS = (*CATEGORIES, "participle")
_SHORTEST_STEM = 2


class Affix(NamedTuple):
    analysis: str  # With its marks: `-ness`, `un+`.
    bases: frozenset[str]
    makes: frozenset[str]  # Empty for the categories of the base.
    trust: int | None
    form: str = ""  # Of an inflection.


class _Ending(NamedTuple):
    affix: Affix
    after: re.Pattern[str]
    respeller: Respeller


class Suffixes:
    """The inflections, or the derivational suffixes."""

    def __init__(self, endings: Iterable[_Ending]) -> None:
        self._by_letters: dict[str, list[_Ending]] = defaultdict(list)
        for ending in endings:
            self._by_letters[marks.spell(ending.affix.analysis)].append(ending)
        self._tails = {letters[i:] for letters in self._by_letters for i in range(len(letters))}

    def morphemes(self) -> list[str]:
        analyses = (end.affix.analysis for ends in self._by_letters.values() for end in ends)
        return ["##" + piece for analysis in analyses for piece in marks.split(analysis)[1:]]

    def strip(self, word: str, words: Container[str]) -> Iterator[tuple[str, str, Affix]]:
        """Yield each stem, base among `words` and suffix: `happi`, `happy`, `-ness`."""
        for cut in reversed(range(_SHORTEST_STEM, len(word))):
            stem, tail = word[:cut], word[cut:]
            if tail not in self._tails:
                break
            for affix, after, respeller in self._by_letters.get(tail, ()):
                if after.search(stem):
                    for base in respeller.bases(stem):
                        if base in words:
                            yield stem, base, affix


class Prefixes:
    def __init__(self, folder: Path) -> None:
        self._by_letters: dict[str, list[tuple[Affix, re.Pattern[str]]]] = defaultdict(list)
        columns = ("prefixes", "base", "makes", "before", "trust")
        for row in read_table(folder / "prefixes.tsv", *columns):
            for analysis in row.analyses("prefixes"):
                if not analysis.endswith("+"):
                    raise row.error(f"`{analysis}` must end in +.")
                affix = Affix(
                    analysis, _kinds(row, "base"), _kinds(row, "makes"), row.number("trust")
                )
                self._by_letters[marks.spell(analysis)].append((affix, row.pattern("before")))
        self._heads = {
            letters[: i + 1] for letters in self._by_letters for i in range(len(letters))
        }

    def morphemes(self) -> list[str]:
        return list(self._by_letters)

    def strip(self, word: str, words: Container[str]) -> Iterator[tuple[str, Affix]]:
        """Yield each base among `words`, and its prefix."""
        for cut in range(1, len(word)):
            if word[:cut] not in self._heads:
                break
            for affix, before in self._by_letters.get(word[:cut], ()):
                if word[cut:] in words and before.match(word[cut:]):
                    yield word[cut:], affix


def read_inflections(folder: Path) -> Suffixes:
    spelling, endings = Spelling(folder), []
    columns = ("endings", "form", "base", "after", "replaces", "trust")
    for row in read_table(folder / "inflection.tsv", *columns):
        bases = _kinds(row, "base")
        for analysis in _marked_suffixes(row, "endings"):
            affix = Affix(analysis, bases, frozenset(), row.number("trust"), row.text("form"))
            endings.append(_Ending(affix, row.pattern("after"), spelling.before(analysis, row)))
    return Suffixes(endings)


def read_suffixes(folder: Path) -> Suffixes:
    spelling, endings = Spelling(folder), []
    columns = ("suffixes", "makes", "base", "replaces", "trust")
    for row in read_table(folder / "suffixes.tsv", *columns):
        for analysis in _marked_suffixes(row, "suffixes"):
            affix = Affix(analysis, _kinds(row, "base"), _kinds(row, "makes"), row.number("trust"))
            endings.append(_Ending(affix, re.compile(""), spelling.before(analysis, row)))
    return Suffixes(endings)


def _marked_suffixes(row: Row, column: str) -> list[str]:
    for analysis in (analyses := row.analyses(column)):
        if not analysis.startswith(("-", ".")):
            raise row.error(f"`{analysis}` must begin with its mark, - or a full stop.")
    return analyses


def _kinds(row: Row, column: str) -> frozenset[str]:
    return frozenset(row.choices(column, _KINDS))
