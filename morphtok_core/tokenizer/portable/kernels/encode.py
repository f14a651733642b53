"""The portable encoder: the twin of `portable/readable.py`, behind the span cache."""

from typing import NamedTuple

import numpy as np

from morphtok_core.native.jit import Array, inline, kernel, section
from morphtok_core.native.trie import ROOT, child, token_at
from morphtok_core.tokenizer.kernels.cache import Cache, copy_cached, remember
from morphtok_core.tokenizer.kernels.spans import (
    BLOCK,
    LONGEST,
    MARGIN,
    Block,
    split_block,
    starts_verbatim_span,
)
from morphtok_core.tokenizer.portable.vocabulary import FIRST_BYTE_ID, LONGEST_TOKEN

BLOCK_ROOM = BLOCK + 16  # A byte gives at most one ID, and a copy overruns by 16 bytes.
_RING = 1 << LONGEST_TOKEN.bit_length()
_NEVER = 1 << 62
_OPEN, _SLASH, _T = b"</t"


class Unigram(NamedTuple):
    nodes: Array
    costs: Array
    lengths: Array
    ring: Array  # The least cost of reaching each of the next positions, or _NEVER.


def new_ring() -> Array:
    return np.full(_RING, _NEVER, np.int64)


@inline
def _search(model: Unigram, text: Array, start: int, end: int, last: Array) -> None:
    """Set `last[i]` to the final token of the cheapest way to spell the first `i + 1` bytes."""
    ring, mask, one = model.ring, np.uint64(_RING - 1), np.uint64(1)
    origin, length = np.uint64(start), np.uint64(end - start)
    ring[0] = 0
    for begin in range(length):
        before, ring[begin & mask] = ring[begin & mask], _NEVER
        if before == _NEVER:  # Inside a character.
            continue
        node, matched = ROOT, False
        for final in range(begin, length):
            node = child(model.nodes, node, text[origin + final] + 0)
            if not node:
                break
            token = token_at(model.nodes, node)
            if token >= 0:
                matched, cost = True, before + model.costs[np.uint32(token)]
                if cost < ring[final + one & mask]:
                    ring[final + one & mask], last[final] = cost, token
        if not matched:  # No token holds this character, so no other path passes here.
            ring[begin + one & mask], last[begin] = before, FIRST_BYTE_ID + text[origin + begin]
    ring[length & mask] = _NEVER


@inline
def _encode_span(model: Unigram, text: Array, start: int, end: int, out: Array, size: int) -> int:
    """Append the IDs of `text[start:end]`. The search works in `out`, at one place a byte."""
    _search(model, text, start, end, out[size:])
    top = read = written = size + end - start
    while read > size:
        token = out[read - 1]
        read -= model.lengths[token]
        written -= 1
        out[written] = token
    for offset in range(top - written):
        out[size + offset] = out[written + offset]
    return size + top - written


@section
def _encode_spans(
    model: Unigram, block: Block, cache: Cache, count: int, out: Array, size: int
) -> int:
    span, size = copy_cached(block, cache, 0, count, out, size)
    while span < count:
        start, stop = block.starts[span] + 0, block.starts[span + 1] + 0
        grown = _encode_span(model, block.text, start, stop, out, size)
        if stop - start <= LONGEST:
            remember(block, cache, span, out[size:], grown - size)
        span, size = copy_cached(block, cache, span + 1, count, out, grown)
    return size


@kernel
def encode_texts(
    model: Unigram,
    block: Block,
    cache: Cache,
    text: Array,
    offsets: Array,
    eos_id: int,
    out: Array,
    ends: Array,
) -> None:
    """`out` has a place for each byte and each text, and BLOCK_ROOM more."""
    size = 0
    for document in range(len(ends)):
        position, end = offsets[document], offsets[document + 1]
        while position < end:
            count = split_block(block, text, position, end, False, True, cache.table, 2)
            if count:
                size = _encode_spans(model, block, cache, count, out, size)
                position += block.starts[count] - MARGIN
            else:  # One span fills the block, and its best tokens depend on all of it.
                stop = position + BLOCK
                while stop < end and not starts_verbatim_span(text[stop - 1], text[stop]):
                    stop += 1
                size, position = _encode_span(model, text, position, stop, out, size), stop
        out[size] = eos_id
        size += eos_id >= 0
        ends[document] = size


@kernel
def may_hold_tags(text: Array) -> bool:
    """Whether it has `<t` or `</t`, with which every tag begins. The loop becomes vector code."""
    found = False
    for at in range(len(text) - 2):
        second, third = text[at + 1], text[at + 2]
        found |= (text[at] == _OPEN) & ((second == _T) | ((second == _SLASH) & (third == _T)))
    return found
