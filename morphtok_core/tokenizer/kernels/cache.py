"""The cache from a span to its IDs, and the pool that gives each thread its own.

The cache has buckets of two slots. A newcomer takes the second and moves to the first when it is
seen again, so that words seen once never push out common ones and memory stays bounded. A slot's
value is 14 bytes of IDs and their count, or SPILLED and a place in the arena.
"""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from morphtok_core.native.jit import Array, Word, inline, kernel
from morphtok_core.native.memory import load, store
from morphtok_core.tokenizer.kernels.spans import (
    LONGEST,
    SHORT,
    SLOT,
    Block,
    key_length,
    new_table,
    same_bytes,
    split_block,
)

CACHE_SLOTS = 1 << 21  # 64 MB
_SPILLED = np.uint64(0xFFFF)
_COUNT_SHIFT = np.uint64(48)
_LARGEST_SPILL = LONGEST + 16 * LONGEST + 32

W = TypeVar("W")


class Cache(NamedTuple):
    table: Array
    arena: Array  # Its first eight bytes say how much is in use; then spans, each with its IDs.


def new_cache(slots: int) -> Cache:
    return Cache(new_table(slots), np.zeros(max(16 * slots, 2 * _LARGEST_SPILL), np.uint8))


@inline
def _recall(cache: Cache, slot: int, text: Array, start: int, out: Array, size: int) -> int:
    """Copy the IDs of a slot whose key matches. Return the new size, or -1 for another span."""
    table, per_word = cache.table, 8 // out.itemsize
    count = table[slot + 3] >> _COUNT_SHIFT
    if count != _SPILLED:
        store(out, size, table[slot + 2])
        store(out, size + per_word, table[slot + 3])
        return size + int(np.int64(count))
    place, count = int(np.int64(table[slot + 2])), np.int64(table[slot + 3] & np.uint64(0xFFFF))
    length = key_length(table[slot + 1])
    if length > SHORT:
        if not same_bytes(cache.arena, place, text, start, length):
            return -1
        place += length
    for i in range(0, count, per_word):
        store(out, size + i, load(cache.arena, place + i * out.itemsize))
    return size + int(count)


@inline
def remember(block: Block, cache: Cache, span: int, ids: Array, count: int) -> None:
    low, high = block.keys[3 * span], block.keys[3 * span + 1]
    table, arena, length = cache.table, cache.arena, key_length(high)
    per_word = 8 // ids.itemsize
    if length <= SHORT and count * ids.itemsize <= 14:
        first = load(ids, 0)
        second = load(ids, per_word) & np.uint64(2**48 - 1) | np.uint64(count) << _COUNT_SHIFT
    else:
        place = max(8, int(np.int64(load(arena, 0))))
        if place + _LARGEST_SPILL > len(arena):
            place = 8
            for other in range(0, len(table), SLOT):
                if table[other + 3] >> _COUNT_SHIFT == _SPILLED:
                    table[other + 1] = 0
        first, second = np.uint64(place), _SPILLED << _COUNT_SHIFT | np.uint64(count)
        if length > SHORT:
            for i in range(0, length, 8):
                store(arena, place + i, load(block.text, block.starts[span] + i))
            place += length
        for i in range(0, count, per_word):
            store(arena, place + i * ids.itemsize, load(ids, i))
        store(arena, 0, np.uint64(place + count * ids.itemsize))
    slot = int(np.int64(block.keys[3 * span + 2]))
    slot += SLOT if table[slot + 1] else 0
    table[slot], table[slot + 1], table[slot + 2], table[slot + 3] = low, high, first, second


@inline
def _copy_hits(block: Block, table: Array, span: int, count: int, out: Array, size: int) -> Word:
    """The hot loop: copy IDs for as long as spans sit whole in their first slot."""
    keys, one, two, three = block.keys, np.uint64(1), np.uint64(2), np.uint64(3)
    key, last = np.uint64(3 * span), np.uint64(3 * count)
    while key < last:
        slot = keys[key + two]
        tail = table[slot + three]
        found = tail >> _COUNT_SHIFT
        if (table[slot] ^ keys[key]) | (table[slot + one] ^ keys[key + one]) or found == _SPILLED:
            break
        # Storing the whole value and advancing by its count needs no branch on the count.
        store(out, size, table[slot + two])
        store(out, size + 8 // out.itemsize, tail)
        size += int(np.int64(found))
        key += three
    return np.int64(key // three), size


@inline
def _look_further(block: Block, cache: Cache, span: int, out: Array, size: int) -> int:
    """Try the arena and the second slot. Return the new size, or -1 on a miss."""
    table, low, high = cache.table, block.keys[3 * span], block.keys[3 * span + 1]
    first = int(np.int64(block.keys[3 * span + 2]))
    if table[first + SLOT] == low and table[first + SLOT + 1] == high:
        for word in range(first, first + SLOT):
            table[word], table[word + SLOT] = table[word + SLOT], table[word]
    if table[first] == low and table[first + 1] == high:
        return _recall(cache, first, block.text, block.starts[span] + 0, out, size)
    return -1


@inline
def copy_cached(
    block: Block, cache: Cache, span: int, count: int, out: Array, size: int
) -> tuple[int, int]:
    """Copy IDs from `span` on. Return the first span that is not cached, and the new size."""
    while True:
        span, size = _copy_hits(block, cache.table, span, count, out, size)
        grown = _look_further(block, cache, span, out, size) if span < count else -1
        if grown < 0:
            return span, size
        span, size = span + 1, grown


@kernel
def encode_cached(
    data: Any, verbatim: bool, out: Array, table: Array, arena: Array, *arrays: Array
) -> int:
    """Encode a `bytes` of length 1 to BLOCK if all of it is cached. Return the size, or -1.

    Passing an Encoder from Python takes longer than encoding a sentence, and so does passing
    any named tuple: `arrays` are the fields of a Block.
    """
    block = Block(*arrays)
    count = split_block(block, data, 0, len(data), not verbatim, verbatim, table, 2)
    span, size = copy_cached(block, Cache(table, arena), 0, count, out, 0)
    return size if span == count else -1


class Pool(Generic[W]):
    """It keeps no reference to its owner, so a dropped encoder frees its caches at once."""

    def __init__(self) -> None:
        self._idle: list[W] = []
        self.put = self._idle.append

    def take(self, new: Callable[[], W]) -> W:
        try:
            return self._idle.pop()
        except IndexError:
            return new()
