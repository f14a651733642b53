"""Spark's JVM, for a command that spark-submit did not start.

PySpark would wait for the JVM that it launches. This launches it the same way, and imports nothing
heavy, so the JVM can start while the driver imports, plans and loads.
"""

import contextlib
import importlib.util
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from morphtok_core.errors import MorphtokError
from morphtok_jobs.spark import daemon
from morphtok_jobs.spark.masters import check_master, is_local, is_surely_local

# This JVM only schedules and passes small parcels on. It starts twice as fast without the
# optimising compiler and without verifying Spark's own classes. Naming the serial collector would
# stop a JVM to which the user has given another, so the second option only makes it the default.
_QUICK = (
    "-XX:TieredStopAtLevel=1 -XX:+NeverActAsServerClassMachine -XX:-UsePerfData "
    "-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
)
# Spark sets the first two, which are read as Python starts. With the others, glibc keeps freed
# memory, and does not fault it in again for every batch.
_WORKER_DEFAULTS = {"OMP_NUM_THREADS": "1", "PYTHONHASHSEED": "0"}
_WORKER_DEFAULTS |= {
    "MALLOC_MMAP_THRESHOLD_": str(16 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}
_NOISE = b"WARNING: Using incubator modules"
_PORT, _SECRET = "PYSPARK_GATEWAY_PORT", "PYSPARK_GATEWAY_SECRET"

_launched: "_Jvm | None" = None


def is_submitted() -> bool:
    """Whether this process was started by spark-submit."""
    return _PORT in os.environ


def has_head_start() -> bool:
    """Whether the JVM is a command's own, which nothing will use once the command has ended."""
    return bool(_launched and _launched.is_early)


@contextlib.contextmanager
def head_start(master: str | None) -> Iterator[None]:
    """Launch the JVM now, and end it after the block if the block had no use for it."""
    global _launched
    # A program that has imported PySpark may have a JVM of its own.
    if not (_launched or is_submitted() or "pyspark" in sys.modules):
        with contextlib.suppress(MorphtokError):  # It is raised again if Spark is needed.
            _launched = _Jvm(master, is_early=True)
    try:
        yield
    finally:
        if _launched and not _launched.entrance:
            _launched.end()
            _launched = None


@contextlib.contextmanager
def gateway(master: str | None) -> Iterator[None]:
    """Wait for the JVM. Within the block, PySpark finds it as it would find spark-submit's."""
    global _launched
    _launched = _launched or _Jvm(master)
    os.environ[_PORT], os.environ[_SECRET] = _launched.wait()
    try:
        yield
    finally:
        del os.environ[_PORT], os.environ[_SECRET]


class _Jvm:
    """It ends when its standard input does, and so with this process."""

    def __init__(self, master: str | None, *, is_early: bool = False) -> None:
        check_master(master)
        environment = _environment(master)
        if not (submit := Path(environment["SPARK_HOME"], "bin", "spark-submit")).is_file():
            raise MorphtokError(f"{submit} does not exist. Correct SPARK_HOME, or unset it.")
        self.is_early = is_early
        self.entrance: tuple[str, str] | None = None  # The port and the secret, once it is in use.
        self._folder = tempfile.TemporaryDirectory(prefix="morphtok-")
        self._address = Path(self._folder.name, "gateway")
        self._standby = None
        if is_local(master) and can_use_own_daemon():
            environment[daemon.STANDBY] = str(Path(self._folder.name, "standby"))
            with contextlib.suppress(OSError):  # The path may be too long for a socket.
                self._standby = _start_standby(environment)
        self._process = subprocess.Popen(
            [
                submit,
                *("--conf", "spark.app.name=morphtok"),
                *(("--conf", f"spark.master={master}") if master else ()),
                *shlex.split(os.environ.get("PYSPARK_SUBMIT_ARGS", "pyspark-shell")),
            ],
            env=environment | {"_PYSPARK_DRIVER_CONN_INFO_PATH": str(self._address)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN),  # Ctrl-C is ours.
        )
        threading.Thread(target=_relay, args=[self._process.stdout], daemon=True).start()

    def wait(self) -> tuple[str, str]:
        """Return the gateway's port and secret."""
        if self.entrance:
            return self.entrance
        while not self._address.exists():
            if self._process.poll() is not None:
                raise MorphtokError(
                    "Spark did not start. Check the master, and that `java -version` says 17, or "
                    "a later one that your Spark supports."
                )
            time.sleep(0.02)
        data = self._address.read_bytes()
        self._address.unlink()
        self.entrance = str(int.from_bytes(data[:4])), data[8:].decode()  # A length lies between.
        return self.entrance

    def end(self) -> None:
        for process in filter(None, (self._process, self._standby)):
            process.terminate()  # Spark then removes its scratch folder.
            process.wait()
        self._folder.cleanup()


def can_use_own_daemon() -> bool:
    """Only Linux forks safely once NumPy and Arrow are imported."""
    is_same_python = os.environ.get("PYSPARK_PYTHON") == sys.executable
    # Under spark-submit these come from Spark's archives, and may not be installed at all.
    return sys.platform == "linux" and is_same_python and all(map(_folder_of, ("pyspark", "py4j")))


def _folder_of(package: str) -> Path | None:
    """Return where a package is installed, without importing it. An archive does not count."""
    spec = importlib.util.find_spec(package)
    return (
        Path(spec.origin).parent if spec and spec.origin and Path(spec.origin).is_file() else None
    )


def _start_standby(environment: dict[str, str]) -> "subprocess.Popen[bytes]":
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(environment[daemon.STANDBY])
        listener.listen()
        return subprocess.Popen(
            [sys.executable, "-P", "-m", daemon.__name__, "--listen", str(listener.fileno())],
            env=_WORKER_DEFAULTS | environment,
            pass_fds=[listener.fileno()],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,  # as Spark's daemon has, so that Ctrl-C does not reach it
        )


def _environment(master: str | None) -> dict[str, str]:
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    # From conda, or scripts/setup. Debian's /usr/lib/jvm is a folder of Javas, and not one itself.
    if ((own_java := Path(sys.prefix, "lib", "jvm")) / "bin" / "java").is_file():
        os.environ["JAVA_HOME"] = str(own_java)
    java_home = os.environ.get("JAVA_HOME")
    if not shutil.which(str(Path(java_home, "bin", "java")) if java_home else "java"):
        raise MorphtokError(
            "Spark needs Java 17 or later, and none was found. Install it, or set JAVA_HOME."
        )
    log_settings = Path(__file__).with_name("log4j2.properties").as_uri()
    defaults = {
        "SPARK_HOME": str(_folder_of("pyspark")),
        "SPARK_SUBMIT_OPTS": f"{_QUICK} -Dlog4j2.configurationFile={log_settings}",
        "SPARK_LAUNCHER_OPTS": _QUICK,
    }
    environment = defaults | dict(os.environ) | {"SPARK_CONNECT_MODE": "0"}
    if is_surely_local(master, environment):  # Spark then looks up no host name, which may fail.
        environment.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    return environment


def _relay(output: Iterable[bytes]) -> None:
    with contextlib.suppress(OSError):
        for line in output:
            if not line.startswith(_NOISE):
                os.write(2, line)
