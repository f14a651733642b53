"""Splitting text into spans, the keys of the encoder's cache and of the counter's table.

A span is one or more whole chunks: ` casa`, `,`, ` (casa`, `\\nLa`. It starts at each ASCII byte
that is no letter or digit, unless whitespace, an opener or the same byte comes just before. That
test needs no Unicode table and no branch, and it leaves a span's IDs independent of its context.
Only a block's first span can follow an opener, and its key says so.

A portable vocabulary has tokens such as `).\\n` and no openers, so it has *verbatim* spans instead.
"""

from typing import NamedTuple

import numpy as np

from morphtok_core.native.jit import Array, Word, inline, step
from morphtok_core.native.memory import count_ones, flag_bits, load, prefetch, trailing_zeros
from morphtok_core.tokenizer.kernels.chunks import is_opener

BLOCK = 2048  # Bytes at a time: the block, its keys and their slots then fit the first-level cache.
SHORT = 15  # A key holds a span this long whole. Of a longer one it holds a hash.
LONGEST = 126  # The length takes seven bits of a key; 127 stands for any span too long to keep.
MARGIN = 64  # Bytes on each side of the block, so that wide loads and look-backs stay inside.
SLOT = 4  # A slot is four 64-bit words: two of key and two of value.
AFTER_OPENER = np.uint64(1 << 63)

# By length, the bits of each key word that a short span fills.
_MASKS = np.array(
    [[(1 << 8 * n) - 1 >> 64 * w & 2**64 - 1 for w in (0, 1)] for n in range(16)], "u8"
)


class Block(NamedTuple):
    text: Array  # A copy of the block from MARGIN on. Positions below refer to it.
    flags: Array
    starts: Array  # Where each span starts, then where the last ends.
    keys: Array  # Three words a span: its key, and its first slot in the table.
    misses: Array  # Scratch space, four words a span.


def new_block() -> Block:
    size = BLOCK + 2 * MARGIN
    text, flags = np.zeros(size, np.uint8), np.zeros(size, np.uint8)
    return Block(
        text,
        flags,
        np.zeros(size, np.uint32),
        np.zeros(3 * size, np.uint64),
        np.zeros((size, 4), np.uint64),
    )


def new_table(slots: int) -> Array:
    """Return empty slots, aligned so that each pair shares one cache line."""
    memory = np.zeros(slots * SLOT + 8, np.uint64)
    first = -memory.ctypes.data % 64 // 8
    return memory[first : first + slots * SLOT]


@inline
def key_length(high: Word) -> int:
    return int(np.int64(high >> np.uint64(56))) & 0x7F


@inline
def same_bytes(left: Array, left_at: int, right: Array, right_at: int, length: int) -> bool:
    """Compare at least eight bytes."""
    difference = load(left, left_at + length - 8) ^ load(right, right_at + length - 8)
    for offset in range(0, length - 8, 8):
        difference |= load(left, left_at + offset) ^ load(right, right_at + offset)
    return bool(difference == 0)


@step
def _flag_starts(text: Array, flags: Array, size: int) -> None:
    one = np.uint64(1)
    for i in range(np.uint64(MARGIN), np.uint64(MARGIN + (size + 63 & ~63))):
        byte, last = text[i], text[i - one]
        digit = np.uint8(byte - 0x30) < 10
        letter = np.uint8((byte | 0x20) - 0x61) < 26
        opener = is_opener(text[i - np.uint64(3)], text[i - np.uint64(2)], last)
        flags[i] = (byte < 0x80) & ~digit & ~letter & (last > 0x20) & (last != byte) & ~opener


@inline
def starts_verbatim_span(last: int, byte: int) -> bool:
    """The portable vocabulary's CUT, but for `|>`, which no entry holds anyway."""
    after_word = (np.uint8(last - 0x30) < 10) | (np.uint8((last | 0x20) - 0x61) < 26)
    in_word = (np.uint8(byte - 0x30) < 10) | (np.uint8((byte | 0x20) - 0x61) < 26) | (byte >= 0x80)
    spaced, new_line = (byte == 0x20) & (last > 0x20), (last == 0x0A) & (byte > 0x20)
    return bool((after_word & ~in_word) | spaced | new_line)


@step
def _flag_verbatim_starts(text: Array, flags: Array, size: int) -> None:
    for i in range(np.uint64(MARGIN), np.uint64(MARGIN + (size + 63 & ~63))):
        flags[i] = starts_verbatim_span(text[i - np.uint64(1)], text[i])


@inline
def _collect_starts(flags: Array, size: int, starts: Array) -> int:
    count = 0
    for base in range(MARGIN, MARGIN + size, 64):
        bits = flag_bits(flags, base)
        found = count_ones(bits)
        # Writing sixteen, needed or not, spares a mispredicted branch in every 64 bytes.
        for group in range(count, count + found, 16):
            for i in range(16):
                starts[np.uint64(group + i)] = base + trailing_zeros(bits)
                bits &= bits - np.uint64(1)
        count += found
    return count


@inline
def _hash_long(text: Array, start: int, end: int) -> Word:
    value = load(text, end - 8)
    for position in range(start, end - 8, 8):
        value = (value ^ value >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
        value += load(text, position)
    return value


@step
def split_block(
    block: Block,
    text: Array,
    position: int,
    end: int,
    after_opener: bool,
    verbatim: bool,
    table: Array,
    ways: int,
) -> int:
    """Key the spans from `position` that end within one block, and start fetching their slots.

    Returns how many there are: none if the first is longer than the block.
    """
    size = min(BLOCK, end - position)
    for i in range(np.uint64(size)):
        block.text[i + np.uint64(MARGIN)] = text[i + np.uint64(position)]
    if verbatim:
        _flag_verbatim_starts(block.text, block.flags, size)
    else:
        _flag_starts(block.text, block.flags, size)
    block.flags[MARGIN] = 1
    for i in range(np.uint64(MARGIN + size), np.uint64(MARGIN + size + 64)):
        block.flags[i] = 0
    count = _collect_starts(block.flags, size, block.starts)
    if position + size == end:
        block.starts[count] = MARGIN + size
    else:
        count -= 1  # The last span may go on; it starts the next block.

    context = AFTER_OPENER if after_opener else np.uint64(0)
    slot_mask = np.uint64(len(table) - SLOT * ways)
    for span in range(np.uint64(count)):
        start, stop = block.starts[span], block.starts[span + np.uint64(1)]
        length = np.uint64(stop - start)
        if length <= SHORT:
            low = load(block.text, start) & _MASKS[length, 0]
            high = load(block.text, start + 8) & _MASKS[length, 1] | length << np.uint64(56)
        else:
            low = _hash_long(block.text, start + 0, stop + 0)
            high = min(length, np.uint64(LONGEST + 1)) << np.uint64(56)
        high |= context
        context = np.uint64(0)
        mixed = low * np.uint64(0x9E3779B97F4A7C15) + high
        mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
        slot = mixed >> np.uint64(36) & slot_mask
        prefetch(table, slot)
        key = span * np.uint64(3)
        block.keys[key], block.keys[key + np.uint64(1)] = low, high
        block.keys[key + np.uint64(2)] = slot
    return count
