"""Undoing the changes that a suffix makes to its base: `runn` is `run`, and `decis` is `decide`."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from pathlib import Path

from morphtok_core.morphology import marks
from morphtok_core.morphology.tables import Row, read_table

_PAIR = re.compile(r"(?:([a-z]+)>)?([a-z]+)")
_Pair = tuple[str, str]  # The end of a stem, and the end of its base.
_Change = tuple[re.Pattern[str], str]
_Regular = Callable[[str], list[str]]  # From a stem to the bases that spelling.tsv allows.


class Respeller:
    """The changes that one suffix allows."""

    def __init__(self, regular: _Regular, pairs: Iterable[_Pair]) -> None:
        self._regular = regular
        self._base_ends: dict[str, list[str]] = defaultdict(list)
        for stem_end, base_end in pairs:
            self._base_ends[stem_end].append(base_end)
        self._lengths = sorted({len(stem_end) for stem_end in self._base_ends})

    def bases(self, stem: str) -> list[str]:
        bases = [*self._regular(stem)]
        for length in self._lengths:
            if (cut := len(stem) - length) < 0:
                break
            for base_end in self._base_ends.get(stem[cut:], ()):
                bases.append(stem[:cut] + base_end)
        return bases


class Spelling:
    def __init__(self, folder: Path) -> None:
        self._changes = [
            (row.pattern("before"), _change(row))
            for row in read_table(folder / "spelling.tsv", "before", "stem", "word")
        ]
        rows = read_table(folder / "stems.tsv", "pairs")
        self._latin = [_pair(row, item) for row in rows for item in row.items("pairs")]

    def before(self, suffix: str, row: Row) -> Respeller:
        """The changes before a suffix, with those in the `replaces` column of its row."""
        items = row.text("replaces").split()
        pairs = [_pair(row, item) for item in items if item not in ("only", "latin")]
        letters = marks.spell(suffix)
        changes = tuple(change for before, change in self._changes if before.match(letters))
        regular = _regular(() if "only" in items else changes)
        return Respeller(regular, pairs + self._latin if "latin" in items else pairs)


@cache
def _regular(changes: tuple[_Change, ...]) -> _Regular:
    @lru_cache(maxsize=64)  # The rows of one suffix ask about the same stem in turn.
    def bases(stem: str) -> list[str]:
        return [old.sub(new, stem, count=1) for old, new in changes if old.search(stem)]

    return bases


def _change(row: Row) -> _Change:
    pattern, replacement = row.pattern("stem"), row.text("word")
    try:
        pattern.sub(replacement, "")
    except re.error as error:
        raise row.error(f"word does not fit stem: {error}.") from error
    return pattern, replacement


def _pair(row: Row, item: str) -> _Pair:
    if not (found := _PAIR.fullmatch(item)):
        raise row.error(f"`{item}` must be an ending, as `y`, or a pair of them, as `cept>ceive`.")
    return found[1] or "", found[2]
