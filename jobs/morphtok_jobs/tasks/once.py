"""Running a job that keeps one file for each bundle, and takes up the files of earlier runs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from pyspark import SparkContext

from morphtok_jobs.output.folder import Output
from morphtok_jobs.spark.tasks import map_tasks
from morphtok_jobs.tasks.inputs import Bundle, deal

R = TypeVar("R")


class Item(NamedTuple):
    name: str  # of its file
    bundle: Bundle
    folder: str | None  # where a file of that name already is, if anywhere


def map_bundles(
    context: SparkContext,
    output: Output,
    work: Callable[[Sequence[Item]], Iterator[R]],
    bundles: Mapping[str, Bundle],
    found: Mapping[str, str],
    label: str,
) -> dict[str, R]:
    """Return each bundle's result, by name. It must not depend on how they are dealt to tasks."""

    def task(own: Sequence[Item]) -> dict[str, R]:
        output.check_in_task()
        return {item.name: result for item, result in zip(own, work(own), strict=True)}

    items = [Item(name, bundle, found.get(name)) for name, bundle in bundles.items()]
    tasks, sizes = deal(items, lambda item: item.bundle, context.defaultParallelism)
    results = map_tasks(context, task, tasks, label, output.load(sizes))
    return {name: result for own in results for name, result in own.items()}
