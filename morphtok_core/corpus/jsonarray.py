"""A JSON array, or indented objects one after another, streamed as if it were JSON Lines."""

import codecs
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from morphtok_core.corpus import streams
from morphtok_core.corpus.faults import DamagedFileError, record_too_large
from morphtok_core.corpus.jsonlines import parse_blocks
from morphtok_core.corpus.lines import Lines
from morphtok_core.corpus.rows import BATCH_BYTES, Rows
from morphtok_core.corpus.splits import InputFile, Split
from morphtok_core.jsonvalues import InvalidJsonError, JsonValue, LongValueError, json_values


def read_rows(split: Split, limit: int) -> Iterator[Rows]:
    return parse_blocks(read_blocks(split, limit), split.file.layout)


def read_blocks(split: Split, limit: int) -> Iterator[Lines]:
    """Yield the values one a line, each numbered by the line on which it starts in the file."""
    data, lines = bytearray(), []
    for line, text, _ in _values(split.file, limit):
        # Line breaks between tokens become spaces. The decoder allows none in a string.
        data += text.replace("\n", " ").encode("utf-8", "surrogateescape") + b"\n"
        lines.append(line - 1)
        if len(data) >= BATCH_BYTES:
            yield replace(Lines.scan(bytes(data), 0), lines=np.array(lines))
            data, lines = bytearray(), []
    if lines:
        yield replace(Lines.scan(bytes(data), 0), lines=np.array(lines))


def _values(file: InputFile, limit: int) -> Iterator[JsonValue]:
    pieces = codecs.iterdecode(streams.utf8(file), "utf-8", "surrogateescape")
    try:
        yield from json_values(pieces, limit)
    except InvalidJsonError as error:
        raise DamagedFileError(file.name, str(error)) from error
    except LongValueError as line:
        raise record_too_large(f"{file.name}, line {line}", limit) from None
