"""Finding the documents that share a run of twelve words with an evaluation text."""

import re
import string
from collections.abc import Sequence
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


def index_quotations(texts: Sequence[Sequence[str]]) -> Quotations:
    """Each text is given in all the forms in which it may be quoted, its own first."""
    forms = [
        (number, spelling, len(form.split()))
        for number, own in enumerate(texts)
        for form in own
        for spelling in dict.fromkeys([form, *(re.sub(*change, form) for change in _RESPELLINGS)])
    ]
    numbers, spellings, written = zip(*forms, strict=True)
    words = hash_words(spellings)
    form, starts, lengths = _runs(words, np.array(written))
    keys, owners = _chained(words.hashes, starts, lengths), np.array(numbers, np.int32)[form]

    counters = np.append(0, np.isin(words.hashes, hash_words([_COUNTERS]).hashes).cumsum())
    is_dull = counters[starts + lengths] - counters[starts] > _MOST_COUNTERS
    staleness = np.maximum(_sharing(keys, owners), _MOST_SHARING) + len(texts) * is_dull
    # A text that is all stock phrases must still be found, so it keeps its least stale runs.
    least = np.full(len(forms), np.iinfo(np.int64).max)
    np.minimum.at(least, form, staleness)
    kept = np.flatnonzero(staleness == least[form])
    kept = kept[np.unique(keys[kept], return_index=True)[1]]

    sieve = np.zeros(1 << len(kept).bit_length(), np.uint64)
    _fill(_chained(words.hashes, starts[kept], np.full(len(kept), _HEAD)), sieve)
    return Quotations(keys[kept], owners[kept], sieve)


def _runs(words: Words, written: Array) -> tuple[Array, Array, Array]:
    """Return each run's form, start and length.

    A form that is `written` with twelve words, of which a few are signs such as `+`, is one run.
    """
    sizes = words.ends - words.starts
    counts = np.maximum(sizes - RUN + 1, (written >= RUN) & (sizes >= _HEAD))
    form = np.repeat(np.arange(len(sizes), dtype=np.int32), counts)
    starts = np.arange(len(form)) + (words.starts - counts.cumsum() + counts)[form]
    return form, starts, np.minimum(sizes, RUN).astype(np.int8)[form]


def _chained(hashes: Array, starts: Array, lengths: Array) -> Array:
    keys = np.zeros(len(starts), np.uint64)
    for place in range(RUN):
        longer = (keys + hashes.take(starts + place, mode="clip")) * BASE
        np.copyto(keys, longer, where=lengths > place)
    return keys


def _sharing(keys: Array, owners: Array) -> Array:
    """Return how many texts have each run. `owners` is in order."""
    order = np.argsort(keys, kind="stable")
    keys, owners = keys[order], owners[order]
    is_new = np.append(True, keys[1:] != keys[:-1])[: len(keys)]
    groups = is_new.cumsum() - 1
    sharing = np.empty(len(keys), np.int64)
    sharing[order] = np.bincount(groups[is_new | (np.diff(owners, prepend=0) != 0)])[groups]
    return sharing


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
