"""CSV and TSV with a header row, in each of the ways that programs quote a cell.

Python's `csv` parses them. pyarrow's reader would swallow the rows after an unclosed quotation
mark, and drop the backslashes of Spark's unquoted cells. `csv.Sniffer` fails under a title.
"""

import csv
import io
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import dropwhile, islice
from typing import Literal, NamedTuple

from morphtok_core.corpus import tally
from morphtok_core.corpus.faults import DamagedFileError, record_too_large
from morphtok_core.corpus.fields import find_text_field
from morphtok_core.corpus.formats.lines import read_blocks
from morphtok_core.corpus.formats.rows import BATCH_BYTES, Rows
from morphtok_core.corpus.splits import Layout, Split
from morphtok_core.textio.tables import Dialect, Header, find_header, is_number, repeats, unmarked

# A mark in a quoted cell is doubled by most programs and follows a backslash in Spark's files.
# Many TSV files quote nothing, so that a mark is only text.
Quoting = Literal["doubled", "backslash", "none"]
# So many well-quoted rows are no accident of a file that quotes nothing.
_CONVINCING_ROWS = 50
_SPARK_PART = re.compile(r"part-\d+-.*c\d{3}\.csv")

_SEPARATORS = ",;\t|"
# While a file's way of quoting is open, it is judged on this much text ahead of the reader.
_LOOKAHEAD_BYTES = 1 << 20
_GLANCE = 16 << 10  # characters
_LABEL = re.compile(r"[!-~]{1,12}")
# A comment, Excel's `sep=;` or an empty row.
_NO_ROW = re.compile(r'(?i)\s*"?(#|sep=)|[\s",;|]*$')


class _Trial(NamedTuple):
    bad_lines: int
    quoted_rows: int
    has_inner_marks: bool
    spans_lines: bool


def _quoted_reader(lines: Iterable[str], dialect: Dialect, quoting: Quoting) -> Iterator[list[str]]:
    """Return a strict reader, which takes no line before it needs it."""
    if quoting == "backslash":
        lines = _with_doubled_marks(lines, dialect)
    return dialect.reader(lines, quoted=quoting != "none", strict=True)


def _possible_quotings(dialect: Dialect, header: str, name: str = "") -> list[Quoting]:
    """Return the ways in which such a table may quote, the likeliest first."""
    is_sparks = _SPARK_PART.search(name)
    ways: list[Quoting] = ["backslash", "doubled"] if is_sparks else ["doubled", "backslash"]
    quotes_names = re.search(r'(^|\t)"', header)
    return [*ways, "none"] if dialect.separator == "\t" and not quotes_names else ways


def _narrow_quotings(
    ways: Sequence[Quoting], lines: Sequence[str], whole: bool, dialect: Dialect, width: int
) -> list[Quoting]:
    """Return those of `ways` that `lines` leave possible, the likeliest first.

    The lines begin with a row of `width` cells. Unless they are `whole`, the last row may be cut.
    """
    text = "".join(lines)
    tried = [way for way in ways if way != "backslash" or '\\"' in text]
    if '"' not in text or (len(tried) < 2 and '""' not in text):
        return list(ways)
    trials = {way: _try(way, lines, whole, dialect, width) for way in tried}
    best = min(trials, key=lambda way: trials[way].bad_lines)
    trial = trials[best]
    if best == "none" or trial.has_inner_marks:
        return [best]
    if "none" in trials and trials["none"].bad_lines == trial.bad_lines:
        # Lines that are each a whole row were not one cell between two stray marks.
        if trial.spans_lines and width > 1:
            return ["none"]
        if trial.quoted_rows < _CONVINCING_ROWS:
            return list(ways)
    worse = [way for way in trials if trials[way].bad_lines > trial.bad_lines]
    return [way for way in ways if way not in (*worse, "none")]


def _try(way: Quoting, lines: Sequence[str], whole: bool, dialect: Dialect, width: int) -> _Trial:
    taken: list[str] = []

    def take() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    rows = _quoted_reader(take(), dialect, way)
    bad = quoted = done = 0
    has_inner_marks = spans_lines = False
    while done < len(lines):
        try:
            row = next(rows)
        except csv.Error:
            row = []
        text, count = "".join(taken), len(taken)
        taken.clear()
        done += count
        if not text.strip() or (done == len(lines) and not whole and not row):
            continue
        marked = [cell for cell in row if '"' in cell and way != "none"]
        is_written_so = all(_as_written(cell, way) in text for cell in marked)
        # In a CSV, a mark in the middle of an unquoted cell has no other reading.
        if len(row) < width or any(row[width:]) or not (is_written_so or dialect.separator != "\t"):
            bad += count
        else:
            quoted += '"' in text
            has_inner_marks |= bool(marked) and is_written_so
            spans_lines |= count > 1
    return _Trial(bad, quoted, has_inner_marks, spans_lines)


