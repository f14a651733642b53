"""The corpus's frequency tables: summed by Spark from the splits' counts, and read from the top.

One query with two shuffles makes them all. The first sums chunks, so that each distinct one is
segmented once; the second sums what they were cut into. Each partition of a table is a Parquet
file with the commonest rows first, so the top of a table is found without reading the rest.
"""

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import BaseModel
from pyspark import SparkContext, TaskContext

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.spanish.index import Index
from morphtok_core.tokenizer.counting import Source, count_pieces, count_words, word_sources
from morphtok_jobs.tasks import Shared, progress

SPLIT_SCHEMA = pa.schema({"chunk": pa.string(), "count": pa.int64(), "held_out": pa.bool_()})
# Each table's text column. `held_out` also has a source column; the rest are training counts.
_TEXT_COLUMNS = {
    "chunks": "chunk",
    "held_out": "chunk",
    "morphemes": "morpheme",
    "unknown_words": "word",
    "words": "word",
}
_ROWS_PER_TASK = 2_000_000
_ROWS_PER_BATCH = 50_000


class SplitFile(NamedTuple):
    path: str
    source: int
    rows: int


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
        """Return the `limit` commonest rows, equals in code point order."""
        order = [("count", "descending"), (_TEXT_COLUMNS[table], "ascending")]
        top, floor = _schema(table).empty_table(), 0
        for path in self.files(table):
            head, rows = [], 0
            for batch in read_batches(storage.join(folder, path)):
                head.append(batch.filter(pc.greater_equal(batch["count"], floor)))
                rows += len(batch)
                if rows >= limit or len(head[-1]) < len(batch):
                    break
            top = pa.concat_tables([top, pa.Table.from_batches(head)])
            if len(top) >= 2 * limit:
                top = top.take(pc.sort_indices(top, order)[:limit])
                floor = top["count"][-1].as_py()
        return top.take(pc.sort_indices(top, order)[:limit])


def read_batches(url: str) -> Iterator[pa.RecordBatch]:
    with storage.open_reader(url) as file:
        try:
            parquet = pq.ParquetFile(file, pre_buffer=False, page_checksum_verification=True)
            yield from parquet.iter_batches(_ROWS_PER_BATCH, use_threads=False)
        except (pa.ArrowException, OSError) as error:
            raise MorphtokError(
                f"{storage.redact(url)} is damaged. Remove it and repeat the command."
            ) from error


def parquet_writer(file: Any, schema: pa.Schema) -> pq.ParquetWriter:
    return pq.ParquetWriter(
        file, schema, compression="zstd", use_dictionary=False, write_page_checksum=True
    )


def share_index(context: SparkContext, index: Index | None) -> Shared[Index] | None:
    if index is None:
        return None
    return Shared(context, index.hash, index.to_files(), Index.from_files)


def sum_tables(
    context: SparkContext,
    folder: str,
    splits: Sequence[SplitFile],
    index: Index | None,
    unvalidated: Sequence[int],
) -> Tables:
    """Write every table. Sources in `unvalidated` give `held_out` their training counts."""
    from pyspark.sql import SparkSession, functions

    # From the input alone, so that the files do not depend on the cluster.
    partitions = math.ceil(sum(split.rows for split in splits) / _ROWS_PER_TASK)
    readers = min(len(splits), partitions)
    shared_splits, shared_index = context.broadcast(splits), share_index(context, index)

    def read(tasks: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for task in (task for batch in tasks for task in batch["id"].to_pylist()):
            for split in shared_splits.value[task::readers]:
                for batch in read_batches(storage.join(folder, split.path)):
                    yield _spread(batch, split.source, split.source in unvalidated)

    def segment(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield from _derive(batch, shared_index.get() if shared_index else None)

    def write(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        task = TaskContext.get()
        rows = _write_partition(batches, folder, task.partitionId() if task else 0)
        if rows:
            yield pa.record_batch({"path": list(rows), "rows": list(rows.values())})

    row, total = "table string, source int, text string, count long", functions.sum("count")
    with progress(context, "Summing and segmenting"):
        written = (
            SparkSession(context)
            .range(readers, numPartitions=readers)
            .mapInArrow(read, row)
            .repartition(partitions, "text")
            .groupBy("table", "source", "text")
            .agg(total.alias("count"))
            .mapInArrow(segment, row)
            .repartition(partitions, "text")
            .groupBy("table", "source", "text")
            .agg(total.alias("count"))
            .sortWithinPartitions("table", functions.desc("count"), "text", "source")
            .mapInArrow(write, "path string, rows long")
            .collect()
        )
    return Tables(rows=dict(sorted((file.path, file.rows) for file in written)))


def _schema(table: str) -> pa.Schema:
    source = {"source": pa.int32()} if table == "held_out" else {}
    return pa.schema({_TEXT_COLUMNS[table]: pa.string(), "count": pa.int64(), **source})


def _rows(table: str, counted: pa.RecordBatch, source: int = -1) -> pa.RecordBatch:
    """Label (text, count) rows with their table, so that all tables can share a shuffle."""
    texts, counts = counted.columns[:2]
    labels = [pa.repeat(label, len(texts)) for label in (table, pa.scalar(source, pa.int32()))]
    return pa.record_batch([*labels, texts, counts], names=["table", "source", "text", "count"])


def _spread(batch: pa.RecordBatch, source: int, unvalidated: bool) -> pa.RecordBatch:
    train = batch.filter(pc.invert(batch["held_out"]))
    held_out = train if unvalidated else batch.filter(batch["held_out"])
    return pa.concat_batches([_rows("chunks", train), _rows("held_out", held_out, source)])


def _derive(batch: pa.RecordBatch, index: Index | None) -> Iterator[pa.RecordBatch]:
    yield batch
    train = batch.filter(pc.equal(batch["table"], "chunks"))
    chunks = train.select(["text", "count"]).rename_columns(["chunk", "count"])
    words = count_words(chunks)
    yield _rows("words", words)
    yield _rows("morphemes", count_pieces(index, chunks))
    if index is not None:
        unknown = word_sources(index, words["word"]) == Source.FALLBACK
        yield _rows("unknown_words", words.filter(unknown))


def _write_partition(
    batches: Iterator[pa.RecordBatch], folder: str, partition: int
) -> dict[str, int]:
    writers: dict[str, pq.ParquetWriter] = {}
    written: dict[str, int] = {}
    with contextlib.ExitStack() as stack:
        for batch in batches:
            for table in pc.unique(batch["table"]).to_pylist():
                path, schema = f"{table}/part-{partition:05}.parquet", _schema(table)
                if path not in writers:
                    file = stack.enter_context(storage.open_writer(storage.join(folder, path)))
                    writers[path] = stack.enter_context(parquet_writer(file, schema))
                rows = batch.filter(pc.equal(batch["table"], table))
                columns = rows.select(["text", "count", "source"]).columns[: len(schema)]
                writers[path].write_batch(pa.record_batch(columns, schema=schema))
                written[path] = written.get(path, 0) + len(rows)
    return written
