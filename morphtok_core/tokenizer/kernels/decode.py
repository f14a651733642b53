"""The decoder: join the tokens' spellings, then obey their control bytes."""

import numpy as np

from morphtok_core.tokenizer.alphabet import CLASS_BITS, CLASS_MASK, Class
from morphtok_core.tokenizer.kernels.chunks import ends_with_opener, read_character, write_character
from morphtok_core.tokenizer.kernels.jit import Array, Word, inline, kernel
from morphtok_core.tokenizer.kernels.memory import load, store, trailing_zeros
from morphtok_core.tokenizer.vocabulary import CAPITAL, NO_SPACE, OPEN, RESET, SPACE, UPPER


@inline
def _plain_bytes(word: Word) -> int:
    """Count the bytes before the first control byte, which has its five high bits set."""
    three = word & word << np.uint64(1) & word << np.uint64(2)
    return trailing_zeros(three & three << np.uint64(2) & np.uint64(0x8080808080808080)) >> 3


@kernel
def spelt_size(ids: Array, offsets: Array) -> int:
    size = 0
    for token in ids:
        size += offsets[token + 1] - offsets[token]
    return size


@kernel
def decode_ids(
    ids: Array, spellings: Array, offsets: Array, alphabet: Array, joined: Array, out: Array
) -> int:
    """Write the text of valid IDs, and return its size.

    `spellings` and `joined` end with eight spare bytes. `out` holds twice `joined`, because the
    capital of a two-byte letter may take four.
    """
    end = 0
    for token in ids:
        start, length = offsets[token], offsets[token + 1] - offsets[token]
        for i in range(0, length, 8):
            store(joined, end + i, load(spellings, start + i))
        end += length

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
            following = min(end, position + max(1, _plain_bytes(word)))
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
