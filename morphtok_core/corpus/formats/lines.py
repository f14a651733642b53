"""Text files as blocks of whole lines, and plain text as a document a paragraph, line or file."""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from morphtok_core.corpus import streams
from morphtok_core.corpus.faults import record_too_large
from morphtok_core.corpus.formats.rows import BATCH_BYTES, Rows
from morphtok_core.corpus.splits import InputFile, Split

BLANK_LINE = re.compile(rb"\n[ \t\r]*\n")
_LINE_END = re.compile(rb"\n")
_NEWLINE, _RETURN, _SPACE = b"\n\r "
_BLOCK_BYTES = 2 * BATCH_BYTES  # A block costs dozens of NumPy calls, and is not all text.


@dataclass(frozen=True)
class Lines:
    data: bytes
    starts: NDArray[np.int64]
    """Where each line that is not blank starts."""
    ends: NDArray[np.int64]
    """Where it ends, before its LF or CRLF."""
    lines: NDArray[np.int64]
    """Its number, from 0 at the start of the split."""
    next_line: int

    @classmethod
    def scan(cls, data: bytes, first_line: int) -> Self:
        octets = np.frombuffer(data, np.uint8)
        ends = np.fromiter(_line_ends(data), np.int64)
        starts = np.concatenate([[0], ends[:-1] + 1])
        ends -= (ends > starts) & (ends < len(data)) & (octets[ends - 1] == _RETURN)
        filled = ends > starts
        indented = np.flatnonzero(filled & (octets[starts] <= _SPACE))
        if indented.size:
            candidates = slices(data, starts[indented], ends[indented])
            filled[indented] = np.asarray(pc.match_substring_regex(candidates, r"[^ \t\r]"))
        lines = np.flatnonzero(filled)
        return cls(data, starts[lines], ends[lines], first_line + lines, first_line + len(ends))


def slices(data: bytes, starts: NDArray[np.int64], ends: NDArray[np.int64]) -> pa.LargeBinaryArray:
    """Return `data[start:end]` for ascending pairs, of which there is at least one."""
    offsets = np.column_stack([starts, ends]).ravel()
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    with_gaps = pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)
    return with_gaps.take(np.arange(0, len(offsets), 2))


def read_blocks(split: Split, limit: int) -> Iterator[Lines]:
    """Yield the split in blocks that end where a line, a paragraph or the file does."""
    file = split.file
    start, end = _next_record(file, split.start, limit), _next_record(file, split.end, limit)
    # Fresh memory is slow, so two buffers take turns. BytesIO copies one whose block is still held.
    pending, spare = io.BytesIO(), io.BytesIO()
    wanted = streams.FIRST_READ - len(codecs.BOM_UTF8)  # Planning needs no more at first.
    ended = line = 0
    for piece in streams.utf8(file, start, end):
        if cut := _last_boundary(file, piece):
            ended = pending.tell() + cut
        pending.write(piece)
        if pending.tell() < wanted:
            continue
        if ended:
            data, unended = _cut(pending, ended)
            block = Lines.scan(data, line)
            ended, line, wanted = 0, block.next_line, min(4 * wanted, _BLOCK_BYTES)
            yield block
            pending, spare = spare, pending
            pending.write(unended)
        if pending.tell() > limit + len(b"\r\n"):
            raise record_too_large(f"{split.place}, line {split.first_line + line}", limit)
    if pending.tell():
        yield Lines.scan(_cut(pending, pending.tell())[0], line)


def _cut(buffer: io.BytesIO, size: int) -> tuple[bytes, bytes]:
    """Return the first `size` bytes that were written, without copying them, and the others."""
    written = buffer.tell()
    buffer.seek(size)
    others = buffer.read(written - size)
    buffer.truncate(size)
    buffer.seek(0)
    return buffer.getvalue(), others


def _line_ends(data: bytes) -> Iterator[int]:
    """For lines as long as documents, `find` is several times as fast as a NumPy mask."""
    at = -1
    while (at := data.find(_NEWLINE, at + 1)) >= 0:
        yield at
    if not data.endswith(b"\n"):
        yield len(data)


def _last_boundary(file: InputFile, piece: bytes) -> int:
    """Return the offset just after the last record that ends in `piece`, or 0."""
    if file.layout.format == "file":
        return 0
    if file.layout.format != "paragraph":
        return piece.rfind(b"\n") + 1
    match = re.match(b"(?s:.*)" + BLANK_LINE.pattern, piece)
    return match.end() if match else 0


def _next_record(file: InputFile, offset: int, limit: int) -> int:
    """Return the first boundary after `offset`. Neighbouring splits agree on it unaided."""
    if offset in (0, file.size):
        return offset
    boundary = BLANK_LINE if file.layout.format == "paragraph" else _LINE_END
    tail = b""
    position = offset
    for piece in streams.unpacked(file, offset):
        if match := boundary.search(tail + piece):
            return position - len(tail) + match.end()
        position += len(piece)
        # A blank line may begin in this piece and end in the next.
        tail = b"\n" if (tail + piece).rstrip(b" \t\r").endswith(b"\n") else b""
        if position - offset > 2 * limit:
            break  # The split that holds the start of this record refuses it.
    return position


def read_plain_text(split: Split, limit: int) -> Iterator[Rows]:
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
