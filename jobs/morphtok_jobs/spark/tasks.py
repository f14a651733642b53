"""Mapping a Python function over Spark tasks."""

import contextlib
import functools
import gc
import os
import sys
import tempfile
import uuid
from collections.abc import Callable, Sequence
from typing import TypeVar, cast

from py4j.protocol import Py4JJavaError
from pyspark import SparkContext
from pyspark.errors import PySparkException

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.storage.failures import NO_ROOM, StorageError
from morphtok_jobs.spark.broadcast import new_list
from morphtok_jobs.spark.masters import is_local
from morphtok_jobs.spark.progress import Load, Meter, polling, progress

T = TypeVar("T")
R = TypeVar("R")

_frozen_modules = 0


def scratch_folder() -> str | None:
    """A worker's share of Spark's scratch space, which is sized for it and cleaned up."""
    return os.environ.get("SPARK_LOCAL_DIRS", "").split(",")[0] or None


def map_tasks(
    context: SparkContext,
    function: Callable[[T], R],
    items: Sequence[T],
    label: str,
    load: Load | None = None,
) -> list[R]:
    """Return `function` of each item, each as one task. It may be called more than once.

    Spark retries a task that crashes or cannot reach its storage. A mistake in the input would
    only recur, so the first one cancels the other tasks and is raised here.

    With a `load`, progress is shown in the bytes that `function` passes to `progress.advance`.
    """
    if not items:
        return []
    mistakes = new_list(context, str)
    one_machine = is_local(context.master)
    meter = Meter.start(context, load) if load else None
    sizes = load.sizes if load else [0] * len(items)

    def task(numbered: tuple[int, int, T]) -> R | None:
        number, size, item = numbered
        tempfile.tempdir = scratch_folder()  # Uploads are staged there.
        try:
            with meter.task(number, size) if meter else contextlib.nullcontext():
                result = function(item)
        except MorphtokError as error:
            if _is_worth_retrying(error, one_machine):
                raise
            mistakes.add([str(error)])
            return None
        _freeze_imports()
        return result

    def cancel_if_mistaken() -> None:
        if mistakes.value:
            context.cancelJobsWithTag(tag)

    tag = f"morphtok-{uuid.uuid4().hex}"  # A borrowed context may be running other jobs.
    context.addJobTag(tag)
    numbered = list(zip(range(len(items)), sizes, items, strict=True))
    read = functools.partial(meter.read, sizes) if meter else None
    try:
        with progress(context, label, read), polling(cancel_if_mistaken):
            results = context.parallelize(numbered, len(items)).map(task).collect()
    except (Py4JJavaError, PySparkException):  # With a SparkSession, PySpark converts some.
        if not mistakes.value:
            raise
    finally:
        with contextlib.suppress(Exception):  # the JVM may have gone
            context.removeJobTag(tag)
    if load:
        with contextlib.suppress(StorageError):  # A late task may be writing there.
            storage.remove(load.folder)
    if mistakes.value:
        raise MorphtokError(mistakes.value[0])
    return cast(list[R], results)


def _is_worth_retrying(error: MorphtokError, one_machine: bool) -> bool:
    """A full disk stays full, but on a cluster another machine may have room."""
    is_full = getattr(error.__cause__, "errno", None) in NO_ROOM
    return isinstance(error, StorageError) and not (is_full and one_machine)


def _freeze_imports() -> None:
    """Spark collects garbage after each task, and walking Numba's objects takes 0.15 s."""
    global _frozen_modules
    # Only after new imports: a frozen cycle is never freed, so freezing each time would leak.
    if len(sys.modules) > _frozen_modules:
        _frozen_modules = len(sys.modules)
        gc.collect()
        gc.freeze()
