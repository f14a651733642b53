"""Table formats, whose folders keep the files of deleted and rewritten rows."""

import gzip
import json
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from morphtok_core import storage
from morphtok_core.corpus.folders.folder import Folder, Reasons
from morphtok_core.errors import MorphtokError

_DELTA_COMMIT = re.compile(r"(\d{20})\.json")
_DELTA_CHECKPOINT = re.compile(r"(\d{20})\.checkpoint(?:\.\d{10}\.(\d{10}))?\.parquet")
_ICEBERG_METADATA = re.compile(r"v?(\d+)\b.*\.metadata\.json(\.gz)?")
_HUDI_FILE = re.compile(r"(.+)_\d+-\d+-\d+_(\d+)\.parquet")
_LOG_THREADS = 8


def _unreadable(folder: Folder, kind: str, why: str) -> MorphtokError:
    return folder.refusal(
        f"is {kind} table {why}. Export its current rows to plain Parquet, as with Spark's "
        "spark.table(NAME).write.parquet(FOLDER), and give --input that folder."
    )


def delta(folder: Folder) -> Reasons:
    if "_delta_log" not in folder.names:
        return
    live: dict[str, dict[str, Any]] = {}
    settings: dict[str, str] = {}
    try:
        for actions in _delta_log(folder):
            for action in actions:
                if removed := action.get("remove"):
                    live.pop(unquote(removed["path"]), None)
                if table := action.get("metaData"):
                    settings = dict(table.get("configuration") or {})
                if action.get("sidecar"):
                    raise _unreadable(folder, "a Delta", "whose checkpoint has sidecar files")
            # A commit may remove a file and add it again, in either order.
            live |= {unquote(a["add"]["path"]): a["add"] for a in actions if a.get("add")}
    except (ValueError, KeyError, TypeError, AttributeError, pa.ArrowException) as error:
        raise _unreadable(folder, "a Delta", "whose _delta_log is damaged") from error
    if any(added.get("deletionVector") for added in live.values()):
        raise _unreadable(folder, "a Delta", "with deletion vectors, which hide rows of its files")
    if settings.get("delta.columnMapping.mode", "none") != "none":
        raise _unreadable(folder, "a Delta", "with column mapping, which renames its columns")
    # Someone who names a partition may have fetched only that one.
    if not folder.tree.pattern and folder.path.startswith(folder.tree.root):
        for path in sorted(live.keys() - folder.files):
            raise _unreadable(folder, "a Delta", f"whose file {path} is not in the folder")
    reason = "not in the Delta table's current version"
    yield from ((file, reason) for file in folder.files if file not in live)


def _delta_log(folder: Folder) -> Iterator[list[dict[str, Any]]]:
    """Yield the actions of the latest whole checkpoint, and of each commit after it."""
    names = sorted(folder.names_in("_delta_log"))
    checkpoints: dict[tuple[int, int], list[str]] = {}
    for match in filter(None, map(_DELTA_CHECKPOINT.fullmatch, names)):
        checkpoints.setdefault((int(match[1]), int(match[2] or 1)), []).append(match[0])
    whole = [(key[0], parts) for key, parts in checkpoints.items() if len(parts) == key[1]]
    version, parts = max(whole, default=(-1, []))
    commits = [m for m in map(_DELTA_COMMIT.fullmatch, names) if m and int(m[1]) > version]
    in_order = all(int(match[1]) == due for due, match in enumerate(commits, version + 1))
    if not in_order or not (parts or commits):
        raise _unreadable(folder, "a Delta", "whose _delta_log lacks some versions")

    def read(name: str) -> bytes:
        return storage.read_bytes(folder.url(f"_delta_log/{name}"))

    for part in parts:
        rows = pq.ParquetFile(pa.BufferReader(read(part))).read(["add", "metaData", "sidecar"])
        yield rows.to_pylist()
    with ThreadPoolExecutor(_LOG_THREADS) as pool:
        for data in pool.map(read, [match[0] for match in commits]):
            yield [json.loads(line) for line in data.splitlines() if line.strip()]


def iceberg(folder: Folder) -> Reasons:
    """Its lists of files are in Avro, but the totals tell whether every file here is current."""
    if not {"metadata", "data"} <= folder.names:
        return
    matches = list(filter(None, map(_ICEBERG_METADATA.fullmatch, folder.names_in("metadata"))))
    if not matches:
        return
    data = storage.read_bytes(folder.url(f"metadata/{max(matches, key=lambda m: int(m[1]))[0]}"))
    try:
        table = json.loads(gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data)
        summaries = {entry["snapshot-id"]: entry["summary"] for entry in table["snapshots"]}
        summary = summaries[table["current-snapshot-id"]]
        counts = int(summary["total-data-files"]), int(summary.get("total-delete-files", 0))
    except (ValueError, KeyError, TypeError, OSError, EOFError) as error:
        raise _unreadable(folder, "an Iceberg", "with no readable current snapshot") from error
    stored = [name for name in storage.list_files(folder.url("data")) if "/." not in f"/{name}"]
    if counts != (len(stored), 0):
        raise _unreadable(folder, "an Iceberg", "whose files are not just its current rows")
    yield from folder.under(["metadata"], "an Iceberg table's metadata")


def hudi(folder: Folder) -> Reasons:
    """It is plain Parquet for as long as each file has been written once, and committed."""
    if ".hoodie" not in folder.names:
        return
    timeline = folder.names_in(".hoodie") | folder.names_in(".hoodie/timeline")
    instants = {(re.split(r"[._]", name)[0], name.partition(".")[2]) for name in timeline}
    begun = {time for time, state in instants if state.endswith(("requested", "inflight"))}
    done = {time for time, state in instants if not state.endswith(("requested", "inflight"))}
    parts = [_HUDI_FILE.fullmatch(file) for file in folder.files]
    groups = {part[1] for part in parts if part and part[2] not in begun - done}
    rewritten = any(re.match("replace|delta|clustering", state) for _, state in instants)
    if rewritten or len(groups) < len(parts):
        raise _unreadable(folder, "a Hudi", "whose files are not just its current rows")
    yield from ()


def paimon(folder: Folder) -> Reasons:
    if {"snapshot", "manifest", "schema"} <= folder.names:
        raise _unreadable(folder, "a Paimon", "whose files may hold old rows")
    yield from ()
