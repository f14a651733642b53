"""The lemmas, by category. Simplemma lists them; their categories are inferred from their forms."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from morphtok_core.morphology import marks
from morphtok_core.morphology.tables import read_table

# A gendered word has a masculine and a feminine: gato, gata.
_NOMINAL = ("noun", "gendered-noun", "adjective", "gendered-adjective")
OPEN = (*_NOMINAL, "verb", "adverb")
CLOSED = ("pronoun", "determiner", "preposition", "conjunction", "interjection")
CATEGORIES = (*OPEN, *CLOSED, "name", "form")  # A form is one word with fixed cuts.
NOTICE = """\
The Spanish index is derived from the word list of simplemma 2.0.0 by Adrien Barbaresi and
contributors (https://github.com/adbar/simplemma; code under the MIT licence). That list draws on
the lemmatization lists of Michal Měchura (Open Database License), Wiktionary as packaged by the
Kaikki project, FreeLing, spaCy's lookups data, UniMorph, and the Wikinflection corpus of Eleni
Metheniti (CC BY 4.0). Each keeps its own licence, which applies to this index if you publish it.
Further words, names and frequencies come from the Spanish word probabilities of spacy-lookups-data
1.0.5 by Explosion (https://github.com/explosion/spacy-lookups-data; MIT licence).
"""
_INFINITIVE = re.compile(r"(.*(?:ar|er|ir|ír))(?:se)?")
_MOST_NOMINAL_FORMS = 6  # A lemma with more is a verb.


class Lemma(NamedTuple):
    word: str
    category: str
    source: Literal["word list", "usage", "table", "user"] = "word list"
    analysis: str = ""  # Its cuts, where a table or a user gives them.

    @property
    def gendered(self) -> bool:
        return self.category.startswith("gendered")

    @property
    def nominal(self) -> bool:
        return self.category in _NOMINAL


def apply_tables(lemmas: Iterable[Lemma], folder: Path) -> list[Lemma]:
    """Leave out, add and correct lemmas as the tables say."""
    rows = read_table(folder / "omitted.tsv", "words")
    omitted = {word for row in rows for word in row.analyses("words")}
    return merge((lemma for lemma in lemmas if lemma.word not in omitted), _listed(folder))


def merge(lemmas: Iterable[Lemma], corrections: Iterable[Lemma]) -> list[Lemma]:
    """A correction replaces the lemmas spelt like it, but verbs, names and forms stand apart."""

    def key(lemma: Lemma) -> tuple[str, str]:
        return lemma.word, lemma.category if lemma.category in ("verb", "name", "form") else ""

    merged = list(corrections)
    replaced = set(map(key, merged))
    return merged + [lemma for lemma in lemmas if key(lemma) not in replaced]


def _listed(folder: Path) -> Iterator[Lemma]:
    for name in ("closed_classes.tsv", "lemmas.tsv", "names.tsv"):
        for row in read_table(folder / name, "category", "words"):
            category = row.choice("category", CATEGORIES)
            for analysis in row.analyses("words"):
                word = marks.spell(analysis)
                if category == "verb" and not is_infinitive(word):
                    raise row.error(f"`{word}` is not an infinitive.")
                yield Lemma(word, category, "table", analysis if analysis != word else "")


def is_infinitive(word: str) -> bool:
    return word == "ir" or word[1:].endswith(("ar", "er", "ir", "ír"))


def read_simplemma() -> dict[str, str]:
    """Return each Spanish form's lemma."""
    from simplemma.strategies.dictionaries import DefaultDictionaryFactory

    return dict(DefaultDictionaryFactory().get_dictionary("es"))


def category_endings(folder: Path) -> list[tuple[str, tuple[str, ...]]]:
    return [
        (row.choice("category", CATEGORIES), tuple(row.analyses("endings")))
        for row in read_table(folder / "categories.tsv", "category", "endings")
    ]


def infer_lemmas(lemma_of: Mapping[str, str], folder: Path) -> Iterator[Lemma]:
    """Give a category to each lemma of a word list that has none."""
    endings = category_endings(folder)
    forms_of = defaultdict(list)
    for form, lemma in lemma_of.items():
        forms_of[lemma].append(form)
    for word, forms in sorted(forms_of.items()):
        if not marks.WORD.fullmatch(word.lower()):
            continue
        if not word.islower():
            yield Lemma(word.lower(), "name")
        elif len(forms) > _MOST_NOMINAL_FORMS and (verb := _INFINITIVE.fullmatch(word)):
            yield Lemma(verb[1], "verb")
        elif word.endswith("mente") and (len(forms) == 1 or word[:-5] in lemma_of):
            yield Lemma(word, "adverb")
        else:
            guess = next((name for name, ends in endings if word.endswith(ends)), "noun")
            yield Lemma(word, _nominal_category(word, forms, guess, lemma_of))


def _nominal_category(word: str, forms: list[str], guess: str, words: Mapping[str, str]) -> str:
    """A feminine shows gender marking, and an adverb in -mente shows an adjective."""
    stem = word[:-1] if word[-1] in "oe" else word[:-2] + marks.unaccent(word[-2:])
    feminine = stem + "a"
    if word[-1] == "o" and feminine + "mente" in words:
        return "gendered-adjective"
    if feminine in forms or feminine + "s" in forms:
        return "gendered-noun" if guess == "gendered-noun" else "gendered-adjective"
    if guess == "gendered-adjective" and words.get(feminine) == feminine:  # As `óptica` is.
        return guess
    # In `claramente`, `clara` is the feminine of `claro`, and not the noun.
    if guess == "adjective" or (word + "mente" in words and word[-1] != "a"):
        return "adjective"
    return "noun"