def _as_written(cell: str, way: Quoting) -> str:
    escaped = cell.replace('"', '""') if way == "doubled" else re.sub(r'["\\]', r"\\\g<0>", cell)
    return f'"{escaped}"'


def _with_doubled_marks(lines: Iterable[str], dialect: Dialect) -> Iterator[str]:
    """Python's `escapechar` will not do: Spark escapes nothing in a cell that it does not quote."""
    start = rf"(?:^|(?<=[{dialect.separator}])){' *' * dialect.padded}"
    cell = re.compile(rf'(?s)({start}")((?:[^"\\]++|\\.?)*+)("?)')
    is_open = False

    def rewrite(match: re.Match[str]) -> str:
        nonlocal is_open
        is_open = not match[3]
        content = re.sub(r'\\(["\\])', lambda pair: '""' if pair[1] == '"' else "\\", match[2])
        return match[1] + content + match[3]

    for line in lines:
        reopening = '"' * is_open
        yield cell.sub(rewrite, reopening + line)[len(reopening) :]


def find_dialect(
    layout: Layout, head: str, whole: bool, text_field: str | None, tabs_first: bool
) -> tuple[Layout, list[str], list[list[str]]]:
    """Return the layout with its separator and header line, the columns' names and some rows.

    `head` is the start of the file, or all of it if `whole`.
    """
    separators = "\t" + _SEPARATORS if tabs_first else _SEPARATORS
    lines = head.replace("\r", "").split("\n")
    if (header := _find_header(lines, separators, text_field)) is None:
        return layout, [], []
    dialect, width = header.dialect, len(header.cells)
    rest = [f"{line}\n" for line in lines[header.number : None if whole else -1]]
    way = _narrow_quotings(
        _possible_quotings(dialect, lines[header.number]), rest, whole, dialect, width
    )[0]
    layout = replace(
        layout,
        separator=dialect.separator,
        header_line=header.number,
        padded=dialect.padded,
        quoted=way != "none",
    )
    return layout, header.cells, [row for row in header.below if len(row) == width]


def looks_like_a_table(head: str, text_field: str | None) -> bool:
    """Whether the first line names the text among several columns, which the next lines have."""
    lines = head[:_GLANCE].splitlines() or [""]
    cuts = (Header(lines, 0, Dialect(separator)) for separator in _SEPARATORS)
    return any(_text_column(cut, text_field) is not None and cut.heads_a_table() for cut in cuts)


def _text_column(header: Header, text_field: str | None) -> int | None:
    path = find_text_field([(cell,) for cell in header.cells], text_field)
    return header.cells.index(path[0]) if path else None


def _find_header(lines: list[str], separators: str, text_field: str | None) -> Header | None:
    """Return the line that names the text, unless it may be a row in which `text` is a value."""
    found = find_header(lines, lambda line: _text_column(line, text_field) is not None, separators)
    if found is None:
        return find_header(lines, lambda line: any(line.names), separators)
    place = _text_column(found, text_field) or 0
    columns = [found.column(other) for other in range(len(found.names))]
    looks_like_data = found.names[place] in columns[place] or any(map(is_number, found.names))
    sizes = [sum(map(len, cells)) for cells in columns]
    # Under such a value stand other labels, and the documents are in a longer column.
    tops_labels = not (text_field or " " in "".join(columns[place]) or sizes[place] == max(sizes))

    def is_rival(line: Header) -> bool:
        if line.number >= found.number:
            return False
        # A title leaves cells empty. A header does so only first, for pandas' index, or last.
        is_full = all(dropwhile(lambda name: not name, reversed(line.names[1:])))
        is_title = len(found.names) == 1 and line.number == found.number - 1
        is_row = not (is_title or _NO_ROW.match(lines[line.number]))
        return (is_full and line.heads_a_table()) or (is_row and not found.heads_a_table())

    if (rival := find_header(lines, is_rival, separators)) is None:
        is_short = not text_field and all(map(_LABEL.fullmatch, columns[place]))
        return None if looks_like_data and (tops_labels or is_short) else found
    if looks_like_data or tops_labels or found.is_in_a_cell():
        return rival
    tops_numbers = any(cells and all(map(is_number, cells)) for cells in columns)
    is_set_apart = any(map(_NO_ROW.match, lines[rival.number : found.number]))
    return found if text_field or tops_numbers or is_set_apart else rival


