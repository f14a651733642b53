"""An index from users' tables, in any alphabet and with no grammar."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain

from morphtok_core.morphology import marks
from morphtok_core.morphology.dictionary import Dictionary
from morphtok_core.morphology.index import Entry, Index, Rule
from morphtok_core.morphology.letters import LATIN_1, MAX_LETTERS, LetterTable
from morphtok_core.morphology.readings import Reading, rank_morphemes
from morphtok_core.morphology.runtime import CLASSES, WordClass
from morphtok_core.morphology.user_tables import JOINERS, UserRow, read_user_table

logger = logging.getLogger(__name__)

NOTICE = "This index holds rows of its maker's own table, whose licence applies to it.\n"
FEWEST_EXAMPLES = 50  # With no language to start from, fewer would teach only noise.
_JOINER = re.compile(f"[{JOINERS}]")
_TYPED_MARK = re.compile(f"[{re.escape(marks.MARKS.replace('-', '').replace(marks.UNTYPED, ''))}]")
_ANY_CLASS = int(WordClass.WORD | WordClass.NAME)


def read_user_tables(urls: Sequence[str]) -> list[list[UserRow]]:
    tables = [read_user_table(url, any_alphabet=True) for url in urls]
    for rows in tables:
        if not any(row.analysis for row in rows):  # As when its columns are not what we take.
            logger.warning(
                "%s: gives no cuts. Line %s is read as the word `%s`, of the category `%s`.",
                *(rows[0].url, rows[0].line, rows[0].word, rows[0].category),
            )
    return tables


def build_user_dictionary(tables: Sequence[Sequence[UserRow]], alphabet: str = "") -> Dictionary:
    """The index spells `alphabet` as well as the rows."""
    table = _letter_table(chain.from_iterable(tables), alphabet)
    readings = user_readings(tables)
    holders = Counter(
        morpheme
        for reading in readings
        for morpheme in marks.with_hashes(marks.split(reading.analysis))
    )
    morphemes = rank_morphemes((), (), holders)
    return Dictionary.from_readings(readings, _case_rules(table), morphemes, NOTICE, table=table)


def build_taught_dictionary(
    tables: Sequence[Sequence[UserRow]], language: Dictionary | None
) -> Dictionary:
    """The rows, and for all other words a tagger that they have taught: the language's, if any."""
    from morphtok_core.morphology.teaching import correct  # Importing Numba takes a while.

    base = language.index if language else Index.from_entries([], [], table=LetterTable(""))
    own = build_user_dictionary(tables, base.table.letters)
    examples = examples_in(own.index, tables)
    if not language and sum(entry.cuts > 0 for entry in examples) < FEWEST_EXAMPLES:
        logger.info(
            "Fewer than %s rows have cuts, too few to teach those of other words.", FEWEST_EXAMPLES
        )
        return own
    index = replace(
        own.index,
        tagger=correct(base.tagger, examples, base.table if language else own.index.table),
        morphemes=tuple(dict.fromkeys(own.index.morphemes + base.morphemes)),
        notice=base.notice + NOTICE,
    )
    return replace(own, index=index, forms=(language.forms if language else {}) | own.forms)


def examples_in(index: Index, tables: Sequence[Sequence[UserRow]]) -> list[Entry]:
    """The entries of the tables' index that teach. A row with only a category does not."""
    silent = {row.word for rows in tables for row in rows if not row.analysis}
    entries = map(Entry, index.words(), index.cuts.tolist(), index.classes.tolist())
    return [entry for entry in entries if entry.cuts or entry.word not in silent]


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


def _letter_table(rows: Iterable[UserRow], alphabet: str) -> LetterTable:
    seen = set(JOINERS + alphabet)
    for row in rows:
        seen.update(row.word)
        if len(seen) - len(JOINERS) > MAX_LETTERS:
            raise row.error(
                f"`{row.word}` takes the alphabet past {MAX_LETTERS} letters, the most that an "
                "index holds. Leave out the rows in other scripts."
            )
    letters = seen.difference(JOINERS)
    if not alphabet and LATIN_1.spells("".join(letters)):
        return LATIN_1
    return LetterTable.with_capitals(letters)


def _case_rules(table: LetterTable) -> list[Rule]:
    """Find `iyi` in `İyi` and `ılık` in `Ilık`, and then any word that has the same capitals."""
    if table == LATIN_1 or not table.accented:
        return []
    initials = [pair for pair in (("İ", "i"), ("i", "ı")) if table.spells("".join(pair))]
    return [
        *(Rule("case", "prefix", *pair, _ANY_CLASS, min_stem=1) for pair in initials),
        Rule("case", "suffix", "", "", _ANY_CLASS, any_accents=True, min_stem=1),
    ]
