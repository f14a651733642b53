"""Tables in text, as people and spreadsheets save them: which separator, and which header.

>>> table = read_table("lexicon.tsv", lambda header: "word" in header.names)
>>> table.header.names, next(table.rows)
(['word', 'category'], (2, ['casa', 'noun']))
"""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, takewhile

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.textio.files import read_text

Row = tuple[int, list[str]]
"""The line on which a row begins, from 1, and its cells."""

# Spreadsheets put titles, export details and `sep=;` above the header.
_HEADER_WITHIN_LINES = 20
_SAMPLED_ROWS = 50
# Python's limit, 128 KB, is global and far too low.
_NO_FIELD_LIMIT = 2**31 - 1
_COMMENT = re.compile(r'(?mi)^[^\S\n]*"?(#|sep=).*')
_NUMBER = re.compile(r"[-+(]?[$€]?[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?\s*[%$€]?\)?")


@dataclass(frozen=True)
class Dialect:
    separator: str
    padded: bool = False
    """Whether a space follows each separator."""

    def reader(
        self, lines: Iterable[str], quoted: bool = True, strict: bool = False
    ) -> Iterator[list[str]]:
        csv.field_size_limit(_NO_FIELD_LIMIT)
        return csv.reader(
            lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            skipinitialspace=self.padded,
            strict=strict,
        )


@dataclass(frozen=True)
class Header:
    """A line that may be the header, cut at one of the separators."""

    lines: Sequence[str]
    number: int
    """Its place in `lines`, from 0."""
    dialect: Dialect

    @cached_property
    def cells(self) -> list[str]:
        return next(self.dialect.reader([self.lines[self.number]]), [])

    @cached_property
    def names(self) -> list[str]:
        """The cells in lower case, without the spaces around them."""
        return [cell.strip().lower() for cell in self.cells]

    @cached_property
    def below(self) -> list[list[str]]:
        """The first rows under it, spelt as `names` is."""
        rows = self.dialect.reader(self.lines[self.number + 1 :])
        tidy = ([cell.strip().lower() for cell in row] for row in rows)
        return list(islice(filter(any, tidy), _SAMPLED_ROWS))

    def heads_a_table(self) -> bool:
        """Whether it names several columns, and the rows under it have just those."""
        width = max((place for place, name in enumerate(self.names, 1) if name), default=0)
        fitting = sum(len(row) >= width and not any(row[width:]) for row in self.below)
        return width > 1 and fitting > 0.75 * len(self.below)

    def column(self, place: int) -> list[str]:
        """The filled cells under one name, without those of a repeated header."""
        rows = (row for row in self.below if not repeats(row, set(self.names)))
        return [cell for row in rows for cell in row[place : place + 1] if cell]

    def is_in_a_cell(self) -> bool:
        return "".join(self.lines[: self.number]).count('"') % 2 == 1


@dataclass(frozen=True)
class Table:
    """Its cells are trimmed and in NFC. Comments and empty rows are left out."""

    dialect: Dialect
    header: Header | None
    above: list[Row]
    """What stands above the header, such as a title."""
    rows: Iterator[Row]
    """The rows under the header, or all rows if there is none."""


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def repeats(row: list[str], names: set[str]) -> bool:
    """Whether a row is the header again, in any order, as in files that were joined with `cat`."""
    first = unmarked(row[0])
    return first in names and {first, *row[1:]} == names


def unmarked(cell: str) -> str:
    """Drop a byte-order mark, and the quotation marks that it hid from the parser."""
    return cell[1:].strip('"') if cell.startswith("\ufeff") else cell


def find_header(
    lines: Sequence[str], is_header: Callable[[Header], bool], separators: str
) -> Header | None:
    """Return the first line that `is_header` accepts, unless it is a title above a better one.

    `lines` have no line ends. Of separators that cut a line alike, the earliest is taken.
    """
    accepted = []
    for number, line in enumerate(lines[:_HEADER_WITHIN_LINES]):
        cuts = (Header(lines, number, _dialect(line, separator)) for separator in separators)
        accepted += sorted(filter(is_header, cuts), key=lambda header: -len(header.cells))
    for header in accepted:
        may_be_data = header.is_in_a_cell() or any(map(is_number, header.names))
        if (header is accepted[0] or not may_be_data) and header.heads_a_table():
            return header
    return next(iter(accepted), None)


def read_table(url: storage.Location, is_header: Callable[[Header], bool]) -> Table:
    """Read a table that fits in memory. A line that starts with `#` is a comment."""
    text = _COMMENT.sub("", unicodedata.normalize("NFC", read_text(url)))
    lines = text.split("\n", 1000)[:1000]
    # The separator is the one that the most lines hold. Commas come last, being common in cells.
    separators = sorted("\t;|,", key=lambda mark: -sum(mark in line.strip() for line in lines))
    header = find_header(lines, is_header, "".join(separators))
    dialect = header.dialect if header else _dialect("\n".join(lines), separators[0])
    rows = _rows(text, dialect, storage.redact(url))
    above: list[Row] = []
    if header:  # The header's own row ends `takewhile`, and so is dropped.
        above = list(takewhile(lambda row: row[0] <= header.number, rows))
    return Table(dialect, header, above, rows)


def _dialect(text: str, separator: str) -> Dialect:
    followers = set(re.findall(rf"[{separator}](.)", text))
    padded = separator != "\t" and followers == {" "}
    return Dialect(separator, padded)


def _rows(text: str, dialect: Dialect, name: str) -> Iterator[Row]:
    # Spaces may stand between a cell's quotation marks and the separator.
    text = re.sub(rf'" +(?=[{dialect.separator}\n]|\Z)', '"', text)
    reader = csv.reader(
        io.StringIO(text), delimiter=dialect.separator, skipinitialspace=True, strict=True
    )
    line = 1
    try:
        for row in reader:
            if any(cells := [unmarked(cell).strip() for cell in row]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise MorphtokError(
            f"{name}, line {line}: a quotation mark is out of place ({error}). "
            "Close it at the end of its cell, or remove it."
        ) from error
