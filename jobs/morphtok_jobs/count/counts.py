"""`counts/counts.json`: what was counted, and where the tables are."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from morphtok_core import storage
from morphtok_core.versions import parse_versioned
from morphtok_jobs.count.tables import Tables
from morphtok_jobs.inputs import relative_needs

FILE = "counts.json"
FORMAT_VERSION = 1


class Totals(BaseModel):
    train_documents: int = 0
    train_bytes: int = 0
    val_documents: int = 0
    val_bytes: int = 0

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(**{name: value + getattr(other, name) for name, value in self})


class CountedFile(BaseModel):
    source: int
    url: str
    splits: list[str]  # paths within counts/


class Counts(BaseModel):
    format_version: int = FORMAT_VERSION
    fingerprint: str
    sources: list[Totals]
    tables: Tables
    files: list[CountedFile]
    records: dict[str, Any]

    @property
    def total(self) -> Totals:
        return sum(self.sources, Totals())


def mix_scales(shares: Sequence[float], sources: Sequence[Totals]) -> list[float]:
    """Return what gives each source its share of the training text. The least is 1.

    There are no tokens before there is a vocabulary, so bytes stand in for them.
    """
    if not shares:
        return [1] * len(sources)
    needs = relative_needs(shares, [source.train_bytes for source in sources])
    return [need / min(needs) for need in needs]


def read_counts(folder: str) -> Counts | None:
    """Return None if the file is missing or damaged, since it can be made again."""
    url = storage.join(folder, FILE)
    try:
        content = parse_versioned(storage.read_bytes(url), storage.redact(url), FORMAT_VERSION)
        return Counts.model_validate(content)
    except (storage.NotFoundError, ValueError):
        return None
