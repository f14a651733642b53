"""Plain text: a document per paragraph, line or file."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from morphtok_core.corpus.lines import read_blocks, slices
from morphtok_core.corpus.rows import Rows
from morphtok_core.corpus.splits import Split


def read_rows(split: Split, limit: int) -> Iterator[Rows]:
    unit = split.file.layout.format
    for block in read_blocks(split, limit):
        if not block.lines.size:
            continue
        if unit == "file":
            rows = Rows(pa.array([block.data], pa.large_binary()), np.zeros(1, np.int64))
        elif unit == "line":
            rows = Rows(slices(block.data, block.starts, block.ends), block.lines)
        else:
            gap = np.diff(block.lines) > 1
            first, last = np.append(True, gap), np.append(gap, True)
            paragraphs = slices(block.data, block.starts[first], block.ends[last])
            rows = Rows(paragraphs, block.lines[first])
        if b"\r" in block.data:
            rows.texts = pc.replace_substring(rows.texts, "\r\n", "\n")
        yield rows
