import sys

import pytest

from morphtok_core.spanish.build import load_dictionary
from morphtok_core.spanish.segmenter import segment
from morphtok_jobs import cli


@pytest.fixture(scope="session")
def dictionary():
    """The default lexicon and grammar in full."""
    return load_dictionary()


@pytest.fixture(scope="session")
def cut(dictionary):
    """Segment a word, by default with the full index, and write it as `cas-it-a`."""
    return lambda word, index=dictionary.index: "-".join(segment(index, word).pieces)


@pytest.fixture
def morphtok(capsys, monkeypatch):
    """Run a command and return its exit code, output and messages. A trace fails the test."""

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["morphtok", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            cli.main()
        return ending.value.code or 0, *capsys.readouterr()

    return run
