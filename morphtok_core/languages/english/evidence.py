"""Telling a word's base from a chance likeness, by how common the two words are.

`moth` is far rarer than `mother`, and short, so it does not explain it. All weights are on the Zipf
scale, where 1 is a factor of ten.
"""

from morphtok_core.languages.english.affixes import Affix
from morphtok_core.languages.english.lexicon import Lexicon

_STEP = 0.5  # What a point of trust, or a letter of the base, is worth.
_SHORT_BASE = 4  # Letters. A base of this length must be as common as the word, trust apart.
_LONG_BASE = 6  # So many letters seldom make a word by chance.
_FLOOR = 2.6  # A rarer word is judged as if it were this common, or any base would explain it.
_DOUBT = 1.0  # Against a base outside the core list, which may owe its frequency to a name.
_PRODUCTIVE = 3  # The trust from which an affix is cut from a word that no dictionary lists.


class Evidence:
    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon

    def weight(self, base: str) -> float:
        return self._lexicon.commonness(base) - (0 if self._lexicon.is_core(base) else _DOUBT)

    def merit(self, base: str, affix: Affix) -> float:
        """Of the analyses of one word, that with the most merit wins."""
        return self.weight(base) + _STEP * (affix.trust or 0)

    def explains(self, base: str, affix: Affix, word: str) -> bool:
        if affix.trust is None or not (self._lexicon.is_listed(word) or self._coins(base, affix)):
            return False
        merit = self.merit(base, affix) + _STEP * (len(base) - _SHORT_BASE)
        return merit >= max(self._lexicon.commonness(word), _FLOOR)

    def is_back_formed(self, base: str, form: str) -> bool:
        """Dictionaries list `unexpect` and `housekeep`, but `unexpected` came first."""
        zipf = self._lexicon.zipf
        is_rarer = zipf.get(base, 0) < zipf.get(form, 0) - _DOUBT
        return is_rarer and base not in self._lexicon.core and not form.endswith("s")

    def is_unlisted_singular(self, base: str, affix: Affix, word: str) -> bool:
        """Of the unlisted `purlin` and `Simmon`, only the first is commoner than its plural."""
        zipf = self._lexicon.zipf
        return self._coins(base, affix) and zipf.get(base, 0) > zipf.get(word, 0)

    def _coins(self, base: str, affix: Affix) -> bool:
        """Whether an unlisted word may be a new one, and not a name such as `Hollis` or `Milly`."""
        shortest = _SHORT_BASE if self._lexicon.is_core(base) else _LONG_BASE
        return len(base) >= shortest and (affix.trust or 0) >= _PRODUCTIVE
