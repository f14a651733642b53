"""A rebuild store: immutable versions of a tokenizer, and a pointer to the one in use.

    versions/<hash>/        a saved tokenizer
    history/<hash>.json     how it was built; written once the version is whole
    history/<hash>.parquet  the held-out chunks that it was measured on
    latest                  moved last, and only to a version that has its record

Each is written in one step, and nothing that `latest` can name is ever changed or removed.
"""

from typing import TypeVar

import pyarrow as pa
from pydantic import BaseModel

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.evaluation.coverage import Usage
from morphtok_core.evaluation.drift import Drift
from morphtok_core.tokenizer.folder import LATEST
from morphtok_core.tokenizer.tokenizer import Tokenizer
from morphtok_core.versions import parse_versioned
from morphtok_jobs.count.frequencies import read_batches, write_table

FORMAT_VERSION = 1
M = TypeVar("M", bound=BaseModel)


class Pointer(BaseModel):
    format_version: int = FORMAT_VERSION
    version: str
    # Without these, the next scheduled rebuild would undo a roll-back.
    rolled_back: list[str] = []


class Record(BaseModel):
    format_version: int = FORMAT_VERSION
    version: str
    built: str  # ISO 8601, UTC
    fingerprint: str  # of the input and the settings
    kind: str
    vocab_size: int
    held_out: bool
    usage: Usage
    previous: str | None  # what `latest` named at the time
    drift: Drift | None
    refused: bool


class Store:
    def __init__(self, url: str) -> None:
        self.url = url
        self.name = storage.redact(url)

    def pointer(self) -> Pointer | None:
        return self._read(Pointer, LATEST)

    def record(self, version: str) -> Record | None:
        return self._read(Record, f"history/{version}.json")

    def records(self) -> list[Record]:
        """Every whole version, the oldest first."""
        names = storage.list_files(storage.join(self.url, "history"))
        records = (self.record(n.removesuffix(".json")) for n in names if n.endswith(".json"))
        return sorted(filter(None, records), key=lambda record: record.built)

    def load(self, version: str) -> Tokenizer:
        return Tokenizer.load(storage.join(self.url, "versions", version))

    def held_out_chunks(self, version: str) -> pa.Table | None:
        url = storage.join(self.url, f"history/{version}.parquet")
        return pa.Table.from_batches(read_batches(url)) if storage.exists(url) else None

    def add(self, tokenizer: Tokenizer, record: Record, held_out: pa.Table | None) -> None:
        """Publish a version. One that is already whole only gets a new record."""
        if not self._is_whole(tokenizer.hash):
            tokenizer.save(storage.join(self.url, "versions", tokenizer.hash))
        if held_out:
            write_table(storage.join(self.url, f"history/{tokenizer.hash}.parquet"), held_out)
        self.write_record(record)

    def write_record(self, record: Record) -> None:
        self._write(record, f"history/{record.version}.json")

    def move(self, pointer: Pointer) -> None:
        self._write(pointer, LATEST)

    def _is_whole(self, version: str) -> bool:
        try:
            return self.load(version).hash == version
        except MorphtokError:
            return False

    def _write(self, content: BaseModel, name: str) -> None:
        storage.write_bytes(storage.join(self.url, name), f"{content.model_dump_json()}\n".encode())

    def _read(self, model: type[M], name: str) -> M | None:
        try:
            data = storage.read_bytes(storage.join(self.url, name))
            return model.model_validate(
                parse_versioned(data, f"{self.name}/{name}", FORMAT_VERSION)
            )
        except storage.NotFoundError:
            return None
        except ValueError as error:
            raise MorphtokError(
                f"{self.name}/{name} is damaged. Restore it, or remove it and rebuild."
            ) from error
