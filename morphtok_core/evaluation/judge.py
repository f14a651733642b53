"""The index that judges the cuts of an output's tokenizer and of its baselines."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from morphtok_core.errors import MorphtokError
from morphtok_core.languages import DEFAULT_LANGUAGE, FOLDERS, load_language
from morphtok_core.languages.indexes import choose_index, parse_languages
from morphtok_core.morphology.index import Index
from morphtok_core.tokenizer.tokenizer import Tokenizer

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Judge:
    name: str
    index: Index
    taught: bool | None  # Whether the output's tokenizer was learnt from it. None: nobody knows.


def choose_judge(tokenizer: Tokenizer, settings: Mapping[str, Any]) -> Judge:
    """The tokenizer's own index, else the one in a manifest's `settings`, else every language's."""
    if (own := tokenizer.encoding.index) is not None:
        return Judge("the index that this tokenizer carries", own, taught=True)
    morphemes = tokenizer.kind == "morph"
    language, lexicons, index = (settings.get(key) for key in ("language", "lexicon", "index"))
    if settings.get("kind") == "morph" or language or lexicons or index:
        try:
            name = f"the index in {index}" if index else _describe(language, lexicons or [])
            return Judge(name, choose_index(language, lexicons or [], index), taught=morphemes)
        except MorphtokError as error:
            _log.warning("the built-in languages judge the cuts, for want of the index: %s", error)
    every = ",".join(FOLDERS)
    return Judge(_describe(every, []), choose_index(every, [], None), None if morphemes else False)


def _describe(language: str | None, lexicons: list[str]) -> str:
    codes = parse_languages(language or DEFAULT_LANGUAGE)
    names = " and ".join(load_language(code).name for code in codes)
    tables = ", ".join(lexicons)
    if not names:
        return f"the index of {tables}"
    return f"the built-in {names} index" + (f", with {tables}" if tables else "")
