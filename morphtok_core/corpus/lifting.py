"""Part a block of JSON Lines into its texts and what remains of each line."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa

from morphtok_core.corpus.lines import Lines
from morphtok_core.corpus.splits import FieldPath
from morphtok_core.corpus.unescaping import unescape_texts
from morphtok_core.corpus.utf8 import is_utf8
from morphtok_core.tokenizer.kernels.jit import Array, inline, kernel
from morphtok_core.tokenizer.kernels.memory import load, store

# Valid JSON that no line can hold. If a parser finds it as the text, the right string was lifted.
STAND_IN = b"[\n]"
_STAND_IN_OCTETS = np.frombuffer(STAND_IN, np.uint8)


def lift_texts(
    block: Lines, path: FieldPath
) -> tuple[pa.LargeStringArray, Iterator[memoryview]] | None:
    """Return the texts, and each line with the stand-in where its text was. None means a fault."""
    data = np.frombuffer(block.data, np.uint8)
    if not is_utf8(data):  # msgspec does not look into the strings that it passes over.
        return None
    names = [key.encode("utf-8", "surrogatepass") for key in path]
    keys, key_offsets = np.frombuffer(b"".join(names), np.uint8), np.cumsum([0, *map(len, names)])
    spans = np.column_stack([block.starts, block.ends])
    buffer, offsets = pa.allocate_buffer(len(data)), np.zeros(len(spans) + 1, np.int64)
    if not unescape_texts(data, spans, keys, key_offsets, np.frombuffer(buffer, np.uint8), offsets):
        return None
    texts = pa.LargeStringArray.from_buffers(len(spans), pa.py_buffer(offsets), buffer)
    return texts, _remainders(data, np.column_stack([block.starts, spans, block.ends]))


def _remainders(data: Array, cuts: Array) -> Iterator[memoryview]:
    size = (cuts[:, 1::2] - cuts[:, ::2]).sum() + len(cuts) * len(STAND_IN)
    joined, offsets = np.empty(size, np.uint8), np.zeros(len(cuts) + 1, np.int64)
    _join(data, cuts, _STAND_IN_OCTETS, joined, offsets)
    view = joined.data
    return (view[start:end] for start, end in pairwise(offsets.tolist()))


@kernel
def _join(data: Array, cuts: Array, stand_in: Array, joined: Array, offsets: Array) -> None:
    """For each row `a, b, c, d` of `cuts`, append `data[a:b]`, the stand-in and `data[c:d]`."""
    for row in range(len(cuts)):
        size = _copy(data, cuts[row, 0], cuts[row, 1], joined, offsets[row])
        size = _copy(stand_in, 0, len(stand_in), joined, size)
        offsets[row + 1] = _copy(data, cuts[row, 2], cuts[row, 3], joined, size)


@inline
def _copy(source: Array, at: int, end: int, target: Array, size: int) -> int:
    while at + 8 <= end:
        store(target, size, load(source, at))
        at, size = at + 8, size + 8
    while at < end:
        target[size] = source[at]
        at, size = at + 1, size + 1
    return size
