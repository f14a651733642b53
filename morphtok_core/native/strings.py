"""Byte strings back to back, with their offsets."""

from collections.abc import Sequence

import numpy as np

from morphtok_core.native.jit import Array, kernel
from morphtok_core.native.memory import load, store


def pack(spellings: Sequence[bytes]) -> tuple[Array, Array]:
    """Return byte strings back to back, and their offsets."""
    offsets = np.zeros(len(spellings) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, spellings), np.int64, len(spellings)), out=offsets[1:])
    return np.frombuffer(bytearray().join(spellings), np.uint8), offsets


@kernel
def spelt_size(ids: Array, offsets: Array) -> int:
    size = 0
    for token in ids:
        size += offsets[token + 1] - offsets[token]
    return size


@kernel
def join_texts(ids: Array, spellings: Array, offsets: Array, joined: Array) -> None:
    """Join tokens that are plain text. `spellings` and `joined` end with eight spare bytes."""
    end = 0
    for token in ids:
        start, length = offsets[token], offsets[token + 1] - offsets[token]
        for i in range(0, length, 8):
            store(joined, end + i, load(spellings, start + i))
        end += length
