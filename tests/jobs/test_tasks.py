import gc
import weakref

from morphtok_jobs.spark.tasks import run_tasks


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

    run_tasks(context, task, range(8), "Warming")
    frozen, freed = zip(*run_tasks(context, task, range(12), "Again"), strict=True)
    assert frozen.count(True) > len(frozen) / 2
    assert freed.count(True) > len(freed) / 2
