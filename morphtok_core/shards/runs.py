"""Runs: files of documents sorted by key, from which any range of keys is read in two requests.

A run holds its IDs, then one row for each document. Shards are ranges of keys, merged from runs.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike, NDArray

from morphtok_core import storage
from morphtok_core.shards import documents
from morphtok_core.shards.checksums import open_summing_writer
from morphtok_core.shards.documents import ROW, Documents

_STORED_ROW = np.dtype([("row", ROW), ("start", "<i8")])
_READERS = 8  # concurrent requests, which hide the latency of S3


@dataclass(frozen=True)
class Run:
    path: str  # within the output
    checksum: str
    documents: int
    tokens: int
    id_bytes: int
    low: int  # keys lie about evenly between `low` and just below `high`
    high: int

    @property
    def size(self) -> int:
        return self.id_bytes + self.documents * _STORED_ROW.itemsize

    def share(self, low: int, high: int) -> float:
        """Estimate the part of this run that has keys in the range."""
        return max(0, min(high, self.high) - max(low, self.low)) / (self.high - self.low)


def write_run(out: str, path: str, pieces: Iterable[Documents], low: int, high: int) -> Run:
    """Write documents that are already in key order."""
    tables, id_bytes = [np.empty(0, ROW)], 0
    with open_summing_writer(storage.join(out, path)) as file:
        for piece in pieces:
            file.write(piece.ids)
            tables.append(piece.rows)
            id_bytes += piece.ids.nbytes
        rows = np.concatenate(tables)
        stored = np.empty(len(rows), _STORED_ROW)
        stored["row"], stored["start"] = rows, rows["tokens"].cumsum() - rows["tokens"]
        file.write(stored.tobytes())
    return Run(path, file.checksum, len(rows), int(rows["tokens"].sum()), id_bytes, low, high)


def even_edges(runs: Sequence[Run], count: int) -> list[int]:
    """Cut the keys into `count` ranges of about equal tokens. Runs' ranges match or are apart."""
    spans: Counter[tuple[int, int]] = Counter()
    for run in runs:
        spans[run.low, run.high] += run.tokens
    total, before, edges = spans.total(), 0, list[int]()
    for (low, high), tokens in sorted(spans.items()):
        while (goal := total * len(edges) // count) < before + tokens:
            edges.append(low + (high - low) * (goal - before) // tokens)
        before += tokens
    return [*edges, max(high for _, high in spans)]


def tokens_between(out: str, run: Run, edges: Sequence[int]) -> NDArray[np.int64]:
    """Return exactly how many of the run's tokens lie in each range."""
    rows = _read_rows(out, run, run.low, run.high)["row"]
    before = np.append(0, rows["tokens"].cumsum())
    return np.diff(before[np.searchsorted(rows["key"], edges)])


def merge(
    out: str, runs: Sequence[Run], low: int, high: int, dtype: DTypeLike
) -> Iterator[Documents]:
    """Yield the documents with keys in the range, in order, holding about a pile at a time."""
    runs = [run for run in runs if run.share(low, high)]
    if all(left.high <= right.low for left, right in pairwise(runs)):  # nothing to interleave
        for run in runs:
            yield from _load(out, [run], low, high, dtype).in_key_order()
        return
    steps = math.ceil(sum(run.size * run.share(low, high) for run in runs) / documents.PILE_BYTES)
    for start, end in pairwise(low + (high - low) * step // steps for step in range(steps + 1)):
        overlapping = [run for run in runs if run.share(start, end)]
        yield from _load(out, overlapping, start, end, dtype).in_key_order()


def _load(out: str, runs: Sequence[Run], low: int, high: int, dtype: DTypeLike) -> Documents:
    with ThreadPoolExecutor(1 if storage.is_local(out) else _READERS) as pool:
        tables = list(pool.map(lambda run: _read_rows(out, run, low, high), runs))
        ends = np.cumsum([0, *(table["row"]["tokens"].sum() for table in tables)])
        ids = np.empty(ends[-1], dtype)

        def read_ids(n: int) -> None:
            if len(tables[n]):
                start = int(tables[n]["start"][0]) * ids.itemsize
                target = ids[ends[n] : ends[n + 1]].data.cast("B")
                storage.read_into(storage.join(out, runs[n].path), start, target)

        list(pool.map(read_ids, range(len(runs))))
    return Documents(np.concatenate([np.empty(0, ROW), *(table["row"] for table in tables)]), ids)


def _read_rows(out: str, run: Run, low: int, high: int) -> NDArray[np.void]:
    """Keys are spread evenly, so guess where the range lies, and widen the guess if it missed."""
    margin = 2 * math.isqrt(run.documents) + 8  # four standard deviations
    while True:
        first = max(0, int(run.documents * run.share(0, low)) - margin)
        last = min(run.documents, int(run.documents * run.share(0, high)) + margin)
        stored = np.empty(last - first, _STORED_ROW)
        start = run.id_bytes + first * _STORED_ROW.itemsize
        storage.read_into(storage.join(out, run.path), start, stored.view(np.uint8).data)
        keys = stored["row"]["key"]
        if (first == 0 or keys[0] < low) and (last == run.documents or keys[-1] >= high):
            return stored[np.searchsorted(keys, low) : np.searchsorted(keys, high)]
        margin *= 4
