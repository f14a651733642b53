"""Learning a compact vocabulary: the entries under which the corpus costs least.

The encoder takes the cheapest tokens for a chunk and pays extra to cut inside a morpheme. Each
round here encodes the chunk counts that way, drops the entries that are worth least, and adds the
merges of neighbours that would save most. Merging morphemes makes common words one token; merging
characters makes pieces for unknown words. Unlike BPE, it keeps no entry just as a stepping stone.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from morphtok_core.errors import MorphtokError
from morphtok_core.morphology.index import Index
from morphtok_core.native.jit import Array
from morphtok_core.tokenizer.counts import Spelt, spell
from morphtok_core.tokenizer.kernels.spelling import MAX_SPELLING
from morphtok_core.tokenizer.marked.kernels.learn import new_scratch, weigh
from morphtok_core.tokenizer.marked.kernels.pieces import compile_trie
from morphtok_core.tokenizer.marked.vocabulary import FIXED_TOKENS, Vocabulary, fixed_spellings
from morphtok_core.tokenizer.spelling import Edge

# By round, the entries kept and the merges added, as multiples of the size. The last rounds drop
# little at a time, because two entries that stand in for each other both look worthless.
_ROUNDS = [
    *[(1.5, 0.5)] * 4,
    *[(1.3, 0.2), (1.2, 0.15), (1.1, 0.1), (1.05, 0.05), (1.03, 0.03), (1.01, 0.01), (1.0, 0.0)],
]


def learn_entries(
    chunks: pa.Table, index: Index | None, size: int, required: Sequence[bytes]
) -> list[bytes]:
    """Return the spellings of at most `size` entries: `required`, then the rest by their worth."""
    spelt = spell(index, chunks["chunk"], Edge.LETTER)
    counts = np.array(chunks["count"], np.int64)
    if np.diff(spelt.offsets).max(initial=0) > MAX_SPELLING:  # `weigh` has room for no more.
        raise MorphtokError("The counts are damaged: a row is longer than any chunk. Count again.")
    taken = {*required, *fixed_spellings()}
    size -= len(required)

    characters, pieces, wholes = (
        _commonest(spelt, counts, starts, size)
        for starts in (
            np.flatnonzero(spelt.edges != Edge.NONE),
            np.flatnonzero(spelt.edges == Edge.CUT),
            spelt.offsets[:-1],
        )
    )
    entries = [entry for entry in dict.fromkeys(characters + pieces + wholes) if entry not in taken]
    for keep, add in _ROUNDS:
        vocabulary = Vocabulary([*required, *entries])
        worth, pairs, gains = _weigh(vocabulary, spelt, counts)
        ranked = sorted(
            zip((-worth[FIXED_TOKENS + len(required) :]).tolist(), entries, strict=True)
        )
        entries = [entry for _, entry in ranked[: int(keep * size)]]
        entries += _best_merges(vocabulary, pairs, gains, int(add * size))
    return [*required, *entries]


def _commonest(spelt: Spelt, counts: Array, starts: Array, limit: int) -> list[bytes]:
    """Cut the spellings at `starts`, and return the commonest parts."""
    parts, rows = spelt.cut(starts)
    return _heaviest(parts, counts[rows], limit)


def _weigh(vocabulary: Vocabulary, spelt: Spelt, counts: Array) -> tuple[Array, Array, Array]:
    worth = np.zeros(len(vocabulary), np.int64)
    pairs, gains = np.empty((2, len(spelt.spelling)), np.int64)
    trie = compile_trie(vocabulary)
    listed = weigh(trie, *spelt[:3], counts, new_scratch(len(vocabulary)), worth, pairs, gains)
    return worth, pairs[:listed], gains[:listed]


def _best_merges(vocabulary: Vocabulary, pairs: Array, gains: Array, limit: int) -> list[bytes]:
    spellings = vocabulary.spellings
    best = _heaviest(pa.array(pairs), gains, limit)
    return list(
        dict.fromkeys(spellings[pair >> 32] + spellings[pair & 0xFFFFFFFF] for pair in best)
    )


def _heaviest(keys: pa.Array, weights: Array, limit: int) -> list[Any]:
    sums = pa.table({"key": keys, "weight": weights}).group_by("key").aggregate([("weight", "sum")])
    top = sums.sort_by([("weight_sum", "descending"), ("key", "ascending")])[:limit]
    return list(top["key"].to_pylist())
