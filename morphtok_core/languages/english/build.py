"""The English index: a reading of every word, with the classes that run-time rules test."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from morphtok_core.languages import Language
from morphtok_core.languages.english import DATA
from morphtok_core.languages.english.analysis import Analyser, Parse
from morphtok_core.languages.english.lexicon import CATEGORIES, OPEN, Lexicon, check_user_row
from morphtok_core.languages.english.word_lists import DISTRIBUTIONS, NOTICE, read_word_lists
from morphtok_core.morphology.dictionary import Dictionary
from morphtok_core.morphology.options import IndexOptions
from morphtok_core.morphology.readings import Reading, morphemes_in, rank_morphemes
from morphtok_core.morphology.runtime import CLASSES, WordClass, read_rules
from morphtok_core.morphology.user_tables import read_user_table


def generate(lexicon: Lexicon, folder: Path) -> Dictionary:
    analyser, rules = Analyser(lexicon, folder), read_rules(folder)
    readings = [
        reading
        for word in sorted(lexicon.words)
        for reading in _readings(lexicon, word, analyser.parse(word))
    ]
    morphemes = rank_morphemes(analyser.affixes(), rules, _holders(lexicon, readings))
    return Dictionary.from_readings(readings, rules, morphemes, NOTICE)


def _readings(lexicon: Lexicon, word: str, parse: Parse) -> Iterator[Reading]:
    """A word has the same cuts in all its readings, which differ in what `--explain` says."""
    is_inflected = bool(parse.base) and (parse.affix is None or bool(parse.affix.form))
    if is_inflected:
        yield _as_form(lexicon, word, parse)
    if word in lexicon.categories:
        for category, classes in _as_lemma(lexicon, word, parse):
            yield Reading(word, parse.analysis, category, word, "", classes)
    elif not is_inflected:
        category, classes = _as_unlisted(lexicon, word, parse)
        yield Reading(word, parse.analysis, category, word, "", classes)


def _as_form(lexicon: Lexicon, word: str, parse: Parse) -> Reading:
    categories, form = lexicon.categories.get(parse.base, set()), "irregular"
    if parse.affix:
        categories = categories & parse.affix.bases or set(parse.affix.bases)
        form = parse.affix.form
    elif given := lexicon.form_categories.get((word, parse.base)):
        categories = {given}
    classes = WordClass.WORD + (WordClass.PLURAL if form == "plural" else 0)
    return Reading(word, parse.analysis, _likeliest(categories), parse.base, form, classes)


def _as_lemma(lexicon: Lexicon, word: str, parse: Parse) -> Iterator[tuple[str, int]]:
    categories = lexicon.categories[word]
    if word in lexicon.core:
        for category in sorted(categories, key=CATEGORIES.index):
            yield category, _classes({category})
    else:  # Its categories are guesses, so one reading stands for them all.
        made = categories & parse.affix.makes if parse.affix else set()
        yield _likeliest(made or categories), _classes(categories)


def _as_unlisted(lexicon: Lexicon, word: str, parse: Parse) -> tuple[str, int]:
    """A spelling in use that nothing explains is kept as names are: whole, and taking no -s."""
    if parse.affix:
        category = _likeliest(parse.affix.makes or parse.affix.bases)
        return category, _classes({category})
    is_word = parse.analysis != word or word in lexicon.fixed
    return "unlisted", _classes({"noun" if is_word else "name"})


def _likeliest(categories: set[str] | frozenset[str]) -> str:
    return next((category for category in CATEGORIES if category in categories), "adjective")


def _classes(categories: set[str]) -> int:
    if categories == {"name"}:
        return int(WordClass.NAME)
    return WordClass.WORD + sum(CLASSES[category] for category in OPEN if category in categories)


def _holders(lexicon: Lexicon, readings: list[Reading]) -> Counter[str]:
    """How many of the dictionaries' lemmas hold each morpheme."""
    paradigms = defaultdict(list)
    for reading in readings:
        if reading.lemma in lexicon.categories:
            paradigms[reading.lemma].append(reading.analysis)
    return Counter(name for forms in paradigms.values() for name in morphemes_in(" ".join(forms)))


def build(options: IndexOptions) -> Dictionary:
    rows = [check_user_row(row) for url in options.lexicons for row in read_user_table(url)]
    return generate(Lexicon(read_word_lists(), DATA, rows), DATA)


LANGUAGE = Language(name="English", build=build, word_lists=DISTRIBUTIONS)
