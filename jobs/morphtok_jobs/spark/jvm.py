"""Spark's JVM, for a program that has none. PySpark is imported late, so `--help` is quick."""

import atexit
import contextlib
import importlib.util
import os
import shutil
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from morphtok_core.errors import MorphtokError
from morphtok_jobs.spark.masters import check_master, is_surely_local

# This JVM only schedules and passes small parcels on. It starts twice as fast without the
# optimising compiler and without verifying Spark's own classes. Naming the serial collector would
# stop a JVM to which the user has given another, so the second option only makes it the default.
_QUICK = (
    "-XX:TieredStopAtLevel=1 -XX:+NeverActAsServerClassMachine -XX:-UsePerfData "
    "-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
)
_NOISE = b"WARNING: Using incubator modules"
_PATIENCE = 10  # seconds to wait for a JVM that is only to be ended

_early: "_Jvm | None" = None


def is_submitted() -> bool:
    """Whether this process was started by spark-submit."""
    return "PYSPARK_GATEWAY_PORT" in os.environ


def head_start(master: str | None) -> None:
    """Launch a JVM that lasts as long as this process, which can import and plan meanwhile."""
    global _early
    # A program that has imported PySpark may have a JVM of its own.
    if not (is_submitted() or "pyspark" in sys.modules):
        with contextlib.suppress(MorphtokError):  # It is raised again if Spark is needed.
            _early = _Jvm(master)
            atexit.register(_early.end)


def has_head_start() -> bool:
    return _early is not None


@contextlib.contextmanager
def running_jvm(master: str | None) -> Iterator[None]:
    """Give PySpark a JVM. One that is launched for the block ends with it.

    It has this job's master and options, which would not suit the program's next session.
    """
    from pyspark import SparkContext

    with contextlib.ExitStack() as stack:
        gateway = None
        if _early:
            gateway = _early.gateway()
            atexit.unregister(_early.end)  # It ends by itself when its standard input does.
        elif not (is_submitted() or SparkContext._gateway):
            jvm = _Jvm(master)
            stack.callback(jvm.end)
            stack.callback(setattr, SparkContext, "_gateway", None)
            stack.callback(setattr, SparkContext, "_jvm", None)
            gateway = jvm.gateway()
        SparkContext._ensure_initialized(gateway=gateway)
        yield


class _Jvm:
    """PySpark's `launch_gateway`, in a thread."""

    def __init__(self, master: str | None) -> None:
        from pyspark import SparkConf
        from pyspark.java_gateway import launch_gateway

        check_master(master)
        variables = _variables(master)
        if not (submit := Path(variables["SPARK_HOME"], "bin", "spark-submit")).is_file():
            raise MorphtokError(f"{submit} does not exist. Correct SPARK_HOME, or unset it.")
        conf = SparkConf(loadDefaults=False).setAppName("morphtok")
        if master:
            conf.setMaster(master)
        # `launch_gateway` takes no environment but this process's, so that has them for a while.
        self._before = {name: os.environ.get(name) for name in variables}
        os.environ.update(variables)
        self._launched = Future[Any]()
        reading, writing = os.pipe()

        def launch() -> None:
            try:
                with open(writing, "wb") as output:  # noqa: PTH123
                    gateway = launch_gateway(conf, {"stdout": output, "stderr": output})  # type: ignore[no-untyped-call]
                self._launched.set_result(gateway)
            except Exception as error:
                self._launched.set_exception(error)

        threading.Thread(target=launch, daemon=True).start()
        self._relay = threading.Thread(target=_relay, args=[reading], daemon=True)
        self._relay.start()

    def gateway(self) -> Any:
        try:
            return self._launched.result()
        except Exception as error:
            self._relay.join(_PATIENCE)  # The JVM's own words come first.
            raise MorphtokError(
                "Spark did not start. Check the master, and that `java -version` says 17, or "
                "a later one that your Spark supports."
            ) from error
        finally:
            self._restore_environment()

    def end(self) -> None:
        # PySpark names the process only once it is up. A slower one ends when this process does.
        with contextlib.suppress(Exception, KeyboardInterrupt):
            gateway = self._launched.result(_PATIENCE)
            with gateway.proc as process:
                gateway.shutdown()
                process.terminate()  # Spark then removes its scratch folder.

    def _restore_environment(self) -> None:
        while self._before:
            name, value = self._before.popitem()
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def installed_folder(package: str) -> Path | None:
    """Return where a package is installed. An archive does not count."""
    spec = importlib.util.find_spec(package)
    return (
        Path(spec.origin).parent if spec and spec.origin and Path(spec.origin).is_file() else None
    )


def _variables(master: str | None) -> dict[str, str]:
    """Return the environment variables that we choose for the JVM, unless the user has."""
    log_settings = Path(__file__).with_name("log4j2.properties").as_uri()
    defaults = {
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_HOME": str(installed_folder("pyspark")),
        "SPARK_SUBMIT_OPTS": f"{_QUICK} -Dlog4j2.configurationFile={log_settings}",
        "SPARK_LAUNCHER_OPTS": _QUICK,
    }
    # Spark then looks up no host name, which may fail.
    if is_surely_local(master, defaults | dict(os.environ)):
        defaults["SPARK_LOCAL_IP"] = "127.0.0.1"
    variables = {name: os.environ.get(name, value) for name, value in defaults.items()}
    # From conda, or scripts/setup. Debian's /usr/lib/jvm is a folder of Javas, and not one itself.
    if ((own_java := Path(sys.prefix, "lib", "jvm")) / "bin" / "java").is_file():
        variables["JAVA_HOME"] = str(own_java)
    java_home = variables.get("JAVA_HOME") or os.environ.get("JAVA_HOME")
    if not shutil.which(str(Path(java_home, "bin", "java")) if java_home else "java"):
        raise MorphtokError(
            "Spark needs Java 17 or later, and none was found. Install it, or set JAVA_HOME."
        )
    return variables


def _relay(pipe: int) -> None:
    """Pass the JVM's output on to standard error, and drain it even if there is none."""
    with open(pipe, "rb") as output:
        for line in output:
            if sys.__stderr__ and not line.startswith(_NOISE):
                with contextlib.suppress(OSError):
                    os.write(2, line)
