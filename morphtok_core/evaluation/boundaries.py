"""How many of a tokenizer's cuts fall between morphemes."""

from collections.abc import Callable
from functools import cache
from itertools import accumulate, pairwise
from typing import NamedTuple

import pyarrow as pa

from morphtok_core.evaluation.cuts import token_spans
from morphtok_core.morphology import marks
from morphtok_core.morphology.index import Index
from morphtok_core.tokenizer.counting import word_pieces
from morphtok_core.tokenizer.encoding import Role
from morphtok_core.tokenizer.tokenizer import Tokenizer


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
