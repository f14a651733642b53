"""The letters of an index: one byte for each, and which of them differ only by an accent."""

import codecs
from dataclasses import dataclass
from functools import cached_property

MAX_LETTERS = 255  # Byte 0 stands for every character that is not in the table.


@dataclass(frozen=True)
class LetterTable:
    """`LetterTable("абеё", "ё", "е")` stores `ё` as byte 4, and files it under `е`."""

    letters: str
    accented: str = ""
    plain: str = ""  # What each of `accented` is without its accent.

    def __post_init__(self) -> None:
        # The compiled segmenter checks no bounds, and relies on these.
        known = set(self.letters) - {"\0"}
        if not (
            len(known) == len(self.letters) <= MAX_LETTERS
            and len(self.accented) == len(self.plain)
            and known.issuperset(self.accented + self.plain)
        ):
            raise ValueError(f"the index needs a table of up to {MAX_LETTERS} distinct letters")

    @cached_property
    def _bytes(self) -> dict[int, int]:
        return {ord(letter): byte for byte, letter in enumerate(self.letters, 1)}

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.letters)

    @cached_property
    def unaccent(self) -> bytes:
        """The table with which `bytes.translate` takes the accents off an encoded word."""
        return bytes.maketrans(self.encode(self.accented), self.encode(self.plain))

    def spells(self, word: str) -> bool:
        return self._known.issuperset(word)

    def encode(self, word: str) -> bytes:
        """Raises ValueError unless the table `spells` the word."""
        return codecs.charmap_encode(word, "strict", self._bytes)[0]

    def decode(self, spelling: bytes) -> str:
        return codecs.charmap_decode(spelling, "strict", "\0" + self.letters)[0]


# The only table of format version 1, in which a letter's byte is its code point.
LATIN_1 = LetterTable("".join(map(chr, range(1, 256))), "áéíóú", "aeiou")
