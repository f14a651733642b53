"""Which characters are letters, and which have a case that can be restored exactly.

The classes come from `alphabet.json` and not from `unicodedata`, so that no Python release
changes a chunk. `letters` holds the ranges of the categories L and M. `cases` holds each
(upper, lower) pair of letters that map to each other and to nothing else, which leaves out İ and ẞ.
"""

import json
import sys
from enum import IntEnum
from functools import cache
from pathlib import Path
from string import ascii_letters

import numpy as np


class Class(IntEnum):
    MARK = 0
    WHITESPACE = 1
    DIGIT = 2
    CASELESS = 3  # This class and those after it are letters.
    LOWER = 4
    UPPER = 5


CLASS_BITS = 3
CLASS_MASK = (1 << CLASS_BITS) - 1


class Alphabet:
    """One table entry per code point: its class, and above that its other case."""

    def __init__(self, source: bytes) -> None:
        self.source = source
        classes = json.loads(source)
        table = np.zeros(sys.maxunicode + 1, np.int32)
        for first, last in classes["letters"]:
            table[first : last + 1] = Class.CASELESS
        upper, lower = np.array(classes["cases"], np.int32).T
        table[upper] = lower << CLASS_BITS | Class.UPPER
        table[lower] = upper << CLASS_BITS | Class.LOWER
        table[list(b" \t\n\r\v\f")] = Class.WHITESPACE
        table[list(b"0123456789")] = Class.DIGIT
        # The kernels take ASCII for granted, and size their buffers by it.
        letters = np.flatnonzero(table[:128] & CLASS_MASK >= Class.CASELESS)
        partners = bytes((table[letters] >> CLASS_BITS).tolist())
        if partners != ascii_letters.encode() or table.min() < 0:
            raise ValueError("its alphabet does not agree with ASCII")
        if table[0xFFFD]:  # Each invalid byte is read as this, and has no room to be a letter.
            raise ValueError("its alphabet takes U+FFFD for a letter")
        self.table = table

    def classify(self, character: str) -> int:
        return self.table.item(ord(character)) & CLASS_MASK

    def is_letter(self, character: str) -> bool:
        return self.classify(character) >= Class.CASELESS

    def other_case(self, character: str) -> str:
        return chr(self.table.item(ord(character)) >> CLASS_BITS)

    def fold(self, word: str) -> str:
        """Lower the letters whose capital can be restored: `İZMİR` gives `İzmİr`."""
        return "".join(self.other_case(c) if self.classify(c) == Class.UPPER else c for c in word)


@cache
def default_alphabet() -> Alphabet:
    return Alphabet(Path(__file__).with_name("alphabet.json").read_bytes())
