"""A chunk's *spelling*: lower-cased UTF-8, mixed with control bytes that UTF-8 never uses.

Counting and every learner find morphemes in it, and a marked vocabulary's tokens are parts of it.
"""

from enum import IntEnum

CAPITAL = 0xF8  # The next word starts with a capital.
UPPER = 0xF9  # The next word is all capitals.
NO_SPACE = 0xFA  # The next OPEN has no space before it.
SPACE = 0xFB  # The next OPEN has a space before it, although it follows an opener.
OPEN = 0xFC  # A word, number or mark starts here, after the ordinary spacing.
RESET = 0xFD  # Surrounds a special token: what follows is the start of a text.
INVALID = 0xFF  # Stands in for the byte tokens whose value is a control byte.
MARKERS = {CAPITAL: "<cap>", UPPER: "<upper>", NO_SPACE: "<nospace>", SPACE: "<space>"}


class Edge(IntEnum):
    """What lies just before a byte of a chunk's spelling."""

    NONE = 0  # The inside of a character.
    LETTER = 1  # The gap between two characters of a word that has no analysis.
    FALSE = 2  # The gap between two characters of a morpheme.
    CUT = 3  # The start of a piece.
