"""What a user can say about reading a corpus."""

from dataclasses import dataclass
from typing import Literal

from morphtok_core.corpus.filters.conditions import parse_filters
from morphtok_core.errors import MorphtokError

_LARGEST_LIMIT = 2_000_000_000  # pyarrow's JSON parser counts a block's bytes in 31 bits.


@dataclass(frozen=True)
class ReadOptions:
    text_field: str | None = None
    """The field or column that holds the text, dotted if nested. None finds it."""
    encoding: str | None = None
    """The encoding of text files that are neither UTF-8 nor marked as UTF-16 or UTF-32."""
    documents: Literal["auto", "paragraph", "line", "file"] = "auto"
    """What one document is in a plain text file."""
    filters: tuple[str, ...] = ()
    """Conditions on metadata that a record must meet, such as `int_score>=3`."""
    max_record_bytes: int = 256 << 20
    skip_damaged: bool = False
    with_urls: bool = False
    url_field: str | None = None
    """The field that holds a record's URL, if it has no usual name."""

    def __post_init__(self) -> None:
        parse_filters(self.filters)
        if not 1 <= self.max_record_bytes <= _LARGEST_LIMIT:
            raise MorphtokError(f"--max-record-bytes must be from 1 to {_LARGEST_LIMIT}.")
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
            except LookupError:
                raise MorphtokError(
                    f"--encoding {self.encoding}: no such encoding. "
                    "Common ones are windows-1252, iso-8859-15 and utf-16."
                ) from None
