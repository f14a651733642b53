"""What the rows of a user's table mean in Spanish: lemmas, fixed segmentations and exceptions."""

from collections import defaultdict

from morphtok_core.languages.spanish.lexicon import CATEGORIES, Lemma, is_infinitive, merge
from morphtok_core.morphology import marks
from morphtok_core.morphology.user_tables import UserRow, read_user_table


def apply_user_lexicon(lemmas: list[Lemma], url: str) -> list[Lemma]:
    """A row with no category is about every lemma spelt so, or else about that one form."""
    categories = defaultdict(list)
    for lemma in lemmas:
        categories[lemma.word].append(lemma.category)
    rows = {
        (row.word, category): row._replace(category=category)
        for row in map(_lemma, read_user_table(url))
        for category in ([row.category] if row.category else categories.get(row.word, ["form"]))
    }
    return merge(lemmas, rows.values())


def _lemma(row: UserRow) -> Lemma:
    if not marks.WORD.fullmatch(row.word):
        raise row.error(f"`{row.word}` has a letter that is not Spanish. Use --language none.")
    if row.category and row.category not in CATEGORIES:
        raise row.error(f"`{row.category}` is not a category. Use one of: {', '.join(CATEGORIES)}.")
    if row.category == "verb" and not is_infinitive(row.word):
        raise row.error(f"`{row.word}` is not an infinitive. Give a verb as in `cantar`.")
    return Lemma(row.word, row.category, "user", row.analysis)
