"""The guard on an output folder: whose it is, whether it is finished, who is writing to it."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path

from morphtok_core import lease, storage
from morphtok_core.corpus import Plan, plan_corpus
from morphtok_core.errors import MorphtokError
from morphtok_core.shards import manifest
from morphtok_jobs.settings import Settings
from morphtok_jobs.shards import work

MARKER = ".morphtok"
_SHOWN_FILES = 10


def plan_input(settings: Settings) -> Plan:
    """Check the input and the output folder, writing nothing and starting no Spark."""
    if not settings.input:
        raise MorphtokError("--input is missing. Give it as a flag, or as `input` in --config.")
    storage.check_reachable(settings.out)
    _refuse_foreign(settings)
    plan = plan_corpus(settings.input, settings.read_options, exclude=settings.out)
    for note in plan.notes:
        print(note, file=sys.stderr)
    for url, reason in plan.passed_over[:_SHOWN_FILES]:
        print(f"Passed over {url}: {reason}.", file=sys.stderr)
    if (more := len(plan.passed_over) - _SHOWN_FILES) > 0:
        print(f"Passed over {more:,} more, which the manifest lists.", file=sys.stderr)
    return plan


@contextlib.contextmanager
def claim_output(settings: Settings) -> Iterator[lease.Lease]:
    """Hold the output folder's lease for the block, and mark the folder as ours."""
    with lease.Lease(settings.out) as held:
        storage.write_bytes(storage.join(settings.out, MARKER), b"Written by morphtok.\n")
        yield held


def is_finished(out: str) -> bool:
    return storage.exists(storage.join(out, manifest.FILE))


def reopen(settings: Settings) -> None:
    """Remove a finished output's shards so that it can change, if the user asked for that."""
    if not is_finished(settings.out):
        return
    if not settings.overwrite:
        raise MorphtokError(
            f"{storage.redact(settings.out)} holds a finished output. Choose another --out, or "
            "add --overwrite to replace it."
        )
    for name in (
        manifest.FILE,
        work.FOLDER,
        "shards",
        "report.html",
        "report.json",
    ):  # manifest first
        storage.remove(storage.join(settings.out, name))


def _refuse_foreign(settings: Settings) -> None:
    out = settings.out
    if storage.is_local(out) and Path(out).is_file():
        raise MorphtokError(f"--out {out} is a file. Name a folder.")
    if out in settings.input:
        raise MorphtokError(f"{storage.redact(out)} is both --input and --out. Give another --out.")
    if settings.overwrite or storage.exists(storage.join(out, MARKER)):
        return
    filesystem, path = storage.locate(out)
    try:
        entries = storage.retrying(out, lambda: filesystem.ls(path, detail=False))
    except storage.NotFoundError:
        return
    names = sorted({entry.removeprefix(path).strip("/") for entry in entries} - {""})
    names = [n for n in names if not n.startswith(".") and n not in (lease.FOLDER, "lost+found")]
    if names and not _is_copied_output(out):
        raise MorphtokError(
            f"{storage.redact(out)} holds files that morphtok did not write, such as {names[0]}. "
            "Choose an empty or new --out, or add --overwrite to write there anyway."
        )


def _is_copied_output(out: str) -> bool:
    """A copy made with `cp out/*` has lost the marker, but its manifest shows whose it is."""
    try:
        manifest.read_manifest(out)
    except MorphtokError:
        return False
    return True
