"""The second stage of deduplication: Spark brings equal hashes together, and the first one wins.

One shuffle goes by hash and finds the copies. Another takes them back to their splits.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pyspark import SparkContext

from morphtok_core import storage
from morphtok_core.corpus.splits import Duplicates
from morphtok_core.shards.checksums import checksum_bytes
from morphtok_jobs.count.tables import read_batches
from morphtok_jobs.spark.progress import progress
from morphtok_jobs.spark.shuffle import address, worth_sending

_HIGH, _LOW, _SPLIT, _RECORD = range(4)  # A row's columns. Splits count through the corpus.
_ROWS_PER_PARTITION = 500_000

Rows = NDArray[np.uint64]
Parcels = Iterable[tuple[int, bytes]]


class HashFile(NamedTuple):
    url: str
    first_split: int
    documents: int


def list_duplicates(
    context: SparkContext, files: Sequence[HashFile], folder: str
) -> dict[int, Duplicates]:
    """Write the lists below `folder`. Return each by the number of its split, if it has one."""
    documents = np.array([file.documents for file in files])
    partitions = max(1, math.ceil(documents.sum() / _ROWS_PER_PARTITION))
    readers = min(len(files), max(partitions, context.defaultParallelism))
    firsts = np.array([file.first_split for file in files], np.uint64)
    homes = np.minimum((documents.cumsum() - documents) // _ROWS_PER_PARTITION, partitions - 1)

    def by_hash(own: Sequence[HashFile]) -> Parcels:
        for rows in _collect(_read(own), worth_sending(partitions)):
            yield from _parcels(rows, rows[:, _HIGH] % np.uint64(partitions), partitions)

    def by_split(parcels: Parcels) -> Parcels:
        for copies in find_copies(np.frombuffer(data, np.uint64) for _, data in parcels):
            places = homes[np.searchsorted(firsts, copies[:, _SPLIT], "right") - 1]
            yield from _parcels(copies[:, _SPLIT:], places, partitions)

    with progress(context, "Finding duplicates"):
        return dict(
            context.parallelize([files[n::readers] for n in range(readers)], readers)
            .flatMap(by_hash)
            .partitionBy(partitions, int)
            .mapPartitions(by_split)
            .partitionBy(partitions, int)
            .mapPartitionsWithIndex(lambda n, parcels: _write(f"{folder}/{n:05}", parcels))
            .collect()
        )


def find_copies(parts: Iterable[Rows]) -> Iterator[Rows]:
    """Yield all rows but the first of each hash. Only those first rows stay in memory."""
    firsts = np.empty((0, 4), np.uint64)
    for more in _collect(parts, 2 * _ROWS_PER_PARTITION * firsts.itemsize * 4):
        rows = np.concatenate([firsts, more.reshape(-1, 4)])
        # Sorting by one column is much faster than by four, and sets most rows aside.
        _, group, sizes = np.unique(rows[:, _HIGH], return_inverse=True, return_counts=True)
        alike = rows[sizes[group] > 1]
        alike = alike[np.lexsort(alike.T[::-1])]
        is_copy = np.zeros(len(alike), np.bool_)
        is_copy[1:] = (alike[1:, :_SPLIT] == alike[:-1, :_SPLIT]).all(axis=1)
        firsts = np.concatenate([rows[sizes[group] == 1], alike[~is_copy]])
        yield alike[is_copy]


def _read(files: Sequence[HashFile]) -> Iterator[Rows]:
    for file in files:
        for batch in read_batches(file.url):
            rows = np.column_stack(batch.columns)
            rows[:, _SPLIT] += np.uint64(file.first_split)
            yield rows


def _collect(parts: Iterable[Rows], size: int) -> Iterator[Rows]:
    """Join arrays into ones of at least `size` bytes, but for the last."""
    waiting, held = [], 0
    for part in parts:
        waiting.append(part)
        held += part.nbytes
        if held >= size:
            yield np.concatenate(waiting)
            waiting, held = [], 0
    if waiting:
        yield np.concatenate(waiting)


def _parcels(rows: Rows, places: NDArray[np.integer], partitions: int) -> Parcels:
    order, stretches = address(places, partitions)
    ordered = rows.take(order, axis=0)
    return ((partition, ordered[first:end].tobytes()) for partition, first, end in stretches)


def _write(url: str, parcels: Parcels) -> Iterator[tuple[int, Duplicates]]:
    copies = np.frombuffer(b"".join(data for _, data in parcels), np.uint64).reshape(-1, 2)
    if not len(copies):
        return
    splits, records = copies[np.lexsort(copies.T[::-1])].T
    data = records.astype("<u8").tobytes()
    storage.write_bytes(url, data)
    numbers, starts = np.unique(splits, return_index=True)
    bounds = [*(8 * starts).tolist(), len(data)]
    for number, start, end in zip(numbers.tolist(), bounds, bounds[1:], strict=False):
        yield number, Duplicates(url, start, end, checksum_bytes(data[start:end]))
