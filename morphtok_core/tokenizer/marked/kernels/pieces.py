"""From a chunk's spelling to its IDs: the twins of `_piece_by_piece` and `_cheapest`."""

from typing import NamedTuple

import numpy as np

from morphtok_core.native.jit import Array, inline
from morphtok_core.native.trie import ROOT, child, compile_nodes, find, token_at
from morphtok_core.tokenizer.kernels.spelling import MAX_SPELLING
from morphtok_core.tokenizer.marked.model import BYTE_COST, FALSE_CUT_COST, TOKEN_COST
from morphtok_core.tokenizer.marked.vocabulary import FIRST_BYTE_ID, OPEN_ID, Vocabulary
from morphtok_core.tokenizer.spelling import OPEN, Edge

COST, TOKEN, END = range(3)
NEVER = 1 << 20


class Trie(NamedTuple):
    nodes: Array  # At least 256 of them lie beyond the highest base, so every child exists.
    opening_ids: Array


def compile_trie(vocabulary: Vocabulary) -> Trie:
    tokens = np.flatnonzero(vocabulary.searchable).tolist()
    return Trie(compile_nodes(vocabulary.spellings, tokens), vocabulary.opening_ids)


def new_path() -> Array:
    """Scratch space for `cheapest`: by position, the cost from there, the token, and its end."""
    return np.zeros((MAX_SPELLING + 1, 3), np.int32)


@inline
def next_edge(edges: Array, position: int, end: int, at_least: int) -> int:
    position += 1
    while position < end and edges[position] < at_least:
        position += 1
    return position


@inline
def _bytes(trie: Trie, spelling: Array, start: int, end: int, out: Array, size: int) -> int:
    if spelling[start] == OPEN:
        opening = trie.opening_ids[spelling[start + 1]]
        out[size] = OPEN_ID if opening < 0 else opening
        start += 1 if opening < 0 else 2
        size += 1
    for position in range(start, end):
        out[size] = FIRST_BYTE_ID + spelling[position]
        size += 1
    return size


@inline
def piece_by_piece(
    trie: Trie, spelling: Array, edges: Array, end: int, characters: bool, out: Array, size: int
) -> int:
    """Append the IDs of `spelling[:end]` to `out` at `size`, and return the new size."""
    start = 0
    while start < end:
        stop = next_edge(edges, start, end, Edge.CUT.value)
        token = find(trie.nodes, spelling, start, stop)
        if token < 0 and characters:
            # Go on by characters. The rest of this piece must not be looked up whole.
            while start < stop:
                following = next_edge(edges, start, stop, Edge.LETTER.value)
                token = find(trie.nodes, spelling, start, following)
                if token < 0:
                    size = _bytes(trie, spelling, start, following, out, size)
                else:
                    out[size] = token
                    size += 1
                start = following
        elif token < 0:
            size = _bytes(trie, spelling, start, stop, out, size)
        else:
            out[size] = token
            size += 1
        start = stop
    return size


@inline
def bytes_cost(trie: Trie, spelling: Array, start: int, end: int) -> int:
    shares_open = spelling[start] == OPEN and trie.opening_ids[spelling[start + 1]] >= 0
    return int(BYTE_COST * (end - start - shares_open))


@inline
def search(
    trie: Trie, spelling: Array, edges: Array, end: int, banned: int, path: Array, skipped: int
) -> int:
    """Work back from the end, never cutting at an edge of the kind `skipped`."""
    path[end, COST] = 0
    following = end
    for start in range(end - 1, -1, -1):
        edge = edges[start]
        if edge in (Edge.NONE.value, skipped):
            path[start, COST] = NEVER
            following = following if edge == Edge.NONE.value else start
            continue
        cost = bytes_cost(trie, spelling, start, following) + path[following, COST]
        choice, stop, node = -1, following, ROOT
        for position in range(np.uint64(start + 1), np.uint64(end + 1)):
            node = child(trie.nodes, node, spelling[position - np.uint64(1)] + 0)
            if not node:
                break
            token, through = token_at(trie.nodes, node), TOKEN_COST + path[position, COST]
            better = (token >= 0) & (token != banned) & (through <= cost)
            cost = through if better else cost
            choice = token if better else choice
            stop = int(np.int64(position)) if better else stop
        path[start, COST] = cost + (FALSE_CUT_COST if edge == Edge.FALSE.value else 0)
        path[start, TOKEN], path[start, END] = choice, stop
        following = start
    return int(path[0, COST])


@inline
def cheapest(trie: Trie, spelling: Array, edges: Array, end: int, banned: int, path: Array) -> int:
    """Fill `path` with the cheapest tokens but `banned` (-1 for bytes), and return their cost."""
    # Try morpheme boundaries alone first: what they give is often cheaper than any false cut.
    for skipped in (Edge.FALSE.value, Edge.NONE.value):
        cost = search(trie, spelling, edges, end, banned, path, skipped)
        if cost < 2 * TOKEN_COST + FALSE_CUT_COST:
            break
    return cost


@inline
def compactly(
    trie: Trie, spelling: Array, edges: Array, end: int, path: Array, out: Array, size: int
) -> int:
    """Append the cheapest IDs of `spelling[:end]` to `out` at `size`, and return the new size."""
    whole = find(trie.nodes, spelling, 0, end)
    if whole >= 0:
        out[size] = whole
        return size + 1
    cheapest(trie, spelling, edges, end, -1, path)
    start = 0
    while start < end:
        if path[start, TOKEN] < 0:
            size = _bytes(trie, spelling, start, path[start, END], out, size)
        else:
            out[size] = path[start, TOKEN]
            size += 1
        start = path[start, END]
    return size
