"""A JSON array, or indented objects one after another, streamed as if it were JSON Lines."""

import codecs
import json
import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from morphtok_core.corpus import streams
from morphtok_core.corpus.faults import DamagedFileError, record_too_large
from morphtok_core.corpus.jsonlines import parse_blocks
from morphtok_core.corpus.lines import Block
from morphtok_core.corpus.rows import BATCH_BYTES, Rows
from morphtok_core.corpus.splits import InputFile, Split

_DECODER = json.JSONDecoder()
_MARK = re.compile(r"[^ \t\r\n,\ufeff]")
# A parse that stops this near the end of the buffer may only lack the rest of a token.
_LONGEST_TOKEN = 32


def read_rows(split: Split, limit: int) -> Iterator[Rows]:
    return parse_blocks(read_blocks(split, limit), split.file.layout)


def read_blocks(split: Split, limit: int) -> Iterator[Block]:
    """Yield the values one a line, each numbered by the line on which it starts in the file."""
    data, lines = bytearray(), []
    for line, value in _Scanner(split.file, limit).values():
        # Line breaks between tokens become spaces. The decoder allows none in a string.
        data += value.replace("\n", " ").encode("utf-8", "surrogateescape") + b"\n"
        lines.append(line)
        if len(data) >= BATCH_BYTES:
            yield replace(Block.scan(bytes(data), 0), lines=np.array(lines))
            data, lines = bytearray(), []
    if lines:
        yield replace(Block.scan(bytes(data), 0), lines=np.array(lines))


class _Scanner:
    def __init__(self, file: InputFile, limit: int) -> None:
        self._name, self._limit = file.name, limit
        self._pieces = codecs.iterdecode(streams.utf8(file), "utf-8", "surrogateescape")
        self._text = ""
        self._at = self._line = 0

    def values(self) -> Iterator[tuple[int, str]]:
        in_array = False
        while mark := self._next_mark():
            if mark == ("]" if in_array else "["):
                in_array = not in_array
                self._advance(self._at + 1)
            else:
                line, end = self._line, self._value_end()
                yield line, self._text[self._at : end]
                self._advance(end)
        if in_array:
            raise DamagedFileError(self._name, "its JSON array is cut short")

    def _next_mark(self) -> str:
        while not (match := _MARK.search(self._text, self._at)):
            self._advance(len(self._text))
            if not self._read_more():
                return ""
        self._advance(match.start())
        return match.group()

    def _value_end(self) -> int:
        while True:
            try:
                end = _DECODER.raw_decode(self._text, self._at)[1]
                if len(self._text) - end > _LONGEST_TOKEN or not self._read_more():
                    return end
            except json.JSONDecodeError as error:
                near_end = len(self._text) - error.pos <= _LONGEST_TOKEN
                line = self._line + self._text.count("\n", self._at, error.pos) + 1
                if not ((near_end or "Unterminated" in error.msg) and self._read_more()):
                    why = f"invalid JSON at line {line} ({error.msg.removesuffix(' at')})"
                    raise DamagedFileError(self._name, why) from error
            except (ValueError, RecursionError) as error:
                raise DamagedFileError(self._name, f"line {self._line + 1}: {error}") from error

    def _advance(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        """Double the unparsed text, so that a long value is parsed in linear time."""
        held = len(self._text) - self._at
        if held > self._limit + _LONGEST_TOKEN:
            raise record_too_large(f"{self._name}, line {self._line + 1}", self._limit)
        pieces, added = [], 0
        for piece in self._pieces:
            pieces.append(piece)
            added += len(piece)
            if added >= held or held + added > self._limit + _LONGEST_TOKEN:
                break
        if pieces:
            self._text, self._at = "".join([self._text[self._at :], *pieces]), 0
        return bool(pieces)
