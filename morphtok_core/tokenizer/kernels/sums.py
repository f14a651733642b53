"""Summing the counts of equal texts, faster than Arrow's `group_by`. A `Counter` is the twin."""

import numpy as np

from morphtok_core.native.jit import Array, Word, inline, kernel
from morphtok_core.native.memory import load, prefetch, store

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_HALF, _LOW = np.uint64(32), np.uint64(2**32 - 1)
_AHEAD = 16  # Rows between asking for a slot and needing it.


@inline
def _eight(text: Array, start: int, end: int) -> Word:
    """The first eight bytes of `text[start:end]`, which is not empty, with zeros after it."""
    if start + 8 <= len(text):
        beyond = np.uint64(8 * (start + 8 - end) if start + 8 > end else 0)
        return load(text, start) << beyond >> beyond
    word = np.uint64(0)
    for position in range(end - 1, start - 1, -1):
        word = word << np.uint64(8) | text[position]
    return word


@kernel
def hash_rows(text: Array, offsets: Array, seed: int, hashes: Array) -> None:
    """Hashes with different seeds are unrelated."""
    for row in range(len(hashes)):
        start, end = offsets[row], offsets[row + 1]
        value = np.uint64((end - start << 8) + seed + 1) * _MIXER
        for position in range(start, end, 8):
            value = (value ^ value >> _HALF ^ _eight(text, position, end)) * _MIXER
        hashes[row] = (value ^ value >> _HALF) * _MIXER


@inline
def _is_at(text: Array, start: int, end: int, distinct: Array, at: int, stop: int) -> bool:
    same = end - start == stop - at
    while same and start < end:
        same = _eight(text, start, end) == _eight(distinct, at, stop)
        start, at = start + 8, at + 8
    return same


@kernel
def sum_rows(
    text: Array,
    offsets: Array,
    hashes: Array,
    counts: Array,
    slots: Array,
    distinct: Array,
    bounds: Array,
    totals: Array,
) -> int:
    """Write each text once, in order, with the sum of its counts. Return how many there are.

    `slots` are zeros, a power of two of them, and more than the rows. `distinct` has eight bytes
    more than the texts, and `bounds` starts with a zero.
    """
    found, mask = 0, np.uint64(len(slots) - 1)
    for row in range(len(hashes)):
        if row + _AHEAD < len(hashes):
            prefetch(slots, hashes[row + _AHEAD] >> _HALF & mask)
        start, end = offsets[row], offsets[row + 1]
        # A slot holds half a hash, above the number of a distinct text from 1.
        slot, tag = hashes[row] >> _HALF & mask, hashes[row] << _HALF
        while slots[slot]:
            number = np.int64(slots[slot] & _LOW)
            if slots[slot] & ~_LOW == tag and _is_at(
                text, start, end, distinct, bounds[number - 1], bounds[number]
            ):
                totals[number - 1] += counts[row]
                break
            slot = slot + np.uint64(1) & mask
        else:
            for position in range(start, end, 8):
                store(distinct, bounds[found] + position - start, _eight(text, position, end))
            bounds[found + 1], totals[found] = bounds[found] + end - start, counts[row]
            found += 1
            slots[slot] = tag | np.uint64(found)
    return found
