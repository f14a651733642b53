"""Compounds of two words of the lexicon."""

from collections.abc import Callable, Mapping, Sequence

from morphtok_core.languages.spanish.lexicon import Lemma
from morphtok_core.languages.spanish.usage import Usage
from morphtok_core.morphology import marks

_SHORTEST_MEMBER = 4
_SHORTEST_IN_O = 6  # Of each member. Shorter ones parse by chance.
_INFINITIVES = {"a": ("ar",), "e": ("er", "ir")}


class Compounder:
    def __init__(
        self, by_word: Mapping[str, Sequence[Lemma]], analyse: Callable[[Lemma], str], usage: Usage
    ) -> None:
        self._by_word, self._analyse, self._usage = by_word, analyse, usage

    def with_plural(self, word: str) -> str | None:
        """`sac:a=corcho.s`: a verb and a plural noun."""
        if not word.endswith("s"):
            return None
        for cut in range(_SHORTEST_MEMBER, len(word) - _SHORTEST_MEMBER):
            stem, vowel = word[: cut - 1], word[cut - 1]
            if not any(stem + ending in self._by_word for ending in _INFINITIVES.get(vowel, ())):
                continue
            for plural in filter(word.endswith, ("s", "es")):
                if noun := self._member(word[cut:].removesuffix(plural)):
                    return f"{stem}:{vowel}={noun}.{plural}"
        return None

    def of_common_words(self, word: str) -> str | None:
        """`alz:a=cuello`, `pern~i=largo`, `convexo=cóncavo`. Only a rare word is so plain."""
        if not self._usage.is_rare(word):
            return None
        for cut in range(_SHORTEST_MEMBER, len(word) - _SHORTEST_MEMBER):
            rest = word[cut:]
            first = self._usage.is_common(rest) and self._first_member(word[:cut], rest)
            if first and (second := self._member(rest)):
                return first + second
        return None

    def _first_member(self, head: str, rest: str) -> str | None:
        stem, vowel = head[:-1], head[-1]
        if vowel == "i" and any(lemma.gendered for lemma in self._by_word.get(rest, ())):
            return f"{stem}~i=" if self._has_common(stem, ("a", "o", "e")) else None
        if vowel == "o" and min(len(head), len(rest)) >= _SHORTEST_IN_O:
            return f"{head}=" if self._has_common(stem, ("o", "a", "e", "al")) else None
        return f"{stem}:{vowel}=" if self._has_common(stem, _INFINITIVES.get(vowel, ())) else None

    def _has_common(self, stem: str, endings: Sequence[str]) -> bool:
        words = (stem + ending for ending in endings)
        return any(word in self._by_word and self._usage.is_common(word) for word in words)

    def _member(self, written: str) -> str | None:
        lemmas = self._by_word.get(written[1:] if written.startswith("rr") else written)
        return marks.carry(self._analyse(lemmas[0]), written) if lemmas else None
