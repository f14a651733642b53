"""Check UTF-8 several times as fast as Arrow and Python do. `bytes.decode` is its twin."""

import numpy as np

from morphtok_core.native.jit import Array, kernel

_LONGEST_TAIL = 3  # The bytes of a character after its first.


def is_utf8(data: Array) -> bool:
    """Tell whether an array of bytes is valid UTF-8."""
    padding = np.zeros(_LONGEST_TAIL, np.uint8)
    start = np.concatenate([padding, data[:_LONGEST_TAIL]])
    end = np.concatenate([padding, data[-_LONGEST_TAIL:], padding])[-2 * _LONGEST_TAIL :]
    return all(_each_byte_may_follow(_read_only(part)) for part in (start, data, end))


def all_are_utf8(data: Array, offsets: Array) -> bool:
    """Tell whether each of the texts between `offsets` is valid UTF-8. None may be empty."""
    starts_in_a_character = (data[offsets[:-1]] & 0xC0) == 0x80
    return not starts_in_a_character.any() and is_utf8(data[offsets[0] : offsets[-1]])


def _read_only(data: Array) -> Array:
    view = data.view()
    view.flags.writeable = False  # Numba would compile once more for arrays that can be written.
    return view


@kernel
def _each_byte_may_follow(data: Array) -> bool:
    """Judge each byte by the three before it. With no branch, the loop becomes vector code."""
    bad = False
    for at in range(len(data) - _LONGEST_TAIL):
        third, second, last, byte = data[at], data[at + 1], data[at + 2], data[at + 3]
        must_continue = (last >= 0xC0) | (second >= 0xE0) | (third >= 0xF0)
        continues = (byte >= 0x80) & (byte < 0xC0)
        unused = (byte == 0xC0) | (byte == 0xC1) | (byte > 0xF4)
        overlong = ((last == 0xE0) & (byte < 0xA0)) | ((last == 0xF0) & (byte < 0x90))
        surrogate = (last == 0xED) & (byte >= 0xA0)
        too_high = (last == 0xF4) & (byte >= 0x90)
        bad |= (must_continue ^ continues) | unused | overlong | surrogate | too_high
    return not bad