def read_rows(split: Split, limit: int) -> Iterator[Rows]:
    layout = split.file.layout
    rows = _rows(split, limit)
    _, header = next(rows)
    if header is None:
        raise DamagedFileError(split.file.name, "its header row is badly quoted")
    names, columns = set(header), _columns(header, layout)
    records: list[list[object] | str] = []
    lines, size = [], 0
    for line, row in rows:
        if row and repeats(row, names):
            columns = _columns([unmarked(row[0]), *row[1:]], layout)
            records.append(tally.REPEATED_HEADER)
        else:
            records.append(_record(row, len(header), columns))
        lines.append(line)
        size += 64 + sum(map(len, row or ()))
        if size >= BATCH_BYTES:
            yield Rows.from_values(records, lines, layout.columns)
            records, lines, size = [], [], 0
    if records:
        yield Rows.from_values(records, lines, layout.columns)


def _columns(header: list[str], layout: Layout) -> list[int | None]:
    return [header.index(path[0]) if path[0] in header else None for path in layout.fields]


def _record(row: list[str] | None, width: int, columns: list[int | None]) -> list[object] | str:
    if row is None:
        return tally.BAD_QUOTES
    # A stray separator or line break would otherwise cut a document short unnoticed.
    if len(row) < width or any(row[width:]):
        return tally.BAD_COLUMNS
    text, *fields = ("" if column is None else row[column] for column in columns)
    return [text.encode("utf-8", "surrogateescape"), *(field.strip() or None for field in fields)]


def _rows(split: Split, limit: int) -> Iterator[tuple[int, list[str] | None]]:
    """Yield each row from the header on, with its first line. None is a badly quoted row."""
    file, layout = split.file, split.file.layout
    taken = used = 0

    def every_line() -> Iterator[bytes]:
        nonlocal taken
        for block in read_blocks(split, limit):
            taken += len(block.data)
            yield from io.BytesIO(block.data)

    unread = islice(every_line(), layout.header_line, None)
    ahead = deque(islice(unread, 1))
    first_line = next_line = layout.header_line
    row_bytes = 0

    def lines() -> Iterator[str]:
        nonlocal next_line, row_bytes
        while line := ahead.popleft() if ahead else next(unread, b""):
            next_line, row_bytes = next_line + 1, row_bytes + len(line)
            if row_bytes > limit:
                raise record_too_large(f"{file.name}, line {first_line + 1}", limit)
            yield line.decode("utf-8", "surrogateescape")

    dialect = Dialect(layout.separator, layout.padded)
    header = b"".join(ahead).decode("utf-8", "replace")
    ways: list[Quoting] = ["none"]
    if layout.quoted:
        ways = _possible_quotings(dialect, header, file.path)
    reader = _quoted_reader(lines(), dialect, ways[0])
    width, look_again = len(next(dialect.reader([header]), [])), 0
    while True:
        first_line, row_bytes = next_line, 0
        if len(ways) > 1 and next_line >= look_again:
            whole = _fill(ahead, unread)
            text = [line.decode("utf-8", "surrogateescape") for line in ahead]
            ways = _narrow_quotings(ways, text, whole, dialect, width)
            reader = _quoted_reader(lines(), dialect, ways[0])
            # Before the end of what was judged, so that no row is judged only in part.
            look_again = next_line + (len(ahead) if whole else len(ahead) * 3 // 4)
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
            used += row_bytes
            if file.bookmark:
                file.bookmark.used = used / taken
            if any(cell.strip() for cell in row):
                yield first_line, row


def _fill(ahead: deque[bytes], unread: Iterator[bytes]) -> bool:
    """Read ahead, and return whether that reached the end of the file."""
    size = sum(map(len, ahead))
    while size < _LOOKAHEAD_BYTES and (line := next(unread, b"")):
        ahead.append(line)
        size += len(line)
    return size < _LOOKAHEAD_BYTES
