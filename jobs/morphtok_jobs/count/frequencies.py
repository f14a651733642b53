"""The corpus's frequency tables: summed by Spark from the splits' counts.

Two shuffles make them all. The first sums chunks, so that each distinct one is segmented once; the
second sums what they were cut into. Spark moves whole Arrow tables, which spares the JVM the rows
and the job the start of Spark SQL.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark import SparkContext
from xxhash import xxh32_intdigest

from morphtok_core import storage
from morphtok_core.morphology.index import Index
from morphtok_core.tokenizer.counting import Source, count_pieces, count_words, word_sources
from morphtok_jobs.count.tables import (
    SCHEMAS,
    Tables,
    key_columns,
    read_batches,
    sort_order,
    write_table,
)
from morphtok_jobs.spark.broadcast import share_index
from morphtok_jobs.spark.progress import progress

SPLIT_SCHEMA = pa.schema({"chunk": pa.string(), "count": pa.int64(), "held_out": pa.bool_()})
_ROWS_PER_PARTITION = 1_000_000
_ROWS_PER_SCATTER = 250_000

_Parcel = tuple[int, tuple[str, pa.Table]]  # for a partition, rows of a table


class SplitFile(NamedTuple):
    url: str
    source: int
    rows: int


def sum_tables(
    context: SparkContext,
    folder: str,
    splits: Sequence[SplitFile],
    index: Index | None,
    unvalidated: Sequence[int],
) -> Tables:
    """Write every table below `folder`.

    Sources in `unvalidated` give `held_out` their training counts.
    """
    # From the input alone, so that memory is bounded and the files do not depend on the cluster.
    partitions = math.ceil(sum(split.rows for split in splits) / _ROWS_PER_PARTITION)
    readers = min(len(splits), max(partitions, context.defaultParallelism))
    shared_index = share_index(context, index)

    def read(splits: Iterable[SplitFile]) -> Iterator[_Parcel]:
        for rows in _read_splits(splits):
            held_out = rows["held_out"].to_numpy()
            measured = held_out | np.isin(rows["source"], unvalidated)
            for table, wanted in ("chunks", ~held_out), ("held_out", measured):
                yield from _scatter(table, rows.filter(wanted), partitions)

    def segment(partition: int, parcels: Iterable[_Parcel]) -> Iterator[_Parcel]:
        for table, rows in _gather(parcels):
            yield partition, (table, rows)
            for chunks in rows.to_batches(_ROWS_PER_SCATTER) if table == "chunks" else []:
                for name, derived in _derive(chunks, shared_index.get() if shared_index else None):
                    yield from _scatter(name, pa.table(derived), partitions)

    def write(partition: int, parcels: Iterable[_Parcel]) -> Iterator[tuple[str, int]]:
        for table, rows in _gather(parcels):
            path = f"{table}/part-{partition:05}.parquet"
            write_table(storage.join(folder, path), rows.sort_by(sort_order(table)))
            yield path, len(rows)

    with progress(context, "Summing and segmenting"):
        written = (
            context.parallelize([splits[n::readers] for n in range(readers)], readers)
            .flatMap(read)
            .partitionBy(partitions, int)
            .mapPartitionsWithIndex(segment)
            .partitionBy(partitions, int)
            .mapPartitionsWithIndex(write)
            .collect()
        )
    return Tables(rows=dict(sorted(written)))


def _read_splits(splits: Iterable[SplitFile]) -> Iterator[pa.Table]:
    """Yield rows with their source, in tables that are worth scattering however small the files."""
    waiting, rows = [], 0
    for split in splits:
        for batch in read_batches(split.url):
            source = pa.repeat(pa.scalar(split.source, pa.int32()), len(batch))
            waiting.append(batch.append_column("source", source))
            rows += len(batch)
            if rows >= _ROWS_PER_SCATTER:
                yield pa.Table.from_batches(waiting)
                waiting, rows = [], 0
    if waiting:
        yield pa.Table.from_batches(waiting)


def _derive(chunks: pa.RecordBatch, index: Index | None) -> Iterator[tuple[str, pa.RecordBatch]]:
    words = count_words(chunks)
    yield "words", words
    yield "morphemes", count_pieces(index, chunks).rename_columns(["morpheme", "count"])
    if index is not None:
        yield "unknown_words", words.filter(word_sources(index, words["word"]) == Source.FALLBACK)


def _scatter(table: str, rows: pa.Table, partitions: int) -> Iterator[_Parcel]:
    """Address rows to partitions by a hash of their text."""
    rows = rows.select(SCHEMAS[table].names).combine_chunks()
    texts = rows.column(0).cast(pa.binary()).to_pylist()
    places = np.fromiter(map(xxh32_intdigest, texts), np.int64, len(texts)) % partitions
    order = np.argsort(places)
    used, starts = np.unique(places[order], return_index=True)
    for partition, taken in zip(used.tolist(), np.split(order, starts)[1:], strict=True):
        yield partition, (table, rows.take(taken))


def _gather(parcels: Iterable[_Parcel]) -> Iterator[tuple[str, pa.Table]]:
    """Sum a partition's rows of each table."""
    received = defaultdict(list)
    for _, (table, rows) in parcels:
        received[table].append(rows)
    while received:
        table, parts = received.popitem()
        names = SCHEMAS[table].names
        groups = pa.concat_tables(parts).group_by(key_columns(table), use_threads=False)
        summed = groups.aggregate([("count", "sum")]).rename_columns({"count_sum": "count"})
        yield table, summed.select(names).combine_chunks()
