"""What Spark, datatrove and Dolma write beside the documents."""

import json
import re
from urllib.parse import unquote

from morphtok_core import storage
from morphtok_core.corpus.folders.folder import Folder, Reasons

_DATATROVE_LOGS = (
    *("completions", "logs", "slurm_logs", "stats", "stats.json", "ranks_to_run.json"),
    *("executor.json", "executor.pik", "launch_script.slurm"),
)
_DROPPED = re.compile(r"(?:(.+)[_-])?(?:removed|excluded)")
# Dolma's, and RedPajama-V2's.
_ANNOTATIONS = ("attributes", "quality_signals", "minhash", "duplicates")


def spark_stream(folder: Folder) -> Reasons:
    """A streaming query lists the files that it committed. Those of failed tasks stay behind."""
    logs = [name for name in folder.names_in("_spark_metadata") if name[0].isdigit()]
    if not logs:
        return
    logs.sort(key=lambda name: (len(name.partition(".")[0]), name))
    start = max((at for at, name in enumerate(logs) if name.endswith(".compact")), default=0)
    committed = set()
    for name in logs[start:]:
        lines = storage.read_bytes(folder.url(f"_spark_metadata/{name}")).splitlines()
        try:
            # The paths are absolute and the folder may have moved, but each name has a UUID.
            committed |= {unquote(json.loads(line)["path"]).split("/")[-1] for line in lines[1:]}
        except (ValueError, KeyError, TypeError) as error:
            raise folder.refusal(
                f"is the output of a Spark stream whose _spark_metadata/{name} is damaged. "
                "Copy it again."
            ) from error
    reason = "not committed in the Spark stream's _spark_metadata"
    yield from ((file, reason) for file in folder.files if file.split("/")[-1] not in committed)


def spark_checkpoint(folder: Folder) -> Reasons:
    if {"metadata", "offsets"} <= folder.names and folder.names & {"commits", "sources"}:
        parts = ("metadata", "offsets", "commits", "sources", "state")
        yield from folder.under(parts, "a Spark stream's checkpoint")


def datatrove(folder: Folder) -> Reasons:
    """Its logs, and the documents that its filters dropped, under their customary names."""
    if "executor.json" in folder.names or {"completions", "logs"} <= folder.names:
        yield from folder.under(_DATATROVE_LOGS, "datatrove's record of a run")
    dropped = []
    for match in filter(None, map(_DROPPED.fullmatch, folder.names)):
        # FineWeb-2 has `spa_Latn_removed` beside `spa_Latn`.
        if match[0] not in folder.tree.pattern and _has_kept(folder, match[1]):
            dropped.append(match[0])
    if dropped:
        reason = "documents that a pipeline's filters removed, read only if --input names them"
        yield from folder.under(dropped, reason)


def _has_kept(folder: Folder, name: str | None) -> bool:
    signs = {name} if name else {"output", "logs", "filtered", "kept", "executor.json"}
    return bool(folder.names & signs)


def annotations(folder: Folder) -> Reasons:
    if "documents" in folder.names and any(f.startswith("documents/") for f in folder.files):
        yield from folder.under(_ANNOTATIONS, "annotations of the documents in documents/")
