"""From a chunk's spelling to its IDs: the twins of `_piece_by_piece` and `_cheapest`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from morphtok_core.tokenizer.kernels.jit import Array, Word, inline, kernel, step
from morphtok_core.tokenizer.kernels.spelling import MAX_SPELLING
from morphtok_core.tokenizer.model import BYTE_COST, FALSE_CUT_COST, TOKEN_COST, Edge
from morphtok_core.tokenizer.vocabulary import FIRST_BYTE_ID, OPEN, OPEN_ID, Vocabulary

_ID_BITS = 26
_ROOT = (1 << 28) - 1  # Beyond any slot of a vocabulary that fits in memory.


class Trie(NamedTuple):
    """Each node is a slot that holds its parent's slot, its byte, and its token's ID plus one.

    A node's place follows from the hash of its whole prefix and not from its parent, so the
    processor can fetch the nodes of a word at once instead of one after another.
    """

    nodes: Array
    opening_ids: Array


def pack(spellings: Sequence[bytes]) -> tuple[Array, Array]:
    """Return byte strings back to back, and their offsets."""
    offsets = np.zeros(len(spellings) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, spellings), np.int64, len(spellings)), out=offsets[1:])
    return np.frombuffer(bytearray().join(spellings), np.uint8), offsets


def compile_trie(vocabulary: Vocabulary) -> Trie:
    spellings, offsets = pack(vocabulary.spellings)
    # There are fewer nodes than bytes, so a probe always ends at an empty slot.
    nodes = np.zeros(1 << len(spellings).bit_length(), np.int64)
    _fill(spellings, offsets, vocabulary.searchable, nodes)
    return Trie(nodes, vocabulary.opening_ids)


def new_path() -> Array:
    """Scratch space for `cheapest`: by position, the cost from there, the token, and its end."""
    return np.zeros((MAX_SPELLING + 1, 3), np.int64)


@inline
def _child(nodes: Array, parent: int, prefix: Word, byte: int) -> tuple[int, Word]:
    """Return the slot of a node's child, which is empty if it has none, and the child's hash."""
    prefix = (prefix + np.uint64(byte + 1)) * np.uint64(0x9E3779B97F4A7C15)
    slot = int(np.int64(prefix >> np.uint64(36))) & len(nodes) - 1
    while nodes[slot] and nodes[slot] >> _ID_BITS != (parent << 8 | byte) + 1:
        slot = slot + 1 & len(nodes) - 1
    return slot, prefix


@inline
def _token(node: int) -> int:
    return (node & (1 << _ID_BITS) - 1) - 1


@kernel
def _fill(spellings: Array, offsets: Array, searchable: Array, nodes: Array) -> None:
    for token in range(len(searchable)):
        if searchable[token]:
            parent, prefix = _ROOT, np.uint64(0)
            for byte in spellings[offsets[token] : offsets[token + 1]]:
                slot, prefix = _child(nodes, parent, prefix, byte + 0)
                nodes[slot] |= (parent << 8 | byte) + 1 << _ID_BITS
                parent = slot
            nodes[parent] = nodes[parent] >> _ID_BITS << _ID_BITS | token + 1


@inline
def _find(nodes: Array, spelling: Array, start: int, end: int) -> int:
    node, prefix = _ROOT, np.uint64(0)
    for position in range(start, end):
        node, prefix = _child(nodes, node, prefix, spelling[position] + 0)
        if not nodes[node]:
            return -1
    return _token(nodes[node])


@inline
def _next_edge(edges: Array, position: int, end: int, at_least: int) -> int:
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


@step
def piece_by_piece(
    trie: Trie, spelling: Array, edges: Array, end: int, characters: bool, out: Array, size: int
) -> int:
    """Append the IDs of `spelling[:end]` to `out` at `size`, and return the new size."""
    start = 0
    while start < end:
        stop = _next_edge(edges, start, end, Edge.CUT.value)
        token = _find(trie.nodes, spelling, start, stop)
        if token < 0 and characters:
            # Go on by characters. The rest of this piece must not be looked up whole.
            while start < stop:
                following = _next_edge(edges, start, stop, Edge.LETTER.value)
                token = _find(trie.nodes, spelling, start, following)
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


@step
def cheapest(trie: Trie, spelling: Array, edges: Array, end: int, banned: int, path: Array) -> int:
    """Fill `path` with the cheapest tokens but `banned` (-1 for bytes), and return their cost."""
    path[end, 0] = 0
    following = end
    for start in range(end - 1, -1, -1):
        if edges[start] == Edge.NONE.value:
            continue
        shares_open = spelling[start] == OPEN and trie.opening_ids[spelling[start + 1]] >= 0
        cost = BYTE_COST * (following - start - shares_open) + path[following, 0]
        choice, stop = -1, following
        node, prefix = _ROOT, np.uint64(0)
        for position in range(start + 1, end + 1):
            node, prefix = _child(trie.nodes, node, prefix, spelling[position - 1] + 0)
            if not trie.nodes[node]:
                break
            token = _token(trie.nodes[node])
            ends_well = position == end or edges[position] != Edge.NONE.value
            if token >= 0 and token != banned and ends_well:  # noqa: SIM102
                if TOKEN_COST + path[position, 0] <= cost:
                    cost, choice, stop = TOKEN_COST + path[position, 0], token, position
        path[start, 0] = cost + (FALSE_CUT_COST if edges[start] == Edge.FALSE.value else 0)
        path[start, 1], path[start, 2] = choice, stop
        following = start
    return int(path[0, 0])


@step
def compactly(
    trie: Trie, spelling: Array, edges: Array, end: int, path: Array, out: Array, size: int
) -> int:
    """Append the cheapest IDs of `spelling[:end]` to `out` at `size`, and return the new size."""
    whole = _find(trie.nodes, spelling, 0, end)
    if whole >= 0:
        out[size] = whole
        return size + 1
    cheapest(trie, spelling, edges, end, -1, path)
    start = 0
    while start < end:
        if path[start, 1] < 0:
            size = _bytes(trie, spelling, start, path[start, 2], out, size)
        else:
            out[size] = path[start, 1]
            size += 1
        start = path[start, 2]
    return size
