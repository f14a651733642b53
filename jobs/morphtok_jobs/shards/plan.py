"""Dividing the input among the encoding tasks, from the input and the settings alone."""

import math
from collections.abc import Sequence
from itertools import groupby

import numpy as np
from pyspark import SparkContext

from morphtok_core.corpus import Split, count_records, number_splits
from morphtok_core.shards.checksums import checksum_bytes
from morphtok_jobs.keys import ShardSettings
from morphtok_jobs.shards.receipts import Receipt
from morphtok_jobs.spark.tasks import map_tasks
from morphtok_jobs.tasks.corpus import Corpus
from morphtok_jobs.tasks.once import Work
from morphtok_jobs.tasks.task import FILE_COST, Task

_BYTES_A_TOKEN = 4  # roughly, for sizing tasks before any text is encoded
# Tasks that write spills: enough to spread a small corpus, each large enough to repay its start.
_TASKS, _SMALLEST_TASK, _LARGEST_TASK = 16, 8 << 20, 256 << 20


def plan_tasks(
    context: SparkContext, corpus: Corpus, settings: ShardSettings, work: Work[Receipt]
) -> list[Task]:
    """Deal consecutive splits into tasks of about equal size, which are named by number."""
    slots, splits = _slots(corpus.splits, settings), _numbered(context, corpus, work)
    dealt = groupby(zip(slots, splits, strict=True), lambda pair: pair[0])
    return [
        Task(f"{number:06}", [split for _, split in pairs])
        for number, (_, pairs) in enumerate(dealt)
    ]


def _slots(splits: Sequence[Split], settings: ShardSettings) -> list[int]:
    """Cut the input into equal stretches, and say in which one the middle of each split lies."""
    # Only after a global shuffle do the shards not show how the input was dealt.
    least = FILE_COST if settings.shuffle == "global" else 1
    sizes = np.array([max(split.size, least) for split in splits], np.int64)
    total = int(sizes.sum())
    stretches = math.ceil(total / _task_bytes(total, settings))
    middles = sizes.cumsum() - sizes // 2 - 1
    slots: list[int] = (middles * stretches // max(total, 1)).tolist()
    return slots


def _task_bytes(total: int, settings: ShardSettings) -> int:
    one_shard = settings.shard_tokens * _BYTES_A_TOKEN
    if settings.needs_one_pass:
        return one_shard
    return min(one_shard, max(_SMALLEST_TASK, total // _TASKS), _LARGEST_TASK)


def _numbered(context: SparkContext, corpus: Corpus, work: Work[Receipt]) -> list[Split]:
    """A byte range's records are numbered by counting those of the ranges before it."""
    splits, options = corpus.splits, corpus.reading.read_options

    def count(split: Split) -> list[int]:
        done = work.once(
            f"number-{checksum_bytes(ascii(split.key).encode())}.json",
            lambda url: Receipt(facts={"counts": count_records(split, options)}).save(url),
        )
        return list(done.receipt.facts["counts"])

    ranges = [split for split in splits if split.needs_numbering]
    counts = map_tasks(context, count, ranges, "Numbering records")
    return number_splits(splits, {split.key: n for split, n in zip(ranges, counts, strict=True)})
