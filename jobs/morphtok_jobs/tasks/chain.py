"""The one chain from record to document: read, filter, exclude, decontaminate, drop copies.

Every job reads through it, so they all see the same documents. A new test of a document is a line
in `Chain.tests`, and its keys in `ReadSettings`, after which stored work is named.
"""

import contextlib
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from morphtok_core import storage
from morphtok_core.corpus import Batch, Split, Tally, prefetch, read_split
from morphtok_core.corpus.splits import Duplicates
from morphtok_core.errors import MorphtokError
from morphtok_core.screening.blocklist import Blocklist
from morphtok_core.shards.checksums import checksum_bytes
from morphtok_core.shards.left_out import NO_MATCH, SCHEMA, WITHIN_INPUT, Reason
from morphtok_core.shards.sampling import is_validation
from morphtok_jobs.keys import CONTENTS, ReadSettings
from morphtok_jobs.spark.progress import advance
from morphtok_jobs.tasks.task import Task

if TYPE_CHECKING:  # They import Numba, which most drivers do without.
    from morphtok_core.screening.benchmarks import Benchmarks
    from morphtok_core.screening.words import Words

Mask = NDArray[np.bool_]
Numbers = NDArray[Any] | int
Listener = Callable[[pa.Table], None]  # takes rows of `left_out/`

# A list of duplicates has two numbers for each: its record, and a cause. From its highest bits to
# its lowest, a cause is a `Reason`, and the split and the record of the document that came first.
REASON_SHIFT, SPLIT_SHIFT = 62, 36


@dataclass(frozen=True, kw_only=True)
class DocumentBatch(Batch):
    """Documents of one split that have come through the chain."""

    split: Split
    val_fraction: float
    hashed: "list[Words]" = field(default_factory=list)  # `words`, once they are asked for

    @cached_property
    def held_out(self) -> Mask:
        return is_validation(self.texts, self.val_fraction)

    @property
    def words(self) -> "Words":
        from morphtok_core.screening.words import hash_words

        if not self.hashed:
            self.hashed.append(hash_words(self.texts))
        return self.hashed[0]

    def select(self, kept: Mask) -> Self:
        return replace(
            self,
            texts=self.texts.filter(kept),
            records=self.records[kept],
            lines=self.lines[kept],
            urls=None if self.urls is None else self.urls.filter(kept),
            hashed=[words.select(kept) for words in self.hashed],
        )


class Failed(NamedTuple):
    """The documents of a batch that fail a test."""

    rows: NDArray[np.int64]
    reason: Numbers
    match: Numbers = NO_MATCH  # as in `left_out/`, but a duplicate's is still a split
    match_record: Numbers = NO_MATCH


Test = Callable[[DocumentBatch], Failed]


@dataclass(frozen=True)
class Chain:
    """The settings, and what the driver has read of the lists that they name.

    It travels with a task's function, which PySpark broadcasts if it is large.
    """

    reading: ReadSettings
    blocklist: Blocklist | None = None
    benchmarks: "Benchmarks | None" = None

    @cached_property
    def contents(self) -> dict[str, str]:
        """A list is often edited in place, so its name does not say what it leaves out."""
        lists = zip(CONTENTS, (self.blocklist, self.benchmarks), strict=True)
        return {key: listed.digest for key, listed in lists if listed}

    def stored(self) -> dict[str, Any]:
        return self.reading.stored() | self.contents

    def tests(self, split: Split, tally: Tally) -> Iterator[Test]:
        """Yield what a document must pass after `--filter`, in order."""
        if self.blocklist:
            yield partial(_excluded, self.blocklist, tally)
        if self.benchmarks:
            yield partial(_quoting, self.benchmarks)
        if split.duplicates:
            yield partial(_listed, *_read_duplicates(split.duplicates))


def read_task(
    task: Task, chain: Chain, tally: Tally, listener: Listener | None = None
) -> Iterator[DocumentBatch]:
    """Yield a task's documents in order, in batches that are never empty, and show its progress."""
    for split in prefetch(task.splits):
        shown = 0
        for batch in read_chain(split, chain, tally, listener):
            if len(batch.records):
                yield batch
            reached = int(split.stored * batch.done)
            advance(reached - shown)
            shown = reached
        advance(split.stored - shown)


def read_chain(
    split: Split,
    chain: Chain,
    tally: Tally,
    listener: Listener | None = None,
    *,
    sampling: bool = False,
) -> Generator[DocumentBatch, None, None]:
    """Yield a split's documents. `tally` gets each other record, under the first test it fails."""
    reading, tests = chain.reading, list(chain.tests(split, tally))
    filtered = read_split(split, reading.read_options, tally, sampling=sampling)
    with contextlib.closing(filtered):
        for read in filtered:
            batch = DocumentBatch(**vars(read), split=split, val_fraction=reading.val_fraction)
            left_out = []
            for test in tests:
                if len(batch.records) and len((failed := test(batch)).rows):
                    left_out.append(_describe(batch, failed))
                    batch = batch.select(np.bincount(failed.rows, None, len(batch.records)) == 0)
            if left_out:
                rows = pa.concat_tables(left_out).sort_by("record")
                for reason, count in zip(
                    *np.unique(rows["reason"], return_counts=True), strict=True
                ):
                    tally.filtered[Reason(reason).label(split.file.source)] += int(count)
                if listener:
                    listener(rows)
            yield batch


def _describe(batch: DocumentBatch, failed: Failed) -> pa.Table:
    rows, *details = failed
    places = batch.split.file_number, batch.records[rows], batch.lines[rows]
    numbers = [np.full(len(rows), column, np.int64) for column in (*places, *details)]
    urls = pa.nulls(len(rows), pa.binary()) if batch.urls is None else batch.urls.take(rows)
    return pa.table([*numbers, urls], schema=SCHEMA)


def _excluded(blocklist: Blocklist, tally: Tally, batch: DocumentBatch) -> Failed:
    urls = [None] * len(batch.records) if batch.urls is None else batch.urls.to_pylist()
    rows, entries, missing = blocklist.match([url and url.decode(errors="replace") for url in urls])
    tally.matched.update(entries)
    tally.without_url += missing
    return Failed(rows, Reason.EXCLUDED)


def _quoting(benchmarks: "Benchmarks", batch: DocumentBatch) -> Failed:
    quoted = benchmarks.quotations.find(batch.words)
    rows = np.flatnonzero(quoted >= 0)
    return Failed(rows, Reason.QUOTATION, *benchmarks.places[quoted[rows]].T)


def _listed(
    records: NDArray[np.uint64], causes: NDArray[np.uint64], batch: DocumentBatch
) -> Failed:
    own = batch.records - np.uint64(batch.split.first_record or 0)
    places = np.minimum(np.searchsorted(records, own), len(records) - 1)
    rows = np.flatnonzero(records[places] == own)
    reasons, firsts = np.divmod(causes[places[rows]], 1 << REASON_SHIFT)
    splits, first_records = np.divmod(firsts.astype(np.int64), 1 << SPLIT_SHIFT)
    is_known = np.isin(reasons, WITHIN_INPUT)
    return Failed(rows, reasons, splits, np.where(is_known, first_records, NO_MATCH))


def _read_duplicates(listed: Duplicates) -> NDArray[np.uint64]:
    """Return a row of records, and one of their causes."""
    data = storage.read_bytes(listed.url, listed.start, listed.end)
    if checksum_bytes(data) != listed.checksum:
        raise MorphtokError(f"{storage.redact(listed.url)} is damaged. Repeat the command.")
    return np.frombuffer(data, "<u8").reshape(2, -1)
