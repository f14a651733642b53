"""A text's words, as near copies and quotations are compared: without case, accents or marks.

Outputs keep hashes that are made of these, so a change here needs a new `manifest.BANDS_VERSION`.
"""

import re
import unicodedata
from functools import cache
from typing import NamedTuple

import numpy as np

from morphtok_core.native.jit import Array, Word, inline, kernel
from morphtok_core.tokenizer.strings import Texts, flatten

BASE = np.uint64(0xD6E8FEB86659FD93)  # of `chained`

_TABLED = 0x20000  # The characters beyond are ideographs, or as rare.
_LETTER_BASE, _SPREAD = np.uint64(0x100000001B3), np.uint64(0x9E3779B97F4A7C15)
_ZERO, _HALF = np.uint64(0), np.uint64(32)
# A character's `_append`; that factor, or 0 if a word ends before it; whether one ends after it.
_FACTOR, _TERM, _WORD_FACTOR, _CLOSES = range(4)
_APOSTROPHES = "'`´‘’ʼ"
_ACCENTS = re.compile("[\u0300-\u036f\u3099\u309a\ufe00-\ufe0f]")  # with those of kana and of emoji
# Chinese and Japanese have no spaces, so each character is a word. So is an emoji.
_ALONE = re.compile("[\u2600-\u27bf\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U0001f000-\U0010ffff]")
# Nor have Thai, Lao, Burmese and Khmer, where a letter is too little: one in four ends a word.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]")


class Words(NamedTuple):
    """The words of several texts. Those of text `n` are `hashes[starts[n]:ends[n]]`."""

    hashes: Array
    starts: Array
    ends: Array
    letters: Array  # for each text, a hash of all its letters, wherever its words end

    def select(self, kept: Array) -> "Words":
        return Words(self.hashes, self.starts[kept], self.ends[kept], self.letters[kept])


def hash_words(texts: Texts) -> Words:
    data, offsets = flatten(texts)
    # All but a text's last word take two bytes or more, and the kernel writes one place ahead.
    hashes = np.empty((offsets[-1] - offsets[0]) // 2 + len(offsets), np.uint32)
    bounds, letters = np.zeros(len(offsets), np.int64), np.empty(len(offsets) - 1, np.uint64)
    _hash_words(data, offsets, _steps(), hashes, bounds, letters)
    return Words(hashes[: bounds[-1]], bounds[:-1], bounds[1:], letters)


def split_words(text: str) -> list[str]:
    """The readable twin of `hash_words`.

    >>> split_words("Don't  STOP, señor: 東京")
    ['dont', 'stop', 'senor', '東', '京']
    """
    return "".join(map(_spelling, text)).split()


def letters_hash(letters: str) -> int:
    return _append(letters)[1]


def word_hash(word: str) -> int:
    return letters_hash(word) >> 32


def _spelling(character: str) -> str:
    """Return a character's plain letters, with a space on each side at which a word ends."""
    if ord(character) >= _TABLED:
        return f" {character} "
    category = unicodedata.category(character)
    if character in _APOSTROPHES or category == "Cf":  # such as a soft hyphen
        return ""
    if category[0] not in "LMN" and not (category == "So" and _ALONE.match(character)):
        return " "
    # By way of capitals, so that a Turkish `ı` is still itself after being shouted.
    folded = unicodedata.normalize("NFKD", character).upper().casefold()
    letters = "".join(_ACCENTS.sub("", unicodedata.normalize("NFKD", folded)).split())
    if _ALONE.match(letters):
        return f" {letters[0]} "
    return letters + " " * bool(_UNSPACED.match(character) and ord(character) % 4 == 0)


def _append(letters: str) -> tuple[int, int]:
    """Return what a word's hash is multiplied by, and what is added, when it gains `letters`."""
    factor, term = 1, 0
    for letter in letters:
        factor = factor * int(_LETTER_BASE) % 2**64
        term = (term * int(_LETTER_BASE) + ord(letter) * int(_SPREAD)) % 2**64
    return factor, term


@cache
def _steps() -> Array:
    """Return a row for each character, with the four columns that are named above."""
    steps = np.tile(np.array([1, 0, 0, 0], np.uint64), (_TABLED, 1))
    for code in range(_TABLED):
        if (spelt := _spelling(chr(code))) != " ":
            factor, term = _append(spelt.strip())
            steps[code] = factor, term, factor * (spelt[:1] != " "), spelt[-1:] == " "
    return steps


@inline
def chained(hashes: Array, start: int, count: int) -> Word:
    """Return one hash for a run of them."""
    state = _ZERO
    for at in range(count):
        state = (state + np.uint64(hashes[np.uint64(start + at)])) * BASE
    return state


@inline
def _end_word(word: Word, has_ended: bool, hashes: Array, count: int) -> int:
    """It writes in any case, since a branch on the end of a word is often mispredicted."""
    hashes[np.uint64(count)] = word >> _HALF
    is_word: bool = word != _ZERO
    return count + (has_ended & is_word)


@kernel
def _hash_words(
    data: Array, offsets: Array, steps: Array, hashes: Array, bounds: Array, letters: Array
) -> None:
    """The texts must be valid UTF-8, as those of an Arrow array of strings are."""
    count = 0
    for text in range(len(offsets) - 1):
        at, end, word, whole = offsets[text], offsets[text + 1], _ZERO, _ZERO
        while at < end:
            code = np.uint64(data[np.uint64(at)])
            at += 1
            if code < 0x80:
                count = _end_word(word, steps[code, _WORD_FACTOR] == _ZERO, hashes, count)
                word = word * steps[code, _WORD_FACTOR] + steps[code, _TERM]
                whole = whole * steps[code, _FACTOR] + steps[code, _TERM]
                continue
            tail = 1 + (code >= 0xE0) + (code >= 0xF0)
            code &= np.uint64(0x3F >> tail)
            for byte in data[at : min(at + tail, end)]:
                code = code << np.uint64(6) | np.uint64(byte & 0x3F)
            at += tail
            factor, term, word_factor, closes = _LETTER_BASE, code * _SPREAD, _ZERO, True
            if code < _TABLED:
                factor, term = steps[code, _FACTOR], steps[code, _TERM]
                word_factor, closes = steps[code, _WORD_FACTOR], steps[code, _CLOSES] != _ZERO
            count = _end_word(word, word_factor == _ZERO, hashes, count)
            word, whole = word * word_factor + term, whole * factor + term
            if closes:
                count, word = _end_word(word, True, hashes, count), _ZERO
        count = bounds[text + 1] = _end_word(word, True, hashes, count)
        letters[text] = whole
