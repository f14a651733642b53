"""The index that `--language`, `--lexicon` and `--index` ask for."""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from pathlib import Path

from morphtok_core.errors import MorphtokError
from morphtok_core.languages import DEFAULT_LANGUAGE, FOLDERS, NO_LANGUAGE, load_language, mixture
from morphtok_core.languages.cache import cached, fingerprint
from morphtok_core.languages.catalogue import catalogue
from morphtok_core.morphology.dictionary import Dictionary
from morphtok_core.morphology.index import Index
from morphtok_core.morphology.options import DEFAULT_OPTIONS, IndexOptions
from morphtok_core.morphology.user_index import (
    build_taught_dictionary,
    build_user_dictionary,
    read_user_tables,
)
from morphtok_core.textio.files import read_text


def choose_index(
    language: str | None,
    lexicons: Sequence[str],
    index: str | None,
    before_building: Callable[[Sequence[str]], None] | None = None,
    *,
    portable: bool = False,
) -> Index:
    """Read the folder `index`, or else return the index of a language with users' tables.

    For a `portable` vocabulary, the tables teach other words even where there is no language.
    """
    return choose_dictionary(language, lexicons, index, before_building, portable=portable).index


def choose_dictionary(
    language: str | None,
    lexicons: Sequence[str],
    index: str | None,
    before_building: Callable[[Sequence[str]], None] | None = None,
    *,
    portable: bool = False,
) -> Dictionary:
    if not index:
        options = IndexOptions(lexicons=tuple(lexicons))
        return load_dictionary(language, options, before_building, portable=portable)
    if language or lexicons:
        flag = "--language" if language else "--lexicon"
        raise MorphtokError(
            f"--index names a finished index, which {flag} cannot change. Drop one of them, or "
            f"give {flag} to `morphtok index`."
        )
    return Dictionary.read(index)


def load_dictionary(
    language: str | None = None,
    options: IndexOptions = DEFAULT_OPTIONS,
    before_building: Callable[[Sequence[str]], None] | None = None,
    *,
    portable: bool = False,
) -> Dictionary:
    """Return an index with its analyses, built on first use and then cached."""
    codes, lexicons = parse_languages(language), options.lexicons
    languages = {code: load_language(code) for code in codes}
    obeyed = {name for each in languages.values() for name in each.options}
    for name in (field.name for field in fields(options) if field.name != "lexicons"):
        if name not in obeyed and getattr(options, name) != getattr(DEFAULT_OPTIONS, name):
            flag = "--" + name.replace("_", "-")
            raise MorphtokError(f"{flag} has no meaning with --language {language}. Drop it.")
    if not codes and not lexicons:
        raise MorphtokError(f"--language {NO_LANGUAGE} needs a table of words: give --lexicon.")

    def load_member(code: str) -> Dictionary:
        own = {name: getattr(options, name) for name in languages[code].options}
        return load_dictionary(code, IndexOptions(**own))

    def build() -> Dictionary:
        if not codes:
            tables = read_user_tables(lexicons)
            return (
                build_taught_dictionary(tables, None) if portable else build_user_dictionary(tables)
            )
        if before_building:  # A language takes long enough for other work to be done meanwhile.
            before_building(codes)
        if not fits_one_index(codes):
            return mixture.build_mixture(map(load_member, codes), lexicons)
        if len(codes) > 1:
            return mixture.merge_grammars(codes, load_member, lexicons)
        if lexicons and codes[0] not in FOLDERS:
            return build_taught_dictionary(read_user_tables(lexicons), load_member(codes[0]))
        return languages[codes[0]].build(options)

    sources = [Path(__file__).with_name(FOLDERS.get(code, "induced")) for code in codes]
    word_lists = [name for each in languages.values() for name in each.word_lists]
    if len(codes) > 1:
        sources.append(Path(mixture.__file__))
        word_lists += mixture.WORD_LISTS
    settings = repr((codes or portable, replace(options, lexicons=()))), *map(read_text, lexicons)
    return cached(
        name_languages(codes) or "table's", fingerprint(sources, word_lists, *settings), build
    )


def name_languages(codes: Sequence[str]) -> str:
    """`name_languages(["es", "en", "de"])` is `Spanish, English and German`."""
    names = [catalogue()[code].name for code in codes]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def parse_languages(language: str | None) -> list[str]:
    """`parse_languages("de,en,es")` is `["es", "en", "de"]`: the order given changes nothing."""
    given = {code.strip() for code in (language or DEFAULT_LANGUAGE).lower().split(",")}
    if given != {NO_LANGUAGE} and not given <= catalogue().keys():
        raise MorphtokError(
            f"--language {language}: must be a code that `morphtok languages` lists, several of "
            f"them as in es,en, or {NO_LANGUAGE} for only the rows of --lexicon."
        )
    return [code for code in FOLDERS | catalogue() if code in given]


def fits_one_index(codes: Sequence[str]) -> bool:
    """Whether a plain or compact vocabulary can hold these languages. A portable one holds any."""
    return len(codes) <= 1 or set(codes) <= FOLDERS.keys()
