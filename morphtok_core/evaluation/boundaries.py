"""How many of a tokenizer's cuts fall between morphemes, and the index that decides it."""

import logging
from collections.abc import Mapping
from itertools import accumulate
from typing import Any, NamedTuple

import pyarrow as pa

from morphtok_core.errors import MorphtokError
from morphtok_core.evaluation.cuts import token_spans
from morphtok_core.languages import DEFAULT_LANGUAGE, FOLDERS, load_language
from morphtok_core.languages.indexes import choose_index, parse_languages
from morphtok_core.morphology import marks
from morphtok_core.morphology.index import Index
from morphtok_core.tokenizer.counting import word_pieces
from morphtok_core.tokenizer.encoding import Role
from morphtok_core.tokenizer.tokenizer import Tokenizer

_log = logging.getLogger(__name__)


class Judge(NamedTuple):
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


class Cuts(NamedTuple):
    made: int
    at_boundaries: int


class Boundaries:
    """The morpheme boundaries of the words that an index can analyse, in a table of chunks."""

    def __init__(self, index: Index, chunks: pa.Table) -> None:
        """The chunks must have been counted verbatim, since case and space change the cuts."""
        rows = [row for row in chunks.to_pylist() if row["chunk"].removeprefix(" ").isalpha()]
        words = [marks.fold(row["chunk"].removeprefix(" ")) for row in rows]
        analyses = word_pieces(index, words).to_pylist()
        self._words = [
            (row["chunk"], row["count"], {*accumulate(len(p.removeprefix("##")) for p in pieces)})
            for row, pieces in zip(rows, analyses, strict=True)
            if pieces
        ]

    def count_cuts(self, tokenizer: Tokenizer) -> Cuts:
        """Count the cuts inside the words, as often as each word occurs."""
        made = at_boundaries = 0
        for chunk, count, boundaries in self._words:
            cuts = _cuts_inside(tokenizer, chunk)
            made += count * len(cuts)
            at_boundaries += count * len(cuts & boundaries)
        return Cuts(made, at_boundaries)


def _cuts_inside(tokenizer: Tokenizer, chunk: str) -> set[int]:
    # Many tokenizers treat the start of a text differently, so something goes before the word.
    spans = token_spans(tokenizer, ("," if chunk.startswith(" ") else "\n") + chunk)
    if any(tokenizer.encoding.roles[token] == Role.SPECIAL for token, _ in spans):
        return set()  # An unknown token's name says nothing of the letters that it stands for.
    # A lossy tokenizer may drop that, or add spaces, so letters are counted back from the end.
    letters = len(chunk.removeprefix(" "))
    behind = accumulate(len(text.strip()) for _, text in reversed(spans))
    return {letters - count for count in behind if 0 < count < letters}
