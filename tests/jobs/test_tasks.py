import ctypes
import gc
import os
import resource
import signal
import threading
import weakref

import pytest
from pyspark import TaskContext

from morphtok_core import MorphtokError
from morphtok_core.storage import StorageError
from morphtok_jobs.spark.session import spark_context
from morphtok_jobs.spark.tasks import map_tasks


def test_imports_are_frozen_and_later_garbage_is_not(context):
    def task(_):
        class Cycle:
            pass

        # Each task lets go of a cycle that the one before it on this worker left alive.
        before = vars(gc).pop("left_by_a_test", None)
        gone = weakref.ref(before) if before else None
        del before
        gc.collect()
        gc.left_by_a_test = Cycle()
        gc.left_by_a_test.itself = gc.left_by_a_test
        return gc.get_freeze_count() > 0, gone and gone() is None

    map_tasks(context, task, range(8), "Warming")
    frozen, freed = zip(*map_tasks(context, task, range(12), "Again"), strict=True)
    assert frozen.count(True) > len(frozen) / 2
    assert freed.count(True) > len(freed) / 2


def test_a_local_master_retries_a_crash_and_an_outage(context):
    def task(_):
        attempt = TaskContext.get().attemptNumber()
        if attempt == 0:
            os._exit(1)
        if attempt == 1:
            raise StorageError("the server is away")
        return attempt

    assert map_tasks(context, task, [0], "Failing") == [2]


def test_a_mistake_is_not_retried_and_waits_for_no_other_task(context):
    def task(number):
        if number:
            threading.Event().wait()
        raise MorphtokError(f"attempt {TaskContext.get().attemptNumber()}")

    with pytest.raises(MorphtokError, match=r"^attempt 0$"):
        map_tasks(context, task, [0, 1], "Mistaken")


@pytest.mark.parametrize(
    ("is_fault", "message"),
    [(True, r"crashed: Segmentation fault at .*ctypes.*:\d+"), (False, "killed.*lack of memory")],
)
def test_a_crashed_worker_is_not_blamed_on_the_master(context, is_fault, message):
    def task(_):
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        return ctypes.string_at(0) if is_fault else os.kill(os.getpid(), signal.SIGKILL)

    with pytest.raises(MorphtokError, match=message) as raised, spark_context():
        map_tasks(context, task, [0], "Crashing")
    assert "master" not in str(raised.value)
