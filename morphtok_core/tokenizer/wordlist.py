"""Reading a seed list: a word a line, or a table with a column of words."""

import csv
import io
import unicodedata

from morphtok_core.errors import MorphtokError
from morphtok_core.storage import Location
from morphtok_core.textfiles import read_text
from morphtok_core.tokenizer.alphabet import default_alphabet
from morphtok_core.tokenizer.chunking import Kind, case_runs, chunks

_HEADINGS = ("word", "words", "headword", "lemma", "palabra", "lema")


def read_word_list(url: Location) -> tuple[str, ...]:
    """Return the list's words as the tokenizer sees them: `T-shirt` gives `t` and `shirt`.

    A table is cut by tabs, semicolons or commas. Its words are under a heading such as `word`,
    or else in its first column. Lines that start with `#` are comments.
    """
    alphabet = default_alphabet()
    words = dict.fromkeys(
        alphabet.fold(run)
        for entry in _entries(unicodedata.normalize("NFC", read_text(url)), url)
        for chunk in chunks(entry)
        if chunk.kind in (Kind.WORD, Kind.SUFFIX)
        for run, _ in case_runs(chunk.body, alphabet)
    )
    if not words:
        raise MorphtokError(
            f"{url}: holds no words. Write one word a line, or give the words' column the "
            "heading `word`."
        )
    return tuple(words)


def _entries(text: str, url: Location) -> list[str]:
    lines = [line for line in text.split("\n") if not line.lstrip().startswith(("#", "sep="))]
    text = "\n".join(lines)
    delimiter = "\t" if "\t" in text else max(",;|", key=text.count)
    try:
        rows = list(csv.reader(io.StringIO(text), delimiter=delimiter, strict=True))
    except csv.Error as error:
        raise MorphtokError(f"{url}: a quotation mark is out of place: {error}.") from error
    rows = [[cell.strip() for cell in row] for row in rows if any(map(str.strip, row))]
    for number, row in enumerate(rows[:10]):  # A title may stand above the headings.
        headings = [cell.lower() for cell in row]
        column = next((headings.index(name) for name in _HEADINGS if name in headings), None)
        if column is not None and sum(map(bool, row)) > 1:
            return [below[column] for below in rows[number + 1 :] if column < len(below)]
    if len(rows) == 1 and len(rows[0]) > 1:  # Words typed on one line, with commas.
        return rows[0]
    return [next(filter(None, row)) for row in rows]
