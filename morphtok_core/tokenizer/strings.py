"""Python and Arrow strings as the kernels take them: UTF-8 back to back, and offsets."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from morphtok_core.tokenizer.marked.readable import replace_surrogates

Texts = Sequence[str] | Any  # Or an Arrow array of strings, chunked or not.


def utf8(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        return replace_surrogates(text).encode()


def arrow_strings(texts: Texts) -> Any:
    """Return one Arrow array with 64-bit offsets, in which a null has become an empty text."""
    import pyarrow as pa  # Deferred: `encode` of one text should not wait for it.

    if isinstance(texts, str | bytes):
        raise TypeError("expected a list of texts, not one text")
    if not isinstance(texts, pa.Array | pa.ChunkedArray):
        texts = list(texts)
        try:
            texts = pa.array(texts, pa.large_string())
        except UnicodeEncodeError:
            texts = pa.array([text and utf8(text) for text in texts], pa.large_string())
    values = texts.type.value_type if pa.types.is_dictionary(texts.type) else texts.type
    if values not in (pa.string(), pa.large_string(), pa.string_view(), pa.null()):
        raise TypeError(f"expected strings, not {texts.type}")
    texts = texts.cast(pa.large_string())
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.chunk(0) if texts.num_chunks == 1 else texts.combine_chunks()
    return texts.fill_null("") if texts.null_count else texts


def flatten(texts: Texts) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """Return the bytes and offsets of `texts`, without copying those of an Arrow array."""
    array = arrow_strings(texts)
    if not len(array):
        return read_only(b""), np.zeros(1, np.int64)
    _, offsets, data = array.buffers()
    ends = np.frombuffer(offsets, np.int64, len(array) + 1, 8 * array.offset)
    return read_only(data or b""), ends.copy()


def read_only(buffer: Any) -> NDArray[np.uint8]:
    """Numba compiles a kernel anew for writable arrays, so all text is passed read-only."""
    array = np.frombuffer(buffer, np.uint8)
    array.flags.writeable = False
    return array
