"""The marked encoder: split a block into spans, copy cached IDs, and work out the rest."""

from typing import NamedTuple

import numpy as np

from morphtok_core.morphology.kernel import Lexicon, prefetch_record, prefetch_slot
from morphtok_core.native.jit import Array, inline, kernel, section, step
from morphtok_core.native.trie import ROOT, child
from morphtok_core.tokenizer.kernels.cache import Cache, copy_cached, remember
from morphtok_core.tokenizer.kernels.chunks import MAX_CHUNK_BYTES, ends_with_opener, next_chunk
from morphtok_core.tokenizer.kernels.spans import (
    AFTER_OPENER,
    BLOCK,
    LONGEST,
    MARGIN,
    SLOT,
    Block,
    split_block,
)
from morphtok_core.tokenizer.kernels.spelling import Speller, spell_chunk
from morphtok_core.tokenizer.marked.kernels.pieces import Trie, compactly, piece_by_piece
from morphtok_core.tokenizer.marked.vocabulary import EOS_ID, FIRST_BYTE_ID
from morphtok_core.tokenizer.spelling import OPEN

# A byte gives at most four IDs (three markers and itself), and a copy overruns by 16 bytes.
BLOCK_ROOM = 4 * BLOCK + 16
_SPACE_ID = FIRST_BYTE_ID - 1

_TRIE_STEPS = 8  # Deeper nodes mostly lie beside their parents.
_SPAN, _HASH, _POSITION, _NODE = range(4)


class Encoder(NamedTuple):
    """What a miss needs."""

    speller: Speller
    trie: Trie
    compact: bool
    characters: bool  # Whether a piece without an entry falls to characters before bytes.
    spelling: Array
    edges: Array
    path: Array


@inline
def _encode_chunks(
    encoder: Encoder,
    text: Array,
    position: int,
    until: int,
    end: int,
    after_opener: bool,
    out: Array,
    size: int,
) -> tuple[int, int]:
    """Encode, with no cache, the chunks that start before `until`. Return their end and size."""
    begin, spelling, edges = position, encoder.spelling, encoder.edges
    while position < until:
        kind, spaced, stop = next_chunk(text, position, end, after_opener, encoder.speller.alphabet)
        if spaced and after_opener:
            out[size] = _SPACE_ID
            size += 1
        length, _ = spell_chunk(
            encoder.speller, text, position, stop, kind, spaced, after_opener, spelling, edges, 0
        )
        if encoder.compact:
            size = compactly(encoder.trie, spelling, edges, length, encoder.path, out, size)
        else:
            characters = encoder.characters
            size = piece_by_piece(encoder.trie, spelling, edges, length, characters, out, size)
        position = stop
        after_opener = ends_with_opener(text, begin, position)
    return position, size


@section
def _encode_spans(
    encoder: Encoder, block: Block, cache: Cache, count: int, out: Array, size: int
) -> int:
    span, size = copy_cached(block, cache, 0, count, out, size)
    if span < count:
        anticipate(encoder.speller.lexicon, encoder.trie.nodes, block, cache.table, span, count)
    while span < count:
        start, stop = block.starts[span] + 0, block.starts[span + 1] + 0
        after_opener = block.keys[3 * span + 1] >= AFTER_OPENER
        _, grown = _encode_chunks(encoder, block.text, start, stop, stop, after_opener, out, size)
        if stop - start <= LONGEST:
            remember(block, cache, span, out[size:], grown - size)
        span, size = copy_cached(block, cache, span + 1, count, out, grown)
    return size


@kernel
def encode_documents(
    encoder: Encoder,
    block: Block,
    cache: Cache,
    text: Array,
    offsets: Array,
    at_start: bool,
    add_eos: bool,
    out: Array,
    ends: Array,
    document: int,
    position: int,
    size: int,
) -> tuple[int, int, int]:
    """Encode from `position` in `document` until the text ends or `out` lacks BLOCK_ROOM.

    Returns the document, position and size to go on from.
    """
    while document < len(ends) and size + BLOCK_ROOM <= len(out):
        begin, end = offsets[document], offsets[document + 1]
        if position >= end:
            out[size] = EOS_ID
            size += add_eos
            ends[document] = size
            document += 1
            continue
        opener = at_start if position == begin else ends_with_opener(text, begin, position)
        count = split_block(block, text, position, end, opener, False, cache.table, 2)
        if count:
            size = _encode_spans(encoder, block, cache, count, out, size)
            position += block.starts[count] - MARGIN
        else:  # One span fills the block: take the chunks that surely end within it.
            full, sure = MARGIN + BLOCK, MARGIN + BLOCK - MAX_CHUNK_BYTES - 4
            stop, size = _encode_chunks(encoder, block.text, MARGIN, sure, full, opener, out, size)
            position += stop - MARGIN
    return document, position, size


@inline
def _walk_trie(nodes: Array, text: Array, misses: Array, count: int) -> None:
    """Take a step for every miss in turn: no load then depends on the one before."""
    for _ in range(_TRIE_STEPS):
        for miss in range(np.uint64(count)):
            byte = text[misses[miss, _POSITION]]
            lower = byte | 0x20 if byte < 0x80 else byte + 0
            misses[miss, _NODE] = child(nodes, int(np.int64(misses[miss, _NODE])), lower)
            misses[miss, _POSITION] += np.uint64(1)


@step
def anticipate(
    lexicon: Lexicon, nodes: Array, block: Block, table: Array, first: int, last: int
) -> None:
    misses, count, has_index = block.misses, 0, len(lexicon.records) > 1
    for span in range(np.uint64(first), np.uint64(last)):
        low, slot = block.keys[span * np.uint64(3)], block.keys[span * np.uint64(3) + np.uint64(2)]
        misses[np.uint64(count), _SPAN] = span
        count += (table[slot] != low) & (table[slot + np.uint64(SLOT)] != low)
    for miss in range(count):
        span = misses[miss, _SPAN]
        start, stop = block.starts[span], block.starts[span + np.uint64(1)]
        misses[miss, _POSITION] = start + (block.text[start] == 0x20)
        misses[miss, _NODE] = child(nodes, ROOT, OPEN)
        if has_index:
            misses[miss, _HASH] = prefetch_slot(lexicon, block.text, start, stop)
    _walk_trie(nodes, block.text, misses, count)
    for miss in range(count if has_index else 0):
        prefetch_record(lexicon, misses[miss, _HASH])
