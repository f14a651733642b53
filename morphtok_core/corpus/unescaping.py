"""JSON string literals to UTF-8, without a Python string in between. `json.loads` is its twin.

Decoding each to a string and encoding it again costs more than parsing the whole record.
"""

import numpy as np

from morphtok_core.tokenizer.kernels.jit import Array, Word, inline, kernel
from morphtok_core.tokenizer.kernels.memory import load, store

_QUOTE, _BACKSLASH, _U = b'"\\u'
_ONES, _HIGH_BITS, _BACKSLASHES = (np.uint64(0x0101010101010101 * n) for n in (1, 128, _BACKSLASH))
_NO_ESCAPE = 0
_ESCAPES = np.zeros(256, np.uint8)
_ESCAPES[list(b'"\\/bfnrt')] = list(b'"\\/\b\f\n\r\t')
_NOT_HEX = -(1 << 20)  # Keeps any four digits that include it negative.
_DIGITS = np.full(256, _NOT_HEX, np.int64)
_DIGITS[list(b"0123456789abcdefABCDEF")] = [*range(16), *range(10, 16)]


@kernel
def unescape(literals: Array, offsets: Array, texts: Array) -> bool:
    """Write the texts of the literals, and turn `offsets` from the literals' into the texts'.

    Return False for a value that is not a string, a bad escape or a lone surrogate. No text is
    longer than its literal, so `texts` need only be as long as `literals`.
    """
    start = size = 0
    for row in range(1, len(offsets)):
        at, end = start + 1, offsets[row] - 1
        if end < at or literals[start] != _QUOTE:
            return False
        while at < end:
            while at + 8 <= end and _backslash_bits(load(literals, at)) == 0:
                store(texts, size, load(literals, at))
                at, size = at + 8, size + 8
            while at < end and literals[at] != _BACKSLASH:
                texts[size] = literals[at]
                at, size = at + 1, size + 1
            if at == end:
                break
            if _ESCAPES[literals[at + 1]] != _NO_ESCAPE:
                texts[size] = _ESCAPES[literals[at + 1]]
                at, size = at + 2, size + 1
            else:
                point, at = _code_unit(literals, at, end), at + 6
                if 0xD800 <= point < 0xDC00 and 0xDC00 <= _code_unit(literals, at, end) < 0xE000:
                    low, at = _code_unit(literals, at, end), at + 6
                    point = 0x10000 + ((point - 0xD800) << 10) + (low - 0xDC00)
                if point < 0 or 0xD800 <= point < 0xE000:
                    return False
                size = _write_utf8(point, texts, size)
        start, offsets[row] = offsets[row], size
    return True


@inline
def _backslash_bits(word: Word) -> Word:
    zeroed = word ^ _BACKSLASHES  # Subtracting one from a zero byte sets its high bit.
    return (zeroed - _ONES) & ~zeroed & _HIGH_BITS


@inline
def _code_unit(literals: Array, at: int, end: int) -> int:
    """Return the number in the `\\uXXXX` at `at`, or a negative one if there is none."""
    if at + 6 > end or literals[at] != _BACKSLASH or literals[at + 1] != _U:
        return -1
    unit = 0
    for digit in range(at + 2, at + 6):
        unit = 16 * unit + _DIGITS[literals[digit]]
    return unit


@inline
def _write_utf8(point: int, texts: Array, size: int) -> int:
    if point < 0x80:
        texts[size] = point
        return size + 1
    trailing = 1 + (point >= 0x800) + (point >= 0x10000)
    texts[size] = (0xFF80 >> trailing) & 0xFF | point >> 6 * trailing
    for place in range(1, trailing + 1):
        texts[size + place] = 0x80 | (point >> 6 * (trailing - place)) & 0x3F
    return size + 1 + trailing
