"""One index for several languages.

A word has an entry for each language that lists it, marked with that language's class bit, and the
entry that answers for the word comes first. Each rule requires its own language's bit of a base.
"""

import gzip
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, combinations, zip_longest

from morphtok_core.morphology import marks
from morphtok_core.morphology.dictionary import Dictionary, format_analyses
from morphtok_core.morphology.index import Index, Rule
from morphtok_core.morphology.letters import LetterTable
from morphtok_core.morphology.readings import Reading, entries_of
from morphtok_core.morphology.runtime import WordClass
from morphtok_core.morphology.segmenter import Segmentation, segment

# A rarer word that no index lists goes to the first language whose rules answer. Asking every
# language about every such word would take minutes.
_COMMON = 3e-7


@dataclass(frozen=True, eq=False)
class Member:
    """A language of the merged index."""

    code: str
    dictionary: Dictionary
    frequencies: Mapping[str, float]  # Each word's share of the language's running words.

    @cached_property
    def entries(self) -> dict[str, tuple[int, int]]:
        index = self.dictionary.index
        values = zip(index.cuts.tolist(), index.classes.tolist(), strict=True)
        return dict(zip(index.words(), values, strict=True))

    def analyse(self, word: str) -> Segmentation | None:
        """What the language makes of a word, unless that is nothing or only a guess."""
        found = segment(self.dictionary.index, word)
        return None if found.source == "fallback" or found.guessed else found


def merge(members: Sequence[Member], fixed: Sequence[Reading], notice: str) -> Dictionary:
    """`fixed` readings win over every language, and are bases for the rules of all."""
    bits = {member: 1 << 15 - number for number, member in enumerate(members)}
    if min(bits.values()) <= max(WordClass):
        raise ValueError("an index has no class bits left for so many languages")
    first = [reading._replace(classes=reading.classes | sum(bits.values())) for reading in fixed]
    first += _answered_by_rule(members)
    promoted = _promoted(members)
    entries = chain(
        entries_of(first),
        (
            (word, cuts, classes | bits[member])
            for early in (True, False)
            for member in members
            for word, (cuts, classes) in member.entries.items()
            if (word in promoted[member]) == early
        ),
    )
    indexes = [member.dictionary.index for member in members]
    own = (marks.with_hashes(marks.split(reading.analysis)) for reading in fixed)
    by_rank = zip_longest(*(index.morphemes for index in indexes))
    index = Index.from_entries(
        entries,
        _rules(bits),
        dict.fromkeys(filter(None, chain(*own, chain.from_iterable(by_rank)))),
        "\n".join([*(index.notice for index in indexes), notice]),
        _letter_table([index.table for index in indexes]),
    )
    grams = {
        key | bits[member]: runs
        for member in members
        for key, runs in member.dictionary.index.grams.items()
    }
    forms = {
        f"{category} ({member.code})": count
        for member in members
        for category, count in member.dictionary.forms.items()
    }
    analyses = format_analyses(first) + _analyses(bits, promoted)
    return Dictionary(replace(index, grams=grams), analyses, forms)


def _commonest(members: Sequence[Member], word: str) -> Member:
    return max(members, key=lambda member: member.frequencies.get(word, 0))


def _promoted(members: Sequence[Member]) -> dict[Member, set[str]]:
    """For each language, the words that it wins from one that comes before it."""
    promoted: dict[Member, set[str]] = {member: set() for member in members}
    shared = (one.entries.keys() & other.entries.keys() for one, other in combinations(members, 2))
    for word in set().union(*shared):
        holders = [member for member in members if word in member.entries]
        if (winner := _commonest(holders, word)) is not holders[0]:
            promoted[winner].add(word)
    return promoted


def _answered_by_rule(members: Sequence[Member]) -> Iterator[Reading]:
    """Fix the cuts that a word's own language finds by rule, where another would give others."""
    for member in members:
        others = [other for other in members if other is not member]
        listed = {word for other in others for word in member.frequencies if word in other.entries}
        for word, frequency in member.frequencies.items():
            contested = word in listed or (frequency >= _COMMON and member is not members[0])
            if not contested or word in member.entries or _commonest(members, word) is not member:
                continue
            if found := member.analyse(word):
                rivals = filter(None, (other.analyse(word) for other in others))
                if any(rival.pieces != found.pieces for rival in rivals):
                    analysis = marks.UNTYPED.join(found.pieces)
                    yield Reading(word, analysis, f"by rule ({member.code})", found.base, "", 0)


def _rules(bits: Mapping[Member, int]) -> Iterator[Rule]:
    """Number the states so that every language's rules are tried before any last resort."""
    first_states = (
        [(member, state) for state in member.dictionary.index.first_states] for member in bits
    )
    starts = list(filter(None, chain.from_iterable(zip_longest(*first_states))))
    numbers = {start: number for number, start in enumerate(starts)}
    for member, bit in bits.items():
        for rule in member.dictionary.index.rules:
            state, then = (
                numbers.setdefault((member, own), len(numbers)) if own >= 0 else -1
                for own in (rule.state, rule.then)
            )
            yield replace(rule, state=state, then=then, begins=state < len(starts), requires=bit)


def _letter_table(tables: Sequence[LetterTable]) -> LetterTable:
    letters = dict.fromkeys(letter for table in tables for letter in table.letters)
    plain = dict(pair for table in tables for pair in zip(table.accented, table.plain, strict=True))
    return LetterTable("".join(letters), "".join(plain), "".join(plain.values()))


def _analyses(bits: Mapping[Member, int], promoted: Mapping[Member, set[str]]) -> bytes:
    """Every language's rows, with its code and bit added, in the order of the entries."""
    early, late = [], []
    for member, bit in bits.items():
        text = gzip.decompress(member.dictionary.analyses).decode()
        late.append(text.replace("\n", f"\t{member.code}\t{bit}\n"))
        if words := promoted[member]:
            rows = late[-1].splitlines(keepends=True)
            early += [row for row in rows if row.partition("\t")[0] in words]
    return gzip.compress("".join(early + late).encode(), compresslevel=1, mtime=0)
