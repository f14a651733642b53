"""A task: the splits of which one result is made, and running a job's tasks on Spark."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, TypeVar

from pyspark import SparkContext
from xxhash import xxh3_64_intdigest

from morphtok_core.corpus import Split
from morphtok_jobs.output.folder import Output
from morphtok_jobs.spark.tasks import map_tasks

R = TypeVar("R")

FILE_COST = 64 << 10  # Opening a file takes as long as reading about this much text.
_PARTITION_BYTES = 128 << 20
_SMALL_FILE = 1 << 20
_FILES_A_TASK = 256  # on average; in a source with no more small files than this, each is alone


class Task(NamedTuple):
    name: str  # what its result is kept under
    splits: Sequence[Split]

    @property
    def stored(self) -> int:
        return sum(split.stored for split in self.splits)


def stable_tasks(splits: Sequence[Split], name: Callable[[Sequence[Split]], str]) -> list[Task]:
    """Return tasks, in order, that stay the same when other files come and go.

    Each is one split, or a run of small files of one source.
    """
    sources = groupby(splits, lambda split: split.file.source)
    return [Task(name(run), run) for _, own in sources for run in _runs(list(own))]


def run_tasks(
    context: SparkContext,
    output: Output,
    function: Callable[[Task], R],
    tasks: Sequence[Task],
    label: str,
    *,
    packed: bool = True,
) -> list[R]:
    """Return `function` of each task, in order.

    If they are `packed`, small tasks share a Spark partition, and with it a copy of `function`.
    """
    # The largest first, so that a huge compressed file is not left to be read alone at the end.
    ordered, count = sorted(tasks, key=_cost, reverse=True), len(tasks)
    if packed:
        needed = math.ceil(sum(map(_cost, tasks)) / _PARTITION_BYTES)
        count = min(count, max(context.defaultParallelism, needed))
    partitions = [ordered[number::count] for number in range(count)]

    def run(partition: Sequence[Task]) -> dict[str, R]:
        return {task.name: function(task) for task in partition}

    load = output.load([sum(task.stored for task in partition) for partition in partitions])
    parts = map_tasks(context, run, partitions, label, load)
    results = {name: result for part in parts for name, result in part.items()}
    return [results[task.name] for task in tasks]


def _cost(task: Task) -> int:
    return sum(split.size + FILE_COST for split in task.splits)


def _runs(splits: Sequence[Split]) -> Iterator[list[Split]]:
    """A file's name decides whether a run ends with it, so a new file changes only its own run."""
    has_many = sum(split.file.size < _SMALL_FILE for split in splits) > _FILES_A_TASK
    run: list[Split] = []
    is_open, size = False, 0
    for split in splits:
        is_small = has_many and split.file.size < _SMALL_FILE
        if run and not (is_open and is_small and size < _PARTITION_BYTES // 4):
            yield run
            run, size = [], 0
        run.append(split)
        size += split.size
        name = split.file.path.encode(errors="surrogatepass")
        is_open = is_small and xxh3_64_intdigest(name) % _FILES_A_TASK != 0
    yield run
