"""A user's own lemmas, fixed segmentations and exceptions, from a TSV file."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator

from morphtok_core.errors import MorphtokError
from morphtok_core.languages.spanish.lexicon import CATEGORIES, Lemma, is_infinitive, merge
from morphtok_core.morphology import marks
from morphtok_core.morphology.index import MAX_WORD
from morphtok_core.textfiles import read_text

_COLUMNS = ["word", "category", "segmentation"]
_PRINTED_CUT = re.compile(r"\s*##|\s+")  # As `morphtok segment` prints it.


def apply_user_lexicon(lemmas: list[Lemma], url: str) -> list[Lemma]:
    """A row with no category is about every lemma spelt so, or else about that one form."""
    categories = defaultdict(list)
    for lemma in lemmas:
        categories[lemma.word].append(lemma.category)
    rows = {
        (row.word, category): row._replace(category=category)
        for row in _read(url)
        for category in ([row.category] if row.category else categories.get(row.word, ["form"]))
    }
    if not rows:
        raise MorphtokError(f"{url}: has no words. Write one a row: {', '.join(_COLUMNS)}.")
    return merge(lemmas, rows.values())


def _read(url: str) -> Iterator[Lemma]:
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
            yield _lemma(where, *(row.get(name, "") for name in _COLUMNS))


def _is_header(cells: list[str]) -> bool:
    return "word" in cells and ("category" in cells or "segmentation" in cells)


def _lemma(where: str, word: str, category: str, segmentation: str) -> Lemma:
    analysis = _PRINTED_CUT.sub("-", segmentation)
    if not marks.WORD.fullmatch(word) or len(word) > MAX_WORD:
        problem = (
            f"`{word}` is not one word of at most {MAX_WORD} Latin letters. "
            f"A row is {', '.join(_COLUMNS)}, separated by tabs."
        )
    elif category and category not in CATEGORIES:
        problem = f"`{category}` is not a category. Use one of: {', '.join(CATEGORIES)}."
    elif not category and not analysis:
        problem = f"`{word}` needs a category, a segmentation or both, after a tab."
    elif category == "verb" and not is_infinitive(word):
        problem = f"`{word}` is not an infinitive. Give a verb as in `cantar`."
    elif analysis and not (marks.ANALYSIS.fullmatch(analysis) and marks.spell(analysis) == word):
        problem = f"`{segmentation}` does not spell `{word}`. Write the word with - at each cut."
    else:
        return Lemma(word, category, "user", analysis)
    raise MorphtokError(f"{where}: {problem}")
