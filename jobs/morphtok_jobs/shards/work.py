"""Work that outlives the driver: each finished task leaves a receipt under `_work/`."""

import dataclasses
import json
import sys
from collections.abc import Callable, Mapping
from typing import Any, Self

from pydantic import TypeAdapter

from morphtok_core import storage
from morphtok_core.shards.checksums import checksum_bytes
from morphtok_core.shards.manifest import Shard
from morphtok_core.shards.runs import Run
from morphtok_core.shards.verification import check_files

FOLDER = "_work"


@dataclasses.dataclass
class Receipt:
    """What one task wrote and found."""

    shards: list[Shard] = dataclasses.field(default_factory=list)
    runs: dict[str, list[Run]] = dataclasses.field(default_factory=dict)  # "train" and "val"
    facts: dict[str, Any] = dataclasses.field(default_factory=dict)
    reused: bool = False

    def is_intact(self, out: str) -> bool:
        """Nothing is synced to disk, so a power cut can leave a receipt without its files."""
        files = [(run.path, run.checksum) for runs in self.runs.values() for run in runs]
        files += [item for shard in self.shards for item in shard.checksums.items()]
        return not check_files(out, files)


_RECEIPT = TypeAdapter(Receipt)


@dataclasses.dataclass(frozen=True)
class Work:
    out: str
    folder: str  # named after the recipe, so a straggler from another run cannot write into it

    @classmethod
    def resume(cls, out: str, recipe: Mapping[str, Any]) -> Self:
        """Keep the unfinished work in `out` if it had this recipe, and discard it otherwise."""
        url = storage.join(out, FOLDER, "recipe.json")
        data = json.dumps(recipe, sort_keys=True).encode()
        try:
            changed = differences(json.loads(storage.read_bytes(url)), json.loads(data))
        except (storage.NotFoundError, ValueError):
            changed = None
        if changed:
            print(
                f"Starting the shards again. Changed since the unfinished run: {changed}.",
                file=sys.stderr,
            )
        if changed != "":
            for name in (FOLDER, "shards"):
                storage.remove(storage.join(out, name))
            storage.write_bytes(url, data)
        return cls(out, f"{FOLDER}/{checksum_bytes(data)}")

    def once(self, name: str, task: Callable[[], Receipt]) -> Receipt:
        """Return the receipt of the task `name`, running it only if it has not been done."""
        url = storage.join(self.out, self.folder, f"{name}.json")
        try:
            receipt = _RECEIPT.validate_json(storage.read_bytes(url))
            if receipt.is_intact(self.out):
                return dataclasses.replace(receipt, reused=True)
        except (storage.NotFoundError, ValueError):
            pass
        receipt = task()
        storage.write_bytes(url, _RECEIPT.dump_json(receipt))
        return receipt


def differences(before: Mapping[str, Any], now: Mapping[str, Any]) -> str:
    """Name, for a message, the entries of `now` that were otherwise before."""
    changes = []
    for key, value in now.items():
        old = before.get(key)
        if old == value:
            continue
        if isinstance(value, dict) and isinstance(old, dict):
            names = sorted(name for name in old | value if old.get(name) != value.get(name))
            more = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
            changes.append(f"{key} ({names[0]}{more})")
        else:
            changes.append(f"{key} (was {json.dumps(old)}, now {json.dumps(value)})")
    return ", ".join(changes)
