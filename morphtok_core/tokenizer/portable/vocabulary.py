"""The tokens of a portable vocabulary, their costs, and the rules that make every library agree.

No token reaches across a `CUT`, so the pre-tokenizer changes no ID, and llama.cpp, which has none,
finds the same ones. Every character of a token is a token too, so a character either has no token
and becomes bytes, or never does, whatever a library charges for the unknown. The `TAGS` are
the exception: every library finds them first, and encodes what lies between them.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from morphtok_core.errors import MorphtokError
from morphtok_core.tokenizer.encoding import SPARES, with_spares

EOS, PAD, UNKNOWN = "<|endoftext|>", "<|pad|>", "<|unk|>"
CHAT = ("<|im_start|>", "<|im_end|>")
# Not special, since servers hide special tokens from their clients. Release 0.2.0 had none.
TAGS = ("<think>", "</think>", "<tool_call>", "</tool_call>")
TAG = re.compile(f"({'|'.join(TAGS)})")
_RESERVED = (EOS, PAD, UNKNOWN, *CHAT)
FIRST_BYTE_ID = len(_RESERVED) + SPARES
FIRST_ENTRY_ID = FIRST_BYTE_ID + 256
# Always entries, so that a run of characters without one never spells a token's name.
ASCII = "\t\n\r" + "".join(map(chr, range(0x20, 0x7F)))

# Matches the first character of a span. It names no Unicode class, whose members would depend on
# a library's version, and it cuts the name of each fixed token and byte, which so stay text.
CUT = re.compile(
    r"(?<=[0-9A-Za-z])[\x00-\x2f\x3a-\x40\x5b-\x60\x7b-\x7f]"
    r"|(?<=[^\x00-\x20])\x20|(?<=\n)[^\x00-\x20]|(?<=\|)>"
)
LONGEST_TOKEN = 48  # Bytes.
# A score is minus a cost over this. Such numbers add exactly, and survive JSON and 32-bit floats.
COST_SCALE = 1024
HIGHEST_COST = 900 * COST_SCALE  # llama.cpp charges 1,000 for an unknown character.


def special_names(named: Sequence[str]) -> list[str]:
    for name in named:
        if len(name) == 1:
            raise MorphtokError(
                f"special_tokens: {name!r} is one character, which a portable vocabulary must keep "
                f"for plain text. Use a longer name, such as <|{name}|>."
            )
    return with_spares(_RESERVED, [name for name in named if name not in (*CHAT, *TAGS)])


def uncut_letters(specials: Sequence[str]) -> str:
    """These must be entries, so that text can spell a special token's name without that token."""
    return "".join(name for name in specials if not CUT.search(name))


def may_be_entry(text: str) -> bool:
    # llama.cpp ends a token's text at a NUL.
    return 0 < len(text.encode()) <= LONGEST_TOKEN and "\0" not in text and not CUT.search(text)


@dataclass(frozen=True)
class PortableVocabulary:
    """The special tokens, the 256 bytes, and then the entries, each with its cost."""

    specials: Sequence[str]
    entries: Sequence[str]
    costs: Sequence[int]

    def __post_init__(self) -> None:
        # The compiled encoder checks no bounds, and relies on these.
        distinct = set(self.entries)
        if not (
            len(self.specials) == FIRST_BYTE_ID
            and len(distinct) == len(self.entries) == len(self.costs)
            and distinct >= {*ASCII, *"".join(distinct), *uncut_letters(self.specials)}
            and all(map(may_be_entry, distinct.difference(TAGS)))
            and (distinct.issuperset(TAGS) or distinct.isdisjoint(TAGS))
            and 0 < min(self.costs) <= max(self.costs) <= HIGHEST_COST
        ):
            raise ValueError("its entries break the rules of a portable vocabulary")

    @cached_property
    def names(self) -> list[str]:
        return [*self.specials, *(f"<0x{byte:02X}>" for byte in range(256)), *self.entries]

    @cached_property
    def tags(self) -> dict[str, int]:
        """The IDs of those among the entries, the lowest first."""
        return {name: n for n, name in enumerate(self.entries, FIRST_ENTRY_ID) if name in TAGS}

    @cached_property
    def spellings(self) -> list[bytes]:
        specials, entries = map(str.encode, self.specials), map(str.encode, self.entries)
        return [*specials, *(bytes([byte]) for byte in range(256)), *entries]
