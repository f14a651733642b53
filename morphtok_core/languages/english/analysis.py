"""Cutting a word by finding the simpler word that explains it, and is no chance likeness."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from morphtok_core.languages.english.affixes import Affix, Prefixes, read_inflections, read_suffixes
from morphtok_core.languages.english.compounds import Compounds
from morphtok_core.languages.english.lexicon import Lexicon
from morphtok_core.morphology import marks

_SUFFIX_FIRST = 2.0  # Added merit: `revision` is from `revise`, although `vision` is commoner.
_SHORTEST_BASE = 3
_INFLECTION = re.compile(r"\.(?=[^-+=.]*$)")

_STEP = 0.5  # What a point of trust, or a letter of the base, is worth.
_SHORT_BASE = 4  # Letters. A base of this length must be as common as the word, trust apart.
_LONG_BASE = 6  # So many letters seldom make a word by chance.
_FLOOR = 2.6  # A rarer word is judged as if it were this common, or any base would explain it.
_DOUBT = 1.0  # Against a base outside the core list, which may owe its frequency to a name.
_PRODUCTIVE = 3  # The trust from which an affix is cut from a word that no dictionary lists.


class Parse(NamedTuple):
    analysis: str
    base: str = ""  # The word that explains it.
    affix: Affix | None = None  # The outermost.


class Analyser:
    def __init__(self, lexicon: Lexicon, folder: Path) -> None:
        self._lexicon, self._evidence = lexicon, Evidence(lexicon)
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
        if inflected and not self._evidence.is_back_formed(inflected.base, word):
            return inflected
        return self._derived(word) or inflected or self._irregular(word) or Parse(word)

    def _inflected(self, word: str) -> Parse | None:
        found = []
        for stem, base, affix in self._inflections.strip(word, self._lexicon.words):
            fits = not affix.bases.isdisjoint(self._kinds(base))
            if self._inflects(base, affix, word, fits):
                found.append(((fits, self._evidence.weight(base)), stem, base, affix))
        if not found:
            return None
        _, stem, base, affix = max(found, key=lambda candidate: candidate[0])
        return Parse(marks.carry(self._as_base(base), stem) + affix.analysis, base, affix)

    def _inflects(self, base: str, affix: Affix, word: str, category_fits: bool) -> bool:
        lexicon, is_regular = self._lexicon, affix.trust is not None
        if lexicon.is_name(word):  # `Mars` is a name first, and `States` a plural.
            is_commoner = lexicon.zipf.get(base, 0) > lexicon.zipf.get(word, 0)
            return category_fits and is_regular and is_commoner and base in lexicon.core
        if not (category_fits or lexicon.is_listed(base) or lexicon.is_listed(word)):
            return affix.form == "plural" and self._evidence.is_unlisted_singular(base, affix, word)
        is_given = base in lexicon.lemmas_of.get(word, ())
        if is_given and not (is_regular and word in lexicon.categories):
            # The wider list has plurals of letters and notes, which would cut `Los` and `GPS`.
            return len(base) > _SHORTEST_BASE or base in lexicon.core
        return category_fits and self._evidence.explains(base, affix, word)

    def _irregular(self, word: str) -> Parse | None:
        """`fore+saw` has the cuts of `fore+see`."""
        if word in self._lexicon.categories or word not in self._lexicon.lemmas_of:
            return None
        lemma = min(self._lexicon.lemmas_of[word], key=lambda lemma: (len(lemma), lemma))
        return Parse(marks.carry(self._as_base(lemma), word), lemma)

    def _derived(self, word: str) -> Parse | None:
        if found := [*self._suffixed(word), *self._prefixed(word)]:
            return max(found, key=lambda candidate: candidate[0])[1]
        compound = self._compounds.cut(word)
        return Parse(compound) if compound else None

    def _suffixed(self, word: str) -> Iterator[tuple[float, Parse]]:
        for stem, base, affix in self._suffixes.strip(word, self._lexicon.words):
            if len(stem) >= _SHORTEST_BASE and self._derives(base, affix, word):
                analysis = marks.carry(self._as_base(base), stem) + affix.analysis
                head_start = _SUFFIX_FIRST if base in self._lexicon.core else 0
                yield self._evidence.merit(base, affix) + head_start, Parse(analysis, base, affix)

    def _prefixed(self, word: str) -> Iterator[tuple[float, Parse]]:
        for base, affix in self._prefixes.strip(word, self._lexicon.words):
            if self._derives(base, affix, word):
                analysis = affix.analysis + self._as_base(base)
                yield self._evidence.merit(base, affix), Parse(analysis, base, affix)

    def _derives(self, base: str, affix: Affix, word: str) -> bool:
        """Whether the categories allow this affix to make `word` of `base`, and it is likely."""
        lexicon = self._lexicon
        if not _SHORTEST_BASE <= len(base) <= len(word):
            return False
        kinds = affix.bases & self._kinds(base)
        if not kinds or base == word:
            return False
        if word in lexicon.core or lexicon.is_name(word):  # Other words' categories are guesses.
            makes = affix.makes or {"adjective" if kind == "participle" else kind for kind in kinds}
            if lexicon.categories[word].isdisjoint(makes):
                return False
        return self._evidence.explains(base, affix, word)

    def _kinds(self, word: str) -> set[str]:
        """An unlisted word has categories only if it is made of known parts, as `bunk=house` is."""
        if self._lexicon.is_listed(word):
            return self._lexicon.kinds(word)
        analysis, _, affix = self.parse(word)
        if affix is None:
            return {"noun"} if analysis != word else set()
        return set() if affix.form else set(affix.makes or affix.bases)

    def _as_base(self, word: str) -> str:
        """An inflection is cut only at the end of a word: `tir.ed`, but `tired-ness`."""
        return _INFLECTION.sub("", self.parse(word).analysis)


class Evidence:
    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon

    def weight(self, base: str) -> float:
        return self._lexicon.commonness(base) - (0 if self._lexicon.is_core(base) else _DOUBT)

    def merit(self, base: str, affix: Affix) -> float:
        """Of the analyses of one word, that with the most merit wins."""
        return self.weight(base) + _STEP * (affix.trust or 0)

    def explains(self, base: str, affix: Affix, word: str) -> bool:
        if affix.trust is None or not (self._lexicon.is_listed(word) or self._coins(base, affix)):
            return False
        merit = self.merit(base, affix) + _STEP * (len(base) - _SHORT_BASE)
        return merit >= max(self._lexicon.commonness(word), _FLOOR)

    def is_back_formed(self, base: str, form: str) -> bool:
        """Dictionaries list `unexpect` and `housekeep`, but `unexpected` came first."""
        zipf = self._lexicon.zipf
        is_rarer = zipf.get(base, 0) < zipf.get(form, 0) - _DOUBT
        return is_rarer and base not in self._lexicon.core and not form.endswith("s")

    def is_unlisted_singular(self, base: str, affix: Affix, word: str) -> bool:
        """Of the unlisted `purlin` and `Simmon`, only the first is commoner than its plural."""
        zipf = self._lexicon.zipf
        return self._coins(base, affix) and zipf.get(base, 0) > zipf.get(word, 0)

    def _coins(self, base: str, affix: Affix) -> bool:
        """Whether an unlisted word may be a new one, and not a name such as `Hollis` or `Milly`."""
        shortest = _SHORT_BASE if self._lexicon.is_core(base) else _LONG_BASE
        return len(base) >= shortest and (affix.trust or 0) >= _PRODUCTIVE
