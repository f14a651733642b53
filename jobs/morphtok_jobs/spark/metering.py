"""How many bytes a stage's tasks have worked through, as they tell the driver.

Spark brings nothing back from a Python task until it ends, which may take many minutes. So a
running task keeps a file in the output's `_work/`, whose length is the thousandths that it has
done. One listing then gives the driver every task's progress.
"""

import contextlib
import time
import uuid
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import NamedTuple

from pyspark import Accumulator, SparkContext

from morphtok_core import storage
from morphtok_jobs.spark.broadcast import new_list

_STEPS = 1000
_INTERVAL = 2.0  # seconds between a task's reports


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
        if time.monotonic() - task.told >= _INTERVAL:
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
