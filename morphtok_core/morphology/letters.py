"""The letters of an index: one byte for each, and which of them differ only by an accent."""

import codecs
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

MAX_LETTERS = 255  # Byte 0 stands for every character that is not in the table.
# `marks.fold` cannot tell which small letter these capitals stand for: it leaves `İ` as it is, and
# makes `i` of every `I` and `σ` of every `Σ`. So an index takes the difference for an accent.
_SAME_CAPITAL = {"İ": "i", "ı": "i", "ς": "σ", "ẞ": "ß"}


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

    @classmethod
    def with_capitals(cls, alphabet: Iterable[str]) -> Self:
        """A table of these letters, under which a word in capitals finds its lower-case self."""
        letters, alike = set(alphabet), {}
        for letter, plain in _SAME_CAPITAL.items():
            # Text has `İ` and `ẞ` even where a table in lower case does not.
            wanted = letter in letters or (letter.isupper() and plain in letters)
            if wanted and len(letters | {letter, plain}) <= MAX_LETTERS:
                letters |= {letter, plain}
                alike[letter] = plain
        return cls("".join(sorted(letters)), "".join(alike), "".join(alike.values()))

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

    def bare(self, word: str) -> str:
        for accented, plain in zip(self.accented, self.plain, strict=True):
            word = word.replace(accented, plain)
        return word

    def spells(self, word: str) -> bool:
        return self._known.issuperset(word)

    def encode(self, word: str) -> bytes:
        """Raises ValueError unless the table `spells` the word."""
        return codecs.charmap_encode(word, "strict", self._bytes)[0]

    def decode(self, spelling: bytes) -> str:
        return codecs.charmap_decode(spelling, "strict", "\0" + self.letters)[0]


# The only table of format version 1, in which a letter's byte is its code point.
LATIN_1 = LetterTable("".join(map(chr, range(1, 256))), "áéíóú", "aeiou")
