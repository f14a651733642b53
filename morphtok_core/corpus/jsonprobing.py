"""Whether text is JSON, of which kind, and what its first records hold."""

import json
import re
from itertools import islice
from typing import Any

from morphtok_core.corpus import jsonarray, jsonlines, lines
from morphtok_core.corpus.splits import Format, InputFile, Split

_SAMPLED_LINES = 50
_SAMPLED_RECORDS = 200
_SAMPLED_BYTES = 4 << 20
_START = re.compile(rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')
# Nothing but JSON's tokens, of which the last may be cut short.
_TOKENS = re.compile(
    rb'([][{}:,\s\d.eE+-]++|"([^"\\]++|\\.?)*+"?|true|false|null|NaN|Infinity|\xef\xbb\xbf)*+'
)


def looks_like_json(head: bytes) -> bool:
    """Tell JSON, even with some bad lines, from prose that begins with an example of it."""
    if not _START.match(head):
        return False
    first = list(islice(filter(bytes.strip, head.split(b"\n")), _SAMPLED_LINES))
    first[-1] = re.sub(rb"(?<=[:,[ ])(t|tr|tru|f|fa|fal|fals|n|nu|nul)\Z", b"", first[-1])
    return 2 * sum(_TOKENS.fullmatch(line) is not None for line in first) >= len(first)


def find_format(head: bytes) -> Format:
    first, _, rest = head.strip().partition(b"\n")
    if re.match(rb'\s*\[\s*[][{"]', head):
        return "jsonl" if rest and _parses(first) else "json"
    # An indented object's first line is left open, and the next is no record of its own.
    left_open = first.rstrip().endswith((b"{", b",")) and not rest.lstrip().startswith(b"{")
    opens_a_list = re.search(rb'":\s*\[\s*\Z', first)
    return "json" if first.startswith(b"{") and (left_open or opens_a_list) else "jsonl"


def _parses(line: bytes) -> bool:
    try:
        json.loads(line.decode("utf-8", "replace"))
    except (ValueError, RecursionError):
        return False
    return True


def first_records(file: InputFile, limit: int) -> list[dict[str, Any] | str]:
    """Return each one's object, or the reason why it is not one."""
    read_blocks = jsonarray.read_blocks if file.layout.format == "json" else lines.read_blocks
    records: list[dict[str, Any] | str] = []
    size = 0
    for block in read_blocks(Split(file, 0, file.size, 0), limit):
        records += islice(jsonlines.objects(block), _SAMPLED_RECORDS - len(records))
        size += len(block.data)
        if len(records) == _SAMPLED_RECORDS or (size > _SAMPLED_BYTES and len(records) > 1):
            break
    return records
