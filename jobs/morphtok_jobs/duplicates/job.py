"""Deduplication: hash every document, and list the copies of each split for the chain to drop."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate

import numpy as np
from pyspark import SparkContext

from morphtok_core import Tokenizer, storage
from morphtok_core.corpus import Tally
from morphtok_core.shards.manifest import BANDS_VERSION
from morphtok_jobs.count.tables import open_groups, read_receipt
from morphtok_jobs.duplicates.earlier import earlier_hashes
from morphtok_jobs.duplicates.hashes import HashFile, hash_schema, hash_table
from morphtok_jobs.duplicates.sorting import list_duplicates
from morphtok_jobs.output.folder import Output
from morphtok_jobs.output.names import DUPLICATES, HASHES, STAGED_HASHES
from morphtok_jobs.tasks.chain import Chain, read_task
from morphtok_jobs.tasks.corpus import Corpus
from morphtok_jobs.tasks.identity import digest, hashes_name
from morphtok_jobs.tasks.once import Done, Work, moves_into
from morphtok_jobs.tasks.task import Task, run_tasks, stable_tasks


@contextlib.contextmanager
def deduplicated(
    context: SparkContext, output: Output, corpus: Corpus, given: Tokenizer | None = None
) -> Iterator[Corpus]:
    """Give the block the corpus without the copies that its settings leave out.

    Unless the tokenizer is `given`, the hashes are published beside the counts, so that a later
    command hashes only the files that have changed.
    """
    reading, url = corpus.reading, output.fence.url
    if not corpus.drops_copies:
        yield corpus
        return
    near, places = reading.near_duplicates, (STAGED_HASHES, HASHES)
    filled = [place for place in places if storage.list_files(url(place))]
    work = Work(output, STAGED_HASHES, filled, lambda url: int(read_receipt(url)))
    files = earlier_hashes(context, work, corpus.earlier, given, near) if given else []

    name = partial(hashes_name, chain=corpus.chain, bands=BANDS_VERSION * near)
    tasks = stable_tasks(corpus.splits, name)
    hashed = _hash_tasks(context, work, corpus.chain, tasks)
    firsts = accumulate((len(task.splits) for task in tasks), initial=len(corpus.earlier))
    files += [
        HashFile(url(done.path), done.receipt, first, near)
        for done, first in zip(hashed, firsts, strict=False)
    ]
    names = [task.name for task in tasks]
    terms = names, [earlier.entry.checksum for earlier in corpus.earlier], reading.deduplicate
    folder = url(f"{DUPLICATES}/{digest(*terms)}")
    lists = list_duplicates(context, files, folder, len(corpus.earlier), reading.deduplicate)
    if not given:
        stale = [f"{HASHES}/{name}" for name in storage.list_files(url(HASHES)).keys() - names]
        output.publish(sorted(stale), moves_into(HASHES, hashed), spent=STAGED_HASHES)
    splits = [replace(split, duplicates=lists.get(n)) for n, split in enumerate(corpus.splits)]
    yield replace(corpus, splits=splits)
    output.remove(DUPLICATES)


def _hash_tasks(
    context: SparkContext, work: Work[int], chain: Chain, tasks: Sequence[Task]
) -> list[Done[int]]:
    def hash_once(task: Task) -> Done[int]:
        return work.once(task.name, partial(_hash_task, task, chain))

    return run_tasks(context, work.output, hash_once, tasks, "Hashing")


def _hash_task(task: Task, chain: Chain, url: str) -> int:
    """Write the hashes, and return how many there are."""
    places = {split.key: place for place, split in enumerate(task.splits)}
    near = chain.reading.near_duplicates
    with open_groups(url, hash_schema(near, placed=True)) as writer:
        for batch in read_task(task, chain, Tally()):
            place = np.full(len(batch.records), places[batch.split.key], np.uint64)
            records = batch.records - np.uint64(batch.split.first_record or 0)
            writer.add(hash_table(batch.texts, batch.words if near else None, place, records))
    return writer.rows
