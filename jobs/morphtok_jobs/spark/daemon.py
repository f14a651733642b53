"""The process from which a local Spark forks its Python workers, made ready while the JVM starts.

Spark starts this module when its first task is due, and the imports would then take two seconds. So
the driver starts a *standby* beforehand. The process that Spark starts hands its standard streams
to the standby, which from then on is Spark's own daemon. With no standby, it does the work itself.
"""

import contextlib
import gc
import json
import os
import select
import socket
import sys

STANDBY = "MORPHTOK_STANDBY"  # The variable that holds the path of the standby's socket.
# Spark puts its archives first, and Python would compile PySpark from them anew each time.
_SPARKS_ARCHIVES = ("pyspark.zip", "-src.zip", ".jar")
_STREAMS = (0, 1, 2)


def _load() -> None:
    """Import and initialise what every worker needs. The workers then share its memory too."""
    gc.disable()
    sys.path[:] = [path for path in sys.path if not path.endswith(_SPARKS_ARCHIVES)]
    import numpy as np
    import pyarrow as pa
    import pyspark.daemon
    import pyspark.worker  # noqa: F401

    import morphtok_jobs.shards.job  # noqa: F401
    from morphtok_core.native.utf8 import is_utf8

    is_utf8(np.zeros(1, np.uint8))  # The first kernel that is called starts Numba.
    pa.array([0])  # The first array that is made imports pandas.
    gc.freeze()
    gc.enable()


def _serve() -> None:
    from pyspark.daemon import manager

    manager()


def _stand_by(listener: socket.socket) -> None:
    _load()
    if listener not in select.select([listener, sys.stdin], [], [])[0]:
        return  # The driver has ended.
    with listener:
        caller, _ = listener.accept()
    _, streams, _, _ = socket.recv_fds(caller, 1, len(_STREAMS))
    with caller.makefile("rb") as message:
        sys.argv[1:], environment = json.load(message)
    for own, given in zip(_STREAMS, streams, strict=True):
        os.dup2(given, own)
        os.close(given)
    os.environ.update(environment)
    _serve()


def _hand_over() -> bool:
    """Return False if there is no standby, and otherwise wait for its end."""
    with socket.socket(socket.AF_UNIX) as standby:
        try:
            standby.connect(os.environ[STANDBY])
        except (KeyError, OSError):
            return False
        os.unlink(os.environ[STANDBY])  # noqa: PTH108
        socket.send_fds(standby, [b"."], _STREAMS)
        standby.sendall(json.dumps([sys.argv[1:], dict(os.environ)]).encode())
        standby.shutdown(socket.SHUT_WR)
        with contextlib.suppress(OSError):
            standby.recv(1)
    return True


if __name__ == "__main__":
    if sys.argv[1:2] == ["--listen"]:
        _stand_by(socket.socket(fileno=int(sys.argv[2])))
    elif not _hand_over():
        _load()
        _serve()
