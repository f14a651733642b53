"""Input files, and the splits of them that tasks read."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

import pyarrow as pa

from morphtok_core import storage
from morphtok_core.corpus.filters.conditions import Filter

FieldPath = tuple[str, ...]
# The last three are plain text, named after what one document is.
Format = Literal["parquet", "arrow", "jsonl", "json", "csv", "paragraph", "line", "file"]


class _Url:
    """It is read as a filter's field is, but a value that is no text is only a missing URL."""

    type = pa.binary()

    def convert(self, value: object) -> bytes | None:
        return value.encode(errors="replace") if isinstance(value, str) else None


Column = Filter | _Url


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
    url_field: FieldPath = field(default=(), repr=False)  # Stored work is named after the `repr`.

    @property
    def columns(self) -> list[Column]:
        """How each field but the text is read: the filters' fields, and then the URL."""
        return [*(condition for condition, _ in self.filters), *[_Url()] * bool(self.url_field)]

    @property
    def fields(self) -> list[FieldPath]:
        """The text field, then that of each of `columns`."""
        paths = [self.text_field, *(path for _, path in self.filters)]
        return paths + [self.url_field] * bool(self.url_field)


class Fingerprint(NamedTuple):
    """What tells a file from another of its size, on any node."""

    kind: str
    """What was hashed of a file on a disk, `whole` or `parts`, or else the store's own key."""
    value: str
    host: str = ""
    """The machine on whose disk the file's stamp was read."""


@dataclass
class Bookmark:
    """How far a reader has come, in the units of its split."""

    place: float = 0
    used: float = 1
    """The share of all that it has taken which it has handed on, if it reads far ahead."""
    step: int | None = None
    """The most bytes to take from the file at once, if the place must be exact."""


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
    fingerprint: Fingerprint | None = field(default=None, repr=False, compare=False)
    head: bytes = field(default=b"", repr=False, compare=False)
    """Its first bytes, which planning holds while it looks at them in several ways."""
    bookmark: Bookmark | None = field(default=None, repr=False, compare=False)

    @property
    def etag(self) -> str | None:
        """The ETag that every read asks for, where the store can be asked."""
        has_one = self.fingerprint and self.fingerprint.kind == "ETag"
        return self.stamp if has_one and self.url.startswith(("s3://", "s3a://")) else None

    @property
    def name(self) -> str:
        return storage.redact(self.url)

    def read_as(self, **changes: Any) -> Self:
        return replace(self, layout=replace(self.layout, **changes))


class Duplicates(NamedTuple):
    """The bytes of a file that list a split's duplicates, by their places among its records."""

    url: str
    start: int
    end: int
    checksum: str
    effect: str
    """A checksum of only which records go and why, after which the split's counts are named."""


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
    file_number: int = 0
    """The file's place among those of the corpus."""
    stored: int = 0
    """Its share of the file's bytes, in which progress is shown."""
    duplicates: Duplicates | None = None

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


def locate_splits(splits: Sequence[Split], files: Sequence[InputFile]) -> list[Split]:
    """Give all the splits of `files` their `file_number` and `stored`."""
    numbers, sizes = {file.url: number for number, file in enumerate(files)}, Counter[str]()
    for split in splits:
        sizes[split.file.url] += split.size
    return [
        replace(
            split,
            file_number=numbers[split.file.url],
            stored=split.file.size * split.size // max(sizes[split.file.url], 1),
        )
        for split in splits
    ]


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
