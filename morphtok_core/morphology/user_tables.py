"""A user's table of words, with their categories and their cuts."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from morphtok_core.errors import MorphtokError
from morphtok_core.morphology import marks
from morphtok_core.morphology.index import MAX_WORD
from morphtok_core.textfiles import read_text

_COLUMNS = ["word", "category", "segmentation"]
_PRINTED_CUT = re.compile(r"\s*##|\s+")  # As `morphtok segment` prints it.


class UserRow(NamedTuple):
    """A row has a category, an analysis or both. Its language checks the category."""

    word: str  # In lower case.
    category: str
    analysis: str  # The word with a mark at each cut.
    url: str
    line: int

    def error(self, problem: str) -> MorphtokError:
        return MorphtokError(f"{self.url}, line {self.line}: {problem}")


def read_user_table(url: str) -> list[UserRow]:
    if not (rows := list(_read(url))):
        raise MorphtokError(f"{url}: has no words. Write one a row: {', '.join(_COLUMNS)}.")
    return rows


def _read(url: str) -> Iterator[UserRow]:
    text = unicodedata.normalize("NFC", read_text(url)).lower()
    text = re.sub(r"(?m)^\"?(#|sep=).*", "", text)
    delimiter = next((mark for mark in "\t;," if mark in text), "\t")
    # No cell can hold a delimiter, so a spreadsheet's quotes are only decoration.
    rows = [
        [cell.strip().strip('"').strip() for cell in line.split(delimiter)]
        for line in text.split("\n")
    ]
    header = next((number for number, cells in enumerate(rows, 1) if _is_header(cells)), 0)
    columns = _COLUMNS
    for number, cells in enumerate(rows, 1):
        is_title = number < header and sum(map(bool, cells)) == 1
        if _is_header(cells):
            columns = cells
        elif any(cells) and not is_title:
            where = f"{url}, line {number}"
            if any(cells[len(columns) :]):
                raise MorphtokError(f"{where}: has more columns than {', '.join(columns)}.")
            row = dict(zip(columns, cells, strict=False))
            yield _row(url, number, *(row.get(name, "") for name in _COLUMNS))


def _is_header(cells: list[str]) -> bool:
    return "word" in cells and ("category" in cells or "segmentation" in cells)


def _row(url: str, line: int, word: str, category: str, segmentation: str) -> UserRow:
    analysis = _PRINTED_CUT.sub("-", segmentation)
    if not marks.WORD.fullmatch(word) or len(word) > MAX_WORD:
        problem = (
            f"`{word}` is not one word of at most {MAX_WORD} Latin letters. "
            f"A row is {', '.join(_COLUMNS)}, separated by tabs."
        )
    elif not category and not analysis:
        problem = f"`{word}` needs a category, a segmentation or both, after a tab."
    elif analysis and not (marks.is_analysis(analysis) and marks.spell(analysis) == word):
        problem = f"`{segmentation}` does not spell `{word}`. Write the word with - at each cut."
    else:
        return UserRow(word, category, analysis, url, line)
    raise MorphtokError(f"{url}, line {line}: {problem}")
