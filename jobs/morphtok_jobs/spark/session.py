"""Starting Spark quietly, and turning its failures into messages."""

import contextlib
import logging
import os
import re
import signal
import sys
import threading
from collections.abc import Iterator

import pyspark
from py4j.protocol import Py4JError, Py4JNetworkError
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkException

from morphtok_core.errors import MorphtokError
from morphtok_core.storage import redact
from morphtok_jobs.spark.jvm import has_head_start, installed_folder, is_submitted, running_jvm
from morphtok_jobs.spark.masters import check_master, is_local, with_tries
from morphtok_jobs.stopwatch import stage

_DEFAULTS = {
    "spark.log.level": "OFF",  # failures reach the user as exceptions, without the JVM's trace
    "spark.task.maxFailures": "6",
    # Workers start as `python -m`, which would import a tokenize.py from the working folder.
    "spark.executorEnv.PYTHONSAFEPATH": "1",
    "spark.python.worker.faulthandler.enabled": "true",  # It tells a fault from a kill.
}
_LOCAL_DEFAULTS = {
    "spark.ui.enabled": "false",
    # With these, glibc keeps freed memory, and does not fault it in again for every batch.
    "spark.executorEnv.MALLOC_MMAP_THRESHOLD_": os.getenv("MALLOC_MMAP_THRESHOLD_", str(16 << 20)),
    "spark.executorEnv.MALLOC_TRIM_THRESHOLD_": os.getenv("MALLOC_TRIM_THRESHOLD_", str(64 << 20)),
}
# What executors need to reach the driver's storage. Paths on the driver's disk are left out,
# and so is what a platform sets for each machine, such as AWS_ROLE_ARN.
_FORWARDED = re.compile(
    r"AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|(DEFAULT_)?REGION|ENDPOINT_URL(_S3)?"
    r"|EC2_METADATA_DISABLED|(DEFAULT_)?PROFILE|(REQUEST|RESPONSE)_CHECKSUM_.+|S3_.+|USE_.+"
    r"|MAX_ATTEMPTS|RETRY_MODE|IGNORE_CONFIGURED_ENDPOINT_URLS)"
    r"|AZURE_(STORAGE_.+|CLIENT_ID|CLIENT_SECRET|TENANT_ID|AUTHORITY_HOST)"
    r"|GCSFS_.+|GOOGLE_CLOUD_(PROJECT|UNIVERSE_DOMAIN)|STORAGE_EMULATOR_HOST"
    r"|FSSPEC_(?!CONFIG_DIR).+|HF_(TOKEN|ENDPOINT)|HADOOP_USER_NAME"
)
_OUR_ERROR = re.compile(
    r"^morphtok_core\.[\w.]+Error: (.*?)(?=\n\s*\n|\s+SQLSTATE|\n\tat |\Z)",
    re.MULTILINE | re.DOTALL,
)
_AGAIN = "Repeat the command: finished work is kept."
_FAULT = re.compile(r'Fatal Python error: (.+)(?:\n+.*\n +File "(.+)", line (\d+))?')

_stopping: list[threading.Thread] = []


@contextlib.contextmanager
def spark_context(master: str | None = None) -> Iterator[SparkContext]:
    """Start Spark for the block, or borrow the context that the caller's program already has.

    A `MorphtokError` raised in any task inside the block comes out as a `MorphtokError`.
    There is no `SparkSession`, which would take seconds more to start.
    """
    while _stopping:
        _stopping.pop().join()
    try:
        with contextlib.ExitStack() as stack:
            with stage("starting"):
                context = SparkContext._active_spark_context or stack.enter_context(_own(master))
            master = context.master
            stack.enter_context(_prepared_workers(context))
            yield context
    except (Py4JError, PySparkException, ConnectionError) as error:
        if (message := _explain(error, master)) is None:
            raise
        raise MorphtokError(redact(message)) from error


def submitted_context(master: str | None = None) -> contextlib.AbstractContextManager[object]:
    """Under spark-submit, hold a context for a whole command, even one that turns out to be idle.

    In YARN's cluster mode, a driver that has started none within 100 seconds counts as failed.
    """
    return spark_context(master) if is_submitted() else contextlib.nullcontext()


@contextlib.contextmanager
def _own(master: str | None) -> Iterator[SparkContext]:
    check_master(master)
    logging.getLogger().addFilter(_is_not_from_py4j)
    on_interrupt = signal.getsignal(signal.SIGINT)
    with running_jvm(master):
        _check_version(SparkContext._jvm.org.apache.spark.package.SPARK_VERSION())  # type: ignore[union-attr]
        # Now that the JVM is up, a new SparkConf holds what spark-submit was given.
        context = SparkContext(conf=_configured(SparkConf(), master))
        context.pythonExec = _workers_python()
        try:
            yield context
            if has_head_start() and is_local(context.master):
                # Stopping is mostly waiting, and this JVM also stops when the process ends.
                _stopping.append(threading.Thread(target=_stop, args=[context], daemon=True))
                _stopping[-1].start()
        finally:
            if on_interrupt and threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGINT, on_interrupt)  # PySpark's would call a dead context.
            if not _stopping:
                _stop(context)


