"""From a language's lists to a tagger: induce noisy cuts for its forms, and learn from those."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import accumulate, pairwise

import numpy as np

from morphtok_core.languages import Language
from morphtok_core.languages.catalogue import catalogue
from morphtok_core.languages.induced.derivation import Derivations
from morphtok_core.languages.induced.inflection import inflection_chances
from morphtok_core.languages.induced.paradigms import read_paradigms, sample_forms
from morphtok_core.morphology.dictionary import Dictionary, format_analyses, format_sample
from morphtok_core.morphology.index import Index
from morphtok_core.morphology.letters import MAX_LETTERS, LetterTable
from morphtok_core.native.jit import Array

_NOTICE = """\
The {name} cuts are learnt from the word list of simplemma 2.0.0 by Adrien Barbaresi and
contributors (https://github.com/adbar/simplemma; code under the MIT licence). Its lists draw on the
lemmatization lists of Michal Měchura (Open Database License), Wiktionary as packaged by the Kaikki
project (CC BY-SA), FreeLing (whose COPYING file gives each dictionary's licence), spaCy's lookups
data (MIT), UniMorph (CC BY-SA), and the Wikinflection corpus of Eleni Metheniti (CC BY 4.0). Polish
also draws on PoliMorf and SGJP, by Zygmunt Saloni, Marcin Woliński and others (2-clause BSD), and
Turkish on O. Bilgin's resources at Zargan (CC BY 4.0). The `licenses` folder of simplemma's source
has the texts. Each list keeps its own licence, which applies to this index if you publish it.
"""
_LEAST_USES = 10  # Of a letter. Rarer ones are strays from other alphabets.
_ROOM = 32  # Letters that are left for users' rows.
_MORPHEMES, _LEAST_HOLDERS = 50_000, 2


def induced_language(code: str) -> Language:
    return Language(catalogue()[code].name, partial(_build, code), ("simplemma",))


def _build(code: str, _: object) -> Dictionary:
    return induce(read_paradigms(code), _NOTICE.format(name=catalogue()[code].name))


def induce(paradigms: dict[str, str], notice: str) -> Dictionary:
    from morphtok_core.morphology.teaching import teach  # Importing Numba takes a while.

    forms = list(sample_forms(paradigms))
    words = [form.word for form in forms]
    offsets = list(accumulate(map(len, words), initial=0))
    inflection = inflection_chances(forms, offsets)
    derivations = Derivations(forms, offsets, inflection)
    chances = np.maximum(inflection, derivations.chances())

    uses = Counter("".join(words)).most_common(MAX_LETTERS - _ROOM)
    table = LetterTable.with_capitals(letter for letter, count in uses if count >= _LEAST_USES)
    tagger = teach(words, chances, derivations.stems(), table)
    index = Index.from_entries([], [], _morphemes(words, offsets, chances), notice, table, tagger)
    listed = sum(forms.count(" ") for forms in paradigms.values())
    counts = {"listed lemmas": len(paradigms), "listed forms": listed}
    return Dictionary(index, format_analyses([]), counts, format_sample(words))


def _morphemes(words: Sequence[str], offsets: Sequence[int], chances: Array) -> list[str]:
    """The pieces that most words hold."""
    text, firsts = "".join(words), set(offsets)
    edges = np.union1d(np.flatnonzero(chances > 0.5), offsets).tolist()
    holders = Counter(
        text[start:end] if start in firsts else f"##{text[start:end]}"
        for start, end in pairwise(edges)
    )
    return [piece for piece, count in holders.most_common(_MORPHEMES) if count >= _LEAST_HOLDERS]
