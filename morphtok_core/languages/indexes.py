"""The index that `--language`, `--lexicon` and `--index` ask for."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from morphtok_core.errors import MorphtokError
from morphtok_core.languages import DEFAULT_LANGUAGE, FOLDERS, load_language
from morphtok_core.languages.cache import cached, fingerprint
from morphtok_core.morphology.dictionary import Dictionary
from morphtok_core.morphology.index import Index
from morphtok_core.morphology.options import DEFAULT_OPTIONS, IndexOptions
from morphtok_core.textfiles import read_text


def choose_index(language: str | None, lexicons: Sequence[str], index: str | None) -> Index:
    """Read the folder `index`, or else return the index of a language with users' tables."""
    return choose_dictionary(language, lexicons, index).index


def choose_dictionary(
    language: str | None, lexicons: Sequence[str], index: str | None
) -> Dictionary:
    if not index:
        return load_dictionary(language, IndexOptions(lexicons=tuple(lexicons)))
    if language or lexicons:
        flag = "--language" if language else "--lexicon"
        raise MorphtokError(
            f"--index names a finished index, which {flag} cannot change. Drop one of them, or "
            f"give {flag} to `morphtok index`."
        )
    return Dictionary.read(index)


def load_dictionary(
    language: str | None = None, options: IndexOptions = DEFAULT_OPTIONS
) -> Dictionary:
    """Return a language's index with its analyses, built on first use and then cached."""
    code = language or DEFAULT_LANGUAGE
    if code not in FOLDERS:
        raise MorphtokError(f"--language {code}: must be one of: {', '.join(FOLDERS)}.")
    grammar = load_language(code)
    key = fingerprint(
        [Path(__file__).with_name(FOLDERS[code])],
        grammar.word_lists,
        repr(replace(options, lexicons=())),
        *map(read_text, options.lexicons),
    )
    return cached(grammar.name, key, lambda: grammar.build(options))
