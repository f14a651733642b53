"""Cutting a word by finding the simpler word that explains it.

`unhappiness` is explained by `unhappy`, and that by `happy`, and each inherits the cuts of its
base. Nothing is cut from a root that is no word, so `reduce` and `nasal` stay whole.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from morphtok_core.languages.english.affixes import Affix, Prefixes, read_inflections, read_suffixes
from morphtok_core.languages.english.compounds import Compounds
from morphtok_core.languages.english.lexicon import Lexicon
from morphtok_core.morphology import marks

# These are on the Zipf scale, where 1 is a factor of ten.
_STEP = 0.5  # What a point of trust, or a letter of the base, is worth.
_FLOOR = 2.6  # A rarer word is judged as if it were this common, or any base would explain it.
_DOUBT = 1.0  # Against a base outside the core list, which may owe its frequency to a name.
_SUFFIX_FIRST = 2.0  # `revision` is from `revise`, although `vision` is commoner.
_PRODUCTIVE = 3  # The trust from which an affix is cut from a word that no dictionary lists.
_SHORTEST_BASE = 3
_LONG_BASE = 6  # So many letters seldom make a word by chance.
_INFLECTION = re.compile(r"\.(?=[^-+=.]*$)")


class Parse(NamedTuple):
    analysis: str
    base: str = ""  # The word that explains it.
    affix: Affix | None = None  # The outermost.


class Analyser:
    def __init__(self, lexicon: Lexicon, folder: Path) -> None:
        self._lexicon = lexicon
        self._inflections, self._suffixes = read_inflections(folder), read_suffixes(folder)
        self._prefixes = Prefixes(folder)
        self._compounds = Compounds(lexicon, folder, self._as_base)
        self._parses: dict[str, Parse] = {}

    def affixes(self) -> list[str]:
        tables = (self._inflections, self._suffixes, self._prefixes)
        return [morpheme for table in tables for morpheme in table.morphemes()]

    def parse(self, word: str) -> Parse:
        """`parse("unhappier")` is `un+happi.er`, from `unhappy`."""
        if word not in self._parses:
            self._parses[word] = Parse(word)  # What a circular derivation finds.
            self._parses[word] = self._parse(word)
        return self._parses[word]

    def _parse(self, word: str) -> Parse:
        lexicon = self._lexicon
        if word in lexicon.fixed:
            return Parse(lexicon.fixed[word])
        inflected = self._inflected(word)
        if inflected and not self._is_back_formed(inflected.base, word):
            return inflected
        return self._derived(word) or inflected or self._irregular(word) or Parse(word)

    def _is_back_formed(self, base: str, word: str) -> bool:
        """Dictionaries list `unexpect` and `housekeep`, but the longer words came first."""
        zipf = self._lexicon.zipf
        is_rarer = base not in self._lexicon.core and zipf.get(base, 0) < zipf.get(word, 0) - 1
        return is_rarer and not word.endswith("s")

    def _inflected(self, word: str) -> Parse | None:
        lexicon, found = self._lexicon, []
        lemmas = lexicon.lemmas_of.get(word, ())
        for stem, base, affix in self._inflections.strip(word):
            if base not in lexicon.words:
                continue
            fits = not affix.bases.isdisjoint(self._kinds(base))
            if lexicon.is_name(word):  # `Mars` is a name first, and `States` a plural.
                accepted = fits and base in lexicon.core and affix.trust is not None
                accepted &= lexicon.zipf.get(base, 0) > lexicon.zipf.get(word, 0)
            elif base in lemmas and (word not in lexicon.categories or affix.trust is None):
                # The wider list has plurals of letters and notes, which would cut `Los` and `GPS`.
                accepted = len(base) > _SHORTEST_BASE or base in lexicon.core
            else:
                allowed = lexicon.is_listed(word) or self._coins(base, affix)
                accepted = fits and allowed and self._explains(base, word, affix)
                accepted &= affix.trust is not None
            if accepted:
                found.append(((fits, self._weight(base)), stem, base, affix))
        if not found:
            return None
        _, stem, base, affix = max(found, key=lambda candidate: candidate[0])
        return Parse(marks.carry(self._as_base(base), stem) + affix.analysis, base, affix)

    def _irregular(self, word: str) -> Parse | None:
        """`fore+saw` has the cuts of `fore+see`."""
        if word in self._lexicon.categories or word not in self._lexicon.lemmas_of:
            return None
        lemma = max(sorted(self._lexicon.lemmas_of[word]), key=self._weight)
        return Parse(marks.carry(self._as_base(lemma), word), lemma)

    def _derived(self, word: str) -> Parse | None:
        if found := [*self._suffixed(word), *self._prefixed(word)]:
            return max(found, key=lambda candidate: candidate[0])[1]
        compound = self._compounds.cut(word)
        return Parse(compound) if compound else None

    def _suffixed(self, word: str) -> Iterator[tuple[float, Parse]]:
        for stem, base, affix in self._suffixes.strip(word):
            if len(stem) >= _SHORTEST_BASE and self._derives(base, word, affix):
                analysis = marks.carry(self._as_base(base), stem) + affix.analysis
                head_start = _SUFFIX_FIRST if base in self._lexicon.core else 0
                yield self._merit(base, affix) + head_start, Parse(analysis, base, affix)

    def _prefixed(self, word: str) -> Iterator[tuple[float, Parse]]:
        for base, affix in self._prefixes.strip(word):
            if self._derives(base, word, affix):
                analysis = affix.analysis + self._as_base(base)
                yield self._merit(base, affix), Parse(analysis, base, affix)

    def _derives(self, base: str, word: str, affix: Affix) -> bool:
        """Whether the categories allow this affix to make `word` of `base`, and it is likely."""
        lexicon = self._lexicon
        if not (base in lexicon.words and _SHORTEST_BASE <= len(base) <= len(word)):
            return False
        kinds = affix.bases & self._kinds(base)
        if not kinds or base == word:
            return False
        if word not in lexicon.categories:
            allowed = word in lexicon.lemmas_of or self._coins(base, affix)
        elif word in lexicon.core or lexicon.is_name(word):
            makes = affix.makes or {"adjective" if k == "participle" else k for k in kinds}
            allowed = not lexicon.categories[word].isdisjoint(makes)
        else:
            allowed = True
        return allowed and self._explains(base, word, affix)

    def _kinds(self, word: str) -> set[str]:
        """An unlisted word has categories only if it is made of known parts, as `bunk=house` is."""
        if self._lexicon.is_listed(word):
            return self._lexicon.kinds(word)
        analysis, _, affix = self.parse(word)
        if affix is None:
            return {"noun"} if analysis != word else set()
        return set() if affix.form else set(affix.makes or affix.bases)

    def _coins(self, base: str, affix: Affix) -> bool:
        """Whether an unlisted word may be a new one, and not a name such as `Hollis` or `Milly`."""
        is_clear = len(base) >= _LONG_BASE or (len(base) > 3 and self._lexicon.is_core(base))
        return is_clear and (affix.trust or 0) >= _PRODUCTIVE

    def _explains(self, base: str, word: str, affix: Affix) -> bool:
        """A word that is much commoner than a short base only looks like its derivative."""
        merit = self._merit(base, affix) + _STEP * (len(base) - 4)
        return merit >= max(self._lexicon.commonness(word), _FLOOR)

    def _merit(self, base: str, affix: Affix) -> float:
        return self._weight(base) + _STEP * (affix.trust or 0)

    def _weight(self, word: str) -> float:
        return self._lexicon.commonness(word) - (0 if self._lexicon.is_core(word) else _DOUBT)

    def _as_base(self, word: str) -> str:
        """An inflection is cut only at the end of a word: `tir.ed`, but `tired-ness`."""
        return _INFLECTION.sub("", self.parse(word).analysis)
