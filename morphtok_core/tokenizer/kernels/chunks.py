"""The chunker of `chunking.py`, on UTF-8. A byte that is not valid UTF-8 passes as a mark."""

from morphtok_core.native.jit import Array, inline
from morphtok_core.tokenizer.alphabet import CLASS_MASK, Class
from morphtok_core.tokenizer.chunks import MAX_CHUNK, Kind

MAX_CHUNK_BYTES = 1 + 4 * MAX_CHUNK
_REPLACEMENT = 0xFFFD


@inline
def read_character(text: Array, position: int, end: int) -> tuple[int, int]:
    """Return the code point at `position` and the position after it."""
    lead = text[position] + 0
    if lead < 0x80:
        return lead, position + 1
    size = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    if lead < 0xC2 or lead > 0xF4 or position + size > end:
        return _REPLACEMENT, position + 1
    code = lead & (0x7F >> size)
    for following in range(position + 1, position + size):
        if text[following] & 0xC0 != 0x80:
            return _REPLACEMENT, position + 1
        code = code << 6 | text[following] & 0x3F
    if code > 0x10FFFF or code < (0x80 if size == 2 else 0x800 if size == 3 else 0x10000):
        return _REPLACEMENT, position + 1
    return code, position + size


@inline
def write_character(out: Array, position: int, code: int) -> int:
    """Write a code point as UTF-8 and return the position after it."""
    if code < 0x80:
        out[position] = code
        return position + 1
    size = 2 if code < 0x800 else 3 if code < 0x10000 else 4
    out[position] = (0xF00 >> size) & 0xFF | code >> 6 * (size - 1)
    for byte in range(1, size):
        out[position + byte] = 0x80 | code >> 6 * (size - 1 - byte) & 0x3F
    return position + size


@inline
def is_opener(third: int, second: int, last: int) -> bool:
    """Whether these three bytes end with one of `OPENERS`. No branches, so that it vectorises."""
    blank = (last == 0x0A) | (last == 0x0D) | (last == 0x09)
    bracket = (last == 0x28) | (last == 0x5B) | (last == 0x7B)
    latin = (second == 0xC2) & ((last == 0xBF) | (last == 0xA1) | (last == 0xAB) | (last == 0xA0))
    quote = (third == 0xE2) & (second == 0x80) & ((last == 0x9C) | (last == 0x98))
    return blank | bracket | latin | quote


@inline
def ends_with_opener(text: Array, begin: int, position: int) -> bool:
    """Whether `text[begin:position]`, which is not empty, ends with an opener."""
    second = text[position - 2] + 0 if position - 2 >= begin else 0
    third = text[position - 3] + 0 if position - 3 >= begin else 0
    return is_opener(third, second, text[position - 1] + 0)


@inline
def _gives_space(text: Array, position: int, end: int) -> bool:
    if text[position] != 0x20 or position + 1 >= end:
        return False
    following = text[position + 1]
    return not (following == 0x20 or 0x09 <= following <= 0x0D)


@inline
def next_chunk(
    text: Array, position: int, end: int, after_opener: bool, alphabet: Array
) -> tuple[int, bool, int]:
    """Return the kind of the chunk at `position`, whether it starts with a space, and its end."""
    spaced = _gives_space(text, position, end)
    first, position = read_character(text, position + spaced, end)
    category = alphabet[first] & CLASS_MASK
    kind = Kind.WORD.value
    if category == Class.WHITESPACE.value:
        kind = Kind.WHITESPACE.value
    elif category == Class.DIGIT.value:
        kind = Kind.NUMBER.value
    elif category == Class.MARK.value:
        kind = Kind.MARK.value
        if first in (0x27, 0x2019) and not spaced and not after_opener and position < end:
            second, _ = read_character(text, position, end)
            if alphabet[second] & CLASS_MASK >= Class.CASELESS.value:
                kind = Kind.SUFFIX.value
    for _ in range(MAX_CHUNK - 1):
        if position >= end:
            break
        code, following = read_character(text, position, end)
        if kind <= Kind.SUFFIX.value:
            continues = alphabet[code] & CLASS_MASK >= Class.CASELESS.value
        elif kind == Kind.MARK.value:
            continues = code == first
        else:
            same = alphabet[code] & CLASS_MASK == category
            continues = same and not _gives_space(text, position, end)
        if not continues:
            break
        position = following
    return kind, spaced, position
