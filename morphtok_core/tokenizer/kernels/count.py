"""The counter: tally spans in an open-addressed table, then take each distinct one apart."""

from typing import NamedTuple

import numpy as np

from morphtok_core.native.jit import Array, Word, inline, kernel
from morphtok_core.native.memory import prefetch
from morphtok_core.tokenizer.chunks import MAX_CHUNK, Kind
from morphtok_core.tokenizer.kernels.chunks import MAX_CHUNK_BYTES, ends_with_opener, next_chunk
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


class SpanCounts(NamedTuple):
    table: Array  # A slot's value is a count, and the place of its span in the arena.
    arena: Array  # The distinct spans, back to back.
    spans: Array  # For each, its slot (-1 if it is too long for one), its end, and its context.
    used: Array  # How many spans, and how many bytes of the arena.
    verbatim: bool


def new_counts(slots: int, verbatim: bool) -> SpanCounts:
    # Half the slots stay empty, which keeps probes short.
    spans = np.zeros((slots // 2, 3), np.int32)
    arena = np.zeros(8 * slots, np.uint8)
    return SpanCounts(new_table(slots), arena, spans, np.zeros(2, np.int64), verbatim)


@inline
def _keep(
    counts: SpanCounts, slot: int, text: Array, start: int, stop: int, after_opener: bool
) -> None:
    span, place = counts.used[0], counts.used[1]
    for i in range(stop - start):
        counts.arena[place + i] = text[start + i]
    counts.used[0], counts.used[1] = span + 1, place + stop - start
    counts.spans[span, _SLOT], counts.spans[span, _END] = slot, counts.used[1]
    counts.spans[span, _AFTER_OPENER] = after_opener


@inline
def _count_span(counts: SpanCounts, block: Block, span: Word) -> None:
    table, one, two, three = counts.table, np.uint64(1), np.uint64(2), np.uint64(3)
    low, high = block.keys[span * three], block.keys[span * three + one]
    slot = block.keys[span * three + two]
    start, stop = int(block.starts[span] + 0), int(block.starts[span + one] + 0)
    while table[slot + one]:
        if table[slot] == low and table[slot + one] == high:
            place = int(np.int64(table[slot + three]))
            if stop - start <= SHORT or same_bytes(
                counts.arena, place, block.text, start, stop - start
            ):
                table[slot + two] += one
                return
        slot = slot + np.uint64(SLOT) & np.uint64(len(table) - 1)
    fits = stop - start <= LONGEST
    if fits:
        table[slot], table[slot + one], table[slot + two] = low, high, one
        table[slot + three] = counts.used[1]
    _keep(
        counts, int(np.int64(slot)) if fits else -1, block.text, start, stop, high >= AFTER_OPENER
    )


@kernel
def count_documents(
    counts: SpanCounts,
    block: Block,
    alphabet: Array,
    text: Array,
    offsets: Array,
    document: int,
    position: int,
) -> tuple[int, int]:
    """Count until the text ends or the table might not hold another block. Return where it was."""
    while document < len(offsets) - 1:
        begin, end = offsets[document], offsets[document + 1]
        if position >= end:
            document += 1
            continue
        if counts.used[0] + BLOCK > len(counts.spans):
            break
        if counts.used[1] + _BLOCK_ROOM > len(counts.arena):
            break
        opener = position == begin or ends_with_opener(text, begin, position)
        opener &= not counts.verbatim
        count = split_block(block, text, position, end, opener, counts.verbatim, counts.table, 1)
        if count:
            for span in range(np.uint64(count)):
                _count_span(counts, block, span)
            position += block.starts[count] - MARGIN
        else:  # A span longer than the block: keep its first chunk alone.
            _, _, stop = next_chunk(text, position, end, opener, alphabet)
            _keep(counts, -1, text, position, stop, opener)
            position = stop
    return document, position


@inline
def _join_marks(text: Array, start: int, stop: int, end: int, alphabet: Array) -> int:
    """Extend a mark over the marks and then the line ends after it, up to MAX_CHUNK bytes."""
    while stop < end:
        kind, spaced, following = next_chunk(text, stop, end, False, alphabet)
        if kind != Kind.MARK.value or spaced or following - start > MAX_CHUNK:
            break
        stop = following
    while stop < end and stop - start < MAX_CHUNK and text[stop] in (0x0A, 0x0D):
        stop += 1
    return stop


@kernel
def drain_chunks(
    counts: SpanCounts, alphabet: Array, text: Array, ends: Array, totals: Array
) -> int:
    """Empty the table into rows of chunks, as `ChunkCounter` describes, and return how many.

    A chunk may gain a space, so `text` holds twice the arena's bytes, and `ends` and `totals` have
    a row for each of those bytes.
    """
    row = size = position = 0
    for span in range(counts.used[0]):
        slot, end, count = counts.spans[span, _SLOT], counts.spans[span, _END] + 0, 1
        prefetch(counts.table, max(0, counts.spans[min(span + 16, counts.used[0] - 1), _SLOT]))
        if slot >= 0:
            count = int(np.int64(counts.table[slot + 2]))
            counts.table[slot + 1] = 0
        begin, opener = position, counts.spans[span, _AFTER_OPENER] != 0
        while position < end:
            kind, spaced, stop = next_chunk(counts.arena, position, end, opener, alphabet)
            if counts.verbatim and kind == Kind.MARK.value:
                stop = _join_marks(counts.arena, position, stop, end, alphabet)
            if opener and kind != Kind.WHITESPACE.value:
                text[size] = 0x20
                size += 1
                if spaced:  # This space costs a token, so it is a row of its own.
                    ends[row], totals[row] = size, count
                    row += 1
            for byte in range(position, stop):
                text[size] = counts.arena[byte]
                size += 1
            ends[row], totals[row] = size, count
            row += 1
            position = stop
            opener = not counts.verbatim and ends_with_opener(counts.arena, begin, stop)
    counts.used[0] = counts.used[1] = 0
    return row
