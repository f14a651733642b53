"""The counter: tally spans in an open-addressed table, then take each distinct one apart."""

from typing import NamedTuple

import numpy as np

from morphtok_core.tokenizer.chunking import Kind
from morphtok_core.tokenizer.kernels.chunks import MAX_CHUNK_BYTES, ends_with_opener, next_chunk
from morphtok_core.tokenizer.kernels.jit import Array, Word, inline, kernel
from morphtok_core.tokenizer.kernels.memory import prefetch
from morphtok_core.tokenizer.kernels.spans import (
    AFTER_OPENER,
    BLOCK,
    LONGEST,
    MARGIN,
    SHORT,
    SLOT,
    Block,
    new_table,
    same_bytes,
    split_block,
)

_BLOCK_ROOM = BLOCK + MAX_CHUNK_BYTES
_SLOT, _END, _AFTER_OPENER = range(3)


class Tally(NamedTuple):
    table: Array  # A slot's value is a count, and the place of its span in the arena.
    arena: Array  # The distinct spans, back to back.
    spans: Array  # For each, its slot (-1 if it is too long for one), its end, and its context.
    used: Array  # How many spans, and how many bytes of the arena.


def new_tally(slots: int) -> Tally:
    # Half the slots stay empty, which keeps probes short.
    spans = np.zeros((slots // 2, 3), np.int32)
    return Tally(new_table(slots), np.zeros(8 * slots, np.uint8), spans, np.zeros(2, np.int64))


@inline
def _keep(tally: Tally, slot: int, text: Array, start: int, stop: int, after_opener: bool) -> None:
    span, place = tally.used[0], tally.used[1]
    for i in range(stop - start):
        tally.arena[place + i] = text[start + i]
    tally.used[0], tally.used[1] = span + 1, place + stop - start
    tally.spans[span, _SLOT], tally.spans[span, _END] = slot, tally.used[1]
    tally.spans[span, _AFTER_OPENER] = after_opener


@inline
def _count_span(tally: Tally, block: Block, span: Word) -> None:
    table, one, two, three = tally.table, np.uint64(1), np.uint64(2), np.uint64(3)
    low, high = block.keys[span * three], block.keys[span * three + one]
    slot = block.keys[span * three + two]
    start, stop = int(block.starts[span] + 0), int(block.starts[span + one] + 0)
    while table[slot + one]:
        if table[slot] == low and table[slot + one] == high:
            place = int(np.int64(table[slot + three]))
            if stop - start <= SHORT or same_bytes(
                tally.arena, place, block.text, start, stop - start
            ):
                table[slot + two] += one
                return
        slot = slot + np.uint64(SLOT) & np.uint64(len(table) - 1)
    fits = stop - start <= LONGEST
    if fits:
        table[slot], table[slot + one], table[slot + two] = low, high, one
        table[slot + three] = tally.used[1]
    _keep(tally, int(np.int64(slot)) if fits else -1, block.text, start, stop, high >= AFTER_OPENER)


@kernel
def count_documents(
    tally: Tally,
    block: Block,
    alphabet: Array,
    text: Array,
    offsets: Array,
    document: int,
    position: int,
) -> tuple[int, int]:
    """Count until the text ends or the tally might not hold another block. Return where it was."""
    while document < len(offsets) - 1:
        begin, end = offsets[document], offsets[document + 1]
        if position >= end:
            document += 1
            continue
        if tally.used[0] + BLOCK > len(tally.spans):
            break
        if tally.used[1] + _BLOCK_ROOM > len(tally.arena):
            break
        opener = position == begin or ends_with_opener(text, begin, position)
        count = split_block(block, text, position, end, opener, tally.table, 1)
        if count:
            for span in range(np.uint64(count)):
                _count_span(tally, block, span)
            position += block.starts[count] - MARGIN
        else:  # A span longer than the block: keep its first chunk alone.
            _, _, stop = next_chunk(text, position, end, opener, alphabet)
            _keep(tally, -1, text, position, stop, opener)
            position = stop
    return document, position


@kernel
def drain_chunks(tally: Tally, alphabet: Array, text: Array, ends: Array, counts: Array) -> int:
    """Empty the tally into rows of chunks as they would stand mid-line, and return how many.

    A chunk may gain a space, so `text` holds twice the arena's bytes, and `ends` and `counts` have
    a row for each of those bytes.
    """
    row = size = position = 0
    for span in range(tally.used[0]):
        slot, end, count = tally.spans[span, _SLOT], tally.spans[span, _END] + 0, 1
        prefetch(tally.table, max(0, tally.spans[min(span + 16, tally.used[0] - 1), _SLOT]))
        if slot >= 0:
            count = int(np.int64(tally.table[slot + 2]))
            tally.table[slot + 1] = 0
        begin, opener = position, tally.spans[span, _AFTER_OPENER] != 0
        while position < end:
            kind, spaced, stop = next_chunk(tally.arena, position, end, opener, alphabet)
            if opener and kind != Kind.WHITESPACE.value:
                text[size] = 0x20
                size += 1
                if spaced:  # This space costs a token, so it is a row of its own.
                    ends[row], counts[row] = size, count
                    row += 1
            for byte in range(position, stop):
                text[size] = tally.arena[byte]
                size += 1
            ends[row], counts[row] = size, count
            row += 1
            position, opener = stop, ends_with_opener(tally.arena, begin, stop)
    tally.used[0] = tally.used[1] = 0
    return row
