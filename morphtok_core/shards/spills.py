"""Spills: files of documents sorted by key. Any range of keys is read from one in two requests.

A spill holds its IDs, then a row for each document. A shard is a range of keys, merged from spills.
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
class Spill:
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
        """Estimate the part of this spill that has keys in the range."""
        return max(0, min(high, self.high) - max(low, self.low)) / (self.high - self.low)


def write_spill(out: str, path: str, pieces: Iterable[Documents], low: int, high: int) -> Spill:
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
    return Spill(path, file.checksum, len(rows), int(rows["tokens"].sum()), id_bytes, low, high)


def even_edges(spills: Sequence[Spill], count: int) -> list[int]:
    """Cut the keys into `count` ranges of about equal tokens. Spills coincide or lie apart."""
    spans: Counter[tuple[int, int]] = Counter()
    for spill in spills:
        spans[spill.low, spill.high] += spill.tokens
    total, before, edges = spans.total(), 0, list[int]()
    for (low, high), tokens in sorted(spans.items()):
        while (goal := total * len(edges) // count) < before + tokens:
            edges.append(low + (high - low) * (goal - before) // tokens)
        before += tokens
    return [*edges, max(high for _, high in spans)]


def tokens_between(out: str, spill: Spill, edges: Sequence[int]) -> NDArray[np.int64]:
    """Return exactly how many of the spill's tokens lie in each range."""
    rows = _read_rows(out, spill, spill.low, spill.high)["row"]
    before = np.append(0, rows["tokens"].cumsum())
    return np.diff(before[np.searchsorted(rows["key"], edges)])


def merge(
    out: str, spills: Sequence[Spill], low: int, high: int, dtype: DTypeLike
) -> Iterator[Documents]:
    """Yield the documents with keys in the range, in order, holding about a pile at a time."""
    spills = [spill for spill in spills if spill.share(low, high)]
    if all(left.high <= right.low for left, right in pairwise(spills)):  # nothing to interleave
        for spill in spills:
            yield from _load(out, [spill], low, high, dtype).in_key_order()
        return
    steps = math.ceil(
        sum(spill.size * spill.share(low, high) for spill in spills) / documents.PILE_BYTES
    )
    for start, end in pairwise(low + (high - low) * step // steps for step in range(steps + 1)):
        overlapping = [spill for spill in spills if spill.share(start, end)]
        yield from _load(out, overlapping, start, end, dtype).in_key_order()


def _load(out: str, spills: Sequence[Spill], low: int, high: int, dtype: DTypeLike) -> Documents:
    with ThreadPoolExecutor(1 if storage.is_local(out) else _READERS) as pool:
        tables = list(pool.map(lambda spill: _read_rows(out, spill, low, high), spills))
        ends = np.cumsum([0, *(table["row"]["tokens"].sum() for table in tables)])
        ids = np.empty(ends[-1], dtype)

        def read_ids(n: int) -> None:
            if len(tables[n]):
                start = int(tables[n]["start"][0]) * ids.itemsize
                target = ids[ends[n] : ends[n + 1]].data.cast("B")
                storage.read_into(storage.join(out, spills[n].path), start, target)

        list(pool.map(read_ids, range(len(spills))))
    return Documents(np.concatenate([np.empty(0, ROW), *(table["row"] for table in tables)]), ids)


def _read_rows(out: str, spill: Spill, low: int, high: int) -> NDArray[np.void]:
    """Keys are spread evenly, so guess where the range lies, and widen the guess if it missed."""
    margin = 2 * math.isqrt(spill.documents) + 8  # four standard deviations
    while True:
        first = max(0, int(spill.documents * spill.share(0, low)) - margin)
        last = min(spill.documents, int(spill.documents * spill.share(0, high)) + margin)
        stored = np.empty(last - first, _STORED_ROW)
        start = spill.id_bytes + first * _STORED_ROW.itemsize
        storage.read_into(storage.join(out, spill.path), start, stored.view(np.uint8).data)
        keys = stored["row"]["key"]
        if (first == 0 or keys[0] < low) and (last == spill.documents or keys[-1] >= high):
            return stored[np.searchsorted(keys, low) : np.searchsorted(keys, high)]
        margin *= 4
