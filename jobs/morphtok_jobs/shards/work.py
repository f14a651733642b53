"""Work that outlives the driver: each finished task leaves a receipt under `_work/`."""

import contextlib
import json
import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

from morphtok_core import storage
from morphtok_core.shards.checksums import checksum_bytes
from morphtok_core.shards.manifest import Shard
from morphtok_core.shards.spills import Spill
from morphtok_core.shards.verification import check_files
from morphtok_core.shards.writer import staged_path
from morphtok_jobs.output.folder import Output
from morphtok_jobs.output.names import TERMS, WORK
from morphtok_jobs.output.publication import Move
from morphtok_jobs.tasks.identity import differences

_log = logging.getLogger(__name__)


class Receipt(BaseModel):
    """What one task wrote and found."""

    model_config = ConfigDict(extra="forbid")  # A receipt of another release is not trusted.

    shards: list[Shard] = []
    spills: dict[str, list[Spill]] = {}  # "train" and "val"
    facts: dict[str, Any] = {}
    reused: bool = False


@dataclass(frozen=True)
class Work:
    output: Output
    folder: str  # named after all that decides the shards, so only the same bytes can land in it

    @classmethod
    def resume(cls, output: Output, terms: Mapping[str, Any]) -> Self:
        """Keep the unfinished work if it was done on these terms, and discard it otherwise."""
        data, earlier = json.dumps(terms, sort_keys=True).encode(), None
        with contextlib.suppress(storage.NotFoundError):
            earlier = storage.read_bytes(output.fence.url(TERMS))
        if earlier is not None and earlier != data:
            with contextlib.suppress(ValueError, TypeError):
                before = json.loads(earlier)
                changed = ", ".join(differences(before, dict.fromkeys(before) | json.loads(data)))
                _log.info(
                    "Starting the shards again. Changed since the unfinished run: %s.", changed
                )
            output.remove(_folder(earlier))
        if earlier != data:
            output.fence.write(TERMS, data)
        return cls(output, _folder(data))

    @property
    def out(self) -> str:
        return self.output.url

    def once(self, name: str, task: Callable[[], Receipt]) -> Receipt:
        """Return the receipt of the task `name`, doing it only if it has not been done."""
        url = storage.join(self.out, self.folder, f"{name}.json")
        with contextlib.suppress(storage.NotFoundError, ValueError):
            receipt = Receipt.model_validate(json.loads(storage.read_bytes(url)))
            if self._is_intact(receipt):
                return receipt.model_copy(update={"reused": True})
        self.output.check_in_task()
        receipt = task()
        storage.write_bytes(url, json.dumps(receipt.model_dump()).encode())
        return receipt

    def moves(self, shards: Iterable[Shard]) -> list[Move]:
        return [
            Move(staged=staged_path(self.folder, path), name=path, checksum=checksum)
            for shard in shards
            for path, checksum in shard.checksums.items()
        ]

    def _is_intact(self, receipt: Receipt) -> bool:
        """Nothing is synced to disk, so a power cut can leave a receipt without its files."""
        files = [(s.path, s.checksum) for spills in receipt.spills.values() for s in spills]
        files += [(move.staged, move.checksum or "") for move in self.moves(receipt.shards)]
        return not check_files(self.out, files)


def _folder(terms: bytes) -> str:
    return f"{WORK}/{checksum_bytes(terms)}"
