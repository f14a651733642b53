"""Arrow arrays of texts: their lengths, and whether they are UTF-8."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_WORTH_A_KERNEL_BYTES = 128 << 10


def _offsets(texts: pa.LargeBinaryArray) -> NDArray[np.int64]:
    return np.frombuffer(texts.buffers()[1], np.int64, len(texts) + 1, 8 * texts.offset)


def text_lengths(texts: pa.LargeBinaryArray) -> NDArray[np.int64]:
    if texts.null_count or not len(texts):
        return np.asarray(pc.binary_length(texts).fill_null(0))
    offsets = _offsets(texts)
    return offsets[1:] - offsets[:-1]


def as_strings(texts: pa.LargeBinaryArray | pa.LargeStringArray) -> pa.LargeStringArray:
    """Return texts of which none is empty as strings, or raise ArrowInvalid if one is not UTF-8."""
    if texts.type == pa.large_string():
        return texts
    strings = texts.view(pa.large_string())
    if len(texts) and (offsets := _offsets(texts))[-1] - offsets[0] > _WORTH_A_KERNEL_BYTES:
        from morphtok_core.corpus.utf8 import all_are_utf8  # Small inputs have no need of Numba.

        if all_are_utf8(np.frombuffer(texts.buffers()[2], np.uint8), offsets):
            return strings
    strings.validate(full=True)
    return strings


def text_size(texts: pa.Array) -> int:
    return int(text_lengths(texts).sum())
