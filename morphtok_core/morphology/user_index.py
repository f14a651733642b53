"""An index from users' tables alone, in any alphabet and with no grammar."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain

from morphtok_core.morphology import marks
from morphtok_core.morphology.dictionary import Dictionary
from morphtok_core.morphology.index import Rule
from morphtok_core.morphology.letters import LATIN_1, MAX_LETTERS, LetterTable
from morphtok_core.morphology.readings import Reading, rank_morphemes
from morphtok_core.morphology.runtime import CLASSES, WordClass
from morphtok_core.morphology.user_tables import JOINERS, UserRow, read_user_table

logger = logging.getLogger(__name__)

NOTICE = "This index holds rows of its maker's own table, whose licence applies to it.\n"
# `marks.fold` cannot tell which small letter these capitals stand for: it leaves `İ` as it is, and
# makes `i` of every `I` and `σ` of every `Σ`. So an index takes the difference for an accent.
_SAME_CAPITAL = {"İ": "i", "ı": "i", "ς": "σ", "ẞ": "ß"}
_JOINER = re.compile(f"[{JOINERS}]")
_TYPED_MARK = re.compile(f"[{re.escape(marks.MARKS.replace('-', '').replace(marks.UNTYPED, ''))}]")
_ANY_CLASS = int(WordClass.WORD | WordClass.NAME)


def build_user_dictionary(urls: Sequence[str]) -> Dictionary:
    tables = [read_user_table(url, any_alphabet=True) for url in urls]
    for rows in tables:
        if not any(row.analysis for row in rows):  # As when its columns are not what we take.
            logger.warning(
                "%s: gives no cuts. Line %s is read as the word `%s`, of the category `%s`.",
                *(rows[0].url, rows[0].line, rows[0].word, rows[0].category),
            )
    table = _letter_table(chain.from_iterable(tables))
    readings = user_readings(tables)
    holders = Counter(
        morpheme
        for reading in readings
        for morpheme in marks.with_hashes(marks.split(reading.analysis))
    )
    morphemes = rank_morphemes((), (), holders)
    return Dictionary.from_readings(readings, _case_rules(table), morphemes, NOTICE, table=table)


def user_readings(tables: Sequence[Sequence[UserRow]]) -> list[Reading]:
    """Each row as one fixed form. A later table wins, and a row over the parts of other rows."""
    readings: list[Reading] = []
    parts: list[Reading] = []
    for rows in reversed(tables):
        _warn_of_rivals(rows)
        # A table that marks every cut alike does not say which pieces are suffixes.
        typed = any(_TYPED_MARK.search(row.analysis) for row in rows)
        for row in {(row.word, row.category): row for row in rows}.values():
            analysis = row.analysis or _JOINER.sub("-", row.word)
            analysis = analysis if typed else analysis.replace("-", marks.UNTYPED)
            classes = _classes(row.category)
            whole = Reading(row.word, analysis, row.category, row.word, "", classes)
            if not _JOINER.search(row.word):
                readings.append(whole)
            if not row.word.isalpha():
                parts += _parts(whole)
    listed = {reading.word for reading in readings} if parts else set()
    return readings + [part for part in parts if part.word not in listed]


@cache
def _classes(category: str) -> int:
    if category == "name":
        return int(WordClass.NAME)
    return int(WordClass.WORD) | int(CLASSES.get(category.removeprefix("gendered-"), 0))


def _parts(whole: Reading) -> Iterator[Reading]:
    """The words that a tokenizer finds in a row: `кто` and `то` in `кто-то`, `Van` in `Van'da`."""
    start = 0
    places = [place for place, mark in enumerate(whole.analysis) if mark not in marks.MARKS]
    for part in _JOINER.split(whole.word):
        for word in dict.fromkeys([part, part.partition("'")[0]]):
            if word:
                analysis = whole.analysis[places[start] : places[start + len(word) - 1] + 1]
                yield whole._replace(word=word, analysis=analysis)
        start += len(part)


def _warn_of_rivals(rows: Sequence[UserRow]) -> None:
    first: dict[str, UserRow] = {}
    rivals = [
        row
        for row in rows
        if (earlier := first.setdefault(row.word, row)) is not row
        and marks.split(earlier.analysis or row.word) != marks.split(row.analysis or row.word)
    ]
    if rivals:
        logger.warning(
            "%s: %s of its rows cut a word otherwise than an earlier one, as line %s does `%s`. "
            "An index keeps one way: that of the last row in the word's first category.",
            rivals[0].url,
            f"{len(rivals):,}",
            rivals[0].line,
            rivals[0].word,
        )


def _letter_table(rows: Iterable[UserRow]) -> LetterTable:
    seen = set(JOINERS)
    for row in rows:
        seen.update(row.word)
        if len(seen) - len(JOINERS) > MAX_LETTERS:
            raise row.error(
                f"`{row.word}` takes the alphabet past {MAX_LETTERS} letters, the most that an "
                "index holds. Leave out the rows in other scripts."
            )
    letters = seen.difference(JOINERS)
    if LATIN_1.spells("".join(letters)):
        return LATIN_1
    alike = {}
    for letter, plain in _SAME_CAPITAL.items():
        # Text has `İ` and `ẞ` even where a table in lower case does not.
        wanted = letter in letters or (letter.isupper() and plain in letters)
        if wanted and len(letters | {letter, plain}) <= MAX_LETTERS:
            letters |= {letter, plain}
            alike[letter] = plain
    return LetterTable("".join(sorted(letters)), "".join(alike), "".join(alike.values()))


def _case_rules(table: LetterTable) -> list[Rule]:
    """Find `iyi` in `İyi` and `ılık` in `Ilık`, and then any word that has the same capitals."""
    if table == LATIN_1 or not table.accented:
        return []
    initials = [pair for pair in (("İ", "i"), ("i", "ı")) if table.spells("".join(pair))]
    return [
        *(Rule("case", "prefix", *pair, _ANY_CLASS, min_stem=1) for pair in initials),
        Rule("case", "suffix", "", "", _ANY_CLASS, any_accents=True, min_stem=1),
    ]
