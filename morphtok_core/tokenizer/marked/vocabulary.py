"""The tokens and their IDs.

A token is its spelling: `carg` is OPEN + `carg`, `##carg` is `carg`, and the compact token for `El`
is CAPITAL + OPEN + `el`. Decoding joins the spellings and obeys the control bytes.
"""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from morphtok_core.tokenizer.encoding import SPARES, Role, byte_role, with_spares
from morphtok_core.tokenizer.spelling import (
    CAPITAL,
    INVALID,
    MARKERS,
    OPEN,
    RESET,
)

EOS_ID, PAD_ID, BOS_ID = 0, 1, 2
SPECIAL_TOKENS = 3 + SPARES
FIRST_BYTE_ID = SPECIAL_TOKENS + len(MARKERS)
# Bytes that can start a word or a mark also have an opening token, so that the space before an
# unknown word is free. Capitals are missing because ASCII is always folded.
_OPENING_BYTES = bytes([*range(0x21, 0x41), *range(0x5B, 0x7F), *range(0xC2, 0xF5)])
FIXED_TOKENS = FIRST_BYTE_ID + 256 + len(_OPENING_BYTES) + 1
OPEN_ID = FIXED_TOKENS - 1  # A bare OPEN, for a control character after a space.


def special_names(named: Sequence[str]) -> list[str]:
    return with_spares(["<|endoftext|>", "<|pad|>", "<|startoftext|>"], named)


def spelling_of(piece: str) -> bytes:
    """The spelling of a piece named as in the paper, `carg` or `##carg`."""
    return piece[2:].encode() if piece.startswith("##") else bytes([OPEN]) + piece.encode()


def name_of(spelling: bytes) -> str:
    """A learnt token's name for people: `carg`, `##carg`, `<cap>el`, `<\\n\\n>`."""
    if spelling[:1] and spelling[0] in MARKERS:
        return MARKERS[spelling[0]] + name_of(spelling[1:])
    # A run of one case may merge with the start of the next, as in `i<nospace><cap>phone`.
    end = next((i for i, byte in enumerate(spelling) if byte in MARKERS), len(spelling))
    opens = spelling[:1] == bytes([OPEN])
    text = spelling[opens:end].decode()
    if not text:
        return ""
    if not text.isprintable() or text.isspace():
        text = "<" + text.encode("unicode_escape").decode().replace(" ", r"\s") + ">"
    if not opens and not spelling.isspace():
        text = "##" + text
    elif text.startswith("##"):
        text = "\\" + text
    return text + name_of(spelling[end:])


class Vocabulary:
    """The fixed tokens, then the learnt entries in the order given."""

    def __init__(self, entries: Sequence[bytes], named_spares: Sequence[str] = ()) -> None:
        self.entries = list(entries)
        self.named_spares = list(named_spares)
        self._specials = special_names(named_spares)
        self.spellings = [
            *(bytes([RESET, *name.encode(), RESET]) for name in self._specials),
            *(bytes([marker]) for marker in MARKERS),
            *(bytes([byte if byte < CAPITAL else INVALID]) for byte in range(256)),
            *(bytes([OPEN, byte]) for byte in _OPENING_BYTES),
            bytes([OPEN]),
            *self.entries,
        ]
        # By byte value, the ID of its opening token, or -1.
        self.opening_ids = np.full(256, -1, np.int32)
        self.opening_ids[list(_OPENING_BYTES)] = range(FIRST_BYTE_ID + 256, OPEN_ID)

    def __len__(self) -> int:
        return len(self.spellings)

    @cached_property
    def roles(self) -> NDArray[np.uint8]:
        roles = np.full(len(self), Role.PIECE, np.uint8)
        roles[:FIXED_TOKENS] = [
            *[Role.SPECIAL] * SPECIAL_TOKENS,
            *[Role.MARKER] * len(MARKERS),
            *map(byte_role, [*range(256), *_OPENING_BYTES]),
            Role.MARKER,
        ]
        merged = np.array([entry[0] in MARKERS for entry in self.entries], np.bool_)
        roles[FIXED_TOKENS:][merged] = Role.MERGE
        return roles

    @cached_property
    def searchable(self) -> NDArray[np.bool_]:
        """Which tokens are found by their spelling. Fallback bytes are not: the word `a` and the
        first byte of an unknown word are spelt alike, but are different tokens."""
        wanted = ~np.isin(self.roles, (Role.SPECIAL, Role.BYTE))
        wanted[OPEN_ID] = False
        # Where a saved vocabulary has a spelling twice, the lower ID stands for it.
        lowest = {self.spellings[token]: token for token in np.flatnonzero(wanted)[::-1].tolist()}
        return np.isin(np.arange(len(self)), list(lowest.values()))

    @cached_property
    def names(self) -> list[str]:
        def byte_name(spelling: bytes) -> str:
            byte = spelling[-1]
            if byte_role(byte) == Role.SYMBOL:
                return name_of(spelling)
            return "▁" * (len(spelling) - 1) + f"<0x{byte:02X}>"

        return [
            *self._specials,
            *MARKERS.values(),
            *(byte_name(bytes([byte])) for byte in range(256)),
            *(byte_name(bytes([OPEN, byte])) for byte in _OPENING_BYTES),
            "<open>",
            *map(name_of, self.entries),
        ]


@cache
def fixed_spellings() -> frozenset[bytes]:
    """What every vocabulary finds without an entry, such as `##'`. An entry would be wasted."""
    fixed = Vocabulary([])
    return frozenset(fixed.spellings[token] for token in np.flatnonzero(fixed.searchable))
