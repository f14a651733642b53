"""Parquet and Arrow files."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from morphtok_core import storage
from morphtok_core.corpus import streams
from morphtok_core.corpus.faults import DamagedFileError, record_too_large
from morphtok_core.corpus.fields import batch_column
from morphtok_core.corpus.rows import BATCH_BYTES, Rows
from morphtok_core.corpus.splits import InputFile, Split

ARROW_FILE_MAGIC = b"ARROW1\0\0"
# Parquet is read by rows, not bytes. Each read is sized from the one before, and in a row group
# too large to hold it is kept short, in case the documents suddenly grow.
_FIRST_READ_ROWS = 16
_LARGE_GROUP_BYTES = 128 << 20
_LARGE_GROUP_READ_BYTES = 256 << 10


@contextmanager
def _damage_reported(file: InputFile) -> Iterator[None]:
    try:
        yield
    except storage.StorageError:
        raise
    except (pa.ArrowInvalid, OSError, UnicodeDecodeError) as error:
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


def _open_parquet(file: InputFile) -> pq.ParquetFile:
    return pq.ParquetFile(
        streams.SeekableFile(file),
        buffer_size=streams.read_size(file),
        pre_buffer=False,
        page_checksum_verification=True,
    )


def _open_arrow(file: InputFile) -> pa.RecordBatchReader:
    """Open an Arrow stream. An Arrow file is one too, between a magic number and a footer."""
    source = io.BufferedReader(_Unpacked(file))
    if source.peek(len(ARROW_FILE_MAGIC)).startswith(ARROW_FILE_MAGIC):
        source.read(len(ARROW_FILE_MAGIC))
        while source.peek(8).startswith(bytes(8)):
            source.read(8)
    return pa.ipc.open_stream(source, options=pa.ipc.IpcReadOptions(use_threads=False))


def read_schema(file: InputFile) -> pa.Schema:
    with _damage_reported(file):
        if file.layout.format == "parquet":
            return _open_parquet(file).schema_arrow
        return _open_arrow(file).schema


def _text_bytes(file: InputFile, metadata: pq.FileMetaData, group: int) -> int:
    paths = [metadata.schema.column(i).path for i in range(metadata.num_columns)]
    column = paths.index(".".join(file.layout.text_field))
    return int(metadata.row_group(group).column(column).total_uncompressed_size)


def parquet_splits(file: InputFile, split_bytes: int, limit: int) -> list[Split]:
    """Gather consecutive row groups into splits of about `split_bytes` of text."""
    with _damage_reported(file):
        metadata = _open_parquet(file).metadata
    rows = [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]
    first_rows = [0, *accumulate(rows)]
    splits = []
    start = size = 0
    for group in range(len(rows)):
        group_bytes = _text_bytes(file, metadata, group)
        # A kilobyte covers the page headers.
        if group_bytes > rows[group] * limit + 1024 and rows[group] == 1:
            raise record_too_large(file.name, first_rows[group] + 1, limit)
        size += group_bytes
        if size >= split_bytes or group == len(rows) - 1:
            first = first_rows[start]
            splits.append(Split(file, start, group + 1, size, first, first + 1))
            start, size = group + 1, 0
    return splits


def _parquet_batches(split: Split) -> Iterator[pa.RecordBatch]:
    parquet = _open_parquet(split.file)
    columns = [".".join(path) for path in split.file.layout.fields]
    rows = _FIRST_READ_ROWS
    for group in range(split.start, split.end):
        large = _text_bytes(split.file, parquet.metadata, group) > _LARGE_GROUP_BYTES
        target = _LARGE_GROUP_READ_BYTES if large else BATCH_BYTES
        missing = parquet.metadata.row_group(group).num_rows
        for batch in parquet.iter_batches(rows, [group], columns, use_threads=False):
            missing -= len(batch)
            rows = max(1, min(4 * rows, len(batch) * target // max(1, batch.nbytes)))
            parquet.reader.set_batch_size(rows)
            yield batch
        if missing:
            raise DamagedFileError(split.file.name, f"row group {group} lacks {missing:,} rows")


def read_rows(split: Split, limit: int) -> Iterator[Rows]:
    file = split.file
    row = 0
    with _damage_reported(file):
        batches = _parquet_batches(split) if file.layout.format == "parquet" else _open_arrow(file)
        for batch in batches:
            # Arrow trusts a stream's offsets, which damage could point anywhere.
            batch.validate()
            texts, *columns = (batch_column(batch, path) for path in file.layout.fields)
            texts = texts.cast(pa.large_binary())
            texts.validate(full=True)
            ends = np.cumsum(pc.binary_length(texts).fill_null(0).to_numpy())
            cuts = np.flatnonzero(np.diff(ends // (2 * BATCH_BYTES))) + 1
            for start, end in zip([0, *cuts], [*cuts, len(texts)], strict=True):
                lines = np.arange(row + start, row + end)
                yield Rows(texts[start:end], lines, [column[start:end] for column in columns])
            row += len(texts)
