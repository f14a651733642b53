"""Lift each JSON record's text out as UTF-8, without a Python string in between.

The text is most of a record, and making a string of it costs four times as much as parsing. The
rest of the record is left for a real parser to check. `json.loads` is the twin of the two.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa

from morphtok_core.corpus.formats.lines import Lines
from morphtok_core.corpus.splits import FieldPath
from morphtok_core.native.jit import Array, inline, kernel
from morphtok_core.native.memory import WIDTH, copy_plain, load, store
from morphtok_core.native.utf8 import is_utf8

# Valid JSON that no line can hold. If a parser finds it as the text, the right string was lifted.
STAND_IN = b"[\n]"
_STAND_IN_OCTETS = np.frombuffer(STAND_IN, np.uint8)

_QUOTE, _BACKSLASH, _U, _COLON, _OPEN, _CLOSE = b'"\\u:{}'
_NO_ESCAPE = 0
_ESCAPES = np.zeros(256, np.uint8)
_ESCAPES[list(b'"\\/bfnrt')] = list(b'"\\/\b\f\n\r\t')
_NOT_HEX = -(1 << 20)  # Keeps any four digits that include it negative.
_DIGITS = np.full(256, _NOT_HEX, np.int64)
_DIGITS[list(b"0123456789abcdefABCDEF")] = [*range(16), *range(10, 16)]


def lift_texts(
    block: Lines, path: FieldPath
) -> tuple[pa.LargeStringArray, Iterator[memoryview]] | None:
    """Return the texts, and each line with the stand-in where its text was. None means a fault."""
    data = np.frombuffer(block.data, np.uint8)
    if not is_utf8(data):  # msgspec does not look into the strings that it passes over.
        return None
    names = [key.encode("utf-8", "surrogatepass") for key in path]
    keys, key_offsets = np.frombuffer(b"".join(names), np.uint8), np.cumsum([0, *map(len, names)])
    spans = np.column_stack([block.starts, block.ends])
    buffer, offsets = pa.allocate_buffer(len(data)), np.zeros(len(spans) + 1, np.int64)
    if not unescape_texts(data, spans, keys, key_offsets, np.frombuffer(buffer, np.uint8), offsets):
        return None
    texts = pa.LargeStringArray.from_buffers(len(spans), pa.py_buffer(offsets), buffer)
    return texts, _remainders(data, np.column_stack([block.starts, spans, block.ends]))


def _remainders(data: Array, cuts: Array) -> Iterator[memoryview]:
    size = (cuts[:, 1::2] - cuts[:, ::2]).sum() + len(cuts) * len(STAND_IN)
    joined, offsets = np.empty(size, np.uint8), np.zeros(len(cuts) + 1, np.int64)
    _join(data, cuts, _STAND_IN_OCTETS, joined, offsets)
    view = joined.data
    return (view[start:end] for start, end in pairwise(offsets.tolist()))


@kernel
def _join(data: Array, cuts: Array, stand_in: Array, joined: Array, offsets: Array) -> None:
    """For each row `a, b, c, d` of `cuts`, append `data[a:b]`, the stand-in and `data[c:d]`."""
    for row in range(len(cuts)):
        size = _copy(data, cuts[row, 0], cuts[row, 1], joined, offsets[row])
        size = _copy(stand_in, 0, len(stand_in), joined, size)
        offsets[row + 1] = _copy(data, cuts[row, 2], cuts[row, 3], joined, size)


@inline
def _copy(source: Array, at: int, end: int, target: Array, size: int) -> int:
    while at + 8 <= end:
        store(target, size, load(source, at))
        at, size = at + 8, size + 8
    while at < end:
        target[size] = source[at]
        at, size = at + 1, size + 1
    return size


@kernel
def unescape_texts(
    data: Array, spans: Array, keys: Array, key_offsets: Array, texts: Array, offsets: Array
) -> bool:
    """Write each record's text, and turn its row of `spans` into that of the text's literal.

    The keys lead to the text. Return False if a record has no string after them, or has a bad
    escape or a lone surrogate up to there. The caller checks that the string is the field's value.
    No text is longer than its literal, so `texts` need only be as long as `data`.
    """
    levels = len(key_offsets) - 1
    for row in range(len(spans)):
        at, end = spans[row, 0], spans[row, 1]
        start = stop = offsets[row]  # Each string on the way is written here, over the last.
        depth = matched = 0
        while True:
            if at == end:
                return False
            byte, at = data[at], at + 1
            if byte == _QUOTE:
                spans[row, 0] = at - 1
                at, stop = _unescape(data, at, end, texts, start)
                if at < 0:
                    return False
                if matched == levels:
                    break
            elif byte == _COLON and 0 < depth <= min(matched + 1, levels):
                key_start, key_stop = key_offsets[depth - 1], key_offsets[depth]
                matched = depth - 1 + _equal(texts, start, stop, keys, key_start, key_stop)
            else:
                depth += (byte == _OPEN) - (byte == _CLOSE)
        spans[row, 1], offsets[row + 1] = at, stop
    return True


@inline
def _unescape(data: Array, at: int, end: int, texts: Array, size: int) -> tuple[int, int]:
    """Copy a string up to its closing mark. Return where it ends in `data`, or -1, and `texts`."""
    while at < end:
        while at + WIDTH < end:  # `size` never passes `at`, so `texts` has room too.
            plain = copy_plain(data, at, texts, size)
            if plain < WIDTH:
                at, size = at + plain, size + plain
                break
            at, size = at + WIDTH, size + WIDTH
        if data[at] == _QUOTE:
            return at + 1, size
        if data[at] != _BACKSLASH:
            texts[size] = data[at]
            at, size = at + 1, size + 1
        elif at + 1 < end and _ESCAPES[data[at + 1]] != _NO_ESCAPE:
            texts[size] = _ESCAPES[data[at + 1]]
            at, size = at + 2, size + 1
        else:
            point, at = _code_unit(data, at, end), at + 6
            if 0xD800 <= point < 0xDC00 and 0xDC00 <= _code_unit(data, at, end) < 0xE000:
                low, at = _code_unit(data, at, end), at + 6
                point = 0x10000 + ((point - 0xD800) << 10) + (low - 0xDC00)
            if point < 0 or 0xD800 <= point < 0xE000:
                break
            size = _write_utf8(point, texts, size)
    return -1, size


@inline
def _equal(texts: Array, start: int, stop: int, keys: Array, key_start: int, key_stop: int) -> bool:
    while start < stop and key_start < key_stop and texts[start] == keys[key_start]:
        start, key_start = start + 1, key_start + 1
    return start == stop and key_start == key_stop


@inline
def _code_unit(data: Array, at: int, end: int) -> int:
    """Return the number in the `\\uXXXX` at `at`, or a negative one if there is none."""
    if at + 6 > end or data[at] != _BACKSLASH or data[at + 1] != _U:
        return -1
    unit = 0
    for digit in range(at + 2, at + 6):
        unit = 16 * unit + _DIGITS[data[digit]]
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
