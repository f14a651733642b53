"""The second stage of deduplication: Spark brings equal hashes together, and the first one wins.

One shuffle goes by hash and finds the copies. Another takes them back to their splits. Both ends
work through a stream, so the copies of one page may be any number.
"""

import math
import tempfile
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from pyspark import SparkContext

from morphtok_core import storage
from morphtok_core.corpus.splits import Duplicates
from morphtok_core.shards.checksums import checksum_bytes
from morphtok_core.shards.left_out import Reason
from morphtok_core.shards.manifest import BANDS
from morphtok_jobs.duplicates.hashes import HashFile, Rows, read_rows
from morphtok_jobs.spark.progress import progress
from morphtok_jobs.spark.shuffle import address, worth_sending
from morphtok_jobs.spark.tasks import scratch_folder
from morphtok_jobs.tasks.chain import REASON_SHIFT, SPLIT_SHIFT

_HIGH, _LOW, _PLACE = range(3)  # a row's columns
_ROW_BYTES = 24
_ROWS_PER_PARTITION = 500_000

Parcels = Iterable[tuple[int, bytes]]


def list_duplicates(
    context: SparkContext, files: Sequence[HashFile], folder: str, earlier: int, within: bool
) -> dict[int, Duplicates]:
    """Write the lists below `folder`. Return each by the number of its split, if it has one.

    There are `earlier` outputs. Copies `within` the corpus itself are listed only on request.
    """
    partitions = max(1, math.ceil(sum(file.rows for file in files) / _ROWS_PER_PARTITION))
    readers = min(len(files), max(partitions, context.defaultParallelism))
    own = [file for file in files if file.first_split >= earlier]
    firsts = np.array([(file.first_split - earlier) << SPLIT_SHIFT for file in own], np.uint64)
    documents = np.array([file.documents for file in own])
    homes = (documents.cumsum() - documents) // _ROWS_PER_PARTITION
    lists = int(homes[-1]) + 1

    def by_hash(share: Sequence[HashFile]) -> Parcels:
        read = (rows for file in share for rows in read_rows(file))
        for rows in _collect(read, worth_sending(partitions)):
            # A band is odd, so its lowest bit would leave half of the partitions empty.
            yield from _parcels(rows, (rows[:, _HIGH] >> 1) % partitions, partitions)

    def by_split(parcels: Parcels) -> Parcels:
        for copies, originals in find_copies(_rows(parcels, 3)):
            verdicts = _judge(copies, originals, earlier << SPLIT_SHIFT, within)
            places = homes[np.searchsorted(firsts, verdicts[:, 0], "right") - 1]
            yield from _parcels(verdicts, places, lists)

    with progress(context, "Finding duplicates"):
        return dict(
            context.parallelize([files[n::readers] for n in range(readers)], readers)
            .flatMap(by_hash)
            .partitionBy(partitions, int)
            .mapPartitions(by_split)
            .partitionBy(lists, int)
            .mapPartitionsWithIndex(lambda n, parcels: _write(f"{folder}/{n:05}", parcels))
            .collect()
        )


def find_copies(parts: Iterable[Rows]) -> Iterator[tuple[Rows, Rows]]:
    """Yield all rows but the first of each hash, and for each the place of that first one.

    Only first rows stay in memory. The others wait on the disk until the very first is known.
    """
    firsts, step = np.empty((0, 3), np.uint64), 2 * _ROWS_PER_PARTITION * _ROW_BYTES
    with tempfile.SpooledTemporaryFile(step, dir=scratch_folder()) as waiting:
        for more in _collect(parts, step):
            rows = _sorted(np.concatenate([firsts, more]))
            is_copy = np.zeros(len(rows), np.bool_)
            is_copy[1:] = (rows[1:, _HIGH] == rows[:-1, _HIGH]) & (
                rows[1:, _LOW] == rows[:-1, _LOW]
            )
            firsts = rows.compress(~is_copy, axis=0)
            waiting.write(rows.compress(is_copy, axis=0).tobytes())
        waiting.seek(0)
        while data := waiting.read(step):
            copies = np.frombuffer(data, np.uint64).reshape(-1, 3)
            at = np.searchsorted(firsts[:, _HIGH], copies[:, _HIGH])
            while (is_other := firsts[at, _LOW] != copies[:, _LOW]).any():
                at[is_other] += 1
            yield copies, firsts[at, _PLACE]


