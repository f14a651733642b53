"""Result tables, readable in a terminal and valid as Markdown."""

from collections.abc import Mapping, Sequence


def format_table(rows: Sequence[Mapping[str, str]]) -> str:
    """Lay out rows under the union of their keys. A missing cell is a dash."""
    columns = list(dict.fromkeys(key for row in rows for key in row))
    cells = [[row.get(column, "-").replace("|", r"\|") for column in columns] for row in rows]
    widths = [max(map(len, column)) for column in zip(columns, *cells, strict=True)]
    lines = [columns, ["-" * width for width in widths], *cells]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
