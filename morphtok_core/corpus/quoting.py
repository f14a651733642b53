"""How a table treats quotation marks, which its first rows need not show."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from morphtok_core.delimited import Dialect

# A mark in a quoted cell is doubled by most programs and follows a backslash in Spark's files.
# Many TSV files quote nothing, so that a mark is only text.
Quoting = Literal["doubled", "backslash", "none"]
# So many well-quoted rows are no accident of a file that quotes nothing.
_CONVINCING_ROWS = 50
_SPARK_PART = re.compile(r"part-\d+-.*c\d{3}\.csv")


class _Trial(NamedTuple):
    bad_lines: int
    quoted_rows: int
    has_inner_marks: bool
    spans_lines: bool


def reader(lines: Iterable[str], dialect: Dialect, quoting: Quoting) -> Iterator[list[str]]:
    """Return a strict reader, which takes no line before it needs it."""
    if quoting == "backslash":
        lines = _with_doubled_marks(lines, dialect)
    return dialect.reader(lines, quoted=quoting != "none", strict=True)


def possible(dialect: Dialect, header: str, name: str = "") -> list[Quoting]:
    """Return the ways in which such a table may quote, the likeliest first."""
    is_sparks = _SPARK_PART.search(name)
    ways: list[Quoting] = ["backslash", "doubled"] if is_sparks else ["doubled", "backslash"]
    quotes_names = re.search(r'(^|\t)"', header)
    return [*ways, "none"] if dialect.separator == "\t" and not quotes_names else ways


def narrow(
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

    rows = reader(take(), dialect, way)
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
