"""Deduplication: hash every document, and list the copies of each split for the chain to drop."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyspark import SparkContext

from morphtok_core import storage
from morphtok_core.corpus import Tally
from morphtok_core.shards.sampling import text_hashes
from morphtok_jobs.count.tables import parquet_writer, read_receipt, write_receipt
from morphtok_jobs.duplicates.sorting import HashFile, list_duplicates
from morphtok_jobs.keys import ReadSettings
from morphtok_jobs.output.folder import Output
from morphtok_jobs.output.names import DUPLICATES, HASHES, STAGED_HASHES
from morphtok_jobs.tasks.chain import read_task
from morphtok_jobs.tasks.corpus import Corpus
from morphtok_jobs.tasks.identity import digest, hashes_name
from morphtok_jobs.tasks.once import Done, Work, moves_into
from morphtok_jobs.tasks.task import Task, run_tasks, stable_tasks

# A hash of 128 bits, the place of the split in its task, and that of the record in the split.
# Releases have stored the split's place under the name `portion`.
_SCHEMA = pa.schema(dict.fromkeys(("high", "low", "portion", "record"), pa.uint64()))
_ROWS_PER_GROUP = 50_000


@contextlib.contextmanager
def deduplicated(
    context: SparkContext, output: Output, corpus: Corpus, *, keep_hashes: bool = True
) -> Iterator[Corpus]:
    """Give the block the corpus without its duplicates, if its settings ask for that.

    With `keep_hashes` they are published beside the counts, so that a later command hashes only
    the files that have changed.
    """
    if not corpus.reading.deduplicate:
        yield corpus
        return
    url = output.fence.url
    tasks = stable_tasks(corpus.splits, partial(hashes_name, reading=corpus.reading))
    hashed = _hash_tasks(context, output, corpus.reading, tasks)
    firsts = accumulate((len(task.splits) for task in tasks), initial=0)
    files = [
        HashFile(url(done.path), first, documents=done.receipt)
        for done, first in zip(hashed, firsts, strict=False)
    ]
    names = [task.name for task in tasks]
    lists = list_duplicates(context, files, url(f"{DUPLICATES}/{digest(names)}"))
    if keep_hashes:
        stale = [f"{HASHES}/{name}" for name in storage.list_files(url(HASHES)).keys() - names]
        output.publish(sorted(stale), moves_into(HASHES, hashed), spent=STAGED_HASHES)
    splits = [replace(split, duplicates=lists.get(n)) for n, split in enumerate(corpus.splits)]
    yield replace(corpus, splits=splits)
    output.remove(DUPLICATES)


def _hash_tasks(
    context: SparkContext, output: Output, reading: ReadSettings, tasks: Sequence[Task]
) -> list[Done[int]]:
    earlier = [at for at in (STAGED_HASHES, HASHES) if storage.list_files(output.fence.url(at))]
    work = Work(output, STAGED_HASHES, earlier, lambda url: int(read_receipt(url)))

    def hash_once(task: Task) -> Done[int]:
        return work.once(task.name, partial(_hash_task, task, reading))

    return run_tasks(context, output, hash_once, tasks, "Hashing")


def _hash_task(task: Task, reading: ReadSettings, url: str) -> int:
    """Write the hashes, and return how many there are."""
    places = {split.key: place for place, split in enumerate(task.splits)}
    waiting: list[NDArray[np.uint64]] = []
    documents = written = 0

    def write() -> None:
        rows = np.concatenate([np.empty((0, 4), np.uint64), *waiting])
        writer.write_table(pa.table(list(rows.T), schema=_SCHEMA))
        waiting.clear()

    with storage.open_writer(url) as file, parquet_writer(file, _SCHEMA) as writer:
        for batch in read_task(task, reading, Tally()):
            place = np.full(len(batch.records), places[batch.split.key], np.uint64)
            records = batch.records - np.uint64(batch.split.first_record or 0)
            waiting.append(np.column_stack([text_hashes(batch.texts), place, records]))
            documents += len(records)
            if documents >= written + _ROWS_PER_GROUP:
                write()
                written = documents
        write()
        write_receipt(writer, str(documents))
    return documents
