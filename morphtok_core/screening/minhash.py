"""MinHash: two texts that have most of their runs of five words in common share a band.

With a share `s` of the runs in common, they do so with a chance of `1 - (1 - s**8) ** 14`. That is
99.96% at 0.9, 56% at 0.7 and 0.9% at 0.4. The three numbers are those of FineWeb.

A copy without its hyphens has other words, so one more band is a hash of a text's letters alone.

Outputs keep their bands, so any change to them needs a new `manifest.BANDS_VERSION`.
"""

import numpy as np
from xxhash import xxh3_64_intdigest

from morphtok_core.native.jit import Array, inline, kernel
from morphtok_core.screening.words import BASE, Words, chained, letters_hash, split_words, word_hash
from morphtok_core.shards.manifest import BANDS

RUN, ROWS = 5, 8
_ORDERINGS = (BANDS - 1) * ROWS
_FEWEST_WORDS = 8  # for the last band: `1.11` and `11.1` may be all that a shorter text says
NO_BAND = 0  # of a text with too few words

_BLOCK = 2048  # runs, which stay in the processor's cache for all the orderings
_HALF = np.uint64(32)
# Each ordering of the runs is a multiplication by an odd number and an addition, in 32 bits.
_SEEDS = np.array([xxh3_64_intdigest(b"ordering", n) for n in range(_ORDERINGS)], np.uint64)
_FACTORS, _TERMS = (_SEEDS >> _HALF).astype(np.uint32) | 1, _SEEDS.astype(np.uint32)


def hash_bands(words: Words) -> Array:
    """Return a row of `BANDS` hashes for each text."""
    bands = np.full((len(words.starts), BANDS), NO_BAND, np.uint64)
    scratch = np.empty(_BLOCK, np.uint32), np.empty(_ORDERINGS, np.uint32)
    _hash_bands(words.hashes, words.starts, words.ends, _FACTORS, _TERMS, *scratch, bands)
    bands[:, -1] = np.where(words.ends - words.starts < _FEWEST_WORDS, NO_BAND, words.letters | 1)
    return bands


def bands_of(text: str) -> list[int]:
    """The readable twin of `hash_bands`. A text of under five words is one run."""
    if not (words := [word_hash(word) for word in split_words(text)]):
        return [NO_BAND] * BANDS
    runs = {_chained(words[n : n + RUN]) >> 32 for n in range(max(1, len(words) - RUN + 1))}
    orderings = zip(_FACTORS.tolist(), _TERMS.tolist(), strict=True)
    least = [min((run * factor + term) % 2**32 for run in runs) for factor, term in orderings]
    last = NO_BAND if len(words) < _FEWEST_WORDS else letters_hash("".join(split_words(text))) | 1
    return [*(_chained(least[n : n + ROWS]) | 1 for n in range(0, _ORDERINGS, ROWS)), last]


def _chained(values: list[int]) -> int:
    state = 0
    for value in values:
        state = (state + value) * int(BASE) % 2**64
    return state


@inline
def _lower(runs: Array, factors: Array, terms: Array, least: Array) -> None:
    for ordering in range(len(least)):
        factor, term, lowest = factors[ordering], terms[ordering], least[ordering]
        for at in range(len(runs)):  # This loop becomes vector code.
            lowest = min(lowest, np.uint32(runs[at] * factor + term))
        least[ordering] = lowest


@kernel
def _hash_bands(
    hashes: Array,
    starts: Array,
    ends: Array,
    factors: Array,
    terms: Array,
    runs: Array,
    least: Array,
    bands: Array,
) -> None:
    for text in range(len(starts)):
        start, length = starts[text], ends[text] - starts[text]
        if length == 0:
            continue
        least[:] = 0xFFFFFFFF
        if length < RUN:
            runs[0] = chained(hashes, start, length) >> _HALF
            _lower(runs[:1], factors, terms, least)
        for first in range(0, length - RUN + 1, _BLOCK):
            count = min(_BLOCK, length - RUN + 1 - first)
            for at in range(count):
                runs[at] = chained(hashes, start + first + at, RUN) >> _HALF
            _lower(runs[:count], factors, terms, least)
        for band in range(BANDS - 1):
            bands[text, band] = chained(least, band * ROWS, ROWS) | np.uint64(1)
