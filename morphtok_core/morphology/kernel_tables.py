"""An index's rules, letters and runs of letters, as the flat tables that `kernel.py` reads."""

import sys
from collections.abc import Sequence
from itertools import pairwise, product

import numpy as np

from morphtok_core.morphology.index import MAX_WORD, Index, Rule
from morphtok_core.morphology.letters import LetterTable
from morphtok_core.native.jit import Array

END = np.iinfo(np.int32).max
FILED = 32  # Rules are filed by the low five bits of a letter, which tell a to z apart.
GOLDEN = 0x9E3779B97F4A7C15
HINTS = 1 << 11  # The last two bytes of a character give this much of its code point.
_RULE = np.dtype(
    [
        *((name, np.int64) for name in ("cuts", "gram_mask")),
        *((name, np.int32) for name in ("accepts", "requires", "then", "min_stem")),
        *((name, np.int32) for name in ("length", "restored")),
        *((name, np.bool_) for name in ("is_prefix", "any_accents", "guesses")),
        ("letters", np.uint8, MAX_WORD),
        ("restore", np.uint8, MAX_WORD),
    ],
    align=True,
)
_LETTERS = np.dtype(
    [
        ("plain", np.uint8, 256),  # For each byte, that of the letter without its accent.
        ("bare", np.int32, 256),  # That letter's code point, which the tagger reads.
        ("hints", np.uint8, HINTS),  # The likely `plain` for the low bits of a code point.
        ("byte_of", np.uint8, sys.maxunicode + 1),  # 0 for a character that the index lacks.
    ]
)


def compile_letters(table: LetterTable) -> Array:
    record = np.zeros(1, _LETTERS)
    record["plain"][0] = np.frombuffer(table.unaccent, np.uint8)
    for byte, letter in enumerate(table.letters, 1):
        record["byte_of"][0, ord(letter)] = byte
        record["bare"][0, byte] = ord(table.bare(letter))
        if letter >= "a":
            for case in (letter, letter.upper()) if len(letter.upper()) == 1 else letter:
                record["hints"][0, ord(case) % HINTS] = table.unaccent[byte]
    return record


def compile_rules(index: Index) -> tuple[Array, Array, Array, Array]:
    """Return a Lexicon's `rules`, `heads`, `candidates` and `next_first`."""
    table = np.zeros(len(index.rules), _RULE)
    for number, rule in enumerate(index.rules):
        letters, restore = map(index.table.encode, (rule.letters, rule.restore))
        gram = next(iter(index.grams.get(rule.gram_set, ())), "")
        table[number] = (
            *(rule.cuts, (1 << 8 * len(gram)) - 1),
            *(rule.accepts, rule.requires, rule.then, rule.min_stem, len(letters), len(restore)),
            *(rule.side == "prefix", rule.any_accents, rule.guesses),
            *(np.frombuffer(text.ljust(MAX_WORD), np.uint8) for text in (letters, restore)),
        )
    heads, candidates = _file_rules(index.rules, index.table)
    next_first = np.zeros(len(heads), np.int32)
    for state, following in pairwise(index.first_states):
        next_first[state] = following
    return table, heads, candidates, next_first


def _file_rules(rules: tuple[Rule, ...], table: LetterTable) -> tuple[Array, Array]:
    lists: dict[tuple[int, ...], list[int]] = {}
    for number, rule in enumerate(rules):
        is_prefix = rule.side == "prefix"
        inwards = table.encode(rule.letters if is_prefix else rule.letters[::-1])
        letters: list[Sequence[int]] = [[letter % FILED] for letter in inwards[:2]]
        letters += [range(FILED)] * (2 - len(letters))
        passes = [0] * (rule.accepts != 0) + [1] * (rule.then >= 0)
        for key in product([rule.state], passes, [int(is_prefix)], *letters):
            lists.setdefault(key, []).append(number)
    states = 1 + max((max(rule.state, rule.then) for rule in rules), default=0)
    heads, candidates = np.zeros((states, 2, 2, FILED, FILED), np.int32), [END]
    places: dict[tuple[int, ...], int] = {}
    for key, numbers in lists.items():
        heads[key] = places.setdefault(tuple(numbers), len(candidates))
        if heads[key] == len(candidates):
            candidates += [*numbers, END]
    return heads, np.array(candidates, np.int32)


def gram_slots(index: Index) -> Array:
    """A hash set of each run's bytes above its set's key. Over half its slots are 0, for empty."""
    byte_of = {letter: byte for byte, letter in enumerate(index.table.letters, 1)} | {" ": 0}
    keys = [
        int.from_bytes(map(byte_of.__getitem__, gram)) << 16 | gram_set
        for gram_set, grams in index.grams.items()
        for gram in grams
    ]
    slots = [0] * (2 << len(keys).bit_length())
    for key in keys:
        slot = (key * GOLDEN >> 36) % len(slots)  # As `kernel._home` has it.
        while slots[slot]:
            slot = (slot + 1) % len(slots)
        slots[slot] = key
    return np.array(slots, np.int64)
