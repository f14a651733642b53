"""`counts/counts.json`: what was counted, and where the tables are."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.versions import parse_versioned
from morphtok_jobs.count.tables import Tables
from morphtok_jobs.tasks.corpus import relative_needs

FILE = "counts.json"
FORMAT_VERSION = 1
_MOST_BYTES = 1 << 55  # No count exceeds the bytes, and counts are summed in 256ths, in 63 bits.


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
    scales = [need / min(needs) for need in needs]
    if sum(x * s.train_bytes for x, s in zip(scales, sources, strict=True)) >= _MOST_BYTES:
        least = scales.index(1)
        raise MorphtokError(
            f"--share: source {least + 1} has too small a share ({shares[least]:.3g}) for a "
            "vocabulary to be learnt on the mix. Raise it, or leave that --input out."
        )
    return scales


def read_counts(folder: str) -> Counts | None:
    """Return None if the file is missing or damaged, since it can be made again."""
    url = storage.join(folder, FILE)
    try:
        content = parse_versioned(storage.read_bytes(url), storage.redact(url), FORMAT_VERSION)
        return Counts.model_validate(content)
    except (storage.NotFoundError, ValueError):
        return None
