"""Cutting text into chunks: the readable definition. docs/tokens.md gives it in words."""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from morphtok_core.morphology.index import MAX_WORD
from morphtok_core.tokenizer.alphabet import Alphabet, Class, default_alphabet

MAX_CHUNK = MAX_WORD  # Characters, not counting the space before them.
APOSTROPHES = "'’"
# After these, as at the start of a text, a word ordinarily follows with no space.
OPENERS = "\n\r\t([{¿¡«“‘\u00a0"


class Kind(IntEnum):
    WORD = 0
    SUFFIX = 1  # An apostrophe and letters, attached to what came before: `'s`, `’t`.
    NUMBER = 2
    MARK = 3
    WHITESPACE = 4


class Chunk(NamedTuple):
    kind: Kind
    body: str
    spaced: bool  # It took the one space before it.
    after_opener: bool


def chunks(
    text: str, alphabet: Alphabet | None = None, *, at_start: bool = True
) -> Iterator[Chunk]:
    """Yield the chunks of `text`; with `at_start` off, as if it followed a word.

    >>> [chunk.body for chunk in chunks("It's 1999...")]
    ['It', "'s", '1999', '...']
    """
    alphabet = alphabet or default_alphabet()
    position = 0
    while position < len(text):
        after_opener = text[position - 1] in OPENERS if position else at_start
        spaced = _gives_space(text, position, alphabet)
        start = position + spaced
        kind = _kind(text, start, not spaced and not after_opener, alphabet)
        position = start + 1
        limit = min(len(text), start + MAX_CHUNK)
        while position < limit and _continues(kind, text, position, alphabet):
            position += 1
        yield Chunk(kind, text[start:position], spaced, after_opener)


def case_runs(word: str, alphabet: Alphabet) -> Iterator[tuple[str, int]]:
    """Cut a word into runs that one case marker restores, each with its number of capitals.

    >>> list(case_runs("iPhoneXS", alphabet))
    [('i', 0), ('Phone', 1), ('XS', 2)]
    """
    start = uppers = lowers = 0
    for position, character in enumerate(word):
        kind = alphabet.classify(character)
        if (kind == Class.UPPER and lowers) or (kind == Class.LOWER and uppers > 1):
            yield word[start:position], uppers
            start, uppers, lowers = position, 0, 0
        uppers += kind == Class.UPPER
        lowers += kind == Class.LOWER
    yield word[start:], uppers


def _gives_space(text: str, position: int, alphabet: Alphabet) -> bool:
    """Whether this is a space that belongs to the chunk after it."""
    return (
        text[position] == " "
        and position + 1 < len(text)
        and alphabet.classify(text[position + 1]) != Class.WHITESPACE
    )


def _kind(text: str, start: int, attached: bool, alphabet: Alphabet) -> Kind:
    first, second = text[start], text[start + 1 : start + 2]
    if attached and first in APOSTROPHES and second and alphabet.is_letter(second):
        return Kind.SUFFIX
    match alphabet.classify(first):
        case Class.MARK:
            return Kind.MARK
        case Class.WHITESPACE:
            return Kind.WHITESPACE
        case Class.DIGIT:
            return Kind.NUMBER
    return Kind.WORD


def _continues(kind: Kind, text: str, position: int, alphabet: Alphabet) -> bool:
    character = text[position]
    match kind:
        case Kind.MARK:
            return character == text[position - 1]
        case Kind.NUMBER:
            return alphabet.classify(character) == Class.DIGIT
        case Kind.WHITESPACE:
            blank = alphabet.classify(character) == Class.WHITESPACE
            return blank and not _gives_space(text, position, alphabet)
    return alphabet.is_letter(character)
