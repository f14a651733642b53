"""The segmenter of `morphology/segmenter.py`, over a hash table and flat rule tables.

`Index` checks on load that words and affixes are at most MAX_WORD long, which bounds every row.
"""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from morphtok_core.morphology.index import MAX_DEPTH, MAX_WORD, Index
from morphtok_core.morphology.kernel_tables import (
    FILED,
    GOLDEN,
    HINTS,
    compile_letters,
    compile_rules,
    gram_slots,
)
from morphtok_core.morphology.tagger_kernel import new_scratch, stem_slots, tag_word
from morphtok_core.native.jit import Array, Word, inline, kernel
from morphtok_core.native.memory import load, prefetch, store

BY_INDEX, BY_RULE, UNKNOWN = 0, 1, 2

# A record is a word's length (1 byte), classes (2) and cuts (6), then its letters.
_HEADER = 9
_FRAME = np.dtype([(name, np.int64) for name in ("length", "state", "suffix", "prefix", "rule")])


class Lexicon(NamedTuple):
    slots: Array  # A record's position, and in the bits above `position_mask` a part of its hash.
    records: Array
    position_mask: int
    rules: Array
    # `candidates[heads[state, stacking, is_prefix, outer, inner]:]` lists the rules worth trying,
    # up to an END, on a word with those two letters at that end.
    heads: Array
    candidates: Array
    next_first: Array  # For each of `Index.first_states`, the one after it, or 0.
    letters: Array  # One record, from `compile_letters`.
    grams: Array  # The hash set of `gram_slots`.
    weights: Array  # The tagger's, or none.
    stems: Array  # From `stem_slots`.


class Stack(NamedTuple):
    """Row `depth` holds the word that is left after `depth` rules. The caller fills row 0."""

    words: Array
    frames: Array
    scratch: Array  # The tagger's.


def new_stack() -> Stack:
    words, frames = np.zeros((MAX_DEPTH + 1, MAX_WORD), np.uint8), np.zeros(MAX_DEPTH + 1, _FRAME)
    return Stack(words, frames, new_scratch())


_NO_INDEX = Index.from_entries([], [])
_compiled = WeakKeyDictionary[Index, Lexicon]()


def compile_lexicon(index: Index | None) -> Lexicon:
    """It is kept for as long as the index is, since a mix asks each member for every batch."""
    index = _NO_INDEX if index is None else index
    if index not in _compiled:
        _compiled[index] = _compile(index)
    return _compiled[index]


