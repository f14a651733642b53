"""The index generator: a reading of every word, with the classes that run-time rules test."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from morphtok_core.languages.english.analysis import Analyser, Parse
from morphtok_core.languages.english.lexicon import CATEGORIES, Lexicon
from morphtok_core.languages.english.word_lists import NOTICE
from morphtok_core.morphology.dictionary import Dictionary
from morphtok_core.morphology.readings import Reading, morphemes_in, rank_morphemes
from morphtok_core.morphology.runtime import WordClass, read_rules

_CLASSES = {
    "noun": WordClass.NOUN,
    "verb": WordClass.VERB,
    "adjective": WordClass.ADJECTIVE,
    "adverb": WordClass.ADVERB,
}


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
    analysis, base, affix = parse
    is_inflected = bool(base) and (affix is None or bool(affix.form))
    if is_inflected:
        categories = lexicon.categories.get(base, set())
        category = _likeliest(categories & affix.bases or affix.bases if affix else categories)
        form = affix.form if affix else "irregular"
        plural = WordClass.PLURAL if form == "plural" else 0
        yield Reading(word, analysis, category, base, form, WordClass.WORD | plural)
    categories = lexicon.categories.get(word, set())
    if categories and word not in lexicon.core:  # Guessed, so one reading stands for them all.
        made = categories & affix.makes if affix else set()
        yield Reading(
            word, analysis, _likeliest(made or categories), word, "", _classes(categories)
        )
    elif categories:
        for category in sorted(categories, key=CATEGORIES.index):
            yield Reading(word, analysis, category, word, "", _classes({category}))
    elif not is_inflected:
        category = _likeliest(affix.makes or affix.bases) if affix else "unlisted"
        is_name = analysis == word and word not in lexicon.fixed
        classes = _classes({"name" if is_name else category if affix else "noun"})
        yield Reading(word, analysis, category, word, "", classes)


def _likeliest(categories: set[str] | frozenset[str]) -> str:
    return next((category for category in CATEGORIES if category in categories), "adjective")


def _classes(categories: set[str]) -> int:
    if categories == {"name"}:
        return WordClass.NAME
    return WordClass.WORD + sum(_CLASSES.get(category, 0) for category in categories)


def _holders(lexicon: Lexicon, readings: list[Reading]) -> Counter[str]:
    """How many of the dictionaries' lemmas hold each morpheme."""
    paradigms = defaultdict(list)
    for reading in readings:
        if reading.lemma in lexicon.categories:
            paradigms[reading.lemma].append(reading.analysis)
    return Counter(name for forms in paradigms.values() for name in morphemes_in(" ".join(forms)))
