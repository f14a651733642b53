"""Starting Spark quietly, and turning its failures into messages."""

import contextlib
import logging
import os
import re
import sys
import threading
from collections.abc import Iterator

from py4j.protocol import Py4JError, Py4JNetworkError
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkException

from morphtok_core.errors import MorphtokError
from morphtok_core.storage import redact
from morphtok_jobs.spark.jvm import can_use_own_daemon, gateway, has_head_start, is_submitted
from morphtok_jobs.spark.masters import check_master, is_local, with_tries
from morphtok_jobs.stopwatch import stage

_DEFAULTS = {
    "spark.log.level": "OFF",  # failures reach the user as exceptions, without the JVM's trace
    "spark.task.maxFailures": "6",
}
# What executors need to reach the driver's storage. Paths on the driver's disk are left out.
_FORWARDED = re.compile(
    r"AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|(DEFAULT_)?REGION|ENDPOINT_URL(_S3)?"
    r"|EC2_METADATA_DISABLED)|FSSPEC_(?!CONFIG_DIR).+|HF_(TOKEN|ENDPOINT)"
)
_OUR_ERROR = re.compile(
    r"^morphtok_core\.[\w.]+Error: (.*?)(?=\n\s*\n|\s+SQLSTATE|\n\tat |\Z)",
    re.MULTILINE | re.DOTALL,
)
_AGAIN = "Repeat the command: finished work is kept."

_stopping: list[threading.Thread] = []


@contextlib.contextmanager
def spark_context(master: str | None = None) -> Iterator[SparkContext]:
    """Start Spark for the block, or borrow the context that the caller's program already has.

    A `MorphtokError` raised in any task inside the block comes out as a `MorphtokError`.
    There is no `SparkSession`, which would take seconds more to start.
    """
    while _stopping:
        _stopping.pop().join()
    borrowed = SparkContext._active_spark_context
    try:
        with stage("starting"):
            context = borrowed or _start(master)
        # Sent with each task rather than as configuration, which Spark logs and shows in its UI.
        context.environment.update({k: v for k, v in os.environ.items() if _FORWARDED.fullmatch(k)})
        try:
            yield context
            if not borrowed and has_head_start() and is_local(context.master):
                # Stopping is mostly waiting, and this JVM also stops when the process ends.
                _stopping.append(threading.Thread(target=_stop, args=[context], daemon=True))
                _stopping[-1].start()
        finally:
            if not (borrowed or _stopping):
                _stop(context)
    except (Py4JError, PySparkException, ConnectionError) as error:
        if (message := _explain(error)) is None:
            raise
        raise MorphtokError(redact(message)) from error


def submitted_context(master: str | None = None) -> contextlib.AbstractContextManager[object]:
    """Under spark-submit, hold a context for a whole command, even one that turns out to be idle.

    In YARN's cluster mode, a driver that has started none within 100 seconds counts as failed.
    """
    return spark_context(master) if is_submitted() else contextlib.nullcontext()


def _start(master: str | None) -> SparkContext:
    check_master(master)
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    # py4j logs a trace to the root logger whenever a call is interrupted, as by Ctrl-C.
    logging.getLogger().addFilter(lambda record: "py4j" not in record.pathname)
    has_jvm = is_submitted() or SparkContext._gateway
    with contextlib.nullcontext() if has_jvm else gateway(master):
        SparkContext._ensure_initialized()
    conf = SparkConf()  # now that the JVM is up, this holds what spark-submit was given
    for key, value in _DEFAULTS.items():
        conf.setIfMissing(key, value)
    master = master or conf.get("spark.master", "local[*]")
    conf.setMaster(with_tries(master, conf.get("spark.task.maxFailures")))
    if is_local(master):
        conf.setIfMissing("spark.ui.enabled", "false")
        if can_use_own_daemon():
            conf.setIfMissing("spark.python.daemon.module", f"{__package__}.daemon")
    return SparkContext(conf=conf.set("spark.ui.showConsoleProgress", "false"))


def _stop(context: SparkContext) -> None:
    with contextlib.suppress(Py4JError, OSError):
        context.stop()


def _explain(error: BaseException) -> str | None:
    """Return what to tell the user, or None for a bug of ours, which keeps its trace."""
    if isinstance(error, Py4JNetworkError | ConnectionError) or type(error) is Py4JError:
        return f"Spark's JVM has gone, perhaps killed for lack of memory. {_AGAIN}"
    text = str(error)
    if ours := _OUR_ERROR.findall(text):
        return str(ours[-1]).strip()
    if "No space left on device" in text:
        return f"Spark's scratch disk is full. Make room, or set SPARK_LOCAL_DIRS. {_AGAIN}"
    if re.search("No module named|PYTHON_VERSION_MISMATCH|Cannot run program", text):
        return (
            "The executors' Python cannot run morphtok. Set PYSPARK_PYTHON to an environment "
            "that has it installed, with the driver's Python version, on every machine."
        )
    if "Traceback (most recent call last)" in text:
        return None
    lines = [line for line in text.splitlines() if "An error occurred while calling" not in line]
    reason = re.sub(r"^(: )?([\w.]+(Exception|Error): )*", "", lines[0] if lines else text)
    return f"Spark failed: {reason}\nCheck --master and the cluster. {_AGAIN}"
