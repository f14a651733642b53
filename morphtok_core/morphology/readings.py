"""From what a grammar says of each word to what an index keeps of it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from morphtok_core.morphology import marks
from morphtok_core.morphology.index import Rule


class Reading(NamedTuple):
    """One analysis of one word: `Reading("cats", "cat.s", "noun", "cat", "plural", classes)`."""

    word: str  # In lower case, and of at most `MAX_WORD` letters.
    analysis: str  # The word with a mark at each cut; see `marks`.
    category: str
    lemma: str
    form: str  # Its place in the lemma's paradigm. May be empty.
    classes: int  # The `WordClass` bits that run-time rules test.


def entries_of(readings: Sequence[Reading]) -> Iterator[tuple[str, int, int]]:
    """Each word has the cuts of its first reading and the classes of them all."""
    first: dict[str, int] = {}
    rows = np.fromiter(map(first.setdefault, [each.word for each in readings], count()), np.int64)
    classes, chosen = np.zeros_like(rows), list(first.values())
    np.bitwise_or.at(classes, rows, np.array([each.classes for each in readings], np.int64))
    cuts = marks.cut_masks([readings[row].analysis for row in chosen])
    return zip(first, cuts, classes[chosen].tolist(), strict=True)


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
