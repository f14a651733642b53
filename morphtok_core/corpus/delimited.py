"""CSV and TSV with a header row."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from morphtok_core.corpus import tally
from morphtok_core.corpus.faults import DamagedFileError, record_too_large
from morphtok_core.corpus.fields import find_text_field
from morphtok_core.corpus.lines import read_blocks
from morphtok_core.corpus.rows import BATCH_BYTES, Rows
from morphtok_core.corpus.splits import FieldPath, Layout, Split

_SEPARATORS = ",;\t|"
# Spreadsheets put titles, export details and `sep=;` above the header.
_HEADER_WITHIN_LINES = 20
# Python's limit, 128 KB, is global and far too low; `read_rows` enforces the user's.
_NO_FIELD_LIMIT = 2**31 - 1


def find_dialect(
    layout: Layout, head: str, whole: bool, text_field: str | None, tabs_first: bool
) -> tuple[Layout, list[FieldPath]]:
    """Return the layout with its separator and header line, and the columns' names.

    `head` is the start of the file, or all of it if `whole`.
    """
    separators = "\t" + _SEPARATORS if tabs_first else _SEPARATORS
    lines = head.split("\n")
    candidates: list[tuple[Layout, list[FieldPath]]] = []
    for number, line in enumerate(lines[:_HEADER_WITHIN_LINES]):
        for separator in separators:
            padded = separator != "\t" and line.count(f"{separator} ") == line.count(separator) > 0
            dialect = replace(layout, separator=separator, header_line=number, padded=padded)
            names = next(_reader([line.replace("\r", "")], dialect, strict=False), [])
            candidates.append((dialect, [(name,) for name in names]))
    headers = [pair for pair in candidates if find_text_field(pair[1], text_field)]
    layout, columns = min(
        headers or candidates, key=lambda pair: (pair[0].header_line, -len(pair[1]))
    )
    if layout.separator == "\t":
        layout = replace(
            layout, quoted=_is_quoted("\n".join(lines[layout.header_line :]), whole, layout)
        )
    return layout, columns


def _is_quoted(head: str, whole: bool, layout: Layout) -> bool:
    """Tell a TSV that quotes like CSV from one in which a quotation mark is only text."""
    head = head.replace("\r", "")
    rows = list(_reader(io.StringIO(head), layout, strict=False))
    if not whole:
        rows.pop()  # The head may end inside this row.
    cells = islice((cell for row in rows for cell in row if '"' in cell or "\n" in cell), 200)
    quoted_in_part = re.search(r'(?m)(^|\t)"[^"\t\n]*"[^"\t\n]', head)
    return not quoted_in_part and all('"' + c.replace('"', '""') + '"' in head for c in cells)


def _reader(lines: Iterable[str], layout: Layout, strict: bool = True) -> Iterator[list[str]]:
    csv.field_size_limit(_NO_FIELD_LIMIT)
    return csv.reader(
        lines,
        delimiter=layout.separator,
        quoting=csv.QUOTE_MINIMAL if layout.quoted else csv.QUOTE_NONE,
        skipinitialspace=layout.padded,
        strict=strict,
    )


def read_rows(split: Split, limit: int) -> Iterator[Rows]:
    layout = split.file.layout
    filters = [condition for condition, _ in layout.filters]
    rows = _rows(split, limit)
    _, header = next(rows)
    if header is None:
        raise DamagedFileError(split.file.name, "its header row is badly quoted")
    columns = [header.index(path[0]) if path[0] in header else None for path in layout.fields]
    records: list[list[object] | str] = []
    lines, size = [], 0
    for line, row in rows:
        records.append(_record(row, len(header), columns))
        lines.append(line)
        size += 64 + sum(map(len, row or ()))
        if size >= BATCH_BYTES:
            yield Rows.from_values(records, lines, filters)
            records, lines, size = [], [], 0
    if records:
        yield Rows.from_values(records, lines, filters)


def _record(row: list[str] | None, width: int, columns: list[int | None]) -> list[object] | str:
    if row is None:
        return tally.BAD_QUOTES
    # A stray separator or line break would otherwise cut a document short unnoticed.
    if len(row) < width or any(row[width:]):
        return tally.BAD_COLUMNS
    text, *fields = ("" if column is None else row[column] for column in columns)
    return [text.encode("utf-8", "surrogateescape"), *(field or None for field in fields)]


def _rows(split: Split, limit: int) -> Iterator[tuple[int, list[str] | None]]:
    """Yield each row from the header on, with its first line. None is a badly quoted row."""
    file = split.file
    first_line = next_line = file.layout.header_line
    row_bytes = 0

    def lines() -> Iterator[str]:
        nonlocal next_line, row_bytes
        every = (line for block in read_blocks(split, limit) for line in io.BytesIO(block.data))
        for line in islice(every, file.layout.header_line, None):
            next_line, row_bytes = next_line + 1, row_bytes + len(line)
            if row_bytes > limit:
                raise record_too_large(f"{file.name}, line {first_line + 1}", limit)
            yield line.decode("utf-8", "surrogateescape")

    reader = _reader(lines(), file.layout)
    while True:
        first_line, row_bytes = next_line, 0
        try:
            row = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if next_line - first_line > 1:  # There is no telling how many rows it swallowed.
                why = f"a quotation mark opened on line {first_line + 1} is not closed properly"
                raise DamagedFileError(file.name, why) from error
            yield first_line, None
        else:
            if any(cell.strip() for cell in row):
                yield first_line, row
