"""Parquet and Arrow files."""

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from morphtok_core import storage
from morphtok_core.corpus import streams
from morphtok_core.corpus.faults import DamagedFileError, record_too_large
from morphtok_core.corpus.fields import batch_column, schema_fields
from morphtok_core.corpus.formats.rows import BATCH_BYTES, Rows, text_lengths
from morphtok_core.corpus.splits import FieldPath, InputFile, Split
from morphtok_core.errors import MorphtokError

PARQUET_MAGIC, ARROW_FILE_MAGIC, ARROW_STREAM_MAGIC = b"PAR1", b"ARROW1\0\0", b"\xff" * 4
# Parquet is read by rows, not bytes. Each read is sized from the one before, and in a row group
# too large to hold it is kept short, in case the documents suddenly grow.
_FIRST_READ_ROWS = 4
_MOST_READ_ROWS = 2048
_WHOLE_GROUP_BYTES = 16 << 20
_LARGE_GROUP_BYTES = 128 << 20
_LARGE_GROUP_READ_BYTES = 256 << 10
_PAGE_HEADER_BYTES = 16 << 10  # At most, statistics included.


@contextmanager
def _damage_reported(file: InputFile) -> Iterator[None]:
    try:
        yield
    except storage.StorageError:
        raise
    except MemoryError as error:
        raise MorphtokError(
            f"{file.name}: one page or record batch does not fit in memory. "
            "Unless the file is damaged, write it again with smaller ones."
        ) from error
    except (pa.ArrowException, OSError, ValueError) as error:
        raise DamagedFileError(file.name, str(error)) from error


class _Unpacked(io.RawIOBase):
    def __init__(self, file: InputFile) -> None:
        self._pieces = streams.unpacked(file)
        self._piece = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "pa.Buffer", /) -> int:
        while not (size := self._piece.readinto(buffer)):
            if (piece := next(self._pieces, None)) is None:
                return 0
            self._piece = io.BytesIO(piece)
        return size


def _open_parquet(
    file: InputFile, metadata: pq.FileMetaData | None = None, buffer_size: int = 0
) -> pq.ParquetFile:
    """Without a buffer, each column of a row group is fetched in one read and is not copied."""
    return pq.ParquetFile(
        streams.SeekableFile(file),
        metadata=metadata,
        buffer_size=buffer_size,
        pre_buffer=False,
        page_checksum_verification=True,
    )


def _open_arrow(file: InputFile) -> tuple[pa.Schema, Iterable[pa.RecordBatch]]:
    options = pa.ipc.IpcReadOptions(use_threads=False)
    if streams.read_range(file, 0, len(ARROW_FILE_MAGIC)) == ARROW_FILE_MAGIC:
        reader = pa.ipc.open_file(streams.SeekableFile(file), options=options)
        return reader.schema, _file_batches(file, reader)
    reader = pa.ipc.open_stream(io.BufferedReader(_Unpacked(file)), options=options)
    return reader.schema, reader


def _file_batches(file: InputFile, reader: pa.RecordBatchFileReader) -> Iterator[pa.RecordBatch]:
    for number in range(reader.num_record_batches):
        if file.bookmark:
            file.bookmark.place = file.size * (number + 1) / reader.num_record_batches
        yield reader.get_batch(number)


def read_footer(file: InputFile) -> tuple[dict[FieldPath, pa.DataType], pq.FileMetaData | None]:
    """Return the type of each field, and a Parquet file's description of its row groups."""
    with _damage_reported(file):
        if file.layout.format == "arrow":
            return dict(schema_fields(_open_arrow(file)[0])), None
        parquet = _open_parquet(file)
        return dict(schema_fields(parquet.schema_arrow)), parquet.metadata


def group_sizes(
    file: InputFile, metadata: pq.FileMetaData, groups: range
) -> Iterator[tuple[int, int]]:
    """Yield each row group's rows and bytes of text."""
    paths = [metadata.schema.column(i).path for i in range(metadata.num_columns)]
    column = paths.index(".".join(file.layout.text_field))
    for group in map(metadata.row_group, groups):
        yield group.num_rows, group.column(column).total_uncompressed_size


def parquet_splits(
    file: InputFile, groups: Sequence[tuple[int, int]], split_bytes: int, limit: int
) -> list[Split]:
    """Gather consecutive row groups, as `group_sizes` gave them, into about `split_bytes` each."""
    splits = []
    start = size = first_row = next_row = 0
    for end, (rows, text_bytes) in enumerate(groups, 1):
        if text_bytes > rows * (limit + _PAGE_HEADER_BYTES) > 0:
            raise record_too_large(f"{file.name}, row group {end - 1}", limit)
        size, next_row = size + text_bytes, next_row + rows
        if size >= split_bytes or end == len(groups):
            splits.append(Split(file, start, end, size, first_row, first_row + 1))
            start, size, first_row = end, 0, next_row
    return splits


def _parquet_batches(split: Split) -> Iterator[pa.RecordBatch]:
    parquet = _open_parquet(split.file)
    groups = range(split.start, split.end)
    group_rows, group_bytes = zip(*group_sizes(split.file, parquet.metadata, groups), strict=True)
    target = _LARGE_GROUP_READ_BYTES if max(group_bytes) > _LARGE_GROUP_BYTES else BATCH_BYTES
    if max(group_bytes) > _WHOLE_GROUP_BYTES:
        parquet = _open_parquet(split.file, parquet.metadata, streams.read_size(split.file))
    columns = [".".join(path) for path in split.file.layout.fields]
    rows, missing = _FIRST_READ_ROWS, sum(group_rows)
    for batch in parquet.iter_batches(rows, list(groups), columns, use_threads=False):
        missing -= len(batch)
        rows = max(1, min(4 * rows, _MOST_READ_ROWS, len(batch) * target // max(1, batch.nbytes)))
        parquet.reader.set_batch_size(rows)
        if bookmark := split.file.bookmark:
            bookmark.place = split.end - len(groups) * missing / sum(group_rows)
        yield batch
    if missing:
        raise DamagedFileError(split.file.name, f"{missing:,} of its rows are missing")


def read_rows(split: Split, limit: int) -> Iterator[Rows]:
    file = split.file
    row = taken = 0
    with _damage_reported(file):
        is_parquet = file.layout.format == "parquet"
        for batch in _parquet_batches(split) if is_parquet else _open_arrow(file)[1]:
            batch.validate()
            texts, *columns = (batch_column(batch, path) for path in file.layout.fields)
            texts = texts.cast(pa.large_binary())
            # Arrow trusts a file's offsets, which damage could point anywhere.
            for column in (texts, *columns):
                column.validate(full=True)
            ends = np.cumsum(text_lengths(texts))
            cuts = np.flatnonzero(np.diff(ends // (2 * BATCH_BYTES))) + 1
            for start, end in zip([0, *cuts], [*cuts, len(texts)], strict=True):
                if file.bookmark and len(cuts):
                    file.bookmark.used = float((taken + ends[end - 1]) / (taken + ends[-1]))
                lines = np.arange(row + start, row + end)
                yield Rows(texts[start:end], lines, [column[start:end] for column in columns])
            row, taken = row + len(texts), taken + int(ends[-1:].sum())
