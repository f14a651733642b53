"""The entry point: from the word lists and the tables to the English index."""

from morphtok_core.languages import Language
from morphtok_core.languages.english import DATA
from morphtok_core.languages.english.generator import generate
from morphtok_core.languages.english.lexicon import Lexicon, check_user_row
from morphtok_core.languages.english.word_lists import DISTRIBUTIONS, read_word_lists
from morphtok_core.morphology.dictionary import Dictionary
from morphtok_core.morphology.options import IndexOptions
from morphtok_core.morphology.user_tables import read_user_table


def build(options: IndexOptions) -> Dictionary:
    rows = [check_user_row(row) for url in options.lexicons for row in read_user_table(url)]
    return generate(Lexicon(read_word_lists(), DATA, rows), DATA)


LANGUAGE = Language(name="English", build=build, word_lists=DISTRIBUTIONS)
