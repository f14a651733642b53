"""The three open word lists, as plain data."""

import csv
import gzip
from collections.abc import Mapping, Sequence
from importlib.metadata import distribution
from typing import NamedTuple

DISTRIBUTIONS = ("lemminflect", "simplemma", "wordfreq")
NOTICE = """\
The English index is derived from three word lists. Each keeps its own licence, which applies to
this index if you publish it.

- LemmInflect 0.2.3 by Brad Jascob (https://github.com/bjascob/LemmInflect; MIT licence), whose
  dictionary comes from the SPECIALIST Lexicon of the US National Library of Medicine.
- simplemma 2.0.0 by Adrien Barbaresi and contributors (https://github.com/adbar/simplemma; code
  under the MIT licence). Its lists draw on the lemmatization lists of Michal Měchura (Open Database
  License), Wiktionary as packaged by the Kaikki project, FreeLing, spaCy's lookups data, UniMorph,
  and the Wikinflection corpus of Eleni Metheniti (CC BY 4.0).
- wordfreq 3.1.1 by Robyn Speer (https://github.com/rspeer/wordfreq; code under the Apache License
  2.0, data under CC BY-SA 4.0). Its frequencies draw on Google Books Ngrams, the Leeds Internet
  Corpus, Wikipedia, ParaCrawl, OpenSubtitles, Twitter, and the SUBTLEX lists of Marc Brysbaert and
  colleagues, which are freely available data.
"""
_CATEGORIES = {"noun": "noun", "verb": "verb", "adj": "adjective", "adv": "adverb"}


class Paradigm(NamedTuple):
    lemma: str
    category: str
    forms: Sequence[str]


class WordLists(NamedTuple):
    """Names keep their capitals in the first two. The third is in lower case."""

    core: Sequence[Paradigm]  # Words in general use, with reliable categories.
    lemma_of: Mapping[str, str]  # Many more, down to the obsolete, with no categories.
    zipf: Mapping[str, float]  # How common each spelling is: log10 of its uses in a billion words.


def read_word_lists() -> WordLists:
    from simplemma.strategies.dictionaries import DefaultDictionaryFactory

    lemma_of = dict(DefaultDictionaryFactory().get_dictionary("en"))
    return WordLists(_read_paradigms(), lemma_of, _read_frequencies())


def _read_paradigms() -> list[Paradigm]:
    # Read directly, because importing lemminflect also imports spaCy where that is installed.
    path = distribution("lemminflect").locate_file("lemminflect/resources/infl_lu.csv.gz")
    with gzip.open(str(path), "rt", encoding="utf-8") as file:
        return [
            Paradigm(lemma, _CATEGORIES[category], "/".join(forms).replace("/", " ").split())
            for lemma, category, *forms in csv.reader(file)
        ]


def _read_frequencies() -> dict[str, float]:
    from wordfreq import get_frequency_list

    # The words come in bands, each a hundredth of a power of ten rarer than the one before.
    bands = enumerate(get_frequency_list("en", "large"))
    return {word: (900 - band) / 100 for band, words in bands for word in words}
