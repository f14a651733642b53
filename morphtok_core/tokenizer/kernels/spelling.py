"""Spelling a chunk as control bytes and folded UTF-8, with the kind of edge before each byte."""

from typing import NamedTuple

import numpy as np

from morphtok_core.morphology.kernel import UNKNOWN, Lexicon, Stack, new_stack, segment_word
from morphtok_core.native.jit import Array, inline, kernel, section
from morphtok_core.tokenizer.alphabet import CLASS_BITS, CLASS_MASK, Class
from morphtok_core.tokenizer.chunks import MAX_CHUNK, Kind
from morphtok_core.tokenizer.kernels.chunks import next_chunk, read_character, write_character
from morphtok_core.tokenizer.spelling import CAPITAL, NO_SPACE, OPEN, UPPER, Edge

# A character takes at most four bytes, and may start a case run with three control bytes.
MAX_SPELLING = 7 * MAX_CHUNK


class Speller(NamedTuple):
    alphabet: Array
    lexicon: Lexicon
    unknown_edge: int
    stack: Stack
    codes: Array  # The folded code points of one case run.


def new_speller(alphabet: Array, lexicon: Lexicon, unknown_edge: Edge) -> Speller:
    codes = np.zeros(MAX_CHUNK, np.int32)
    return Speller(alphabet, lexicon, int(unknown_edge), new_stack(), codes)


@inline
def _control(spelling: Array, edges: Array, size: int, byte: int) -> int:
    spelling[size], edges[size] = byte, Edge.CUT.value
    return size + 1


@inline
def _fold_run(speller: Speller, text: Array, position: int, end: int) -> tuple[int, int, int]:
    """Fold one case run into `speller.codes`. Return its length, its capitals and its end."""
    length = uppers = lowers = 0
    while position < end:
        code, following = read_character(text, position, end)
        category = speller.alphabet[code] & CLASS_MASK
        if category == Class.UPPER.value:
            if lowers:
                break
            uppers += 1
            code = speller.alphabet[code] >> CLASS_BITS
        elif category == Class.LOWER.value:
            if uppers > 1:
                break
            lowers += 1
        speller.codes[length] = code
        length += 1
        position = following
    return length, uppers, position


@section
def _segment_run(speller: Speller, length: int) -> tuple[int, int]:
    byte_of, spelt = speller.lexicon.letters[0]["byte_of"], True
    for letter in range(length):
        byte = byte_of[np.uint32(speller.codes[letter])]
        speller.stack.words[0, letter] = byte
        spelt &= byte != 0
    if not spelt or (len(speller.lexicon.records) == 1 and not len(speller.lexicon.weights)):
        return UNKNOWN, 0
    return segment_word(speller.lexicon, speller.stack, length)


@inline
def spell_chunk(
    speller: Speller,
    text: Array,
    position: int,
    end: int,
    kind: int,
    spaced: bool,
    after_opener: bool,
    spelling: Array,
    edges: Array,
    size: int,
) -> tuple[int, int]:
    """Append the chunk's spelling at `size`. Return the new size and what cut its last word."""
    needs_opening = kind in (Kind.WORD.value, Kind.NUMBER.value)
    if needs_opening and not spaced and not after_opener:
        size = _control(spelling, edges, size, NO_SPACE)
    opens = needs_opening or spaced or (after_opener and kind == Kind.MARK.value)
    position += spaced
    source = UNKNOWN
    if kind > Kind.SUFFIX.value:
        if opens:
            size = _control(spelling, edges, size, OPEN)
        for byte in range(position, end):
            starts = text[byte] & 0xC0 != 0x80 if byte > position else not opens
            # Invalid UTF-8 must not pass for a control byte.
            spelling[size] = text[byte] if text[byte] < CAPITAL else 0xFF
            edges[size] = Edge.CUT.value if starts else Edge.NONE.value
            size += 1
        return size, source
    while position < end:
        length, capitals, position = _fold_run(speller, text, position, end)
        if capitals:
            size = _control(spelling, edges, size, CAPITAL if capitals == 1 else UPPER)
        source, cuts = _segment_run(speller, length) if opens else (UNKNOWN, 0)
        inner = speller.unknown_edge if source == UNKNOWN else Edge.FALSE.value
        if opens:
            size = _control(spelling, edges, size, OPEN)
        for letter in range(length):
            if letter:
                edges[size] = Edge.CUT.value if cuts >> letter & 1 else inner
            else:
                edges[size] = Edge.NONE.value if opens else Edge.CUT.value
            following = write_character(spelling, size, speller.codes[letter])
            for byte in range(size + 1, following):
                edges[byte] = Edge.NONE.value
            size = following
        if position < end:
            size = _control(spelling, edges, size, NO_SPACE)
            opens = True
    return size, source


@kernel
def spell_all(
    speller: Speller,
    text: Array,
    offsets: Array,
    is_word: bool,
    spelling: Array,
    edges: Array,
    ends: Array,
    kinds: Array,
    sources: Array,
) -> None:
    """Spell one chunk a row. `spelling` and `edges` hold four times the text, which is the most
    that markers and folding can add. With `is_word`, a row is a word without its space."""
    size = 0
    for row in range(len(ends)):
        position, end = offsets[row], offsets[row + 1]
        while position < end:
            kind, spaced, stop = next_chunk(text, position, end, False, speller.alphabet)
            size, sources[row] = spell_chunk(
                speller, text, position, stop, kind, spaced, is_word, spelling, edges, size
            )
            kinds[row], position = kind, stop
        ends[row] = size
