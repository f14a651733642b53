"""Reading a Spark master's URL."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from morphtok_core.errors import MorphtokError

_THREADS = re.compile(r"local(?:\[(?P<cores>\*|[1-9]\d*)(?P<tries>, ?\d+)?\])?")
_OTHERS = re.compile(r"local-cluster\[.+\]|yarn|(spark|k8s)://.+")
_MAY_NAME_MASTER = re.compile(r"^(?![ \t]*#).*(master|properties-file|CONF_DIR)", re.I | re.M)


def check_master(master: str | None) -> None:
    if master and not (_THREADS.fullmatch(master) or _OTHERS.fullmatch(master)):
        raise MorphtokError(
            f"--master {master}: not a Spark master. Examples: local[4], spark://HOST:7077, yarn."
        )


def is_local(master: str | None) -> bool:
    """Whether every task runs on this machine, as it does when no master is given."""
    return (master or "local").startswith("local")


def is_surely_local(master: str | None, environment: Mapping[str, str]) -> bool:
    """Whether it is clear before Spark has read its settings, which may name a master too."""
    if master:
        return is_local(master)
    folder = Path(environment.get("SPARK_CONF_DIR") or Path(environment["SPARK_HOME"], "conf"))
    files = [folder / "spark-defaults.conf", folder / "spark-env.sh"]
    settings = [file.read_text("latin-1") for file in files if os.access(file, os.R_OK)]
    settings.append(environment.get("PYSPARK_SUBMIT_ARGS", ""))
    return not (environment.get("MASTER") or any(map(_MAY_NAME_MASTER.search, settings)))


def local_cores(master: str | None) -> int | None:
    """Return None for a cluster, whose cores only a running Spark could count."""
    if not (local := _THREADS.fullmatch(master or "local[*]")):
        return None
    return (os.cpu_count() or 1) if local["cores"] == "*" else int(local["cores"] or 1)


def with_tries(master: str, tries: object) -> str:
    """`local[N]` ignores `spark.task.maxFailures`, and tries each task once unless it is told."""
    local = _THREADS.fullmatch(master)
    return f"local[{local['cores'] or 1},{tries}]" if local and not local["tries"] else master