@contextlib.contextmanager
def _prepared_workers(context: SparkContext) -> Iterator[None]:
    """For the block, workers can import morphtok and reach the driver's storage."""
    environment, python = context.environment, context.pythonExec
    # Sent with each task rather than as configuration, which Spark logs and shows in its UI.
    forwarded = {name: value for name, value in os.environ.items() if _FORWARDED.fullmatch(name)}
    context.environment = environment | forwarded
    if python == "python3" and is_local(context.master):  # PySpark's default, which may be any.
        context.pythonExec = _workers_python()
    try:
        yield
    finally:
        context.environment, context.pythonExec = environment, python


def _workers_python() -> str:
    return os.environ.get("PYSPARK_PYTHON", sys.executable)


def _is_not_from_py4j(record: logging.LogRecord) -> bool:
    """py4j logs a trace to the root logger whenever a call is interrupted, as by Ctrl-C."""
    return "py4j" not in record.pathname


def _check_version(spark: str) -> None:
    """Two versions would start together, and then misread each other's messages."""
    if spark.split(".")[:2] != pyspark.__version__.split(".")[:2]:
        raise MorphtokError(
            f"PySpark is version {pyspark.__version__}, but the Spark that SPARK_HOME names is "
            f"{spark}. Unset SPARK_HOME, or run `pip install pyspark=={spark.partition('-')[0]}`."
        )


def _configured(conf: SparkConf, master: str | None) -> SparkConf:
    for key, value in _DEFAULTS.items():
        conf.setIfMissing(key, value)
    master = master or conf.get("spark.master", "local[*]")
    conf.setMaster(with_tries(master, conf.get("spark.task.maxFailures")))
    if is_local(master):
        for key, value in _LOCAL_DEFAULTS.items():
            conf.setIfMissing(key, value)
        if "SPARK_LOCAL_IP" not in os.environ:
            conf.setIfMissing("spark.driver.host", "127.0.0.1")
        if _can_use_own_daemon():
            conf.setIfMissing("spark.python.daemon.module", f"{__package__}.daemon")
    return conf.set("spark.ui.showConsoleProgress", "false")


def _can_use_own_daemon() -> bool:
    """Only Linux forks safely once NumPy and Arrow are imported."""
    # Under spark-submit these come from Spark's archives, and may not be installed at all.
    is_installed = all(map(installed_folder, ("pyspark", "py4j")))
    return sys.platform == "linux" and _workers_python() == sys.executable and is_installed


def _stop(context: SparkContext) -> None:
    with contextlib.suppress(Py4JError, OSError):
        context.stop()


def _explain(error: BaseException, master: str | None) -> str | None:
    """Return what to tell the user, or None for a bug of ours, which keeps its trace."""
    try:
        text = str(error)
    except (Py4JError, ConnectionError) as lost:  # A Java error asks the JVM for its text.
        error, text = lost, ""
    version = pyspark.__version__
    # A master of another version does not answer, and the driver then shuts itself down.
    cluster = f"Check that the cluster is up, and runs Spark {version} as this PySpark does. "
    advice = _AGAIN if master and is_local(master) else cluster + _AGAIN
    if type(error) is Py4JError and "does not exist" in text:  # a class, or a method
        return (
            f"Spark's JVM lacks something that PySpark {version} calls, so their versions differ. "
            "Unset SPARK_HOME, or install the PySpark of that Spark's version."
        )
    if isinstance(error, Py4JNetworkError | ConnectionError) or type(error) is Py4JError:
        return f"Spark's JVM has gone, perhaps killed for lack of memory. {advice}"
    if ours := _OUR_ERROR.findall(text):
        return str(ours[-1]).strip()
    if "No space left on device" in text:
        return f"Spark's scratch disk is full. Make room, or set SPARK_LOCAL_DIRS. {_AGAIN}"
    if re.search("No module named|PYTHON_VERSION_MISMATCH|Cannot run program", text):
        return (
            "The executors' Python cannot run morphtok. Set PYSPARK_PYTHON to an environment "
            "that has it installed, with the driver's Python version, on every machine."
        )
    if fault := _FAULT.search(text):
        place = f" at {fault[2]}:{fault[3]}" if fault[2] else ""
        return (
            f"A Python worker crashed: {fault[1]}{place}. This is a bug in morphtok or in a "
            "library that it uses. Please report it, with the command."
        )
    if "Python worker exited unexpectedly" in text:
        return (
            "A Python worker was killed, perhaps for lack of memory. Use fewer cores, or give "
            f"each more memory outside the JVM. {_AGAIN}"
        )
    if "Traceback (most recent call last)" in text:
        return None
    lines = [line for line in text.splitlines() if "An error occurred while calling" not in line]
    reason = re.sub(r"^(: )?([\w.]+(Exception|Error): )*", "", lines[0] if lines else text)
    return f"Spark failed: {reason}\n{advice}"
