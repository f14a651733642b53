"""Running Python functions as Spark tasks: progress, and values shared by every task."""

import contextlib
import gc
import os
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from py4j.protocol import Py4JError
from pyspark import SparkContext
from tqdm import tqdm

if TYPE_CHECKING:
    from morphtok_core import Tokenizer

T = TypeVar("T")
R = TypeVar("R")

_LOG_INTERVAL = 15.0  # seconds between lines of progress when standard error is not a terminal
_unpacked: dict[object, tuple[str, Any]] = {}
_frozen_modules = 0


class Shared(Generic[T]):
    """A broadcast that each Python worker unpacks once, however many tasks and jobs use it."""

    def __init__(self, context: SparkContext, key: str, packed: R, unpack: Callable[[R], T]):
        self._key = key
        self._broadcast = context.broadcast(packed)
        self._unpack = unpack

    def get(self) -> T:
        # One slot for each kind of value, so a long-lived worker does not collect tokenizers.
        kind = self._unpack.__qualname__
        if kind not in _unpacked or _unpacked[kind][0] != self._key:
            _unpacked[kind] = (self._key, self._unpack(self._broadcast.value))
        value: T = _unpacked[kind][1]
        return value


def share_tokenizer(context: SparkContext, tokenizer: "Tokenizer") -> "Shared[Tokenizer]":
    return Shared(context, tokenizer.hash, tokenizer.to_files(), type(tokenizer).from_files)


def run_tasks(
    context: SparkContext, function: Callable[[T], R], items: Sequence[T], label: str
) -> list[R]:
    """Return `function` of each item, each as one task. It may be run more than once."""

    def task(item: T) -> R:
        # Uploads are staged in Spark's scratch space, which is sized for it and cleaned up.
        tempfile.tempdir = os.environ.get("SPARK_LOCAL_DIRS", "").split(",")[0] or None
        result = function(item)
        _freeze_imports()
        return result

    if not items:
        return []
    with progress(context, label):
        return context.parallelize(items, len(items)).map(task).collect()


def _freeze_imports() -> None:
    """Spark collects garbage after each task, and walking Numba's objects takes 0.15 s."""
    global _frozen_modules
    # Only after new imports: a frozen cycle is never freed, so freezing each time would leak.
    if len(sys.modules) > _frozen_modules:
        _frozen_modules = len(sys.modules)
        gc.collect()
        gc.freeze()


@contextlib.contextmanager
def progress(context: SparkContext, label: str) -> Iterator[None]:
    """Show on standard error how far the Spark stages started in the block have come."""
    ended = threading.Event()
    watcher = threading.Thread(target=_watch, args=(context, label, ended), daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()


def _watch(context: SparkContext, label: str, ended: threading.Event) -> None:
    tracker, logged = context.statusTracker(), time.monotonic()
    with (
        tqdm(desc=label, unit="task", disable=None, leave=False) as bar,
        contextlib.suppress(Py4JError, OSError),  # the job itself reports a lost JVM
    ):
        if bar.disable:
            print(f"{label}...", file=sys.stderr)
        while not ended.wait(0.5):
            if bar.disable and time.monotonic() - logged < _LOG_INTERVAL:
                continue
            stages = [s for s in map(tracker.getStageInfo, tracker.getActiveStageIds()) if s]
            done, total = sum(s.numCompletedTasks for s in stages), sum(s.numTasks for s in stages)
            idle = stages and not any(s.numActiveTasks for s in stages)
            note = "waiting for the cluster to offer an executor" if idle else ""
            if not bar.disable:
                bar.total, bar.n = total, done
                bar.set_postfix_str(note)
            elif stages:
                print(f"{label}: {done} of {total} tasks done. {note}".strip(), file=sys.stderr)
                logged = time.monotonic()
