"""The decoder: join the tokens' spellings, then obey their control bytes."""

from collections.abc import Sequence

import numpy as np

from morphtok_core.native.jit import Array, Word, inline, kernel
from morphtok_core.native.memory import load, store, trailing_zeros
from morphtok_core.tokenizer.alphabet import CLASS_BITS, CLASS_MASK, Class
from morphtok_core.tokenizer.chunks import OPENERS
from morphtok_core.tokenizer.kernels.chunks import ends_with_opener, read_character, write_character
from morphtok_core.tokenizer.spelling import CAPITAL, NO_SPACE, OPEN, RESET, SPACE, UPPER

# What a token means for the next OPEN: a space, unless a marker is pending; no telling; a marker.
_ORDINARY, _UNSURE, _MARKED = range(3)


def token_endings(spellings: Sequence[bytes]) -> Array:
    def ending(spelling: bytes) -> int:
        if NO_SPACE in spelling or SPACE in spelling:
            return _MARKED
        last = spelling.decode(errors="replace")[-1:]
        return _UNSURE if last in OPENERS + "\ufffd" else _ORDINARY

    return np.fromiter(map(ending, spellings), np.uint8, len(spellings))


@inline
def _plain_bytes(word: Word) -> int:
    """Count the bytes before the first control byte, which has its five high bits set."""
    three = word & word << np.uint64(1) & word << np.uint64(2)
    return trailing_zeros(three & three << np.uint64(2) & np.uint64(0x8080808080808080)) >> 3


@kernel
def join_spellings(
    ids: Array, spellings: Array, offsets: Array, endings: Array, joined: Array
) -> None:
    """Join the spellings of valid IDs. `spellings` and `joined` end with sixteen spare bytes.

    An OPEN that is surely a space becomes one here, which spares `obey_controls` a branch a word.
    """
    end, pending, sure = 0, False, False
    for token in ids:
        start, length = offsets[token], offsets[token + 1] - offsets[token]
        head = load(spellings, start)
        opens = head & np.uint64(0xFF) == OPEN
        store(joined, end, head - np.uint64((OPEN - 0x20) * (opens & sure)))
        store(joined, end + 8, load(spellings, start + 8))
        for i in range(16, length, 8):
            store(joined, end + i, load(spellings, start + i))
        end += length
        pending = (pending & (not opens)) | (endings[token] == _MARKED)
        sure = (endings[token] == _ORDINARY) & (not pending)


@kernel
def obey_controls(joined: Array, end: int, alphabet: Array, out: Array) -> int:
    """Write the text of `joined[:end]`, and return its size.

    `out` holds twice `joined`, because the capital of a two-byte letter may take four.
    """
    position = size = begin = spacing = case = 0
    in_word = False  # Whether the word that `case` applies to has begun.
    while position < end:
        byte = joined[position] + 0
        following = position + 1
        if byte == OPEN:
            ordinary = size > begin and not ends_with_opener(out, begin, size)
            out[size] = 0x20
            size += spacing == SPACE or (ordinary and spacing != NO_SPACE)
            spacing, case = 0, 0 if in_word else case
        elif byte in (NO_SPACE, SPACE):
            spacing = byte
        elif byte in (CAPITAL, UPPER):
            case, in_word = byte, False
        elif byte == RESET:
            begin, spacing, case = size, 0, 0
        elif not case:
            word = load(joined, position)
            store(out, size, word)
            plain = _plain_bytes(word)  # Numba may leave min and max as calls, so neither is used.
            following = position + plain + (plain == 0)
            following = following if following < end else end
            size += following - position
        else:
            code, following = read_character(joined, position, end)
            category = alphabet[code] & CLASS_MASK
            if category == Class.LOWER.value:
                size = write_character(out, size, alphabet[code] >> CLASS_BITS)
                case = case if case == UPPER else 0
            else:
                for i in range(position, following):
                    out[size] = joined[i]
                    size += 1
            if category >= Class.CASELESS.value:
                in_word = True
            elif in_word:
                case = 0
        position = following
    return size
