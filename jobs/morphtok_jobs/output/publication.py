"""Replacing published files with staged ones, so that a kill at any step loses neither set.

Nothing is touched until every new file is staged and the journal lists them all. From then on the
publication is certain: whoever next holds the lease finishes it.
"""

import logging
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Literal, TypeVar

from pydantic import AfterValidator, BaseModel

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.lease import Fence
from morphtok_core.shards.verification import check_files
from morphtok_core.versions import parse_versioned
from morphtok_jobs.output.names import JOURNAL, WORK

T = TypeVar("T")
R = TypeVar("R")

FORMAT_VERSION = 1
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
    _record(fence, publication, "withdraw")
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
        fence.remove(JOURNAL)
        return False
    _carry_out(fence, publication, [move for move in publication.moves if move.staged in staged])
    return True


def place_all(fence: Fence, moves: Sequence[Move]) -> None:
    """Place the files, and the last one only after all the others."""
    for batch in (moves[:-1], moves[-1:]):
        _each(lambda move: fence.place(move.staged, move.name), batch)


def _carry_out(fence: Fence, publication: Publication, moves: Sequence[Move]) -> None:
    if publication.step == "withdraw":
        successors = {move.name for move in moves}
        for names in (publication.withdrawn[:1], publication.withdrawn[1:]):
            _each(lambda name: fence.remove(name, successors), names)
        _record(fence, publication, "place")
    if publication.step == "place":
        place_all(fence, moves)
        _record(fence, publication, "tidy")
    for name in (*publication.spent, JOURNAL):
        fence.remove(name)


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
