"""Reading the grammar's tables, so that every mistake is reported with its file and line."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from morphtok_core.errors import MorphtokError
from morphtok_core.morphology import marks
from morphtok_core.textio.files import read_text

NOTHING = "∅"


@dataclass(frozen=True)
class Row:
    """One line of a table. Its methods return a column, checked."""

    where: str
    cells: dict[str, str]

    def error(self, problem: str) -> MorphtokError:
        return MorphtokError(f"{self.where}: {problem}")

    def text(self, column: str) -> str:
        return self.cells[column].replace(NOTHING, "")

    def items(self, column: str) -> list[str]:
        """A list separated by spaces, in which `∅` is the empty string."""
        return [item.replace(NOTHING, "") for item in self.cells[column].split()]

    def choices(self, column: str, allowed: Collection[str]) -> list[str]:
        chosen = self.text(column).split()
        for item in chosen:
            if item not in allowed:
                raise self.error(f"`{item}` under {column} must be one of: {', '.join(allowed)}.")
        return chosen

    def choice(self, column: str, allowed: Collection[str]) -> str:
        chosen = self.choices(column, allowed)
        if len(chosen) != 1:
            raise self.error(f"{column} must be exactly one of: {', '.join(allowed)}.")
        return chosen[0]

    def analyses(self, column: str) -> list[str]:
        """A list of words or affixes with their marks."""
        return [self.analysis(item) for item in self.items(column)]

    def analysis(self, item: str) -> str:
        inner = item.removesuffix("+").removesuffix("=")
        if item and not marks.is_analysis(inner[1:] if item[0] in marks.MARKS else inner):
            raise self.error(
                f"`{item}` must be lower-case letters, with one of {marks.MARKS} at each cut."
            )
        return item

    def number(self, column: str) -> int | None:
        text = self.text(column)
        if text and not text.isdecimal():
            raise self.error(f"`{text}` under {column} must be a whole number or {NOTHING}.")
        return int(text) if text else None

    def pattern(self, column: str) -> re.Pattern[str]:
        try:
            return re.compile(self.text(column))
        except re.error as error:
            raise self.error(f"{column} is not a regular expression: {error}.") from error


def read_table(path: Path, *columns: str) -> Iterator[Row]:
    """Yield the rows of a table whose columns are separated by one or more tabs."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not (line := line.partition("#")[0].strip()):
            continue
        cells = re.split(r"\s*\t\s*", line)
        row = Row(f"{path}, line {number}", dict(zip(columns, cells, strict=False)))
        if len(cells) != len(columns):
            raise row.error(
                f"has {len(cells)} columns where {len(columns)} are expected "
                f"({', '.join(columns)}). Separate them with tabs; write {NOTHING} for none."
            )
        yield row