def _compile(index: Index) -> Lexicon:
    records = np.empty(1 + _HEADER * len(index) + len(index.letters), np.uint8)
    slots = np.zeros(1 << (len(index) * 3 // 2 + 1).bit_length(), np.uint32)
    mask = (1 << len(records).bit_length()) - 1
    tables = *compile_rules(index), compile_letters(index.table), gram_slots(index)
    weights = np.array(index.tagger.weights if index.tagger else [], np.int16)
    stems = stem_slots(np.array(index.tagger.stems if index.tagger else [], np.int64))
    lexicon = Lexicon(slots, records, mask, *tables, weights, stems)
    if len(index):
        letters = np.require(index.letters, requirements="W")  # One type, so one compilation.
        _fill(letters, index.offsets, index.cuts, index.classes, lexicon)
    return lexicon


@inline
def _mix(value: Word, letter: int) -> Word:
    return (value + np.uint8(letter)) * np.uint64(GOLDEN)


@inline
def _hash(plain: Array, letters: Array, start: int, end: int) -> Word:
    """Accents are ignored, so that a word's homographs lie along one probe sequence."""
    value = np.uint64(0)
    for position in range(np.uint64(start), np.uint64(end)):
        value = _mix(value, plain[letters[position]])
    return value


@inline
def _home(slots: Array, value: Word) -> int:
    return int(np.int64(value >> np.uint64(36))) & len(slots) - 1


@inline
def _tag(value: Word, position_mask: int) -> int:
    return int(np.int64(value >> np.uint64(4))) & 0xFFFFFFFF & ~position_mask


@inline
def prefetch_slot(lexicon: Lexicon, text: Array, start: int, end: int) -> Word:
    """Start fetching the slot of the word that `text[start:end]` probably folds to, and return
    its hash."""
    hints, value, before = lexicon.letters[0]["hints"], np.uint64(0), 0
    for position in range(np.uint64(start), np.uint64(end)):
        byte = text[position] + 0
        # At a character's last byte, these are the low bits of its code point.
        low_bits = byte if byte < 0x80 else (before << 6 | byte & 0x3F) & HINTS - 1
        letter = hints[np.uint64(low_bits)]
        mixed = _mix(value, letter)
        value = mixed if (letter != 0) & (byte < 0xC0) else value
        before = byte
    prefetch(lexicon.slots, _home(lexicon.slots, value))
    return value


@inline
def prefetch_record(lexicon: Lexicon, value: Word) -> None:
    slots, mask = lexicon.slots, lexicon.position_mask
    slot = _home(slots, value)
    while slots[slot] and slots[slot] & ~mask != _tag(value, mask):
        slot = slot + 1 & len(slots) - 1
    prefetch(lexicon.records, slots[slot] & mask)
    prefetch(lexicon.records, min((slots[slot] & mask) + 2 * _HEADER, len(lexicon.records) - 1))


@kernel
def _fill(letters: Array, offsets: Array, cuts: Array, classes: Array, lexicon: Lexicon) -> None:
    slots, records, position_mask = lexicon.slots, lexicon.records, lexicon.position_mask
    position = 1  # 0 marks an empty slot.
    for row in range(len(cuts)):
        start, end = offsets[row] + 0, offsets[row + 1] + 0
        records[position] = end - start
        store(records, position + 1, cuts[row] << np.uint64(16) | classes[row])
        for letter in range(end - start):
            records[position + _HEADER + letter] = letters[start + letter]
        value = _hash(lexicon.letters[0]["plain"], letters, start, end)
        slot = _home(slots, value)
        while slots[slot]:
            slot = slot + 1 & len(slots) - 1
        slots[slot] = _tag(value, position_mask) | position
        position += _HEADER + end - start


@inline
def _look_up(
    lexicon: Lexicon, word: Array, length: int, accepts: int, requires: int, any_accents: bool
) -> int:
    """Return an entry's cuts above its 16 class bits, or -1. With `accepts` 0, any class does."""
    slots, records, mask = lexicon.slots, lexicon.records, lexicon.position_mask
    plain = lexicon.letters[0]["plain"]
    value = _hash(plain, word, 0, length)
    slot, tag = _home(slots, value), _tag(value, mask)
    found = -1
    while slots[slot]:
        position = slots[slot] & mask
        if slots[slot] & ~mask == tag and records[position] == length:
            exact = alike = True
            for letter in range(length):
                stored = records[position + _HEADER + letter]
                exact &= stored == word[letter]
                alike &= plain[stored] == plain[word[letter]]
            entry = load(records, position + 1)
            alike &= np.int64(entry) & requires == requires
            if alike and (accepts == 0 or np.int64(entry) & accepts):
                # No word has a cut before its first letter; dropping that bit frees the sign.
                packed = int(np.int64(entry >> np.uint64(17)) << 16 | np.int64(entry) & 0xFFFF)
                if exact:
                    return packed
                if any_accents and found < 0:
                    found = packed
        slot = slot + 1 & len(slots) - 1
    return found


@inline
def _is_plausible(grams: Array, word: Array, length: int, gram_set: int, gram_mask: int) -> bool:
    """Whether the set holds every run of the word's letters. Byte 0 stands before and after it."""
    gram = 0
    for position in range(length + 1):
        gram = (gram << 8 | (word[position] if position < length else 0)) & gram_mask
        key = gram << 16 | gram_set
        slot = _home(grams, np.uint64(key) * np.uint64(GOLDEN))
        while grams[slot] != key:
            if not grams[slot]:
                return False
            slot = slot + 1 & len(grams) - 1
    return True


@inline
def _find_base(lexicon: Lexicon, stack: Stack, depth: int) -> int:
    """As `_look_up`, for the base that the frame's rule has left. A guessed base has no cuts."""
    rule = lexicon.rules[stack.frames[depth]["rule"]]
    base, length = stack.words[depth + 1], stack.frames[depth + 1]["length"]
    accepts, requires = rule["accepts"], rule["requires"]
    if rule["guesses"]:
        gram_set = accepts | requires
        return 0 if _is_plausible(lexicon.grams, base, length, gram_set, rule["gram_mask"]) else -1
    return _look_up(lexicon, base, length, accepts, requires, rule["any_accents"])


@inline
def _cuts(entry: int) -> int:
    return entry >> 16 << 1


@inline
def _rewind(lexicon: Lexicon, stack: Stack, depth: int, stacking: int) -> None:
    """Point a frame at the first rules that its word might match."""
    frame, word = stack.frames[depth], stack.words[depth]
    heads, last, low = lexicon.heads[frame["state"], stacking], frame["length"] - 1, FILED - 1
    frame["suffix"] = heads[0, word[last] & low, word[last - (last > 0)] & low]
    frame["prefix"] = heads[1, word[0] & low, word[1] & low]


@inline
def _strip_next(lexicon: Lexicon, stack: Stack, depth: int) -> bool:
    """Apply the frame's next matching rule, leaving the base in the next row."""
    frame, word, base = stack.frames[depth], stack.words[depth], stack.words[depth + 1]
    while True:
        suffix, prefix = lexicon.candidates[frame["suffix"]], lexicon.candidates[frame["prefix"]]
        if suffix == prefix:
            return False
        frame["suffix"] += suffix < prefix
        frame["prefix"] += prefix < suffix
        frame["rule"] = suffix if suffix < prefix else prefix  # Numba may leave min as a call.
        rule = lexicon.rules[frame["rule"]]
        length, restored = rule["length"], rule["restored"]
        stem = frame["length"] - length
        if stem < rule["min_stem"] or stem + restored > MAX_WORD:
            continue
        affix_at, stem_at = (0, length) if rule["is_prefix"] else (stem, 0)
        matched = 0
        while matched < length and word[affix_at + matched] == rule["letters"][matched]:
            matched += 1
        if matched < length:
            continue
        restore_to, stem_to = (0, restored) if rule["is_prefix"] else (stem, 0)
        for letter in range(stem):
            base[stem_to + letter] = word[stem_at + letter]
        for letter in range(restored):
            base[restore_to + letter] = rule["restore"][letter]
        stack.frames[depth + 1]["length"] = stem + restored
        stack.frames[depth + 1]["state"] = rule["then"]
        return True


@inline
def _attach(lexicon: Lexicon, stack: Stack, depth: int, cuts: int) -> int:
    """Undo the rules of frames `depth` to 0, adding each one's cuts."""
    for level in range(depth, -1, -1):
        rule = lexicon.rules[stack.frames[level]["rule"]]
        stem = stack.frames[level]["length"] - rule["length"]
        if rule["is_prefix"]:
            cuts = cuts >> rule["restored"] << rule["length"] | rule["cuts"]
        else:
            cuts = cuts & (2 << stem) - 1 | rule["cuts"] << stem
    return cuts


@inline
def segment_word(lexicon: Lexicon, stack: Stack, length: int) -> tuple[int, int]:
    """Return what answered for the word in the stack's first row, and its cuts."""
    entry = _look_up(lexicon, stack.words[0], length, 0, 0, False)
    if entry >= 0:
        return BY_INDEX, _cuts(entry)
    stack.frames[0]["length"], stack.frames[0]["state"] = length, 0
    depth, entered = 0, True
    while depth >= 0:
        if entered:  # Look up each rule's base before stacking any further rule on it.
            _rewind(lexicon, stack, depth, 0)
            while _strip_next(lexicon, stack, depth):
                entry = _find_base(lexicon, stack, depth)
                if entry >= 0:
                    return BY_RULE, _attach(lexicon, stack, depth, _cuts(entry))
            _rewind(lexicon, stack, depth, 1)
        entered = depth + 1 < MAX_DEPTH and _strip_next(lexicon, stack, depth)
        depth += 1 if entered else -1
        if depth < 0:
            stack.frames[0]["state"] = lexicon.next_first[stack.frames[0]["state"]]
            entered = stack.frames[0]["state"] != 0
            depth += entered
    if not len(lexicon.weights):
        return UNKNOWN, 0
    for letter in range(length):
        stack.scratch[0]["word"][letter] = lexicon.letters[0]["bare"][stack.words[0, letter]]
    return BY_RULE, tag_word(lexicon.weights, lexicon.stems, stack.scratch, length)
