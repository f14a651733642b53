"""Input files, and the splits of them that tasks read."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from morphtok_core import storage
from morphtok_core.corpus.filters import Filter

FieldPath = tuple[str, ...]
# The last three are plain text, named after what one document is.
Format = Literal["parquet", "arrow", "jsonl", "json", "csv", "paragraph", "line", "file"]


@dataclass(frozen=True)
class Layout:
    """How a file is read, as planning found from its first records."""

    format: Format
    compression: str | None = None
    encoding: str = "utf-8"
    mac_line_ends: bool = False
    text_field: FieldPath = ()
    filters: tuple[tuple[Filter, FieldPath], ...] = ()
    # CSV and TSV.
    separator: str = ","
    header_line: int = 0
    padded: bool = False
    quoted: bool = True

    @property
    def fields(self) -> list[FieldPath]:
        """The text field, then each filter's."""
        return [self.text_field, *(path for _, path in self.filters)]


@dataclass(frozen=True)
class InputFile:
    source: int
    path: str
    """Relative to the source, so that moving a corpus changes no document's identity."""
    url: str
    size: int
    stamp: str
    """Changes when the content does: the ETag or the modification time."""
    layout: Layout = Layout("file")

    @property
    def name(self) -> str:
        return storage.redact(self.url)


@dataclass(frozen=True)
class Split:
    """Row groups of a Parquet file, or the records that begin in a range of bytes."""

    file: InputFile
    start: int
    end: int
    size: int
    """An estimate of the bytes of text."""
    first_record: int | None = 0
    first_line: int = 1

    @property
    def key(self) -> str:
        return f"{self.file.source}:{self.file.path}:{self.start}-{self.end}"

    @property
    def needs_numbering(self) -> bool:
        """Whether this is one of a file's byte ranges, not yet through `number_splits`."""
        return self.first_record is None

    @property
    def place(self) -> str:
        """The file's name, and the offset that line numbers count from until they are known."""
        late = self.needs_numbering and self.start
        return f"{self.file.name} (after byte {self.start:,})" if late else self.file.name


def number_splits(splits: Iterable[Split], counts: Mapping[str, Sequence[int]]) -> list[Split]:
    """Number a plan's splits, given `count_records` by key for those that need it."""
    numbered = []
    record, line = 0, 1
    for split in splits:
        if split.needs_numbering:
            if split.start == 0:
                record, line = 0, 1
            records, lines = counts[split.key]
            split = replace(split, first_record=record, first_line=line)
            record, line = record + records, line + lines
        numbered.append(split)
    return numbered
