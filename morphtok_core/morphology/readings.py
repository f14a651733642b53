"""From what a grammar says of each word to what an index keeps of it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from morphtok_core.morphology import marks
from morphtok_core.morphology.index import Entry, Rule, cuts_of


class Reading(NamedTuple):
    """One analysis of one word: `Reading("cats", "cat.s", "noun", "cat", "plural", classes)`."""

    word: str  # In lower case, and of at most `MAX_WORD` letters.
    analysis: str  # The word with a mark at each cut; see `marks`.
    category: str
    lemma: str
    form: str  # Its place in the lemma's paradigm. May be empty.
    classes: int  # The `WordClass` bits that run-time rules test.


def entries_of(readings: Iterable[Reading]) -> Iterator[Entry]:
    """Each word has the cuts of its first reading and the classes of them all."""
    chosen: dict[str, str] = {}
    classes: dict[str, int] = defaultdict(int)
    for word, analysis, _, _, _, bits in readings:
        chosen.setdefault(word, analysis)
        classes[word] |= bits
    for word, analysis in chosen.items():
        yield Entry(word, cuts_of(marks.split(analysis)), classes[word])


def morphemes_in(paradigm: str) -> set[str]:
    """`morphemes_in("cat cat.s")` is `{"cat", "##s"}`."""
    return set(" ##".join(marks.split(paradigm)).split())


def rank_morphemes(
    affixes: Iterable[str], rules: Iterable[Rule], holders: Counter[str]
) -> list[str]:
    """The grammar's own affixes, then the rest by the number of lemmas that hold them."""
    inventory = list(affixes)
    for rule in rules:
        if rule.side == "suffix":
            inventory += ["##" + piece for piece in rule.affix.split("-")[1:]]
    by_holders = sorted(holders, key=lambda name: (-holders[name], name))
    return list(dict.fromkeys(inventory + by_holders))
