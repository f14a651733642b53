"""The layout of text tables."""

import re
from collections.abc import Mapping, Sequence

from tabulate import tabulate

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
    names = list(dict.fromkeys(name for row in rows for name in row))
    cells = [[row.get(name, _MISSING) for name in names] for row in rows]
    sides = ["right" if _holds_numbers(column) else "left" for column in zip(*cells, strict=True)]
    if markdown:
        names, *cells = ([cell.replace("|", r"\|") for cell in line] for line in [names, *cells])
    style = "github" if markdown else "plain"
    return tabulate(cells, names, style, disable_numparse=True, colalign=sides)


def _holds_numbers(column: Sequence[str]) -> bool:
    given = [cell for cell in column if cell not in ("", _MISSING)]
    return bool(given) and all(map(_NUMBER.fullmatch, given))
