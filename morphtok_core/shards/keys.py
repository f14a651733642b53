"""Seeded choices about a document, from its identity alone: (source, path, record number)."""

import numpy as np
import xxhash
from numpy.typing import NDArray

KEY_SPACE = 1 << 62  # keys are below this, which leaves room for arithmetic in 64 bits
MAX_WEIGHT = 100
_DRAWS = 128  # random numbers a record: one for each copy, and the last for sampling


class Lottery:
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
