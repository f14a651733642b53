"""Reading a Spark master's URL."""

import os
import re

from morphtok_core.errors import MorphtokError

_THREADS = re.compile(r"local(?:\[(?P<cores>\*|[1-9]\d*)(?P<tries>, ?\d+)?\])?")
_OTHERS = re.compile(r"local-cluster\[.+\]|yarn|(spark|k8s)://.+")


def check_master(master: str | None) -> None:
    if master and not (_THREADS.fullmatch(master) or _OTHERS.fullmatch(master)):
        raise MorphtokError(
            f"--master {master}: not a Spark master. Examples: local[4], spark://HOST:7077, yarn."
        )


def is_local(master: str | None) -> bool:
    """Whether every task runs on this machine, as it does when no master is given."""
    return (master or "local").startswith("local")


def local_cores(master: str | None) -> int | None:
    """Return None for a cluster, whose cores only a running Spark could count."""
    if not (local := _THREADS.fullmatch(master or "local[*]")):
        return None
    return (os.cpu_count() or 1) if local["cores"] == "*" else int(local["cores"] or 1)


def with_tries(master: str, tries: object) -> str:
    """`local[N]` ignores `spark.task.maxFailures`, and tries each task once unless it is told."""
    local = _THREADS.fullmatch(master)
    return f"local[{local['cores'] or 1},{tries}]" if local and not local["tries"] else master
