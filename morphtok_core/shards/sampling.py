"""What a document's place or its text alone decides: its order, its copies, and its part."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest, xxh3_128_digest

KEY_SPACE = 1 << 62  # keys are below this, which leaves room for arithmetic in 64 bits
MAX_WEIGHT = 100
_DRAWS = 128  # random numbers a record: one for each copy, and the last for sampling


class Sampler:
    """The shuffle and the sampling of one input file."""

    def __init__(self, seed: int, source: int, path: str) -> None:
        name = f"{seed}:{source}:{path}".encode(errors="surrogatepass")
        self._state = np.uint64(xxhash.xxh3_64_intdigest(name))

    def keys(self, records: NDArray[np.uint64], copy: NDArray[np.int64] | int) -> NDArray[np.int64]:
        """Return places spread evenly over `KEY_SPACE`. This is SplitMix64, indexed by record."""
        x = records * np.uint64(_DRAWS) + np.asarray(copy, np.uint64)
        x = self._state + x * np.uint64(0x9E3779B97F4A7C15)
        x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        return np.asarray((x ^ (x >> np.uint64(31))) >> np.uint64(2), np.int64)

    def draws(self, records: NDArray[np.uint64]) -> NDArray[np.int64]:
        """Return the numbers that decide sampling: the lower, the smaller a weight will do."""
        return self.keys(records, _DRAWS - 1)

    def copies(self, records: NDArray[np.uint64], weight: float) -> NDArray[np.int64]:
        """Return how often to write each record: at a weight of 2.3, twice, and 30% thrice."""
        lucky = self.draws(records) < int(weight % 1 * KEY_SPACE)
        return lucky.astype(np.int64) + int(weight)


def is_validation(texts: pa.Array, fraction: float) -> NDArray[np.bool_]:
    """Mark the held-out texts.

    Only a text's bytes decide, so its exact copies all fall on one side, whatever the seed or
    the source, and a larger fraction holds out a superset.
    """
    if fraction == 0 or len(texts) == 0:
        return np.zeros(len(texts), np.bool_)
    hashes = np.fromiter(map(xxh3_64_intdigest, _views(texts)), np.uint64, len(texts))
    return hashes < int(fraction * 2**64)


def text_hashes(texts: pa.Array) -> NDArray[np.uint64]:
    """Return each text's 128-bit hash, as a row of two numbers."""
    digests = b"".join(map(xxh3_128_digest, _views(texts)))
    return np.frombuffer(digests, "<u8").reshape(-1, 2)


def _views(texts: pa.Array) -> list[memoryview]:
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.combine_chunks()
    _, offsets, data = texts.cast(pa.large_string()).buffers()
    bounds = np.frombuffer(offsets, np.int64, len(texts) + 1, 8 * texts.offset).tolist()
    view = memoryview(data)
    return [view[start:end] for start, end in pairwise(bounds)]
