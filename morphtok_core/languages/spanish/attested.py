"""Lemmas that the word list lacks, found among the spellings that people use.

One odd spelling proves nothing, so a noun or an adjective must be seen with its plural. Names and
English words are taken too, whole, so that no run-time rule cuts them.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from morphtok_core.languages.spanish.inflection import accented_spellings
from morphtok_core.languages.spanish.lexicon import Lemma, category_endings
from morphtok_core.languages.spanish.usage import Usage
from morphtok_core.morphology import marks

# The least frequencies, in a million words. They keep the index's growth under a tenth.
_RAREST_NAME = 0.3
_RAREST_FOREIGN = 0.15
_COMMON_NAME = 1.0  # Only such a name is preferred to a word that is spelt like it.

_NAME_RATIO = 2  # A name has a capital this many times as often as not.
_HOMOGRAPH_RATIO = 12  # Or this many, if it is also a word.
_SHORTEST = 4
_CLITIC = re.compile(r"(?:l[aeo]s?|[mts]e|nos)$")
_HOST = re.compile(r"(?:[aedlnrz]|ndo|mos|^di)$")  # How a verb form that takes clitics ends.
_DIMINUTIVE = re.compile(r"(.+?)(?:e?c)?(?:it|ill)[oa]s?")
_LEFT_TO_THE_RULES = re.compile(r"(?:it|ill|[ií]sim|az)[oa]$")
_NO_NAME = re.compile(
    r"(?:ci[oó]n|miento|mente|ismo|idad|uría|dor|dora|[ií]sim.|[^r]ense)(?:e?s)?$"
)
# However rare, a name or an English word is held if it ends like a derived word or a verb.
_MISLEADING = re.compile(
    r"(?:(?:[aei]n|er|[ai]d|it|ill|os|ic|ari|ud|az)[oa]s?|[óí]n|és|a[lr]|a?nte|ble|ando)$"
)
_SYLLABLE = (
    r"(?:[bcfgp][lr]|[dt]r|ch|ll|rr|qu|ps|[bcdfghjlmnñprstvxyz])?"
    r"[aeiouáéíóúü]{1,3}+(?:[bn]s|[bcdglmnprstxyz])?"
)
_SPANISH = re.compile(f"(?:{_SYLLABLE})+")


class Attested:
    """The spellings in use that a word list does not explain."""

    def __init__(self, lemma_of: Mapping[str, str], usage: Usage) -> None:
        self._lemma_of, self._usage = lemma_of, usage
        self._known = set(map(marks.unaccent, lemma_of))
        self._slips = {  # Common words with a letter left out.
            word[:i] + word[i + 1 :]
            for word in filter(usage.is_common, usage.lower)
            for i in range(len(word))
        }
        new = [word for word in usage.lower if self._is_new(word) and not self._is_name(word)]
        self._foreign = sorted(filter(self._is_foreign, new))
        self.spanish = set(new).difference(self._foreign)

    def lemmas(self, folder: Path, informal: Collection[str]) -> Iterator[Lemma]:
        """`informal` are other spellings of known words, and so no lemmas."""
        usage, endings = self._usage, category_endings(folder)
        for word in sorted(self.spanish.difference(informal, self._slips)):
            if category := self._category(word):
                guess = next((name for name, ends in endings if word.endswith(ends)), "")
                is_adjective = (category, guess) == ("noun", "adjective")
                yield Lemma(word, "adjective" if is_adjective else category, "usage")
        for word, frequency in sorted(usage.capitalised.items()):
            if _is_worth_holding(word, frequency, _RAREST_NAME) and self._is_name(word):
                is_homograph = word in self._lemma_of and is_mostly_a_name(word, usage)
                if is_homograph or self._is_new(word):
                    yield Lemma(word, "name", "usage")
        for word in self._foreign:
            frequency = usage.of(word) + usage.capitalised.get(word, 0)
            if _is_worth_holding(word, frequency, _RAREST_FOREIGN):
                yield Lemma(word, "foreign", "usage")

    def _is_new(self, word: str) -> bool:
        """Neither a known word, whatever its accents, nor one with clitics."""
        bare = marks.unaccent(word)
        if bare in self._known:
            return False
        while clitic := _CLITIC.search(bare):
            bare = bare[: clitic.start()]
            if bare in self._known and _HOST.search(bare):
                return False
        return True

    def _is_name(self, word: str) -> bool:
        """Capitalised, but not as a title's words are, nor a plain diminutive like `Golfito`."""
        capitalised = self._usage.capitalised.get(word, 0)
        if capitalised < self._usage.of(word) * _NAME_RATIO or _NO_NAME.search(word):
            return False
        if capitalised < _COMMON_NAME and (diminutive := _DIMINUTIVE.fullmatch(word)):
            return not any(self._usage.is_common(diminutive[1] + vowel) for vowel in "aoe")
        return True

    def _is_foreign(self, word: str) -> bool:
        """English, or spelt as no Spanish word is and capitalised too often for a slip."""
        if word in self._usage.english:
            return True
        capitalised = self._usage.capitalised.get(word, 0)
        return capitalised * _NAME_RATIO > self._usage.of(word) and not _SPANISH.fullmatch(word)

    def _category(self, word: str) -> str | None:
        """The category of a word that is the lemma of a paradigm in use."""
        stem = word[:-2] + marks.unaccent(word[-2:])
        plural = word + "s" if word[-1] in "aeiou" else re.sub("z$", "c", stem) + "es"
        if plural not in self.spanish or len(word) < _SHORTEST or _LEFT_TO_THE_RULES.search(word):
            return None
        if plural in self._slips:  # `despus` is `después`, and no plural of `despu`.
            return None
        if not _SPANISH.fullmatch(word) or self._has_a_commoner_form(word):
            return None
        feminine = stem.removesuffix("o") + "a"
        is_gendered = word.endswith(("o", "or", "ón", "és")) and feminine in self.spanish
        return "gendered-adjective" if is_gendered else "noun"

    def _has_a_commoner_form(self, word: str) -> bool:
        """The rules explain a feminine by its masculine, and `geolocalizacion` by its accent."""
        others = accented_spellings(word) if word.isascii() else []
        if word.endswith("a"):
            others += [word[:-1] + "o", word[:-1]]
        return any(self._usage.of(other) >= self._usage.of(word) / 2 for other in others)


def is_mostly_a_name(word: str, usage: Usage) -> bool:
    """Whether a name is likelier than the word spelt like it: `Valencia` than `val-encia`."""
    capitalised = usage.capitalised.get(word, 0)
    return capitalised >= max(_COMMON_NAME, usage.of(word) * _HOMOGRAPH_RATIO)


def unaccented_names(lemmas: Collection[Lemma]) -> list[Lemma]:
    """`garcia` is held, and not found by a rule, which would find names after prefixes too."""
    names = {lemma.word for lemma in lemmas if lemma.category == "name"}
    return [Lemma(name, "name", "usage") for name in sorted({*map(marks.unaccent, names)} - names)]


def _is_worth_holding(word: str, frequency: float, rarest: float) -> bool:
    return len(word) > 2 and (frequency >= rarest or bool(_MISLEADING.search(word)))
