"""The paper's segmenter (§3.1): the index first, then the run-time rules, then any tagger.

This defines the right answer. Saved tokenizers depend on it, so its behaviour never changes: new
knowledge goes into the index and the rules, which each tokenizer carries with it.
"""

from typing import Literal, NamedTuple

from morphtok_core.morphology.index import (
    MAX_DEPTH,
    MAX_WORD,
    Entry,
    Index,
    Rule,
    grams_of,
    pieces_of,
)
from morphtok_core.morphology.profiles import UNCLAIMED, choose_languages


class Segmentation(NamedTuple):
    pieces: list[str]
    source: Literal["index", "rule", "fallback"]  # A tagger counts as a rule, with no base.
    base: str = ""  # The index entry that answered, or the base that the last rule guessed.
    rules: tuple[Rule, ...] = ()  # Outermost first.

    @property
    def guessed(self) -> bool:
        return any(rule.guesses for rule in self.rules)


class _Analysis(NamedTuple):
    cuts: int
    base: str
    rules: tuple[Rule, ...]


def segment(index: Index, word: str) -> Segmentation:
    """Cut a lower-case word. One that cannot be analysed comes back as its characters.

    >>> segment(index, "casita").pieces
    ['cas', 'it', 'a']
    """
    if 0 < len(word) <= MAX_WORD and index.table.spells(word) and (found := _answer(index, word)):
        return found
    if index.members and (member := choose_languages(index.profiles, [word])[0]) != UNCLAIMED:
        return segment(index.members[member], word)
    return Segmentation(list(word), "fallback")


def _answer(index: Index, word: str) -> Segmentation | None:
    for entry in index.homographs(word):
        if entry.word == word:
            return Segmentation(pieces_of(word, entry.cuts), "index", word)
    for state in index.first_states:
        if found := _analyse(index, word, state, depth=1):
            return Segmentation(pieces_of(word, found.cuts), "rule", found.base, found.rules)
    if index.tagger:
        return Segmentation(pieces_of(word, index.tagger.cuts(index.table.bare(word))), "rule")
    return None


def _analyse(index: Index, word: str, state: int, depth: int) -> _Analysis | None:
    """Try this state's rules in order; only if none finds its base, stack more rules on each."""
    steps = [
        (rule, base)
        for rule in index.rules_for(state, word)
        if (base := _strip(rule, word)) is not None
    ]
    for rule, base in steps:
        if entry := _look_up(index, rule, base):
            return _Analysis(_attach(rule, word, entry.cuts), entry.word, (rule,))
    if depth < MAX_DEPTH:
        for rule, base in steps:
            if rule.then >= 0 and (inner := _analyse(index, base, rule.then, depth + 1)):
                return _Analysis(_attach(rule, word, inner.cuts), inner.base, (rule, *inner.rules))
    return None


def _strip(rule: Rule, word: str) -> str | None:
    stem = len(word) - len(rule.letters)
    if stem < rule.min_stem or stem + len(rule.restore) > MAX_WORD:
        return None
    if rule.side == "suffix":
        return word[:stem] + rule.restore if word.endswith(rule.letters) else None
    return rule.restore + word[len(rule.letters) :] if word.startswith(rule.letters) else None


def _look_up(index: Index, rule: Rule, base: str) -> Entry | None:
    """Prefer the exact spelling, then the first with other accents if the rule allows them."""
    if not rule.accepts:
        return None
    if rule.guesses:
        return Entry(base, 0, 0) if _is_plausible(index, rule, base) else None
    entries = [
        entry
        for entry in index.homographs(base)
        if entry.classes & rule.accepts and entry.classes & rule.requires == rule.requires
    ]
    exact = [entry for entry in entries if entry.word == base]
    return next(iter(exact or (entries if rule.any_accents else [])), None)


def _is_plausible(index: Index, rule: Rule, base: str) -> bool:
    if not (known := index.grams.get(rule.gram_set)):
        return False
    return known.issuperset(grams_of(base, len(next(iter(known)))))


def _attach(rule: Rule, word: str, base_cuts: int) -> int:
    """Join the affix's cuts to those of the base that fall in the stem or on its edge."""
    stem = len(word) - len(rule.letters)
    if rule.side == "suffix":
        return base_cuts & ((2 << stem) - 1) | rule.cuts << stem
    return base_cuts >> len(rule.restore) << len(rule.letters) | rule.cuts
