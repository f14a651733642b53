"""What every format's reader yields: consecutive records, good and bad, as Arrow arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from morphtok_core.corpus import tally
from morphtok_core.corpus.splits import Column

# Large enough to hide the Python per batch, small enough to stay in the processor's cache.
BATCH_BYTES = 2 << 20

_WORTH_A_KERNEL_BYTES = 128 << 10


@dataclass
class Rows:
    texts: pa.LargeBinaryArray | pa.LargeStringArray
    """Binary until they are known to be UTF-8."""
    lines: NDArray[np.int64]
    """Where each record begins, counted from 0 at the start of the split."""
    columns: Sequence[pa.Array] = ()
    """The field of each of the layout's columns."""
    faults: dict[int, str] = field(default_factory=dict)
    """Why a row is bad, by its position here."""

    @classmethod
    def from_values(
        cls, records: Iterable[list[object] | str], lines: Iterable[int], kinds: Sequence[Column]
    ) -> Self:
        """Collect records parsed in Python: each is a fault, or its text and other fields."""
        rows: list[list[object]] = []
        faults = {}
        for row, record in enumerate(records):
            converted = record if isinstance(record, str) else _convert(record, kinds)
            if isinstance(converted, str):
                faults[row] = converted
                converted = [None] * (1 + len(kinds))
            rows.append(converted)
        types = [pa.large_binary(), *(kind.type for kind in kinds)]
        texts, *columns = (
            pa.array([values[i] for values in rows], kind) for i, kind in enumerate(types)
        )
        return cls(texts, np.fromiter(lines, np.int64), columns, faults)


def _convert(record: list[object], kinds: Sequence[Column]) -> list[object] | str:
    text, *fields = record
    if not isinstance(text, str | bytes | None):
        return tally.NOT_STRING
    try:
        values = [kind.convert(value) for kind, value in zip(kinds, fields, strict=True)]
    except (ValueError, OverflowError):
        return tally.FILTER_TYPE
    return [text.encode("utf-8", "surrogatepass") if isinstance(text, str) else text, *values]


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
        from morphtok_core.native.utf8 import all_are_utf8  # Small inputs have no need of Numba.

        if all_are_utf8(np.frombuffer(texts.buffers()[2], np.uint8), offsets):
            return strings
    strings.validate(full=True)
    return strings


def text_size(texts: pa.Array) -> int:
    return int(text_lengths(texts).sum())
