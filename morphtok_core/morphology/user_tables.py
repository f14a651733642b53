"""A user's table of words, with their categories and their cuts."""

import logging
import re
from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import NamedTuple

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.morphology import marks
from morphtok_core.morphology.index import MAX_WORD, cuts_of
from morphtok_core.textio.tables import read_table

# Hyphens and zero-width joiners. Text is cut at them before any index is asked.
JOINERS = "-\u2010\u2011\u200c\u200d"
_JOINER = re.compile(f"[{JOINERS}]")
_COLUMNS = ["word", "category", "segmentation"]
_MARK = f"[{re.escape(marks.MARKS)}]"
_SPACED_MARK = re.compile(rf"\s*({_MARK})\s*")
_PRINTED_CUT = re.compile(r"\s*##|\s+")  # As `morphtok segment` prints it.
_JOINT = re.compile(f"[{JOINERS}{re.escape(marks.MARKS)}]{{2,}}|[{JOINERS}]")
_log = logging.getLogger(__name__)


class UserRow(NamedTuple):
    """A row has a category, an analysis or both. Its language checks the category."""

    word: str  # Folded by `marks.fold`.
    category: str
    analysis: str  # The word with a mark at each cut, and in place of each of its `JOINERS`.
    url: str
    line: int

    def error(self, problem: str) -> MorphtokError:
        return MorphtokError(f"{self.url}, line {self.line}: {problem}")


def read_user_table(url: str, *, any_alphabet: bool = False) -> list[UserRow]:
    """Words are Latin-1 letters, or with `any_alphabet` any letters, apostrophes and `JOINERS`."""
    rows = list(_rows_as_written(url))
    if not rows:
        raise MorphtokError(
            f"{storage.redact(url)}: has no words. Write one a row: {', '.join(_COLUMNS)}."
        )
    if not any(row.analysis for row in rows) and any(map(_has_cuts_for_category, rows)):
        rows = [row._replace(category="", analysis=row.category) for row in rows]
    return [_checked(row, any_alphabet) for row in rows]


def _rows_as_written(url: str) -> Iterator[UserRow]:
    name = storage.redact(url)
    table = read_table(url, lambda header: _is_header(header.names))
    # Above a header stand titles, or the rows of another table that was joined to this one.
    above = [
        (line, cells)
        for line, cells in table.above
        if _is_word(cells[0]) and any(cells[1:]) and not re.search(r"\d", "".join(cells))
    ]
    header = [(table.header.number + 1, table.header.names)] if table.header else []
    columns = _COLUMNS
    for line, cells in chain(above, header, table.rows):
        cell = dict(zip(columns, cells, strict=False)).get
        row = UserRow(cell("word", ""), cell("category", ""), cell("segmentation", ""), name, line)
        names = list(map(str.lower, cells))
        if _is_header(names) or (columns is _COLUMNS and _is_another_header(names)):
            _check_header(columns := names, row)
            continue
        if any(cells[len(columns) :]):
            raise row.error(f"has more columns than {', '.join(columns)}.")
        if "segmentation" not in columns:
            for column, text in zip(columns, cells, strict=False):
                if column not in _COLUMNS and _are_cuts(row.word, text):
                    raise row.error(
                        f"the column `{column}` holds cuts, such as `{text}`. Name it "
                        "`segmentation`, or add an empty column of that name to leave them out."
                    )
        yield row


def _is_header(names: list[str]) -> bool:
    return "word" in names and ("category" in names or "segmentation" in names)


def _is_another_header(names: list[str]) -> bool:
    """Whether it has one of our headings, and is not a row about `word` or `category`."""
    word, *others = names
    spells_no_word = word == "word" and any(others[1:2]) and not _analysis(word, others[1])
    return spells_no_word or any(name in _COLUMNS[1:] and name != word for name in others)


def _check_header(names: list[str], row: UserRow) -> None:
    if not _is_header(names) or any(names.count(column) > 1 for column in _COLUMNS):
        raise row.error(
            f"the header is `{', '.join(names)}`. It needs one column named `word`, and one "
            "named `category`, one named `segmentation` or both."
        )
    absent = [column for column in _COLUMNS if column not in names]
    if absent and (others := [name for name in names if name and name not in _COLUMNS]):
        problem = f"no column is named `{absent[0]}`, and `{'`, `'.join(others)}` is not read."
        _log.warning("%s", row.error(problem))


def _are_cuts(word: str, text: str) -> bool:
    return len(text) > len(word) and bool(_analysis(word, text))


def _has_cuts_for_category(row: UserRow) -> bool:
    """Whether the row has only two columns, as many analysers write: a word and its pieces."""
    return _are_cuts(row.word, row.category)


def _checked(row: UserRow, any_alphabet: bool) -> UserRow:
    word, category = marks.fold(row.word), " ".join(row.category.lower().split())
    analysis = row.analysis and _analysis(row.word, row.analysis)
    if len(word) > MAX_WORD or not _is_word(word):
        problem = (
            f"`{row.word}` is not one word of at most {MAX_WORD} letters. "
            f"A row is {', '.join(_COLUMNS)}, separated by tabs."
        )
    elif not any_alphabet and not marks.WORD.fullmatch(word):
        problem = (
            f"`{row.word}` is not one word of Latin-1 letters, as a grammar needs. "
            "If the table is of another language, name that with --language. One with induced "
            "cuts, or `--language none`, takes any alphabet, apostrophes and hyphens."
        )
    elif not category and not row.analysis:
        problem = f"`{row.word}` needs a category, a segmentation or both, after a tab."
    elif not row.analysis and _has_cuts_for_category(row):
        problem = f"`{row.category}` stands where the category goes. Put an empty cell before it."
    elif not row.analysis and _are_cuts(row.category, row.word):
        problem = f"`{row.word}` stands where the word goes. Put `{row.category}` first."
    elif row.analysis and not analysis:
        problem = f"`{row.analysis}` does not spell `{row.word}`. Write it with - at each cut."
    else:
        return UserRow(word, category, analysis, row.url, row.line)
    raise row.error(problem)


def _is_word(text: str) -> bool:
    if text.isalpha():
        return True
    parts = _JOINER.split(text)
    return all(any(map(_is_letter, part)) for part in parts) and all(
        _is_letter(character) or character in "'’" for part in parts for character in part
    )


_is_letter = cache(marks.is_letter)


def _analysis(word: str, segmentation: str) -> str:
    """Return the folded word with the segmentation's marks, or nothing if the two differ."""
    marked = segmentation
    if _PRINTED_CUT.search(marked):
        marked = _PRINTED_CUT.sub("-", _SPACED_MARK.sub(r"\1", marked))
    if _JOINER.search(word):
        marked = _JOINT.sub("-", marked)
        if cuts_of(_JOINER.split(word)) & ~cuts_of(marks.split(marked)):
            return ""
        word = _JOINER.sub("", word)
    pieces = marks.split(marked)
    spelt = "".join(pieces)
    if not all(pieces) or len(spelt) != len(word):
        return ""
    if spelt == word:
        return marks.fold(marked)
    if not all(map(_same_letter, word, spelt)):
        return ""
    letters = iter(marks.fold(word))
    return "".join(mark if mark in marks.MARKS else next(letters) for mark in marked)


def _same_letter(first: str, second: str) -> bool:
    """Whether they differ at most in case, which in Turkish pairs `I` with `ı` and `İ` with `i`."""
    return (
        marks.fold(first) == marks.fold(second)
        or first.upper() == second
        or second.upper() == first
        or {first, second} == {"İ", "i"}
    )
