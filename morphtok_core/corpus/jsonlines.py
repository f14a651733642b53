"""JSON Lines: msgspec parses each clean block, and Python takes a faulty one line by line."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any

import msgspec
import pyarrow as pa

from morphtok_core.corpus import tally
from morphtok_core.corpus.fields import object_value
from morphtok_core.corpus.lines import Lines, read_blocks
from morphtok_core.corpus.rows import Rows
from morphtok_core.corpus.splits import FieldPath, Layout, Split

# Not strict, so that a raw tab inside a string is the tab that its writer meant.
_DECODER = json.JSONDecoder(strict=False)
# Python parses less than this sooner than the fast way is set up.
_SMALL_BLOCK_BYTES = 32 << 10


def read_rows(split: Split, limit: int) -> Iterator[Rows]:
    return parse_blocks(read_blocks(split, limit), split.file.layout)


def parse_blocks(blocks: Iterable[Lines], layout: Layout) -> Iterator[Rows]:
    for block in blocks:
        if block.lines.size:
            rows = parse_clean(block, layout) if len(block.data) > _SMALL_BLOCK_BYTES else None
            yield rows or parse_by_line(block, layout)


def parse_clean(block: Lines, layout: Layout) -> Rows | None:
    """Return the rows if every line is one object with a string for text, else None."""
    # Planning and small files have no need of Numba.
    from morphtok_core.corpus.lifting import STAND_IN, lift_texts

    if (lifted := lift_texts(block, layout.text_field)) is None:
        return None
    texts, remainders = lifted
    try:
        decode = _decoder(tuple(layout.fields)).decode  # It refuses some keys, such as `a"b`.
        records = list(map(decode, remainders))
        columns = [
            pa.array(list(map(condition.convert, _column(records, path))), condition.type)
            for condition, path in layout.filters
        ]
    except (ValueError, OverflowError, RecursionError, msgspec.DecodeError):
        return None
    if _column(records, layout.text_field).count(msgspec.Raw(STAND_IN)) < len(records):
        return None
    return Rows(texts, block.lines, columns)


def _column(records: list[Any], path: FieldPath) -> list[Any]:
    for name in map(_attribute, path):
        records = [getattr(record, name, None) for record in records]
    return records


def parse_by_line(block: Lines, layout: Layout) -> Rows:
    records = (
        record if isinstance(record, str) else _values(record, layout) for record in objects(block)
    )
    return Rows.from_values(records, block.lines, [condition for condition, _ in layout.filters])


def objects(block: Lines) -> Iterator[dict[str, Any] | str]:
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


@cache
def _decoder(fields: tuple[FieldPath, ...]) -> "msgspec.json.Decoder[Any]":
    """Return a decoder that keeps the text as its literal, and skips all but the other fields."""
    text, *others = fields
    return msgspec.json.Decoder(_struct({**dict.fromkeys(others, Any), text: msgspec.Raw}))


def _struct(leaves: dict[FieldPath, Any]) -> Any:
    fields = {}
    for (name, *rest), kind in leaves.items():
        children = {path[1:]: leaf for path, leaf in leaves.items() if path[0] == name and path[1:]}
        kind = _struct(children) | None if rest else kind
        fields[name] = (_attribute(name), kind, msgspec.field(default=None, name=name))
    return msgspec.defstruct("Record", list(fields.values()), gc=False)


def _attribute(key: str) -> str:
    """Return an identifier for a key, which may be any text."""
    return f"key_{key.encode('utf-8', 'surrogatepass').hex()}"
