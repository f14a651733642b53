"""JSON Lines: pyarrow parses each clean block, and Python takes a faulty one line by line."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from morphtok_core.corpus import tally
from morphtok_core.corpus.fields import batch_column, object_value
from morphtok_core.corpus.lines import Block, read_blocks
from morphtok_core.corpus.rows import Rows
from morphtok_core.corpus.splits import FieldPath, Layout, Split

# Not strict, so that a raw tab inside a string is the tab that its writer meant.
_DECODER = json.JSONDecoder(strict=False)


def read_rows(split: Split, limit: int) -> Iterator[Rows]:
    return parse_blocks(read_blocks(split, limit), split.file.layout)


def parse_blocks(blocks: Iterable[Block], layout: Layout) -> Iterator[Rows]:
    for block in blocks:
        if block.lines.size:
            yield parse_clean(block, layout) or parse_by_line(block, layout)


def parse_clean(block: Block, layout: Layout) -> Rows | None:
    """Return the rows if every line is one object with a string for text, else None."""
    octets = np.frombuffer(block.data, np.uint8)
    # With this check no object spans two lines, so equal counts mean one row a line.
    if (octets[block.starts] != ord("{")).any() or (octets[block.ends - 1] != ord("}")).any():
        return None
    types = [pa.large_string(), *(condition.type for condition, _ in layout.filters)]
    try:
        table = pyarrow.json.read_json(
            pa.BufferReader(block.data),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(block.data) + 1),
            pyarrow.json.ParseOptions(
                explicit_schema=pa.schema(_struct(list(zip(layout.fields, types, strict=True)))),
                unexpected_field_behavior="ignore",
            ),
        )
    except pa.ArrowException:
        return None
    if table.num_rows != len(block.lines):
        return None
    (batch,) = table.combine_chunks().to_batches()
    texts, *columns = (batch_column(batch, path) for path in layout.fields)
    return None if texts.null_count else Rows(texts.cast(pa.large_binary()), block.lines, columns)


def parse_by_line(block: Block, layout: Layout) -> Rows:
    records = (
        record if isinstance(record, str) else _values(record, layout) for record in objects(block)
    )
    return Rows.from_values(records, block.lines, [condition for condition, _ in layout.filters])


def objects(block: Block) -> Iterator[dict[str, Any] | str]:
    """Yield each line's object, or the reason why it is not one."""
    for start, end in zip(block.starts.tolist(), block.ends.tolist(), strict=True):
        try:
            line = block.data[start:end].decode("utf-8", "surrogatepass")
            # Files joined with `cat` keep their byte-order marks.
            value = _DECODER.decode(line.removeprefix("\ufeff"))
        except UnicodeDecodeError:
            yield tally.INVALID_UTF8
        except (ValueError, RecursionError):
            yield tally.NOT_JSON
        else:
            yield value if isinstance(value, dict) else tally.NOT_OBJECT


def _values(record: dict[str, Any], layout: Layout) -> list[object] | str:
    try:
        values = [object_value(record, layout.text_field)]
    except KeyError:
        return tally.NO_TEXT
    for _, path in layout.filters:
        values.append(None)
        with suppress(KeyError):
            values[-1] = object_value(record, path, exact=True)
    return values


def _struct(leaves: list[tuple[FieldPath, pa.DataType]]) -> pa.StructType:
    fields = {}
    for (name, *rest), kind in leaves:
        children = [(path[1:], kind) for path, kind in leaves if path[0] == name and path[1:]]
        fields[name] = _struct(children) if rest else kind
    return pa.struct(fields)
