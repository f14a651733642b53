"""The corpus's frequency tables: summed by Spark from the tasks' counts.

Two shuffles make them all. The first sums chunks, so that each distinct one is segmented once; the
second sums what they were cut into.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark import SparkContext

from morphtok_core import storage
from morphtok_core.morphology.index import Index
from morphtok_core.tokenizer.counts import derive_tables
from morphtok_core.tokenizer.ranking import ranked
from morphtok_jobs.count.shuffling import ROW_BYTES, Parcel, gather, scatter
from morphtok_jobs.count.tables import Tables, read_batches, slices, write_table
from morphtok_jobs.spark.broadcast import new_list, share_index
from morphtok_jobs.spark.progress import progress
from morphtok_jobs.spark.shuffle import PARTITION_BYTES

_SEGMENTED_BYTES = 1 << 20  # An unknown word has a piece for each letter, of about 60 bytes.
_UNIT = 256  # Scaled counts are summed as whole 256ths, since floats would depend on the order.

_Batches = Iterator[tuple[str, pa.RecordBatch]]  # each with the name of its table


class ChunkFile(NamedTuple):
    url: str
    source: int
    rows: int
    text_bytes: int
    scale: float  # what its training counts are multiplied by
    validated: bool  # If its source has no held-out text, `held_out` gets its training counts.


def sum_tables(
    context: SparkContext, folder: str, files: Sequence[ChunkFile], index: Index | None
) -> Tables:
    """Write every table below `folder`."""
    # From the input alone, so that memory is bounded and the files do not depend on the cluster.
    size = sum(file.text_bytes + ROW_BYTES * file.rows for file in files)
    partitions = math.ceil(size / PARTITION_BYTES)
    readers = min(len(files), max(partitions, context.defaultParallelism))
    shared_index = share_index(context, index)
    written = new_list(context, tuple[str, int])

    def write(partition: int, table: str, rows: pa.Table) -> None:
        path = f"{table}/part-{partition:05}.parquet"
        write_table(storage.join(folder, path), ranked(rows))
        written.add([(path, len(rows))])

    def segment(partition: int, parcels: Iterable[tuple[int, Parcel]]) -> _Batches:
        for table, rows in gather(parcels):
            if table == "chunks":
                rows = _in_whole_units(rows)
                for chunks in slices(rows, _SEGMENTED_BYTES):
                    yield from derive_tables(chunks, shared_index.get() if shared_index else None)
            write(partition, table, rows)

    def finish(partition: int, parcels: Iterable[tuple[int, Parcel]]) -> list[None]:
        for table, rows in gather(parcels):
            write(partition, table, rows)
        return []

    with progress(context, "Summing and segmenting"):
        (
            context.parallelize([files[n::readers] for n in range(readers)], readers)
            .flatMap(lambda own: scatter(_read(own), partitions))
            .partitionBy(partitions, int)
            # A word is often spelt as its chunk. With the first seed, a task would send all such
            # words to one partition, in a record that swells the JVM.
            .mapPartitionsWithIndex(lambda n, own: scatter(segment(n, own), partitions, seed=1))
            .partitionBy(partitions, int)
            .mapPartitionsWithIndex(finish)
            .collect()
        )
    return Tables(rows=dict(sorted(written.value)))


def _read(files: Iterable[ChunkFile]) -> _Batches:
    for file in files:
        for batch in read_batches(file.url):
            train = batch.filter(pc.invert(batch["held_out"]))
            scaled = pc.multiply_checked(train["count"], round(file.scale * _UNIT))
            yield "chunks", train.set_column(1, "count", scaled)
            measured = batch.filter(batch["held_out"]) if file.validated else batch
            source = pa.repeat(pa.scalar(file.source, pa.int32()), len(measured))
            yield "held_out", measured.append_column("source", source)


def _in_whole_units(chunks: pa.Table) -> pa.Table:
    counts = (np.asarray(chunks["count"]) + _UNIT // 2) // _UNIT
    return chunks.set_column(1, "count", pa.array(counts))
