"""Cutting a lemma into prefixes, roots and derivational suffixes.

A word is explained by a simpler one, whose cuts it inherits: `desconocimiento` by `desconocer`,
and that by `conocer`. Only when the lexicon has none is a suffix cut from an unknown root.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from morphtok_core.languages.spanish.affixes import Affixes, Suffix, kind_of
from morphtok_core.languages.spanish.compounds import Compounder
from morphtok_core.languages.spanish.lexicon import OPEN, Lemma
from morphtok_core.languages.spanish.usage import Usage
from morphtok_core.morphology import marks
from morphtok_core.morphology.tables import read_table

_SHORTEST_STEM = 3
_SHORTEST_UNLISTED_BASE = 8  # Shorter ones parse by chance.
_RESPELT = re.compile(r"(?:qu|z)$|(?<=g)[uü]$")
_DIPHTHONG = re.compile(r"(?:ie|ue)(?=[^aeiou]+$)")
_BEFORE_SUFFIX = re.compile(r"[-:*~]")
_SUFFIX_MARK = re.compile(r"[-:*~.](?![^=]*=)")  # A compound's first member keeps its marks.
_NOMINAL = frozenset({"noun", "adjective"})
_STRANDED_I = re.compile(r"[-*]i$")  # What `histor-ia` would leave in `histori-ador`.


def _stem_of(lemma: Lemma) -> str:
    """The lemma without its final vowel or its infinitive ending."""
    if lemma.category == "verb":
        return lemma.word[:-2]
    return lemma.word[:-1] if lemma.word[-1] in "aoe" else lemma.word


def _key(stem: str) -> str:
    """The same for every spelling of a stem: `poc` and `poqu`, `luz` and `luc`."""
    return _RESPELT.sub(lambda end: "" if end[0] in "uü" else "c", marks.unaccent(stem))


def _unstressed(key: str) -> str:
    """`tierr` is `terr` and `puert` is `port` once the stress moves to a suffix."""
    return _DIPHTHONG.sub(lambda vowels: "e" if vowels[0] == "ie" else "o", key)


def _without_suffixes(analysis: str) -> str:
    return _SUFFIX_MARK.sub("", analysis)


class Deriver:
    def __init__(
        self, affixes: Affixes, lemmas: Sequence[Lemma], usage: Usage, folder: Path
    ) -> None:
        self._affixes, self._usage = affixes, usage
        # Given, not derived: by the table, or else by a user. Relatives inherit them.
        self._fixed = {
            marks.spell(analysis): analysis
            for row in read_table(folder / "cuts.tsv", "words")
            for analysis in row.analyses("words")
        }
        given = (lemma for lemma in lemmas if lemma.analysis and lemma.category in OPEN)
        self._fixed |= {lemma.word: lemma.analysis for lemma in given}
        self._analyses: dict[tuple[str, str], str] = {}
        self._by_word: dict[str, list[Lemma]] = defaultdict(list)
        self._by_stem: dict[str, list[Lemma]] = defaultdict(list)
        self._by_variant: dict[str, list[Lemma]] = defaultdict(list)  # `port`, `colomb`.
        self._bound_stems = {_key(marks.spell(stem)): stem for stem in affixes.bound_stems}
        self._known_stems = dict(self._bound_stems)  # And the stems of fixed words.
        self._compounds = Compounder(self._by_word, self.analyse, usage)
        self._opaque: set[Lemma] = set()  # Whose suffixes their derivatives do not inherit.
        self._inner_stems: dict[str, str] = {}  # What is left of a fixed word without a suffix.
        for lemma in sorted(lemmas, key=lambda lemma: lemma.category == "verb"):  # Verbs prevail.
            # A word found only in use is too doubtful to explain others.
            if (lemma.nominal or lemma.category == "verb") and lemma.source != "usage":
                self._add(lemma)

    def _add(self, lemma: Lemma) -> None:
        stem = _stem_of(lemma)
        key = _key(stem)
        self._by_word[lemma.word].append(lemma)
        self._by_stem[key].append(lemma)
        if lemma.nominal:
            for variant in {_unstressed(key), _key(stem.rstrip("ií"))} - {key}:
                self._by_variant[variant].append(lemma)
        if analysis := self._fixed.get(lemma.word):
            self._known_stems[key] = marks.carry(analysis, stem)
            for cut in _BEFORE_SUFFIX.finditer(analysis):
                inner = analysis[: cut.start()]
                self._inner_stems.setdefault(_key(marks.spell(inner)), inner)

    def analyse(self, lemma: Lemma) -> str:
        """`analyse(Lemma("relectura", "noun"))` is `re+lect-ura`. Inflections are not marked."""
        key = lemma.word, lemma.category
        if key not in self._analyses:
            self._analyses[key] = lemma.word  # What a circular derivation finds.
            self._analyses[key] = lemma.analysis or self._derive(lemma) or lemma.word
        return self._analyses[key]

    @cached_property
    def shared_stems(self) -> set[str]:
        """The stems that are the root of several lemmas: `cas`, of `casa` and `cas-erío`."""
        holders = Counter(
            marks.spell(_BEFORE_SUFFIX.split(marks.carry(self.analyse(lemma), _stem_of(lemma)))[0])
            for lemmas in self._by_word.values()
            for lemma in lemmas
        )
        return {stem for stem, count in holders.items() if count > 1}

    def _derive(self, lemma: Lemma) -> str | None:
        if lemma.category not in OPEN:
            return None
        if lemma.word in self._fixed:
            return self._fixed[lemma.word]
        if lemma.category == "adverb":
            return self._adverb(lemma.word)
        if lemma.category == "verb":
            return self._by_known_stem(lemma) or self._verb(lemma) or self._denominal(lemma)
        return (
            self._by_known_stem(lemma)
            or self._suffixed(lemma)
            or self._deverbal(lemma)
            or self._prefixed(lemma)
            or self._prefixed_derivative(lemma)
            or self._compounds.with_plural(lemma.word)
            or self._compounds.of_common_words(lemma.word)
            or self._on_unknown_root(lemma)
        )

    def _verb(self, lemma: Lemma) -> str | None:
        return (
            self._prefixed(lemma)
            or self._suffixed(lemma)
            or self._parasynthetic(lemma)
            or self._on_unknown_root(lemma)
        )

    def _adverb(self, word: str) -> str | None:
        base = word.removesuffix("mente")
        if base == word or len(base) < _SHORTEST_STEM:
            return None
        if base.endswith("a") and not base.endswith("ista"):
            masculine = base[:-1] if base.endswith("ora") else base[:-1] + "o"
            adjective = self.analyse(Lemma(masculine, "gendered-adjective"))
            return marks.carry(adjective, base[:-1]) + ".a-mente"
        return self.analyse(Lemma(base, "adjective")) + "-mente"

    def _by_known_stem(self, lemma: Lemma) -> str | None:
        stem = _stem_of(lemma)
        known = self._known_stems.get(_key(stem))
        if known and stem.endswith("z") and known.endswith(("c", "qu")):
            return None  # `armonizar` has not the stem of `armónico`, though they share a key.
        if known and lemma.category == "verb":
            known = _without_suffixes(known)
        return known and marks.carry(known, lemma.word)

    def _suffixes(self, lemma: Lemma) -> Iterator[tuple[str, Suffix]]:
        for suffix in self._affixes.suffixes_of(lemma):
            stem = lemma.word[: -suffix.length]
            accented = stem != marks.unaccent(stem)
            if "rare" in suffix.makes and not self._usage.is_rare(lemma.word):
                continue
            if len(stem) >= _SHORTEST_STEM and (not accented or "unstressed" in suffix.makes):
                yield stem, suffix

    def _suffixed(self, lemma: Lemma) -> str | None:
        """`lav:a-dura`, from `lavar`."""
        for stem, suffix in self._suffixes(lemma):
            doubtful = "rare" in suffix.makes
            if doubtful and not self._is_common_stem(stem):
                continue
            if suffix.bases and (base := self._base(stem, suffix.bases, len(lemma.word) - 2)):
                if doubtful:
                    self._opaque.add(lemma)
                return _STRANDED_I.sub("i", marks.carry(base, stem)) + suffix.analysis
        return None

    def _is_common_stem(self, stem: str) -> bool:
        words = (base.word for base in self._by_stem.get(_key(stem), ()))
        return len(stem) > _SHORTEST_STEM and any(map(self._usage.is_common, words))

    def _base(self, stem: str, kinds: frozenset[str], longest: int) -> str | None:
        """The analysis of a word of one of these kinds that has this stem, no longer than given.

        A suffix on a bound root is cut only while it is the last: `espec-ial`, `especial-ista`.
        """
        key = _key(stem)
        candidates = [
            base
            for base in (*self._by_stem.get(key, ()), *self._by_variant.get(key, ()))
            if kind_of(base) in kinds and len(_stem_of(base)) <= longest
        ]
        if not candidates:
            return self._bound_stems.get(key)
        base = next((base for base in candidates if base.word in self._fixed), candidates[0])
        analysis = self.analyse(base)
        opaque = base.nominal and (base.word in self._fixed or base in self._opaque)
        return _without_suffixes(analysis) if opaque else analysis

    def _deverbal(self, lemma: Lemma) -> str | None:
        """`des+tierro`, from `desterrar`."""
        if lemma.word[-1] not in "aoe":
            return None
        key = _key(_stem_of(lemma))
        for base in (*self._by_stem.get(key, ()), *self._by_stem.get(_unstressed(key), ())):
            if base.category == "verb" and (verb := self._by_known_stem(base) or self._verb(base)):
                return marks.carry(verb, lemma.word)
        return None

    def _denominal(self, lemma: Lemma) -> str | None:
        """`des+esperanzar`, from `des+esper-anza`: the noun's suffixes become part of the root."""
        if noun := self._base(_stem_of(lemma), _NOMINAL, len(lemma.word) - 1):
            return marks.carry(_without_suffixes(noun), lemma.word)
        return None

    def _prefixed(self, lemma: Lemma) -> str | None:
        """`in+útil`, from `útil`; `anti+rrobo`, from `robo`."""
        verb = lemma.category == "verb"
        for prefix, rest, base_word in self._affixes.prefixes_of(lemma.word, kind_of(lemma)):
            for base in self._by_word.get(base_word, ()):
                if (base.category == "verb") == verb:
                    return prefix + rest.removesuffix(base_word) + self.analyse(base)
        return None

    def _prefixed_derivative(self, lemma: Lemma) -> str | None:
        """`in+advert.ido`: the lexicon has no `advertido`, but could have."""
        for prefix, rest, base_word in self._affixes.prefixes_of(lemma.word, kind_of(lemma)):
            long_enough = len(base_word) >= _SHORTEST_UNLISTED_BASE
            if long_enough and (inner := self._suffixed(Lemma(base_word, lemma.category))):
                return prefix + rest.removesuffix(base_word) + inner
        return None

    def _parasynthetic(self, lemma: Lemma) -> str | None:
        """`en+trist-ecer`, from `triste`: there is no `tristecer`."""
        for prefix, rest, base_word in self._affixes.prefixes_of(lemma.word, "parasynthetic"):
            bare = Lemma(base_word, "verb")
            if inner := self._suffixed(bare) or self._denominal(bare) or self._parasynthetic(bare):
                return prefix + rest.removesuffix(base_word) + inner
        return None

    def _on_unknown_root(self, lemma: Lemma) -> str | None:
        """`prud-ente`, `bio=log-ía`, `poli+andr-ia`: no word is the base."""
        for stem, suffix in self._suffixes(lemma):
            if learned := self._learned(stem, stem):
                return learned + suffix.analysis
        if learned := self._learned(_stem_of(lemma), lemma.word):
            return learned
        for stem, suffix in self._suffixes(lemma):
            if suffix.unknown_root is not None and len(stem) >= suffix.unknown_root:
                self._opaque.add(lemma)
                known = self._known_stems.get(_key(stem)) or self._inner_stems.get(_key(stem))
                root = known or self._after_prefix(stem, lemma) or stem
                return marks.carry(root, stem) + suffix.analysis
        prefixed = self._after_prefix(_stem_of(lemma), lemma)
        return prefixed and marks.carry(prefixed, lemma.word)

    def _after_prefix(self, stem: str, lemma: Lemma) -> str | None:
        prefix = self._affixes.prefix_on_unknown_root(stem, kind_of(lemma))
        return prefix and prefix + stem[len(prefix) - 1 :]

    def _learned(self, stem: str, word: str) -> str | None:
        """Cut `word` before the Greek or Latin element that ends its stem: `termó=metro`."""
        start = self._affixes.final_element(marks.unaccent(stem))
        if start is None:
            return None
        head = marks.unaccent(word[:start])
        first = self._affixes.initial_element(head) or head + "="
        return marks.carry(first + word[start:], word)
