"""The layout of tables, sizes and times, for people."""

import re
from collections.abc import Mapping, Sequence

_MISSING = "-"
_NUMBER = re.compile(r"[-+]?\d[\d,.]*%?( ± [\d.]+%?)?")


def format_table(rows: Sequence[Mapping[str, str]], *, markdown: bool = False) -> str:
    """Lay out rows under the union of their keys, with columns of numbers aligned right.

    A missing cell is a dash. With `markdown`, the table has bars and a rule under its heading.

    >>> print(format_table([{"kind": "morph", "entries": "31,000"}, {"kind": "word"}]))
    kind      entries
    morph      31,000
    word            -
    """
    from tabulate import tabulate  # Here, so that no Spark worker waits for it.

    names = list(dict.fromkeys(name for row in rows for name in row))
    cells = [[row.get(name, _MISSING) for name in names] for row in rows]
    sides = ["right" if _holds_numbers(column) else "left" for column in zip(*cells, strict=True)]
    if markdown:
        names, *cells = ([cell.replace("|", r"\|") for cell in line] for line in [names, *cells])
    style = "github" if markdown else "plain"
    return tabulate(cells, names, style, disable_numparse=True, colalign=sides)


def format_size(size: int) -> str:
    for unit, scale in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return format_count(size, "byte")


def format_count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def format_duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"


def _holds_numbers(column: Sequence[str]) -> bool:
    given = [cell for cell in column if cell not in ("", _MISSING)]
    return bool(given) and all(map(_NUMBER.fullmatch, given))