def _sorted(rows: Rows) -> Rows:
    """Sorting by one column is much faster than by all, and settles most rows."""
    rows = rows.take(np.argsort(rows[:, 0]), axis=0)
    is_tie = rows[1:, 0] == rows[:-1, 0]
    tied = np.flatnonzero(np.append(is_tie, False) | np.append(False, is_tie))
    rows[tied] = rows[tied[np.lexsort(rows[tied].T[::-1])]]
    return rows


def _judge(copies: Rows, originals: Rows, start: int, within: bool) -> Rows:
    """Return a place and a cause for each copy that goes. The corpus's places begin at `start`."""
    is_own = originals >= start
    reasons = np.where(
        copies[:, _LOW] < BANDS,
        np.where(is_own, Reason.NEAR_DUPLICATE, Reason.NEAR_EARLIER),
        np.where(is_own, Reason.DUPLICATE, Reason.EARLIER),
    )
    causes = reasons.astype(np.uint64) << REASON_SHIFT | originals - is_own * np.uint64(start)
    goes = (copies[:, _PLACE] >= start) & (within | ~is_own)
    return np.column_stack([copies[goes, _PLACE] - start, causes[goes]])


def least_causes(parts: Iterable[Rows]) -> tuple[Rows, Rows]:
    """Return each place once and in order, and the least of its causes."""
    places = causes = np.empty(0, np.uint64)
    for more in _collect(parts, _ROWS_PER_PARTITION * _ROW_BYTES):
        rows = more.take(np.argsort(more[:, 0]), axis=0)
        starts = np.flatnonzero(np.append(True, rows[1:, 0] != rows[:-1, 0]))
        found, least = rows[starts, 0], np.minimum.reduceat(rows[:, 1], starts)
        at = np.searchsorted(places, found)
        is_known = at < len(places)
        is_known[is_known] = places[at[is_known]] == found[is_known]
        causes[at[is_known]] = np.minimum(causes[at[is_known]], least[is_known])
        places = np.insert(places, at[~is_known], found[~is_known])
        causes = np.insert(causes, at[~is_known], least[~is_known])
    return places, causes


def _write(url: str, parcels: Parcels) -> Iterable[tuple[int, Duplicates]]:
    places, causes = least_causes(_rows(parcels, 2))
    if not len(places):
        return []
    cuts = (np.flatnonzero(np.diff(places >> SPLIT_SHIFT)) + 1).tolist()
    lists = []
    with storage.open_writer(url) as file:
        for start, end in zip([0, *cuts], [*cuts, len(places)], strict=True):
            records = (places[start:end] % (1 << SPLIT_SHIFT)).astype("<u8", copy=False).tobytes()
            reasons = (causes[start:end] >> REASON_SHIFT).astype(np.uint8)
            # Releases named a split's counts after its records alone.
            are_plain = (reasons == Reason.DUPLICATE).all()
            effect = checksum_bytes(records if are_plain else records + reasons.tobytes())
            file.write(data := records + causes[start:end].astype("<u8", copy=False).data)
            listed = Duplicates(url, 16 * start, 16 * end, checksum_bytes(data), effect)
            lists.append((int(places[start]) >> SPLIT_SHIFT, listed))
    return lists


def _rows(parcels: Parcels, width: int) -> Iterator[Rows]:
    return (np.frombuffer(data, np.uint64).reshape(-1, width) for _, data in parcels)


def _collect(parts: Iterable[Rows], size: int) -> Iterator[Rows]:
    """Join arrays into ones of at least `size` bytes, but for the last."""
    waiting, held = [], 0
    for part in parts:
        waiting.append(part)
        held += part.nbytes
        if held >= size:
            yield np.concatenate(waiting)
            waiting, held = [], 0
    if held:
        yield np.concatenate(waiting)


def _parcels(rows: Rows, places: NDArray[np.integer], partitions: int) -> Parcels:
    order, stretches = address(places, partitions)
    ordered = rows.take(order, axis=0)
    return ((partition, ordered[first:end].tobytes()) for partition, first, end in stretches)
