"""Reading a seed list: a word a line, or a table with a column of words."""

import re
from itertools import zip_longest

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.textio.tables import Header, Table, is_number, read_table
from morphtok_core.tokenizer.alphabet import default_alphabet
from morphtok_core.tokenizer.chunks import Kind, case_runs, chunks

# In order of preference.
_HEADINGS = (
    *("word", "words", "headword", "lemma", "palabra", "lema", "palabras", "lemmas", "lemas"),
    *("term", "terms", "token", "término", "termino", "vocablo", "vocabulary", "wordform"),
)
# Parts of speech, and the levels of language courses.
_LABEL = re.compile(
    r"(?i)(\W*\b(noun|verb|adjective|adverb|pronoun|preposition|conjunction|determiner|article"
    r"|interjection|exclamation|sustantivo|nombre|verbo|adjetivo|adverbio|pronombre|preposición"
    r"|n|v|m|f|adj|adv|prep|pron|propn|conj|det|aux|num|nn[ps]?|vb[dgnpz]?|jj|rb|[abc][12])\b)+\W*"
)
# What stands in a column of numbers where one is missing, or has a unit.
_NO_NUMBER = re.compile(r"n/?a|nan|null|none|-?inf(inity)?|#.+|\W*(\d.*)?")
_FIX = "Write one word a line, or give the words' column the heading `word`."


def read_word_list(url: storage.Location) -> tuple[str, ...]:
    """Return the list's words as the tokenizer sees them: `T-shirt` gives `t` and `shirt`.

    A table's words are under a heading such as `word`, or else in its only column that holds
    neither numbers, labels nor definitions. Lines that start with `#` are comments.
    """
    alphabet, name = default_alphabet(), storage.redact(url)
    words = dict.fromkeys(
        alphabet.fold(run)
        for entry in _entries(read_table(url, _is_header), name)
        for chunk in chunks(entry)
        if chunk.kind in (Kind.WORD, Kind.SUFFIX)
        for run, _ in case_runs(chunk.body, alphabet)
    )
    if not words:
        raise MorphtokError(f"{name}: holds no words. {_FIX}")
    return tuple(words)


def _is_header(header: Header) -> bool:
    """Tell headings from a row about the word `word`, which looks like the rows around it."""
    names = header.names
    if sum(map(bool, names)) < 2 or (header.dialect.padded and not header.below):
        return False
    below = [row for row in header.below if row != names]
    columns = list(zip(names, zip_longest(*below, fillvalue=""), strict=False))
    earlier = list(header.dialect.reader(header.lines[: header.number]))
    tops_numbers = any(_all_numbers(cells) and not _NO_NUMBER.fullmatch(n) for n, cells in columns)
    # With a label in it or numbers above it, it may only be a row whose number is mistyped.
    has_label = any(len(name) > 1 and _LABEL.fullmatch(name) for name in names)
    may_be_data = has_label or any(is_number(cell) for row in earlier for cell in row)
    if tops_numbers and (_has_heading(names) or not may_be_data):
        return True
    row_above = [cell for cell in earlier[-1] if cell.strip()] if earlier else []
    return (
        _has_heading(names)
        and not any(is_number(name) or _LABEL.fullmatch(name) for name in names)
        and not any(name in cells for name, cells in columns if name and name not in _HEADINGS)
        and (len(row_above) < len(names) or bool(re.search(r"[\d:]", "".join(row_above))))
    )


def _has_heading(names: list[str]) -> bool:
    return any(name in _HEADINGS for name in names)


def _all_numbers(cells: tuple[str, ...]) -> bool:
    return any(cells) and all(map(is_number, filter(None, cells)))


def _entries(table: Table, name: str) -> list[str]:
    rows = [cells for _, cells in table.rows]
    if table.header:
        names = table.header.names
        rows = [row for row in rows if [cell.lower() for cell in row] != names]
        if heading := next((heading for heading in _HEADINGS if heading in names), None):
            return [row[column] for row in rows if (column := names.index(heading)) < len(row)]
    columns = [c for c in zip_longest(*rows, fillvalue="") if any(c) and not _all_numbers(c)]
    if table.header or len(columns) > 1:
        columns = [c for c in columns if not all(map(_LABEL.fullmatch, filter(None, c)))]
    columns[1:] = [column for column in columns[1:] if not _describes_words(column)]
    counts = [sum(map(bool, row)) for row in zip(*columns, strict=True)]
    is_pairs = set(counts) == {2} and len(rows) > 1
    # Words typed with commas between them, on one line or on several.
    is_typed = len(rows) == 1 or (table.dialect.padded and not is_pairs)
    if len(columns) < 2 or (not table.header and (is_typed or counts.count(1) > len(rows) / 2)):
        return [cell for row in zip(*columns, strict=True) for cell in row]
    if len(columns) == 2 and table.dialect.separator == "\t" and not table.header:
        return list(columns[0])  # A glossary.
    examples = " and ".join(f"`{next(filter(None, column))}`" for column in columns[:2])
    raise MorphtokError(f"{name}: has words in several columns, such as {examples}. {_FIX}")


def _describes_words(column: tuple[str, ...]) -> bool:
    """Whether a column holds labels or definitions, rather than more words."""
    cells = list(filter(None, column))
    notes = sum(bool(_LABEL.fullmatch(c) or is_number(c)) or len(c.split()) > 2 for c in cells)
    return notes >= len(cells) / 2 or len(set(cells)) <= len(cells) / 2
