"""The validation split."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest


def is_validation(texts: pa.Array, fraction: float) -> NDArray[np.bool_]:
    """Mark the held-out texts.

    Only a text's bytes decide, so its exact copies all fall on one side, whatever the seed or
    the source, and a larger fraction holds out a superset.
    """
    if fraction == 0 or len(texts) == 0:
        return np.zeros(len(texts), np.bool_)
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.combine_chunks()
    _, offsets, data = texts.cast(pa.large_string()).buffers()
    bounds = np.frombuffer(offsets, np.int64, len(texts) + 1, 8 * texts.offset).tolist()
    view = memoryview(data)
    hashes = [xxh3_64_intdigest(view[start:end]) for start, end in pairwise(bounds)]
    return np.array(hashes, np.uint64) < int(fraction * 2**64)
