"""The entry point: from the word list and the tables to the Spanish index."""

from collections.abc import Iterable, Mapping

from morphtok_core.languages import Language
from morphtok_core.languages.spanish import DATA
from morphtok_core.languages.spanish.generator import Generator
from morphtok_core.languages.spanish.lexicon import Lemma, infer_lemmas, read_simplemma
from morphtok_core.languages.spanish.usage import read_usage
from morphtok_core.languages.spanish.user_lexicon import apply_user_lexicon
from morphtok_core.morphology.dictionary import Dictionary
from morphtok_core.morphology.options import DEFAULT_OPTIONS, IndexOptions


def build(options: IndexOptions) -> Dictionary:
    for url in options.lexicons:
        apply_user_lexicon([], url)  # A mistake in it should not wait for the word list.
    lemma_of = read_simplemma()
    lemmas = infer_lemmas(lemma_of, DATA)
    return Generator(lemmas, lemma_of, options, usage=read_usage()).generate()


def build_dictionary(
    lemmas: Iterable[Lemma], lemma_of: Mapping[str, str], options: IndexOptions = DEFAULT_OPTIONS
) -> Dictionary:
    """Build from these lemmas and the tables alone. `lemma_of` has irregular plurals."""
    return Generator(lemmas, lemma_of, options).generate()


LANGUAGE = Language(
    name="Spanish",
    build=build,
    word_lists=("simplemma", "spacy-lookups-data"),
    options=("priority", "theme_vowel", "oversegment"),
)
