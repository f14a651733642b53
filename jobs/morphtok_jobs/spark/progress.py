"""Showing how far Spark's tasks have come: as a bar on a terminal, and as lines in a log."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Iterator
from typing import NoReturn

from py4j.protocol import Py4JError
from pyspark import SparkContext
from tqdm import tqdm

_POLL_INTERVAL = 0.5  # seconds
_LOG_INTERVAL = 15.0
_log = logging.getLogger(__name__)


def progress_bar(label: str, total: int | None = None) -> "tqdm[NoReturn]":
    """Return a bar that shows only on a terminal, and only if the log shows progress too."""
    hidden = None if _log.isEnabledFor(logging.INFO) else True
    return tqdm(desc=label, total=total, unit="task", disable=hidden, leave=False)


@contextlib.contextmanager
def progress(context: SparkContext, label: str) -> Iterator[None]:
    """Report on the Spark stages that are started in the block."""
    tracker, logged = context.statusTracker(), time.monotonic()

    def report() -> None:
        nonlocal logged
        if bar.disable and time.monotonic() - logged < _LOG_INTERVAL:
            return
        stages = [s for s in map(tracker.getStageInfo, tracker.getActiveStageIds()) if s]
        done, total = sum(s.numCompletedTasks for s in stages), sum(s.numTasks for s in stages)
        idle = stages and not any(s.numActiveTasks for s in stages)
        note = "waiting for the cluster to offer an executor" if idle else ""
        if not bar.disable:
            bar.total, bar.n = total, done
            bar.set_postfix_str(note)
        elif stages:
            _log.info(f"{label}: {done} of {total} tasks done. {note}".strip())
            logged = time.monotonic()

    with progress_bar(label) as bar, polling(report):
        if bar.disable:
            _log.info("%s...", label)
        yield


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
        thread.join()
