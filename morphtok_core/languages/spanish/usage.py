"""How often each spelling occurs in Spanish web text, from a published count."""

import gzip
import json
import math
from collections.abc import Collection, Mapping
from importlib.resources import files
from typing import NamedTuple

from morphtok_core.morphology import marks

# Occurrences in a million words.
_COMMON = 1.0
_RARE = 0.15
_RAREST = 0.015  # Below this, most spellings are slips.


class Usage(NamedTuple):
    """Occurrences in a million words. Every key is in lower case."""

    lower: Mapping[str, float]  # Of the word written in lower case.
    capitalised: Mapping[str, float]  # Of the word written with a capital first letter.
    english: Collection[str]  # The words of English, which such text also holds.

    def of(self, word: str) -> float:
        return self.lower.get(word, 0.0)

    def is_common(self, word: str) -> bool:
        return self.of(word) >= _COMMON

    def is_rare(self, word: str) -> bool:
        return self.of(word) + self.capitalised.get(word, 0.0) < _RARE


NO_USAGE = Usage({}, {}, ())


def read_usage() -> Usage:
    from simplemma.strategies.dictionaries import DefaultDictionaryFactory

    packed = files("spacy_lookups_data").joinpath("data", "es_lexeme_prob.json.gz").read_bytes()
    lower, capitalised = {}, {}
    for spelling, log_share in json.loads(gzip.decompress(packed)).items():
        # Rounded, so that no machine's last bit of `exp` can tip a comparison.
        if (frequency := round(math.exp(log_share) * 1e6, 4)) < _RAREST:
            break  # The commonest come first.
        if marks.WORD.fullmatch(word := spelling.lower()):
            if spelling == word:
                lower[word] = frequency
            elif spelling.istitle():
                capitalised[word] = frequency
    return Usage(lower, capitalised, frozenset(DefaultDictionaryFactory().get_dictionary("en")))
