"""The notation of an analysis: the word as written, with a mark at each cut.

`des+en+cant:a.ba.n` is two prefixes, a root, a theme vowel and two inflections. A `+` follows a
prefix; every other mark comes before the morpheme that it names.
"""

import re
import unicodedata
from collections.abc import Iterable
from itertools import accumulate, repeat

TYPES = {
    "+": "root",
    "=": "root",  # The second member of a compound.
    "-": "suffix",
    "*": "appreciative",
    "~": "interfix",
    ":": "theme vowel",
    ".": "inflection",
    "_": "clitic",
    "/": "morpheme",  # Of a type that nobody has given.
}
MARKS = "".join(TYPES)
UNTYPED = "/"
_MARK = re.compile(f"[{re.escape(MARKS)}]")
_SHAPES = bytes(b"0|"[chr(byte) in TYPES] if byte != ord("\n") else byte for byte in range(256))
_UNACCENT = str.maketrans("áéíóú", "aeiou")
WORD = re.compile("[a-zß-öø-ÿ]+")  # In lower-case Latin-1.


class _Folding(dict[int, str]):
    def __missing__(self, code: int) -> str:
        letter = chr(code)
        self[code] = letter.lower() if letter.lower().upper() == letter else letter
        return self[code]


_FOLDING = _Folding({ord("’"): "'"})


def fold(word: str) -> str:
    """Spell a word as an index does: with plain apostrophes, and lowered as a tokenizer lowers it.

    That is letter by letter, and only where the capital can be restored: `İZMİR` gives `İzmİr`.
    """
    return word.translate(_FOLDING)


def is_letter(character: str) -> bool:
    """Combining marks count, as they do when text is cut into words."""
    return character.isalpha() or unicodedata.category(character).startswith("M")


def is_analysis(text: str) -> bool:
    """Whether this is lower-case letters or apostrophes, with single marks between them."""
    letters = spell(text).replace("'", "")
    return all(split(text)) and all(map(is_letter, letters)) and letters == letters.lower()


def spell(analysis: str) -> str:
    """`spell("cas*it.a")` is `"casita"`."""
    return _MARK.sub("", analysis)


def split(analysis: str) -> list[str]:
    """`split("cas*it.a")` is `["cas", "it", "a"]`."""
    return _MARK.split(analysis)


def cut_masks(analyses: Iterable[str]) -> list[int]:
    """Bit `i` is set if a mark comes before letter `i`.

    >>> cut_masks(["cas*it.a", "sol"]) == [0b101000, 0]
    True
    """
    shapes = "\n".join(analyses).encode("ascii", "replace").translate(_SHAPES)
    digits = shapes.replace(b"|0", b"1").replace(b"|", b"")
    return list(map(int, digits[::-1].split(), repeat(2)))[::-1]


def with_hashes(pieces: list[str]) -> list[str]:
    """`with_hashes(["cas", "a"])` is `["cas", "##a"]`."""
    return pieces[:1] + ["##" + piece for piece in pieces[1:]]


def starts(pieces: list[str]) -> list[int]:
    """`starts(["cas", "it", "a"])` is `[0, 3, 5]`."""
    return list(accumulate(map(len, pieces[:-1]), initial=0))


def types(analysis: str) -> list[str]:
    """`types("re+cas*it.a")` is `["prefix", "root", "appreciative", "inflection"]`."""
    marks = _MARK.findall(analysis)
    return [
        "prefix" if after == "+" else TYPES[before]
        for before, after in zip(
            [UNTYPED if marks[:1] == [UNTYPED] else "=", *marks], [*marks, ""], strict=True
        )
    ]


def unaccent(word: str) -> str:
    return word if word.isascii() else word.translate(_UNACCENT)


def carry(analysis: str, word: str) -> str:
    """Copy a relative's marks on to `word`, as far as the two are spelt alike.

    >>> carry("con+tener", "contuv"), carry("organ-izar", "organic")
    ('con+tuv', 'organ-ic')
    """
    if analysis.isalpha():
        return word
    bare, marked, position = unaccent(word), "", 0
    for character in unaccent(analysis):
        if position == len(word):
            break
        if character in TYPES:
            marked += character
        elif character == bare[position]:
            marked += word[position]
            position += 1
        else:
            break
    return marked + word[position:]
