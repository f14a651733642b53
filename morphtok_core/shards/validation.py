"""What a text's bytes alone decide: whether it is held out, and whether it is a copy."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest, xxh3_128_digest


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
