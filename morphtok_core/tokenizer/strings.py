"""Python and Arrow strings as the kernels take them: UTF-8 back to back, and offsets."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Texts = Sequence[str] | Any  # Or an Arrow array of strings, chunked or not.


def replace_surrogates(text: str) -> str:
    """Turn lone surrogates, which are not Unicode text and have no UTF-8, into U+FFFD."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def utf8(text: str) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f"expected a text (str), not {type(text).__name__}")
    try:
        return text.encode()
    except UnicodeEncodeError:
        return replace_surrogates(text).encode()


def arrow_strings(texts: Texts) -> Any:
    """Return one Arrow array with 64-bit offsets, in which a null has become an empty text."""
    import pyarrow as pa  # Deferred: `encode` of one text should not wait for it.

    if not isinstance(texts, pa.Array | pa.ChunkedArray):
        texts = _listed(texts)
        try:
            texts = pa.array(texts, pa.large_string())
        except UnicodeEncodeError:
            texts = pa.array([text and utf8(text) for text in texts], pa.large_string())
    values = texts.type.value_type if pa.types.is_dictionary(texts.type) else texts.type
    if values not in (pa.string(), pa.large_string(), pa.string_view(), pa.null()):
        raise TypeError(f"expected an Arrow array of strings, not of {texts.type}")
    texts = texts.cast(pa.large_string())
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.chunk(0) if texts.num_chunks == 1 else texts.combine_chunks()
    return texts.fill_null("") if texts.null_count else texts


def _listed(texts: Texts) -> list[str | None]:
    """Refuse a table or a dict, whose iterator gives names and not texts."""
    expected = "expected a list or an Arrow array of texts (str)"
    if isinstance(texts, str | bytes):
        raise TypeError(f"{expected}, not one text")
    if isinstance(texts, Mapping) or len(getattr(texts, "shape", ())) > 1:
        raise TypeError(f"{expected}, not a {type(texts).__name__}: pass its column of texts")
    if not isinstance(texts, Iterable):
        raise TypeError(f"{expected}, not {type(texts).__name__}")
    listed = list(texts)
    for kind in set(map(type, listed)) - {type(None)}:
        if not issubclass(kind, str):
            raise TypeError(f"{expected}, but one item is of type {kind.__name__}")
    return listed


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
