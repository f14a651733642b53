"""The shard job's unfinished work: each piece leaves a receipt, in a folder under `_work/`."""

import contextlib
import json
import logging
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, Self

from pydantic import BaseModel

from morphtok_core import storage
from morphtok_core.shards.checksums import checksum_bytes
from morphtok_core.shards.manifest import Shard, Table
from morphtok_core.shards.spills import Spill
from morphtok_core.shards.verification import check_files
from morphtok_core.shards.writer import staged_path
from morphtok_jobs.output.folder import Output
from morphtok_jobs.output.names import TERMS, WORK
from morphtok_jobs.output.publication import Move
from morphtok_jobs.tasks.identity import differences
from morphtok_jobs.tasks.once import Work

_log = logging.getLogger(__name__)


class Receipt(BaseModel):
    """What one piece of work wrote and found."""

    shards: list[Shard] = []
    spills: dict[str, list[Spill]] = {}  # "train" and "val"
    tables: dict[str, Table] = {}  # by their folders
    facts: dict[str, Any] = {}

    def save(self, url: str) -> Self:
        storage.write_bytes(url, json.dumps(self.model_dump()).encode())
        return self


def resume_work(output: Output, terms: Mapping[str, Any]) -> Work[Receipt]:
    """Keep the unfinished work if it was done on these terms, and discard it otherwise."""
    data, earlier = json.dumps(terms, sort_keys=True).encode(), None
    with contextlib.suppress(storage.NotFoundError):
        earlier = storage.read_bytes(output.fence.url(TERMS))
    if earlier is not None and earlier != data:
        with contextlib.suppress(ValueError, TypeError):
            before = json.loads(earlier)
            changed = ", ".join(differences(before, dict.fromkeys(before) | json.loads(data)))
            _log.info("Starting the shards again. Changed since the unfinished run: %s.", changed)
        output.remove(_folder(earlier))
    if earlier != data:
        output.fence.write(TERMS, data)
    folder = _folder(data)
    return Work(output, folder, [folder], partial(_read_receipt, output.url, folder))


def staged_table(folder: str, path: str) -> str:
    """A table's name ends in its checksum, which is known only once it is written."""
    return staged_path(folder, path.partition("-")[0])


def shard_moves(folder: str, shards: Iterable[Shard], tables: Iterable[Table]) -> list[Move]:
    return [
        Move(staged=staged_path(folder, path), name=path, checksum=checksum)
        for shard in shards
        for path, checksum in shard.checksums.items()
    ] + [
        Move(staged=staged_table(folder, t.path), name=t.path, checksum=t.checksum) for t in tables
    ]


def _read_receipt(out: str, folder: str, url: str) -> Receipt:
    """Nothing is synced to disk, so a power cut can leave a receipt without its files."""
    receipt = Receipt.model_validate(json.loads(storage.read_bytes(url)))
    files = [(s.path, s.checksum) for spills in receipt.spills.values() for s in spills]
    moves = shard_moves(folder, receipt.shards, receipt.tables.values())
    files += [(move.staged, move.checksum or "") for move in moves]
    if problems := check_files(out, files):
        raise ValueError(problems[0])
    return receipt


def _folder(terms: bytes) -> str:
    """It is named after all that decides the shards, so only the same bytes can land in it."""
    return f"{WORK}/{checksum_bytes(terms)}"
