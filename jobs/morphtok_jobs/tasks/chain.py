"""The one chain from record to document: read, filter, drop copies, hold out.

Every job reads through it, so they all see the same documents. A new test of a document is a line
in `_tests`, and its keys in `ReadSettings`, after which stored work is named.
"""

import contextlib
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from morphtok_core import storage
from morphtok_core.corpus import Batch, Split, Tally, prefetch, read_split
from morphtok_core.corpus.splits import Duplicates
from morphtok_core.errors import MorphtokError
from morphtok_core.shards.checksums import checksum_bytes
from morphtok_core.shards.sampling import is_validation
from morphtok_jobs.keys import ReadSettings
from morphtok_jobs.spark.progress import advance
from morphtok_jobs.tasks.task import Task

Mask = NDArray[np.bool_]
Test = Callable[[Batch], Mask]  # marks the documents that stay


@dataclass(frozen=True, kw_only=True)
class DocumentBatch(Batch):
    """Documents of one split that have come through the chain."""

    split: Split
    val_fraction: float

    @cached_property
    def held_out(self) -> Mask:
        return is_validation(self.texts, self.val_fraction)

    def select(self, kept: Mask) -> Self:
        texts = self.texts.filter(kept)
        return replace(self, texts=texts, records=self.records[kept], lines=self.lines[kept])


def read_task(task: Task, reading: ReadSettings, tally: Tally) -> Iterator[DocumentBatch]:
    """Yield a task's documents in order, in batches that are never empty, and show its progress."""
    for split in prefetch(task.splits):
        shown = 0
        for batch in read_chain(split, reading, tally):
            if len(batch.records):
                yield batch
            reached = int(split.stored * batch.done)
            advance(reached - shown)
            shown = reached
        advance(split.stored - shown)


def read_chain(
    split: Split, reading: ReadSettings, tally: Tally, *, sampling: bool = False
) -> Generator[DocumentBatch, None, None]:
    """Yield a split's documents. `tally` gets each other record, under the first test it fails."""
    tests = _tests(split)
    filtered = read_split(split, reading.read_options, tally, sampling=sampling)
    with contextlib.closing(filtered):
        for read in filtered:
            batch = DocumentBatch(**vars(read), split=split, val_fraction=reading.val_fraction)
            for reason, test in tests.items():
                if len(batch.records) and not (kept := test(batch)).all():
                    tally.filtered[reason] += int((~kept).sum())
                    batch = batch.select(kept)
            yield batch


def _tests(split: Split) -> dict[str, Test]:
    """Return what a document must pass after `--filter`, in order, by the reason for failing."""
    tests = {}
    if split.duplicates:
        listed = _read_duplicates(split.duplicates) + np.uint64(split.first_record or 0)
        tests[f"duplicate in source {split.file.source + 1}"] = _not_among(listed)
    return tests


def _not_among(records: NDArray[np.uint64]) -> Test:
    def test(batch: Batch) -> Mask:
        first, last = np.searchsorted(records, batch.records[[0, -1]])
        return ~np.isin(batch.records, records[first : last + 1], assume_unique=True)

    return test


def _read_duplicates(listed: Duplicates) -> NDArray[np.uint64]:
    data = storage.read_bytes(listed.url, listed.start, listed.end)
    if checksum_bytes(data) != listed.checksum:
        raise MorphtokError(f"{storage.redact(listed.url)} is damaged. Repeat the command.")
    return np.frombuffer(data, "<u8")
