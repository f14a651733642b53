"""One pass of the compact learner over the chunk counts."""

from typing import NamedTuple

import numpy as np

from morphtok_core.native.jit import Array, inline, kernel, step
from morphtok_core.native.trie import ROOT, child, token_at
from morphtok_core.tokenizer.marked.kernels.pieces import (
    COST,
    END,
    NEVER,
    TOKEN,
    Trie,
    bytes_cost,
    cheapest,
    new_path,
    next_edge,
    search,
)
from morphtok_core.tokenizer.marked.model import FALSE_CUT_COST, TOKEN_COST
from morphtok_core.tokenizer.marked.vocabulary import FIXED_TOKENS
from morphtok_core.tokenizer.spelling import Edge

_BEFORE, _AROUND, _CHOSEN = range(3)
_ROW, _PLACES, _WITHOUT = range(3)


class Scratch(NamedTuple):
    path: Array
    other: Array  # A second path.
    # By position: the least cost of reaching it, the least cost of a whole path that passes its
    # byte otherwise than `path` does, and the token of `path` that starts there, or -1.
    costs: Array
    # By token: the last row that it fits, in how many places, and that row's cost without it.
    tokens: Array


def new_scratch(tokens: int) -> Scratch:
    return Scratch(new_path(), new_path(), new_path(), np.full((tokens, 3), -1, np.int64))


@inline
def _note_arc(scratch: Scratch, start: int, end: int, cost: int, is_chosen: bool) -> None:
    costs, through = scratch.costs, cost + scratch.other[end, COST]
    if cost < costs[end, _BEFORE]:
        costs[end, _BEFORE] = cost
    for position in range(start, start if is_chosen else end):
        if through < costs[position, _AROUND]:
            costs[position, _AROUND] = through


@step
def _find_detours(trie: Trie, spelling: Array, edges: Array, row: int, scratch: Scratch) -> None:
    """Fill `costs` and `tokens`, with one search backwards and one forwards."""
    costs, tokens, end = scratch.costs, scratch.tokens, len(spelling)
    search(trie, spelling, edges, end, -1, scratch.other, Edge.NONE.value)
    chosen = 0
    for position in range(end + 1):
        costs[position, _BEFORE], costs[position, _AROUND] = NEVER if position else 0, NEVER
        costs[position, _CHOSEN] = -1
        if position == chosen and position < end:
            costs[position, _CHOSEN] = scratch.path[chosen, TOKEN]
            chosen = scratch.path[chosen, END]
    start = 0
    while start < end:
        following, node = next_edge(edges, start, end, Edge.LETTER.value), ROOT
        before = costs[start, _BEFORE] + (FALSE_CUT_COST if edges[start] == Edge.FALSE.value else 0)
        as_bytes = before + bytes_cost(trie, spelling, start, following)
        _note_arc(scratch, start, following, as_bytes, False)
        for stop in range(start + 1, end + 1):
            node = child(trie.nodes, node, spelling[stop - 1] + 0)
            if not node:
                break
            token = token_at(trie.nodes, node)
            if token >= 0:
                _note_arc(scratch, start, stop, before + TOKEN_COST, token == costs[start, _CHOSEN])
                tokens[token, _PLACES] = 1 + (tokens[token, _ROW] == row)
                tokens[token, _ROW], tokens[token, _WITHOUT] = row, -1
        start = following


@kernel
def weigh(
    trie: Trie,
    spellings: Array,
    all_edges: Array,
    offsets: Array,
    counts: Array,
    scratch: Scratch,
    worth: Array,
    pairs: Array,
    gains: Array,
) -> int:
    """Encode every chunk. Add to each token's `worth` what the corpus would pay without it, and
    list each pair of neighbours with what merging them would save. Return how many are listed.

    `pairs` and `gains` have a row for each byte of `spellings`.
    """
    listed, path, tokens = 0, scratch.path, scratch.tokens
    for row in range(len(counts)):
        spelling = spellings[offsets[row] : offsets[row + 1]]
        edges, end = all_edges[offsets[row] : offsets[row + 1]], len(spelling)
        cost = cheapest(trie, spelling, edges, end, -1, path)
        _find_detours(trie, spelling, edges, row, scratch)
        start, previous = 0, -1
        while start < end:
            token = path[start, TOKEN]
            if token >= FIXED_TOKENS:
                # A detour round this place might use the token in its other one.
                if tokens[token, _PLACES] > 1 and tokens[token, _WITHOUT] < 0:
                    tokens[token, _WITHOUT] = cheapest(
                        trie, spelling, edges, end, token, scratch.other
                    )
                searched = tokens[token, _WITHOUT]
                without = searched if searched >= 0 else scratch.costs[start, _AROUND]
                worth[token] += counts[row] * (without - cost)
            if token >= 0 and previous >= 0:
                saved = TOKEN_COST + (FALSE_CUT_COST if edges[start] == Edge.FALSE.value else 0)
                pairs[listed], gains[listed] = previous << 32 | token, counts[row] * saved
                listed += 1
            start, previous = path[start, END], token
    return listed
