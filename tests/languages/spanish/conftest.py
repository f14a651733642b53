import pytest

from morphtok_core.languages.indexes import load_dictionary
from morphtok_core.morphology.segmenter import segment


@pytest.fixture(scope="session")
def dictionary():
    """The default lexicon and grammar in full."""
    return load_dictionary()


@pytest.fixture(scope="session")
def cut(dictionary):
    """Segment a word, by default with the full index, and write it as `cas-it-a`."""
    return lambda word, index=dictionary.index: "-".join(segment(index, word).pieces)
