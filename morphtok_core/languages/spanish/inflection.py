"""Gender and number of nouns and adjectives."""

from collections.abc import Mapping
from pathlib import Path

from morphtok_core.languages.spanish.lexicon import Lemma
from morphtok_core.morphology import marks
from morphtok_core.morphology.tables import read_table


class Inflector:
    def __init__(self, folder: Path, lemma_of: Mapping[str, str]) -> None:
        self._lemma_of = lemma_of
        self._rules = [
            (
                row.choice("gender", ("marked", "unmarked")) == "marked",
                row.pattern("ending"),
                row.analyses("singular"),
                row.analyses("plural") if row.text("plural") else [],
            )
            for row in read_table(
                folder / "inflection.tsv", "gender", "ending", "singular", "plural"
            )
        ]

    def inflect(self, lemma: Lemma, analysis: str) -> tuple[list[str], list[str]]:
        """Return the singulars and the plurals: `["gat.o", "gat.a"], ["gat.o.s", "gat.a.s"]`."""
        for gendered, pattern, singular, plural in self._rules:
            if gendered == lemma.gendered and (ending := pattern.search(lemma.word)):
                forms = [
                    _replace_ending(analysis, lemma.word[: ending.start()], new)
                    for new in (*singular, *plural)
                ]
                plurals = forms[len(singular) :]
                return forms[: len(singular)], [self._attested(lemma, form) for form in plurals]
        return [analysis], []

    def _attested(self, lemma: Lemma, plural: str) -> str:
        """Prefer the word list's plural where it differs: `jóven.es`, `caracter.es`, `robot.s`."""
        word = marks.spell(plural)
        if not plural.endswith(".es"):
            return plural
        bare = marks.unaccent(word)
        accented = accented_spellings(bare)
        # The list also has `imagenes`, so a lemma in unstressed -en tries the accents first.
        others = [*accented, word] if lemma.word.endswith("en") else [word, bare, *accented]
        for other in others:
            if self._lemma_of.get(other) == lemma.word:
                return marks.carry(plural, other)
        if word not in self._lemma_of and self._lemma_of.get(lemma.word + "s") == lemma.word:
            return marks.carry(plural, lemma.word) + ".s"
        return plural


def accented_spellings(bare: str) -> list[str]:
    """`accented_spellings("sofa")` is `["sófa", "sofá"]`."""
    return [
        bare[:i] + "áéíóú"["aeiou".index(letter)] + bare[i + 1 :]
        for i, letter in enumerate(bare)
        if letter in "aeiou"
    ]


def _replace_ending(analysis: str, stem: str, ending: str) -> str:
    """Keep the marks of the lemma up to the ending's own first mark."""
    letters = marks.split(ending)[0]
    return marks.carry(analysis, stem + letters) + ending[len(letters) :]
