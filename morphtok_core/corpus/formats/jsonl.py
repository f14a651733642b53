"""JSON Lines, and JSON arrays streamed as if they were JSON Lines.

msgspec parses each clean block, and Python takes a faulty one line by line.
"""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from morphtok_core.corpus import streams, tally
from morphtok_core.corpus.faults import DamagedFileError, record_too_large
from morphtok_core.corpus.fields import object_value
from morphtok_core.corpus.formats.lines import Lines, read_blocks
from morphtok_core.corpus.formats.rows import BATCH_BYTES, Rows
from morphtok_core.corpus.splits import FieldPath, Format, InputFile, Layout, Split
from morphtok_core.textio.jsonvalues import InvalidJsonError, JsonValue, LongValueError, json_values

# Not strict, so that a raw tab inside a string is the tab that its writer meant.
_DECODER = json.JSONDecoder(strict=False)
# Python parses less than this sooner than the fast way is set up.
_SMALL_BLOCK_BYTES = 32 << 10

_SAMPLED_LINES = 50
_SAMPLED_RECORDS = 200
_SAMPLED_BYTES = 4 << 20
_START = re.compile(rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')
# Nothing but JSON's tokens, of which the last may be cut short.
_TOKENS = re.compile(
    rb'([][{}:,\s\d.eE+-]++|"([^"\\]++|\\.?)*+"?|true|false|null|NaN|Infinity|\xef\xbb\xbf)*+'
)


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
    from morphtok_core.corpus.formats.jsonl_kernel import STAND_IN, lift_texts

    if (lifted := lift_texts(block, layout.text_field)) is None:
        return None
    texts, remainders = lifted
    try:
        decode = _decoder(tuple(layout.fields)).decode  # It refuses some keys, such as `a"b`.
        records = list(map(decode, remainders))
        columns = [
            pa.array(list(map(kind.convert, _column(records, path))), kind.type)
            for kind, path in zip(layout.columns, layout.fields[1:], strict=True)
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
    return Rows.from_values(records, block.lines, layout.columns)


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
    for path in layout.fields[1:]:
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


def read_array_rows(split: Split, limit: int) -> Iterator[Rows]:
    return parse_blocks(_array_blocks(split, limit), split.file.layout)


def _array_blocks(split: Split, limit: int) -> Iterator[Lines]:
    """Yield the values one a line, each numbered by the line on which it starts in the file."""
    data, lines = bytearray(), []
    for line, text, _ in _array_values(split.file, limit):
        # Line breaks between tokens become spaces. The decoder allows none in a string.
        data += text.replace("\n", " ").encode("utf-8", "surrogateescape") + b"\n"
        lines.append(line - 1)
        if len(data) >= BATCH_BYTES:
            yield replace(Lines.scan(bytes(data), 0), lines=np.array(lines))
            data, lines = bytearray(), []
    if lines:
        yield replace(Lines.scan(bytes(data), 0), lines=np.array(lines))


def _array_values(file: InputFile, limit: int) -> Iterator[JsonValue]:
    pieces = codecs.iterdecode(streams.utf8(file), "utf-8", "surrogateescape")
    try:
        yield from json_values(pieces, limit)
    except InvalidJsonError as error:
        raise DamagedFileError(file.name, str(error)) from error
    except LongValueError as line:
        raise record_too_large(f"{file.name}, line {line}", limit) from None


def looks_like_json(head: bytes) -> bool:
    """Tell JSON, even with some bad lines, from prose that begins with an example of it."""
    if not _START.match(head):
        return False
    first = list(islice(filter(bytes.strip, head.split(b"\n")), _SAMPLED_LINES))
    first[-1] = re.sub(rb"(?<=[:,[ ])(t|tr|tru|f|fa|fal|fals|n|nu|nul)\Z", b"", first[-1])
    return 2 * sum(_TOKENS.fullmatch(line) is not None for line in first) >= len(first)


def find_format(head: bytes) -> Format:
    first, _, rest = head.strip().partition(b"\n")
    if re.match(rb'\s*\[\s*[][{"]', head):
        return "jsonl" if rest and _parses(first) else "json"
    # An indented object's first line is left open, and the next is no record of its own.
    left_open = first.rstrip().endswith((b"{", b",")) and not rest.lstrip().startswith(b"{")
    opens_a_list = re.search(rb'":\s*\[\s*\Z', first)
    return "json" if first.startswith(b"{") and (left_open or opens_a_list) else "jsonl"


def _parses(line: bytes) -> bool:
    try:
        json.loads(line.decode("utf-8", "replace"))
    except (ValueError, RecursionError):
        return False
    return True


def first_records(file: InputFile, limit: int) -> list[dict[str, Any] | str]:
    """Return each one's object, or the reason why it is not one."""
    blocks = _array_blocks if file.layout.format == "json" else read_blocks
    records: list[dict[str, Any] | str] = []
    size = 0
    for block in blocks(Split(file, 0, file.size, 0), limit):
        records += islice(objects(block), _SAMPLED_RECORDS - len(records))
        size += len(block.data)
        if len(records) == _SAMPLED_RECORDS or (size > _SAMPLED_BYTES and len(records) > 1):
            break
    return records
