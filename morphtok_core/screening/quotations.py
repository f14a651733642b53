"""Finding the documents that share a run of twelve words with an evaluation text."""

import re
import string
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from morphtok_core.native.jit import Array, Word, inline, kernel
from morphtok_core.screening.words import BASE, Words, chained, hash_words

RUN = 12
NOT_QUOTED = -1

_HEAD = 8  # The first words of a run, by which most places in a document are ruled out.
_LEAVING = np.uint64(pow(int(BASE), _HEAD, 2**64))
_MOST_SHARING = 3  # A run of more texts than this is a stock phrase, such as an instruction.
_MOST_COUNTERS = 8  # So is a run with more numbers and single letters, such as a calendar's.
_COUNTERS = " ".join([*map(str, range(2100)), *string.ascii_lowercase])
# A copy may have lost its marks, with or without the underscore, or have spaces in their place.
_RESPELLINGS = [(r"[^\w\s]", ""), (r"[^\w\s]|_", ""), (r"[^\w\s]", " ")]
_PART_CHARACTERS = 1 << 19  # indexed at once
_ONE = np.uint64(1)


class Quotations(NamedTuple):
    keys: Array  # the runs' hashes, in order
    owners: Array  # the first text that has each
    sieve: Array  # two bits for each run's head, and a power of two in length

    def find(self, words: Words) -> Array:
        """Return the number of a text that each document quotes, or `NOT_QUOTED`."""
        found = np.full(len(words.starts), NOT_QUOTED, np.int64)
        _find(words.hashes, words.starts, words.ends, *self, found)
        return found


class _Runs(NamedTuple):
    """Those of some texts, in every form and spelling, in order."""

    keys: Array
    heads: Array
    owners: Array
    spellings: Array  # the place of each spelling's first run
    is_dull: Array


def index_quotations(texts: Sequence[Sequence[str]]) -> Quotations:
    """Each text is given in all the forms in which it may be quoted."""
    sizes = np.cumsum([sum(map(len, forms)) for forms in texts])
    cuts = (np.flatnonzero(np.diff(sizes // _PART_CHARACTERS)) + 1).tolist()
    counters = hash_words([_COUNTERS]).hashes
    parts = [_runs(texts[a:b], a, counters) for a, b in pairwise([0, *cuts, len(texts)])]
    stock, kept = _stock_phrases(parts), []
    while parts:  # Each is let go as soon as it is sifted.
        part = parts.pop(0)
        fresh = _freshest(part, *stock)
        kept.append([column[fresh] for column in (part.keys, part.heads, part.owners)])
    keys, heads, owners = map(np.concatenate, zip(*kept, strict=True))
    keys, firsts = np.unique(keys, return_index=True)
    sieve = np.zeros(1 << len(keys).bit_length(), np.uint64)
    _fill(heads, sieve)
    return Quotations(keys, owners[firsts], sieve)


def _runs(texts: Sequence[Sequence[str]], first: int, counters: Array) -> _Runs:
    """A form of twelve words as written, of which a few are signs such as `+`, is one run."""
    listed = [
        (number, spelling, len(form.split()))
        for number, forms in enumerate(texts, first)
        for form in forms
        for spelling in dict.fromkeys([form, *(re.sub(*change, form) for change in _RESPELLINGS)])
    ]
    numbers, spellings, written = zip(*listed, strict=True)
    words = hash_words(spellings)
    sizes = words.ends - words.starts
    counts = np.maximum(sizes - RUN + 1, (np.array(written) >= RUN) & (sizes >= _HEAD))
    firsts = counts.cumsum() - counts
    starts = np.arange(counts.sum()) + (words.starts - firsts).repeat(counts)
    lengths = np.minimum(sizes, RUN).repeat(counts)
    counted = np.append(0, np.isin(words.hashes, counters).cumsum())
    return _Runs(
        keys=_chained(words.hashes, starts, lengths),
        heads=_chained(words.hashes, starts, np.minimum(lengths, _HEAD)),
        owners=np.array(numbers, np.int32).repeat(counts),
        spellings=firsts[counts > 0],
        is_dull=counted[starts + lengths] - counted[starts] > _MOST_COUNTERS,
    )


def _chained(hashes: Array, starts: Array, lengths: Array) -> Array:
    keys = np.zeros(len(starts), np.uint64)
    for place in range(RUN):
        longer = (keys + hashes.take(starts + place, mode="clip")) * BASE
        np.copyto(keys, longer, where=lengths > place)
    return keys


def _stock_phrases(parts: Sequence[_Runs]) -> tuple[Array, Array]:
    """Return the runs that too many texts have, in order, and how many texts that is."""
    once_a_text = []
    for part in parts:
        order = np.argsort(part.keys, kind="stable")
        keys, owners = part.keys[order], part.owners[order]
        is_new = (np.diff(keys, prepend=~keys[:1]) != 0) | (np.diff(owners, prepend=0) != 0)
        once_a_text.append(keys[is_new])
    keys, counts = np.unique(np.concatenate(once_a_text), return_counts=True)
    return keys[counts > _MOST_SHARING], counts[counts > _MOST_SHARING]


def _freshest(runs: _Runs, stock: Array, sharing: Array) -> Array:
    """Return the runs to look for. A text of only stock phrases keeps its least common ones."""
    staleness = runs.is_dull * np.int64(1 << 32)
    is_stock = np.isin(runs.keys, stock)
    staleness[is_stock] += sharing[np.searchsorted(stock, runs.keys[is_stock])]
    least = np.minimum.reduceat(staleness, runs.spellings)
    kept = np.flatnonzero(staleness == least.repeat(np.diff(runs.spellings, append=len(staleness))))
    return kept[np.unique(runs.keys[kept], return_index=True)[1]]


@inline
def _slot(head: Word, sieve: Array) -> Word:
    return (head >> np.uint64(24)) & np.uint64(len(sieve) - 1)


@inline
def _bits(head: Word) -> Word:
    return _ONE << (head >> np.uint64(58)) | _ONE << (head >> np.uint64(52) & np.uint64(63))


@kernel
def _fill(heads: Array, sieve: Array) -> None:
    for head in heads:
        sieve[_slot(head, sieve)] |= _bits(head)


@inline
def _owner(hashes: Array, start: int, end: int, keys: Array, owners: Array) -> int:
    for length in range(_HEAD, min(RUN, end - start) + 1):
        key, low, high = chained(hashes, start, length), 0, len(keys)
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
        if low < len(keys) and keys[low] == key:
            return np.int64(owners[low])  # type: ignore[return-value]
    return NOT_QUOTED


@kernel
def _find(
    hashes: Array,
    starts: Array,
    ends: Array,
    keys: Array,
    owners: Array,
    sieve: Array,
    found: Array,
) -> None:
    for text in range(len(starts)):
        start, end = starts[text], ends[text]
        if end - start < _HEAD:
            continue
        head = chained(hashes, start, _HEAD - 1)
        for at in range(start, end - _HEAD + 1):
            head = (head + np.uint64(hashes[np.uint64(at + _HEAD - 1)])) * BASE
            if sieve[_slot(head, sieve)] & _bits(head) == _bits(head):
                found[text] = _owner(hashes, at, end, keys, owners)
                if found[text] != NOT_QUOTED:
                    break
            head -= np.uint64(hashes[np.uint64(at)]) * _LEAVING
