"""The order of a frequency table, whose first column is its text."""

import numpy as np
import pyarrow as pa

from morphtok_core.tokenizer.strings import flatten


def ranked(rows: pa.Table | pa.RecordBatch) -> pa.Table:
    """Put the commonest rows first, and equals in code point order.

    Arrow does that three times as fast once they are in the order of their first eight bytes.
    """
    rows = pa.table(rows).combine_chunks()
    data, offsets = flatten(rows.column(0))
    eights = np.ndarray(len(data) + 1, ">u8", np.append(data, np.zeros(8, np.uint8)), strides=[1])
    beyond = (8 * (8 - np.diff(offsets).clip(max=8))).astype(np.uint64)
    rows = rows.take(np.argsort(eights[offsets[:-1]] >> beyond << beyond))
    others = [(name, "ascending") for name in rows.column_names if name != "count"]
    return rows.sort_by([("count", "descending"), *others])
