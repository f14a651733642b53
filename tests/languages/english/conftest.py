import shutil

import pytest

from morphtok_core.languages.english import DATA
from morphtok_core.languages.english.build import generate
from morphtok_core.languages.english.lexicon import Lexicon
from morphtok_core.languages.english.word_lists import Paradigm, WordLists
from morphtok_core.languages.indexes import load_dictionary


@pytest.fixture(scope="session")
def dictionary():
    """The word lists and the grammar in full."""
    return load_dictionary("en")


@pytest.fixture
def tables(tmp_path):
    """A copy of the grammar that a test may edit."""
    return shutil.copytree(DATA, tmp_path / "data")


@pytest.fixture
def build_small():
    """Build from a few core words, each given as `lemma category zipf form...`."""

    def build(*entries, folder=DATA, rows=()):
        lines = [entry.split() for entry in entries]
        core = [Paradigm(lemma, category, forms) for lemma, category, _, *forms in lines]
        zipf = {lemma.lower(): float(frequency) for lemma, _, frequency, *_ in lines}
        return generate(Lexicon(WordLists(core, {}, zipf), folder, rows), folder)

    return build
