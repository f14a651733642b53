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
from morphtok_core.tokenizer.header import HEADER
from morphtok_core.tokenizer.tokenizer import Tokenizer
from morphtok_core.versions import parse_versioned
from morphtok_jobs.count.tables import read_batches, write_table
from morphtok_jobs.output.folder import Output
from morphtok_jobs.output.names import DRAFTS
from morphtok_jobs.output.publication import place_all

FORMAT_VERSION = 1
HISTORY = "history"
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
    type: str | None = None  # Release 0.2.0 and earlier did not record it.
    language: str | None = None  # Nor this, which only the built-in languages have.
    languages_found: dict[str, float] | None = None  # the shares, if `auto` chose the language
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

    def settled(self) -> list[str]:
        """Return `latest`, if there is one, and then the versions that were rolled back."""
        pointer = self.pointer()
        return [pointer.version, *pointer.rolled_back] if pointer else []

    def record(self, version: str) -> Record | None:
        return self._read(Record, f"{HISTORY}/{version}.json")

    def records(self) -> list[Record]:
        """Every whole version, the oldest first."""
        names = storage.list_files(storage.join(self.url, HISTORY))
        records = (self.record(n.removesuffix(".json")) for n in names if n.endswith(".json"))
        return sorted(filter(None, records), key=lambda record: record.built)

    def load(self, version: str) -> Tokenizer:
        return Tokenizer.load(storage.join(self.url, "versions", version))

    def held_out_chunks(self, version: str) -> pa.Table | None:
        url = storage.join(self.url, f"{HISTORY}/{version}.parquet")
        return pa.Table.from_batches(read_batches(url)) if storage.exists(url) else None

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


class StoreWriter(Store):
    """A store whose lease is held."""

    def __init__(self, output: Output) -> None:
        super().__init__(output.url)
        self._output = output

    def add(self, tokenizer: Tokenizer, record: Record, held_out: pa.Table | None) -> None:
        """Publish a version. One that is already whole only gets a new record."""

        def write(url: str) -> None:
            if not self._is_whole(tokenizer.hash):
                tokenizer.save(storage.join(url, "versions", tokenizer.hash))
            if held_out:
                write_table(storage.join(url, HISTORY, f"{tokenizer.hash}.parquet"), held_out)

        place_all(self._output.fence, self._output.stage(write, last=HEADER))
        self._output.remove(DRAFTS)
        self.write_record(record)

    def write_record(self, record: Record) -> None:
        self._write(record, f"{HISTORY}/{record.version}.json")

    def point(self, pointer: Pointer) -> None:
        self._write(pointer, LATEST)

    def _is_whole(self, version: str) -> bool:
        try:
            return self.load(version).hash == version
        except MorphtokError:
            return False

    def _write(self, content: BaseModel, name: str) -> None:
        self._output.fence.write(name, f"{content.model_dump_json()}\n".encode())
