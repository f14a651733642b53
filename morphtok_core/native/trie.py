"""The vocabulary as a double-array trie: a node's child on `byte` is node `base + byte`."""

from collections.abc import Iterable, Sequence
from operator import eq

import numpy as np

from morphtok_core.native.jit import Array, inline, kernel
from morphtok_core.native.strings import pack

ROOT = 1
_BASE, _PARENT, _TOKEN = range(3)  # A parent of 0 marks a free node; a token is its ID plus one.


def compile_nodes(by_id: Sequence[bytes], wanted: Iterable[int]) -> Array:
    """Return the nodes that spell the `wanted` IDs."""
    tokens = sorted(wanted, key=by_id.__getitem__)
    spelt = list(map(by_id.__getitem__, tokens))
    if not spelt or any(map(eq, spelt, spelt[1:])):  # `_fill` would read past the end.
        raise ValueError("a trie needs one spelling or more, and none twice")
    spellings, offsets = pack(spelt)
    pending = np.empty((len(tokens), 4), np.int64)
    size = len(spellings) + 1024
    while not _fill(
        np.array(tokens), spellings, offsets, pending, nodes := np.zeros((size, 3), "i4")
    ):
        size *= 2
    return nodes


@inline
def child(nodes: Array, node: int, byte: int) -> int:
    """Return the node that `byte` leads to, or 0."""
    target = np.uint32(nodes[np.uint32(node), _BASE] + byte)
    return int(np.int64(target)) if nodes[target, _PARENT] == node else 0


@inline
def token_at(nodes: Array, node: int) -> int:
    """Return the ID that a node spells, or -1."""
    return int(nodes[np.uint32(node), _TOKEN] - 1)


@inline
def find(nodes: Array, spelling: Array, start: int, end: int) -> int:
    node = ROOT
    for position in range(np.uint64(start), np.uint64(end)):
        node = child(nodes, node, spelling[position] + 0)
        if not node:
            break
    return token_at(nodes, node)


@kernel
def _fill(tokens: Array, spellings: Array, offsets: Array, pending: Array, nodes: Array) -> bool:
    """Place sorted spellings depth first, each family of children in the first gap that fits it.

    `pending` stacks nodes, each with its depth and its range of spellings; the ranges are
    disjoint. Returns False if `nodes` is too small.
    """
    pending[0, 0], pending[0, 1], pending[0, 2], pending[0, 3] = ROOT, 0, 0, len(tokens)
    waiting, free = 1, 256
    while waiting:
        waiting -= 1
        node, depth, first, last = pending[waiting]
        if offsets[first + 1] - offsets[first] == depth:
            nodes[node, _TOKEN] = tokens[first] + 1
            first += 1
        if first == last:
            continue
        while nodes[free, _PARENT]:
            free += 1
        base, row = free - spellings[offsets[first] + depth], first
        while row < last:
            if base + 512 > len(nodes):
                return False
            taken = nodes[base + spellings[offsets[row] + depth], _PARENT]
            base, row = (base + 1, first) if taken else (base, row + 1)
        nodes[node, _BASE] = base
        for row in range(first, last):
            target = base + spellings[offsets[row] + depth]
            if not nodes[target, _PARENT]:
                nodes[target, _PARENT] = node
                pending[waiting, 0], pending[waiting, 1] = target, depth + 1
                pending[waiting, 2] = row
                waiting += 1
            pending[waiting - 1, 3] = row + 1
    return True
