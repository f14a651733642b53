"""What is known of each word before it is cut: its categories, its lemmas and how common it is."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from morphtok_core.languages.english.word_lists import WordLists
from morphtok_core.morphology import marks
from morphtok_core.morphology.index import MAX_WORD
from morphtok_core.morphology.tables import read_table
from morphtok_core.morphology.user_tables import UserRow

OPEN = ("noun", "verb", "adjective", "adverb")
CLOSED = ("determiner", "pronoun", "preposition", "conjunction", "auxiliary", "number")
CATEGORIES = (*CLOSED, "interjection", "contraction", *OPEN, "name", "form")


class Lexicon:
    def __init__(self, lists: WordLists, folder: Path, user_rows: Iterable[UserRow] = ()) -> None:
        self.categories: dict[str, set[str]] = defaultdict(set)  # Of each lemma.
        self.lemmas_of: dict[str, set[str]] = defaultdict(set)  # Of each inflected form.
        self.form_categories: dict[tuple[str, str], str] = {}  # By form and lemma, if given.
        self.core: set[str] = set()  # The lemmas whose categories are given, not guessed.
        self.fixed: dict[str, str] = {}  # Cuts that a table or a user gives.
        self.zipf = lists.zipf
        self._add_core(lists)
        self._add_wider(lists)
        self._add_adjectives()
        self._add_tables(folder)
        for row in user_rows:
            self._add_user_row(row)
        self.categories, self.lemmas_of = dict(self.categories), dict(self.lemmas_of)
        self._family_zipf = self._family_frequencies()
        # Spellings with accents are left out of the unlisted ones, since most are foreign.
        in_use = (word for word in self.zipf if word.isascii() and _is_word(word))
        self.words = {*self.categories, *self.lemmas_of, *self.fixed, *in_use}

    def is_listed(self, word: str) -> bool:
        return word in self.categories or word in self.lemmas_of

    def is_name(self, word: str) -> bool:
        return self.categories.get(word) == {"name"}

    def is_core(self, word: str) -> bool:
        """Whether this is a lemma of the core list, or a form of one."""
        return word in self.core or not self.core.isdisjoint(self.lemmas_of.get(word, ()))

    def kinds(self, word: str) -> set[str]:
        """A word's categories, and `participle` for a verb's forms such as `tired` and `sold`."""
        categories, lemmas = self.categories.get(word, set()), self.lemmas_of.get(word, ())
        if not word.endswith("s") and any("verb" in self.categories[lemma] for lemma in lemmas):
            return categories | {"participle"}
        return categories

    def commonness(self, word: str) -> float:
        """The Zipf frequency of a word, or of its commonest form: `pea` is as common as `peas`."""
        return self._family_zipf.get(word) or self.zipf.get(word, 0)

    def _family_frequencies(self) -> dict[str, float]:
        family = {lemma: self.zipf.get(lemma, 0) for lemma in self.categories}
        for form, lemmas in self.lemmas_of.items():
            if form not in self.categories:  # `during` says nothing of `dure`.
                for lemma in lemmas:
                    family[lemma] = max(family[lemma], self.zipf.get(form, 0))
        return family

    def _add_core(self, lists: WordLists) -> None:
        common = {lemma for lemma, _, _ in lists.core if lemma.islower()}
        for lemma, category, forms in lists.core:
            word = lemma.lower()
            if _is_word(word) and (lemma == word or word not in common):
                self.core.add(word)
                self.categories[word].add(category if lemma == word else "name")
                self._add_forms(word, forms)
                for form in forms:
                    self.form_categories.setdefault((form, word), category)

    def _add_wider(self, lists: WordLists) -> None:
        forms_of = defaultdict(list)
        for form, lemma in lists.lemma_of.items():
            if _is_word(lemma.lower()):
                forms_of[lemma].append(form)
        for lemma, forms in forms_of.items():
            word = lemma.lower()
            # The list has many names in lower case too, as `london`, with at most a plural.
            inflects = any(form.endswith(("ing", "est")) for form in forms if form != lemma)
            is_name = lemma != word or (word.capitalize() in forms_of and not inflects)
            if inflects and not is_name and self.is_name(word):
                self.core.discard(word)  # The core list has only the brand `Zest`.
            if word not in self.core:
                self.categories[word].update(["name"] if is_name else _guess(word, forms))
            self._add_forms(word, forms)

    def _add_adjectives(self) -> None:
        """The core list misses some. It has `complete` only as a verb, but also `completeness`."""
        for word in self.core:
            is_shown = word + "ness" in self.categories or word.endswith(("able", "ible"))
            if is_shown and len(word) > 5 and not self.is_name(word):
                self.categories[word].add("adjective")

    def _add_forms(self, lemma: str, forms: Iterable[str]) -> None:
        for form in map(str.lower, forms):
            if form != lemma and _is_word(form):
                self.lemmas_of[form].add(lemma)

    def _add_tables(self, folder: Path) -> None:
        for row in read_table(folder / "closed_classes.tsv", "category", "words"):
            for analysis in row.analyses("words"):
                self._add_lemma(marks.spell(analysis), row.choice("category", CATEGORIES))
                self.fixed[marks.spell(analysis)] = analysis
        for row in read_table(folder / "lemmas.tsv", "category", "words"):
            for word in row.analyses("words"):
                self._add_lemma(word, row.choice("category", OPEN))
        for row in read_table(folder / "names.tsv", "words"):
            for word in row.analyses("words"):
                self.categories[word].add("name")
                self.fixed[word] = word
        for name in ("false_friends.tsv", "cuts.tsv"):
            for row in read_table(folder / name, "words"):
                self.fixed |= {marks.spell(item): item for item in row.analyses("words")}

    def _add_lemma(self, word: str, category: str) -> None:
        if word not in self.core or self.is_name(word):
            self.categories[word] = set()  # A guess gives way.
        self.core.add(word)
        self.categories[word].add(category)

    def _add_user_row(self, row: UserRow) -> None:
        if row.category:
            self._add_lemma(row.word, row.category)
        if row.analysis or row.category in ("name", "form"):
            self.fixed[row.word] = row.analysis or row.word


def check_user_row(row: UserRow) -> UserRow:
    if row.category and row.category not in CATEGORIES:
        raise row.error(f"`{row.category}` is not a category. Use one of: {', '.join(CATEGORIES)}.")
    return row


def _is_word(word: str) -> bool:
    return len(word) <= MAX_WORD and bool(marks.WORD.fullmatch(word))


def _guess(lemma: str, forms: list[str]) -> Iterator[str]:
    """The categories that a lemma's forms leave open."""
    inflected = [form for form in forms if form.lower() != lemma]
    if any(form.endswith("ing") for form in inflected):
        yield "verb"
    if lemma.endswith("ly") and not inflected:
        yield "adverb"
    else:
        yield from ("noun", "adjective")
