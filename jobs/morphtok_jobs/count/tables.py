"""The files of the frequency tables.

Each partition of a table is a Parquet file with the commonest rows first, so the top of a table is
found without reading the rest.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray
from pydantic import BaseModel

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.tokenizer.ranking import ranked
from morphtok_core.tokenizer.spec import TOP_BYTES

# All but `held_out` are training counts.
SCHEMAS = {
    "chunks": pa.schema({"chunk": pa.string(), "count": pa.int64()}),
    "held_out": pa.schema({"chunk": pa.string(), "count": pa.int64(), "source": pa.int32()}),
    "morphemes": pa.schema({"morpheme": pa.string(), "count": pa.int64()}),
    "unknown_words": pa.schema({"word": pa.string(), "count": pa.int64()}),
    "words": pa.schema({"word": pa.string(), "count": pa.int64()}),
}
_ROWS_PER_GROUP = 50_000  # the least that reading the top of a file costs


class Tables(BaseModel):
    """The rows in each file of the tables, by path within counts/."""

    rows: dict[str, int]

    @property
    def paths(self) -> set[str]:
        return set(self.rows)

    def files(self, table: str) -> list[str]:
        return [path for path in self.rows if path.startswith(f"{table}/")]

    def size(self, table: str) -> int:
        return sum(self.rows[path] for path in self.files(table))

    def top(self, folder: str, table: str, limit: int) -> pa.Table:
        """Return the commonest rows, equals in code point order, up to `limit` and `TOP_BYTES`."""
        urls = [storage.join(folder, path) for path in self.files(table) if limit]
        # A hash deals the rows evenly, so a little more than its share of each file should do.
        share = limit // max(len(urls), 1)
        top, stops = _merged(urls, table, limit, share + 6 * math.isqrt(share))
        if np.any(pc.is_in(top.column(0), pa.array(stops, pa.string()))):
            top, _ = _merged(urls, table, limit, limit)
        return top


def _merged(urls: list[str], table: str, limit: int, each: int) -> tuple[pa.Table, list[str]]:
    """Return the top of about `each` rows a file, and the last text of each that had more.

    A file is read only as far as its rows could come before the floor, a count and a text.
    """
    top, floor, stops = SCHEMAS[table].empty_table(), (0, ""), []
    for url in urls:
        rows = size = 0
        for batch in read_batches(url):
            is_earlier = np.asarray(pc.less_equal(batch.column(0), floor[1]))
            common = batch[: np.count_nonzero(np.asarray(batch["count"]) + is_earlier > floor[0])]
            top = pa.concat_tables([top, pa.table(common)])
            rows, size = rows + len(batch), size + text_bytes(batch).sum()
            if size > TOP_BYTES or len(common) < len(batch):
                break
            if rows >= each and len(batch) == _ROWS_PER_GROUP:
                stops.append(batch.column(0)[-1].as_py())
                break
        if len(top) >= 2 * limit or text_bytes(top).sum() > 2 * TOP_BYTES:
            # The first row that does not fit stays, or a shorter one could take its place.
            top = _first(top, limit, spare=1)
            floor = top["count"][-1].as_py(), top.column(0)[-1].as_py()
    return _first(top, limit), stops


def _first(rows: pa.Table, limit: int, spare: int = 0) -> pa.Table:
    rows = ranked(rows)[:limit]
    return rows[: np.searchsorted(text_bytes(rows).cumsum(), TOP_BYTES, "right") + spare]


def text_bytes(rows: pa.Table | pa.RecordBatch) -> NDArray[np.int64]:
    return np.asarray(pc.binary_length(rows.column(0)), np.int64)


def slices(rows: pa.Table, size: int) -> Iterator[pa.RecordBatch]:
    """Cut a table into batches of about `size` bytes of text."""
    for batch in rows.to_batches():
        cuts = np.flatnonzero(np.diff(text_bytes(batch).cumsum() // size)) + 1
        for start, end in pairwise([0, *cuts.tolist(), len(batch)]):
            yield batch[start:end]


def read_batches(url: str) -> Iterator[pa.RecordBatch]:
    with storage.open_reader(url) as file:
        try:
            parquet = pq.ParquetFile(file, pre_buffer=False, page_checksum_verification=True)
            yield from parquet.iter_batches(_ROWS_PER_GROUP, use_threads=False)
        except (pa.ArrowException, OSError) as error:
            raise MorphtokError(
                f"{storage.redact(url)} is damaged. Remove it and repeat the command."
            ) from error


def parquet_writer(file: BinaryIO, schema: pa.Schema) -> pq.ParquetWriter:
    return pq.ParquetWriter(
        file, schema, compression="zstd", use_dictionary=False, write_page_checksum=True
    )


def write_receipt(writer: pq.ParquetWriter, receipt: str) -> None:
    """The counts and the hashes of a task carry its receipt in their footer."""
    writer.add_key_value_metadata({"morphtok": receipt})


def read_receipt(url: str) -> bytes:
    with storage.open_reader(url) as file:
        return bytes(pq.read_metadata(file).metadata[b"morphtok"])


class GroupWriter:
    """It writes row groups of one size, so the bytes do not depend on how the rows arrive."""

    def __init__(self, writer: pq.ParquetWriter) -> None:
        self._writer, self._waiting, self._written, self.rows = writer, list[pa.Table](), 0, 0

    def add(self, rows: pa.Table) -> None:
        self._waiting.append(rows)
        self.rows += len(rows)
        self.write(self.rows - self.rows % _ROWS_PER_GROUP)

    def write(self, end: int) -> None:
        if count := end - self._written:
            rows = pa.concat_tables(self._waiting).combine_chunks()
            self._writer.write_table(rows[:count], _ROWS_PER_GROUP)
            self._waiting, self._written = [rows[count:]], end


@contextmanager
def open_groups(url: str, schema: pa.Schema) -> Iterator[GroupWriter]:
    """The file's receipt is its number of rows."""
    with storage.open_writer(url) as file, parquet_writer(file, schema) as parquet:
        yield (writer := GroupWriter(parquet))
        writer.write(writer.rows)
        write_receipt(parquet, str(writer.rows))


def write_table(url: str, table: pa.Table) -> None:
    with storage.open_writer(url) as file, parquet_writer(file, table.schema) as writer:
        writer.write_table(table, _ROWS_PER_GROUP)
