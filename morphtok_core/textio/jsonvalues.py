"""The items of a JSON array, or JSON values in a row, one at a time and with their lines.

ijson would refuse a whole file for one `NaN`, which Python's `json.dump` writes, or for one invalid
byte, and its C backend turns a lone surrogate into `?` in silence. So this feeds Python's decoder.

>>> [(item.line, item.value) for item in json_values(['[{"a": 1},\\n', ' {"a": 2}]'])]
[(1, {'a': 1}), (2, {'a': 2})]
"""

import json
import math
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

_DECODER = json.JSONDecoder()
# Files joined with `cat` keep their byte-order marks.
_NOT_A_GAP = re.compile(r"[^ \t\r\n,\ufeff]|\Z")
# A parse that stops this near the end of the text in hand may only lack the rest of a token.
_LONGEST_TOKEN = 32


class JsonValue(NamedTuple):
    line: int
    """Where it begins, from 1."""
    text: str
    value: Any


class InvalidJsonError(ValueError):
    pass


class LongValueError(Exception):
    """Its argument is the line on which the value begins."""


def json_values(pieces: Iterable[str], limit: float = math.inf) -> Iterator[JsonValue]:
    """Parse text that arrives in pieces, holding little more of a value than `limit` characters."""
    unread, ended, in_array = iter(pieces), False, False
    text, at, line = "", 0, 1
    while (gap := _NOT_A_GAP.search(text, at)) and (gap[0] or not ended):
        at, line = gap.start(), line + text.count("\n", at, gap.start())
        if gap[0] == ("]" if in_array else "["):
            at, in_array = at + 1, not in_array
        elif item := _parse(text, at, line, ended):
            yield item
            at, line = at + len(item.text), line + item.text.count("\n")
        elif (held := len(text) - at) > limit + _LONGEST_TOKEN:
            raise LongValueError(line)
        else:  # Doubling the text keeps a long value's parses linear in time.
            more = _take(unread, min(held, limit + _LONGEST_TOKEN - held))
            text, at, ended = text[at:] + more, 0, not more
    if in_array:
        raise InvalidJsonError("its JSON array is cut short")


def _parse(text: str, at: int, line: int, ended: bool) -> JsonValue | None:
    """Return the value at `at`, or None if more text may change it."""
    sure = math.inf if ended else len(text) - _LONGEST_TOKEN
    try:
        value, end = _DECODER.raw_decode(text, at)
    except json.JSONDecodeError as error:
        if error.pos >= sure or ("Unterminated" in error.msg and not ended):
            return None
        line += text.count("\n", at, error.pos)
        why = f"invalid JSON at line {line} ({error.msg.removesuffix(' at')})"
        raise InvalidJsonError(why) from error
    except (ValueError, RecursionError) as error:
        raise InvalidJsonError(f"line {line}: {error}") from error
    return JsonValue(line, text[at:end], value) if end < sure else None


def _take(pieces: Iterator[str], size: float) -> str:
    taken = []
    for piece in pieces:
        taken.append(piece)
        if (size := size - len(piece)) < 0:
            break
    return "".join(taken)
