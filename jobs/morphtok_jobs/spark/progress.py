"""How far Spark's tasks have come: as a bar on a terminal, and as lines in a log.

Spark brings nothing back from a Python task until it ends, which may take many minutes. So a
running task keeps a file in the output's `_work/`, whose length is the thousandths that it has
done. One listing then gives the driver every task's progress.
"""

import contextlib
import logging
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

from py4j.protocol import Py4JError
from pyspark import Accumulator, SparkContext
from tqdm import tqdm

from morphtok_core import storage
from morphtok_core.textio.layout import format_duration, format_size
from morphtok_jobs.spark.broadcast import new_list
from morphtok_jobs.spark.masters import is_local
from morphtok_jobs.stopwatch import stage

_STEPS = 1000
_TASK_INTERVAL, _POLL_INTERVAL = 2.0, 0.5  # seconds between a task's reports, and between looks
_FIRST_LOG, _LOG_INTERVAL = 5.0, 15.0
_BAR = "{desc} {bar}{percentage:4.0f}%{postfix}"
_log = logging.getLogger(__name__)


class Load(NamedTuple):
    sizes: Sequence[int]  # in bytes, for each task
    folder: str  # where tasks may write


class Reading(NamedTuple):
    done: int
    total: int
    worked: int  # What is done, less what an earlier run had left finished.


@dataclass
class _Running:
    url: str
    size: int
    told: float
    worked: int = 0


_running: ContextVar[_Running | None] = ContextVar("running", default=None)


def advance(size: int) -> None:
    """Count bytes of the current task as done. Outside a metered task, this does nothing."""
    if task := _running.get():
        task.worked += size
        if time.monotonic() - task.told >= _TASK_INTERVAL:
            with contextlib.suppress(storage.StorageError):  # Progress is not worth a task.
                storage.write_bytes(task.url, bytes(min(_STEPS, _STEPS * task.worked // task.size)))
            task.told = time.monotonic()


@dataclass(frozen=True)
class Meter:
    folder: str
    finished: Accumulator[list[tuple[int, int]]]  # Each task's number, and the bytes it worked.

    @classmethod
    def start(cls, context: SparkContext, load: Load) -> "Meter":
        return cls(storage.join(load.folder, uuid.uuid4().hex), new_list(context, tuple[int, int]))

    @contextlib.contextmanager
    def task(self, number: int, size: int) -> Iterator[None]:
        running = _Running(f"{self.folder}/{number}", max(size, 1), time.monotonic())
        token = _running.set(running)
        try:
            yield
        finally:
            _running.reset(token)
        self.finished.add([(number, min(running.worked, size))])

    def read(self, sizes: Sequence[int]) -> Reading:
        finished, files = dict(self.finished.value), {}
        with contextlib.suppress(storage.StorageError):  # An outage is for the tasks to wait out.
            files = storage.list_files(self.folder)
        running = sum(
            sizes[int(name)] * steps // _STEPS
            for name, steps in files.items()
            if name.isdecimal() and int(name) not in finished
        )
        done = running + sum(sizes[number] for number in finished)
        return Reading(done, sum(sizes), running + sum(finished.values()))


def progress_bar(label: str, total: int | None = None) -> "tqdm[NoReturn]":
    """Return a bar that shows only on a terminal, and only if the log shows progress too."""
    hidden = None if sys.stderr and _log.isEnabledFor(logging.INFO) else True
    return tqdm(desc=label, total=total, unit="task", disable=hidden, leave=False)


@contextlib.contextmanager
def progress(
    context: SparkContext, label: str, read: Callable[[], Reading] | None = None
) -> Iterator[None]:
    """Report on the Spark stages in the block: in bytes if they can be `read`, else in tasks."""
    tracker, started = context.statusTracker(), time.monotonic()
    due, one_machine = started + _FIRST_LOG, is_local(context.master)

    def report() -> None:
        nonlocal due
        if bar.disable and time.monotonic() < due:
            return
        stages = [s for s in map(tracker.getStageInfo, tracker.getActiveStageIds()) if s]
        if not stages:
            return
        done, total = sum(s.numCompletedTasks for s in stages), sum(s.numTasks for s in stages)
        words = f"{done:,} of {total:,} tasks done"
        if read:
            done, total, _ = reading = read()
            words = describe(reading, time.monotonic() - started)
        # Spark counts active tasks only now and then, so any sign of work says more.
        if not (done or one_machine or any(s.numActiveTasks for s in stages)):
            words += "; waiting for the cluster to offer an executor"
        if bar.disable:
            _log.info("%s: %s.", label, words)
            due = time.monotonic() + _LOG_INTERVAL
        else:
            bar.total, bar.n, bar.bar_format = total, done, _BAR
            bar.set_postfix_str(words)

    with stage(label.lower()), progress_bar(label) as bar, polling(report):
        if bar.disable:
            _log.info("%s...", label)
        yield


def describe(reading: Reading, seconds: float) -> str:
    """As in `1.2 GB of 5.0 GB, 85.0 MB/s, about 45 s left`."""
    words = f"{format_size(reading.done)} of {format_size(reading.total)}"
    if not reading.worked:
        return words
    rate = reading.worked / seconds
    left = format_duration((reading.total - reading.done) / rate)
    return f"{words}, {format_size(round(rate))}/s, about {left} left"


@contextlib.contextmanager
def polling(look: Callable[[], None]) -> Iterator[None]:
    """Call `look` now and then, in another thread, while the block waits for Spark."""
    ended = threading.Event()

    def poll() -> None:
        with contextlib.suppress(Py4JError, OSError):  # the job itself reports a lost JVM
            while not ended.wait(_POLL_INTERVAL):
                look()

    thread = threading.Thread(target=poll, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join(_POLL_INTERVAL)  # It may be waiting out an outage of the storage.
