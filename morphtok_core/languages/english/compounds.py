"""Compounds of two words, as `air=speed`, and of Greek and Latin elements, as `bio=logy`."""

from collections.abc import Callable, Iterator
from pathlib import Path

from morphtok_core.languages.english.lexicon import Lexicon
from morphtok_core.morphology import marks
from morphtok_core.morphology.tables import read_table

# The Zipf frequency that a member needs, by its length. Short words turn up in others by chance.
_COMMON_ENOUGH = {3: 3.3, 4: 2.7, 5: 2.1}
_PLAIN_MEMBER = 3.7  # And one of a word that may be a name: `Lockheed` has no `heed`.
_RARER_PLURAL = 1.1  # The plural of a name, as `Cunninghams`, is rarer than the name by more.
_SHORTEST_MEMBER = 3
_SHORTEST_BY_ELEMENT = 4  # The word beside an element.
_PLACES = ("first", "last", "never-first", "never-last", "in-names", "particle", "after-s")
_MEMBERS = frozenset({"noun", "verb", "adjective", "adverb", "number", "preposition"})


class Compounds:
    def __init__(self, lexicon: Lexicon, folder: Path, analyse: Callable[[str], str]) -> None:
        """`analyse` gives the cuts inside a member."""
        self._lexicon, self._analyse = lexicon, analyse
        self._members = set(filter(self._is_member, (*lexicon.core, *lexicon.lemmas_of)))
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
        return is_long_lemma or (len(word) >= _SHORTEST_BY_ELEMENT and word in self._members)

    def _native(self, word: str) -> Iterator[tuple[float, str]]:
        """Yield each cut into two words, with the frequency of the rarer."""
        lexicon, listed = self._lexicon, self._elements
        for head, tail in self._halves(word):
            if head in listed["never-first"] or tail in listed["never-last"]:
                continue
            is_linked = tail in listed["after-s"] and head[-1] == "s" and head not in lexicon.fixed
            if is_linked and head[:-1] in self._members and head[:-1] in lexicon.core:
                first = self._analyse(head[:-1]) + "~s"
            elif head in lexicon.core and head in self._members:
                first = self._analyse(head)
            else:
                continue
            rarer = min(lexicon.commonness(head), lexicon.commonness(tail))
            yield rarer, f"{first}={self._analyse(tail)}"

    def _halves(self, word: str) -> Iterator[tuple[str, str]]:
        """Yield each cut before a possible last member."""
        lexicon, is_listed = self._lexicon, self._lexicon.is_listed(word)
        for cut in range(_SHORTEST_MEMBER, len(word) - 1):
            head, tail = word[:cut], word[cut:]
            if tail in self._elements["particle"]:
                fits = "verb" in lexicon.categories.get(head, ())
            else:
                fits = len(tail) >= _SHORTEST_MEMBER and tail in self._members
            if fits and (is_listed or self._is_unlike_name(head, tail)):
                yield head, tail

    def _is_unlike_name(self, head: str, tail: str) -> bool:
        """What no dictionary lists is most often a name, unless its plural is in use too."""
        lexicon, word = self._lexicon, head + tail
        plural = lexicon.zipf.get(word + "s")
        has_plural = plural is not None and plural > lexicon.commonness(word) - _RARER_PLURAL
        rarer = min(lexicon.commonness(head), lexicon.commonness(tail))
        is_plain = rarer >= _PLAIN_MEMBER and min(len(head), len(tail)) > _SHORTEST_MEMBER
        in_names = self._elements["in-names"].keys() & {head, tail}
        return has_plural or (is_plain and not in_names)

    def _is_member(self, word: str) -> bool:
        """A common word of the core list, or a form of one."""
        lexicon = self._lexicon
        if word in lexicon.core:
            fits = not _MEMBERS.isdisjoint(lexicon.categories[word])
        else:
            lemmas = lexicon.lemmas_of.get(word, ())
            fits = any(lemma in lexicon.core and not lexicon.is_name(lemma) for lemma in lemmas)
        return fits and lexicon.commonness(word) >= _COMMON_ENOUGH.get(len(word), 0)
