"""Compounds of two words, as `air=speed`, and of Greek and Latin elements, as `bio=logy`."""

from collections.abc import Callable, Iterator
from pathlib import Path

from morphtok_core.languages.english.lexicon import Lexicon
from morphtok_core.morphology import marks
from morphtok_core.morphology.tables import read_table

# The Zipf frequency that a member needs, by its length. Short words turn up in others by chance.
_COMMON_ENOUGH = {3: 3.4, 4: 2.8, 5: 2.3}
_SHORTEST_MEMBER = 3
_SHORTEST_BY_ELEMENT = 4  # The word beside an element.
_PLACES = ("first", "last", "never-first", "never-last", "name-last", "particle", "after-s")
_MEMBERS = frozenset({"noun", "verb", "adjective", "adverb", "number", "preposition"})


class Compounds:
    def __init__(self, lexicon: Lexicon, folder: Path, analyse: Callable[[str], str]) -> None:
        """`analyse` gives the cuts inside a member."""
        self._lexicon, self._analyse = lexicon, analyse
        self._elements: dict[str, dict[str, str]] = {place: {} for place in _PLACES}
        for row in read_table(folder / "elements.tsv", "place", "elements"):
            analyses = {marks.spell(analysis): analysis for analysis in row.analyses("elements")}
            self._elements[row.choice("place", _PLACES)] |= analyses

    def cut(self, word: str) -> str | None:
        if self._lexicon.is_name(word):
            return None
        if learned := next(self._learned(word), None):
            return learned
        _, analysis = max(self._native(word), default=(0, None))
        return analysis

    def _learned(self, word: str) -> Iterator[str]:
        firsts, lasts = self._elements["first"], self._elements["last"]
        for cut in reversed(range(_SHORTEST_MEMBER, len(word) - _SHORTEST_MEMBER + 1)):
            head, tail = word[:cut], word[cut:]
            if head in firsts and tail in lasts:
                yield f"{firsts[head]}={lasts[tail]}"
            elif head in firsts and self._stands_by_element(tail):
                yield f"{firsts[head]}={self._analyse(tail)}"
            elif tail in lasts and head[-1] in "io" and self._stands_by_element(head[:-1]):
                yield f"{self._analyse(head[:-1])}~{head[-1]}={lasts[tail]}"

    def _stands_by_element(self, word: str) -> bool:
        lexicon = self._lexicon
        is_long_lemma = len(word) > 6 and word in lexicon.categories and not lexicon.is_name(word)
        return is_long_lemma or (len(word) >= _SHORTEST_BY_ELEMENT and self._is_member(word))

    def _native(self, word: str) -> Iterator[tuple[float, str]]:
        """Yield each cut into two words, with the frequency of the rarer."""
        lexicon, listed = self._lexicon, self._elements
        for head, tail in self._halves(word):
            if head in listed["never-first"] or tail in listed["never-last"]:
                continue
            if head in lexicon.core and self._is_member(head):
                first = self._analyse(head)
            elif tail in listed["after-s"] and head[-1] == "s" and self._is_member(head[:-1]):
                first = self._analyse(head[:-1]) + "~s"
            else:
                continue
            rarer = min(lexicon.commonness(head), lexicon.commonness(tail))
            yield rarer, f"{first}={self._analyse(tail)}"

    def _halves(self, word: str) -> Iterator[tuple[str, str]]:
        """Yield each cut before a possible last member."""
        is_listed = self._lexicon.is_listed(word)
        # What no dictionary lists is most often a name, so it needs longer members.
        shortest = _SHORTEST_MEMBER if is_listed else _SHORTEST_MEMBER + 1
        for cut in range(shortest, len(word) - 1):
            head, tail = word[:cut], word[cut:]
            if tail in self._elements["particle"]:
                fits = is_listed and "verb" in self._lexicon.categories.get(head, ())
            else:
                fits = len(tail) >= shortest and self._is_member(tail)
            if fits and (is_listed or tail not in self._elements["name-last"]):
                yield head, tail

    def _is_member(self, word: str) -> bool:
        """A common word of the core list, or a form of one."""
        lexicon = self._lexicon
        if word in lexicon.core:
            fits = not _MEMBERS.isdisjoint(lexicon.categories[word])
        else:
            lemmas = lexicon.lemmas_of.get(word, ())
            fits = any(lemma in lexicon.core and not lexicon.is_name(lemma) for lemma in lemmas)
        return fits and lexicon.commonness(word) >= _COMMON_ENOUGH.get(len(word), 0)
