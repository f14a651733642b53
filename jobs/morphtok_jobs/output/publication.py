"""Replacing published files with staged ones, so that a kill at any step loses neither set.

Nothing is touched until every new file is staged and the journal lists them all. From then on the
publication is certain: whoever next holds the lease finishes it.

Files are removed one by one. That spares those of a user, and works in a mount point.
"""

import contextlib
import logging
import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from pydantic import AfterValidator, BaseModel

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.shards.verification import check_files
from morphtok_core.storage.lease import Fence
from morphtok_core.textio.layout import format_size
from morphtok_core.versions import parse_versioned
from morphtok_jobs.output.names import (
    ABANDONED,
    JOURNAL,
    KEPT_HASHES,
    LEFT_OUT,
    REPORTS,
    SHARDS,
    TOKENIZER,
    WORK,
)
from morphtok_jobs.output.ownership import DRAFT, Inventory

T = TypeVar("T")
R = TypeVar("R")

FORMAT_VERSION = 1
_FOLDERS = {SHARDS, TOKENIZER, KEPT_HASHES, LEFT_OUT}
_log = logging.getLogger(__name__)


def _inside(name: str) -> str:
    if {"", ".", ".."} & set(name.split("/")):
        raise ValueError("must lie inside the output folder")
    return name


_Name = Annotated[str, AfterValidator(_inside)]


class Move(BaseModel):
    staged: _Name
    name: _Name
    checksum: str | None = None


class Publication(BaseModel):
    """The first file withdrawn and the last one moved are those that vouch for the others."""

    format_version: int = FORMAT_VERSION
    withdrawn: list[_Name] = []
    moves: list[Move] = []
    spent: list[_Name] = []  # folders of work that are no longer needed afterwards
    step: Literal["withdraw", "place", "tidy"] = "withdraw"

    @property
    def names(self) -> list[str]:
        """Everything that it removes or replaces."""
        return [*self.withdrawn, *(move.name for move in self.moves), *self.spent]


def publish(fence: Fence, publication: Publication) -> None:
    staged = _staged_files(fence)
    if missing := [move for move in publication.moves if move.staged not in staged]:
        raise MorphtokError(
            f"{storage.redact(fence.url(missing[0].staged))} was written, but the driver cannot "
            "see it. On a cluster, --out must be on S3 or on a disk that all machines share."
        )
    _carry_out(fence, publication, publication.moves)


def read_journal(out: str) -> Publication | None:
    """Return the publication that was interrupted, if there is one."""
    url = storage.join(out, JOURNAL)
    try:
        content = parse_versioned(storage.read_bytes(url), storage.redact(url), FORMAT_VERSION)
        return Publication.model_validate(content)
    except storage.NotFoundError:
        return None
    except ValueError:  # cut short by a loss of power: the next journal replaces it
        return None


def resume(fence: Fence, publication: Publication) -> bool:
    """Finish an interrupted publication, unless its files were damaged in the meantime."""
    _log.info("Publishing what an interrupted run had finished...")
    staged = _staged_files(fence)

    def is_intact(move: Move) -> bool:
        name = move.staged if move.staged in staged or publication.step == "withdraw" else move.name
        if move.checksum is None:
            return storage.exists(fence.url(name))
        return not check_files(fence.folder, [(name, move.checksum)])

    if publication.step != "tidy" and not all(_each(is_intact, publication.moves)):
        _log.warning("some of its files are damaged or missing, so it is given up.")
        fence.write(ABANDONED, publication.model_dump_json().encode())
        fence.remove(JOURNAL)
        return False
    # A copy to another disk that was cut short leaves its draft there.
    _each(fence.remove, filter(DRAFT.fullmatch, Inventory(fence.folder).own(_FOLDERS)))
    _carry_out(fence, publication, [move for move in publication.moves if move.staged in staged])
    return True


def place_all(fence: Fence, moves: Sequence[Move]) -> None:
    """Place the files, and the last one only after all the others."""
    for batch in (moves[:-1], moves[-1:]):
        _each(lambda move: fence.place(move.staged, move.name), batch)


def remove_own(fence: Fence, name: str) -> None:
    """Remove what morphtok wrote in the folder `name`, and any journal last."""
    inventory = Inventory(fence.folder)
    files = inventory.own([name])
    if storage.is_local(fence.folder) or inventory.foreign([name]):
        _remove(fence, sorted(files, key=lambda file: file == JOURNAL), [name])
    elif files:
        fence.remove(name)  # in half the requests


def _remove(fence: Fence, files: Sequence[str], folders: Iterable[str]) -> None:
    """Remove the first file first and the last one last, and then what is empty of `folders`."""
    for batch in (files[:1], files[1:-1], files[1:][-1:]):
        _each(fence.remove, batch)
    for name in folders if storage.is_local(fence.folder) else ():
        fence.check()
        for folder, _, _ in os.walk(fence.url(name), topdown=False):
            with contextlib.suppress(OSError):  # It holds something, or is a link or a mount point.
                Path(folder).rmdir()


def _check_disks(fence: Fence, withdrawn: Sequence[str], moves: Sequence[Move]) -> None:
    """A folder on another disk is filled by copying, once the old output has gone."""

    def size(name: str) -> int:
        return Path(fence.url(name)).stat().st_size

    for top in {move.name.partition("/")[0] for move in moves}:
        if not (folder := Path(fence.url(top))).is_dir():
            continue
        if not os.access(folder, os.W_OK):
            raise MorphtokError(f"{folder} cannot be written to. Allow it, and repeat the command.")
        if folder.stat().st_dev != Path(fence.url(WORK)).stat().st_dev:
            needed = sum(size(move.staged) for move in moves if move.name.startswith(f"{top}/"))
            needed -= sum(size(name) for name in withdrawn if name.startswith(f"{top}/"))
            if (lacking := needed - shutil.disk_usage(folder).free) > 0:
                raise MorphtokError(
                    f"{folder} needs {format_size(lacking)} more room on its disk. Make room and "
                    "repeat the command: finished work is kept."
                )


def _carry_out(fence: Fence, publication: Publication, moves: Sequence[Move]) -> None:
    inventory, successors = Inventory(fence.folder), {move.name for move in moves}
    if publication.step == "withdraw":
        # A report of the user's is in the way only of a new one.
        inventory.refuse_foreign({*publication.withdrawn} - {*REPORTS} | successors)
        publication.withdrawn = files = inventory.own(publication.withdrawn)
        if storage.is_local(fence.folder):
            _check_disks(fence, files, moves)
        else:  # A stalled delete could hit a successor with the same bytes.
            files = files[:1] + [file for file in files[1:] if file not in successors]
        _record(fence, publication, "withdraw")
        emptied = {file.partition("/")[0] for file in files} & _FOLDERS
        _remove(fence, files, emptied)
        _record(fence, publication, "place")
    elif publication.step == "place":
        inventory.refuse_foreign(successors)
    if publication.step == "place":
        place_all(fence, moves)
        _record(fence, publication, "tidy")
    for name in publication.spent:
        remove_own(fence, name)
    fence.remove(JOURNAL)


def _record(
    fence: Fence, publication: Publication, step: Literal["withdraw", "place", "tidy"]
) -> None:
    publication.step = step
    fence.write(JOURNAL, publication.model_dump_json().encode())


def _staged_files(fence: Fence) -> set[str]:
    return {f"{WORK}/{name}" for name in storage.list_files(fence.url(WORK))}


def _each(action: Callable[[T], R], items: Iterable[T]) -> list[R]:
    with ThreadPoolExecutor(storage.PARALLEL_REQUESTS) as pool:
        return list(pool.map(action, items))
