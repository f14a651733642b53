"""How many of a tokenizer's cuts fall between morphemes, and the index that judges them."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import pyarrow as pa

from morphtok_core.errors import MorphtokError
from morphtok_core.evaluation.cuts import token_spans
from morphtok_core.languages import FOLDERS, NO_LANGUAGE
from morphtok_core.languages.detection import Excerpts, choosable, main_languages, measure_shares
from morphtok_core.languages.indexes import choose_index, name_languages, parse_languages
from morphtok_core.morphology import marks
from morphtok_core.morphology.index import Index
from morphtok_core.tokenizer.counts import word_pieces
from morphtok_core.tokenizer.encoding import Role
from morphtok_core.tokenizer.strings import flatten
from morphtok_core.tokenizer.tokenizer import Tokenizer

_EXCERPTS = 1000
_log = logging.getLogger(__name__)


class Cuts(NamedTuple):
    made: int
    at_boundaries: int


class _Word(NamedTuple):
    text: str  # after a comma or a line break, since many tokenizers treat a text's start apart
    letters: int
    occurrences: int
    boundaries: set[int]


class Boundaries:
    """The morpheme boundaries of the words that an index can analyse, in a table of chunks."""

    def __init__(self, index: Index, chunks: pa.Table) -> None:
        """The chunks must have been counted verbatim, since case and space change the cuts."""
        rows = [row for row in chunks.to_pylist() if row["chunk"].removeprefix(" ").isalpha()]
        words = [marks.fold(row["chunk"].removeprefix(" ")) for row in rows]
        analyses = word_pieces(index, words).to_pylist()
        self._words = [
            _Word(
                text=("," if row["chunk"].startswith(" ") else "\n") + row["chunk"],
                letters=len(word),
                occurrences=row["count"],
                boundaries=set(accumulate(len(piece.removeprefix("##")) for piece in pieces)),
            )
            for row, word, pieces in zip(rows, words, analyses, strict=True)
            if pieces
        ]

    def count_cuts(self, tokenizer: Tokenizer) -> Cuts:
        """Count the cuts inside the words, as often as each word occurs."""
        ids, offsets = tokenizer.encoding.encode_sample([word.text for word in self._words])
        special = tokenizer.encoding.roles[ids] == Role.SPECIAL
        width, made, at_boundaries = _token_widths(tokenizer), 0, 0
        for word, (start, end) in zip(self._words, pairwise(offsets), strict=True):
            # An unknown token does not say what it stands for.
            if start == end or special[start:end].any():
                continue
            widths = list(map(width, ids[start:end].tolist()))
            if sum(widths) != word.letters + word.text.startswith(","):  # as if a letter is split
                widths = [len(text.strip()) for _, text in token_spans(tokenizer, word.text)]
            # What goes before the word may have been dropped, so count back from its end.
            behind = accumulate(reversed(widths))
            cuts = {word.letters - count for count in behind if 0 < count < word.letters}
            made += word.occurrences * len(cuts)
            at_boundaries += word.occurrences * len(cuts & word.boundaries)
        return Cuts(made, at_boundaries)


def _token_widths(tokenizer: Tokenizer) -> Callable[[int], int]:
    """Return a function that gives the characters that a token adds to a text, spaces apart."""
    before = tokenizer.encoding.encode_sample(["a"])[0].tolist()
    skipped = len(tokenizer.decode(before).rstrip())
    return cache(lambda token: len(tokenizer.decode([*before, token])[skipped:].strip()))


@dataclass(frozen=True)
class Judge:
    name: str
    index: Index
    taught: bool | None  # Whether the output's tokenizer was learnt from it. None: nobody knows.


def choose_judge(tokenizer: Tokenizer, settings: Mapping[str, Any], texts: Sequence[str]) -> Judge:
    """The tokenizer's own index, else the one in a manifest's `settings`, else the texts'."""
    if (own := tokenizer.encoding.index) is not None:
        return Judge("the index that this tokenizer carries", own, taught=True)
    morphemes = tokenizer.kind == "morph"
    language, lexicons, index = (settings.get(key) for key in ("language", "lexicon", "index"))
    is_named = language != NO_LANGUAGE and (language or settings.get("kind") == "morph")
    if is_named or lexicons or index:
        try:
            name = f"the index in {index}" if index else _describe(language, lexicons or [])
            found = choose_index(language, lexicons or [], index, portable=morphemes)
            return Judge(name, found, taught=morphemes)
        except MorphtokError as error:
            _log.warning("the built-in languages judge the cuts, for want of the index: %s", error)
    excerpts = Excerpts(_EXCERPTS)
    excerpts.add(*flatten(texts))
    language = ",".join(choosable(main_languages(measure_shares(excerpts.texts))) or FOLDERS)
    taught = None if morphemes else False
    return Judge(_describe(language, []), choose_index(language, [], None), taught)


def _describe(language: str | None, lexicons: list[str]) -> str:
    names, tables = name_languages(parse_languages(language)), ", ".join(lexicons)
    if not names:
        return f"the index of {tables}"
    return f"the built-in {names} index" + (f", with {tables}" if tables else "")
