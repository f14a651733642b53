"""Fetch what all of a block's misses will read, so that their waits for memory overlap.

These are only hints: a wrong guess costs time and nothing else.
"""

import numpy as np

from morphtok_core.tokenizer.kernels.jit import Array, inline, step
from morphtok_core.tokenizer.kernels.lexicon import Lexicon, prefetch_record, prefetch_slot
from morphtok_core.tokenizer.kernels.spans import SLOT, Block
from morphtok_core.tokenizer.kernels.trie import ROOT, child
from morphtok_core.tokenizer.marked.vocabulary import OPEN

_TRIE_STEPS = 8  # Deeper nodes mostly lie beside their parents.
_SPAN, _HASH, _POSITION, _NODE = range(4)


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
