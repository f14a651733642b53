"""Tables of (text, count): hashing their texts, and summing the counts of equal ones."""

import numpy as np
import pyarrow as pa

from morphtok_core.native.jit import Array
from morphtok_core.tokenizer.kernels.sums import hash_rows, sum_rows
from morphtok_core.tokenizer.strings import flatten

_OWN_SEED = 255  # Rows may have been dealt by a lower one, and must still spread over the slots.


def hash_texts(texts: pa.Array, seed: int) -> Array:
    """Return 32 bits for each text, which are the same on every machine."""
    hash_rows(*flatten(texts), seed, hashes := np.empty(len(texts), np.uint64))
    return (hashes >> np.uint64(32)).astype(np.uint32)


def sum_by(key: str, table: pa.Table) -> pa.RecordBatch:
    """Return each text or byte string of the column `key` once, with the sum of its `count`."""
    texts, rows = table[key], len(table)
    # The kernels take any bytes.
    text, offsets = flatten(texts.combine_chunks().cast(pa.large_binary()).view(pa.large_string()))
    hash_rows(text, offsets, _OWN_SEED, hashes := np.empty(rows, np.uint64))
    slots = np.zeros(2 << (rows * 3 // 4).bit_length(), np.uint64)
    distinct = np.empty(offsets[-1] - offsets[0] + 8, np.uint8)
    bounds, totals = np.zeros(rows + 1, np.int64), np.empty(rows, np.int64)
    counts = np.array(table["count"].cast(pa.int64()))
    found = sum_rows(text, offsets, hashes, counts, slots, distinct, bounds, totals)
    summed = pa.LargeStringArray.from_buffers(found, pa.py_buffer(bounds), pa.py_buffer(distinct))
    return pa.record_batch({key: summed.cast(texts.type), "count": totals[:found]})
