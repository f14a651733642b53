"""Encoded documents in memory, on their way to a shard."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

ROW = np.dtype(
    [
        ("key", "<i8"),  # the document's place in the output: smaller keys come first
        ("tokens", "<i8"),
        ("text_bytes", "<i8"),
        ("file", "<i8"),  # an index into the manifest's inputs
        ("record", "<i8"),
    ]
)
PILE_BYTES = 128 << 20  # what a task sorts at once
_PIECE_BYTES = 1 << 20  # stays in the processor's cache from the copy to the checksum
_FEW_STRETCHES = 16


@dataclass(frozen=True)
class Documents:
    rows: NDArray[np.void]
    ids: NDArray[Any]  # back to back, in the order of the rows

    def __len__(self) -> int:
        return len(self.rows)

    def split_at(self, count: int) -> tuple["Documents", "Documents"]:
        tokens = self.rows["tokens"][:count].sum()
        return (
            Documents(self.rows[:count], self.ids[:tokens]),
            Documents(self.rows[count:], self.ids[tokens:]),
        )

    def count_within(self, tokens: int) -> int:
        """Return how many of the first documents fit whole into `tokens`."""
        return int(np.searchsorted(self.rows["tokens"].cumsum(), tokens, "right"))

    def pick(self, order: NDArray[np.intp]) -> Iterator["Documents"]:
        """Yield copies of the documents numbered in `order`, a small piece at a time."""
        if len(order) == 0:
            return
        sizes = self.rows["tokens"] * self.ids.itemsize
        # Seen as an Arrow array of byte strings, documents are gathered with no Python for each.
        buffers = [None, pa.py_buffer(np.append(0, sizes.cumsum())), pa.py_buffer(self.ids)]
        strings = pa.Array.from_buffers(pa.large_binary(), len(self), buffers)
        cuts = np.flatnonzero(np.diff(sizes[order].cumsum() // _PIECE_BYTES)) + 1
        for piece in np.split(order, cuts):
            rows = self.rows[piece]
            indices = pa.Array.from_buffers(pa.int64(), len(piece), [None, pa.py_buffer(piece)])
            data = strings.take(indices).buffers()[2]
            yield Documents(rows, np.frombuffer(data, self.ids.dtype, rows["tokens"].sum()))

    def select(self, wanted: NDArray[np.bool_]) -> Iterator["Documents"]:
        """Yield the wanted documents, without copying their IDs if they lie in a few stretches."""
        stretches = np.flatnonzero(np.diff(wanted, prepend=False, append=False)).reshape(-1, 2)
        if len(stretches) > _FEW_STRETCHES:
            yield from self.pick(np.flatnonzero(wanted))
            return
        starts = np.append(0, self.rows["tokens"].cumsum())
        for first, last in stretches.tolist():
            yield Documents(self.rows[first:last].copy(), self.ids[starts[first] : starts[last]])

    def in_key_order(self) -> Iterator["Documents"]:
        return self.pick(np.argsort(self.rows["key"], kind="stable"))


class Pile:
    """Collects documents in one reused buffer until there are enough to be worth sorting."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._ids = np.empty(PILE_BYTES // np.dtype(dtype).itemsize, dtype)
        self._rows: list[NDArray[np.void]] = []
        self._tokens = self._bytes = 0

    def has_room_for(self, documents: Documents) -> bool:
        size = documents.ids.nbytes + documents.rows.nbytes
        return not self._rows or self._bytes + size <= PILE_BYTES

    def add(self, documents: Documents) -> None:
        end = self._tokens + len(documents.ids)
        if end > len(self._ids):  # one document may be larger than a pile
            self._ids = np.empty(end, self._ids.dtype)
        self._ids[self._tokens : end] = documents.ids
        self._rows.append(documents.rows)
        self._tokens = end
        self._bytes += documents.ids.nbytes + documents.rows.nbytes

    def drain(self) -> Documents:
        """Empty the pile. What it held is valid until the next `add`."""
        held = Documents(np.concatenate([np.empty(0, ROW), *self._rows]), self._ids[: self._tokens])
        self._rows, self._tokens, self._bytes = [], 0, 0
        return held


def cut(pieces: Iterable[Documents], target: int) -> Iterator[tuple[int, Documents]]:
    """Number documents by shard, `target` tokens to each. A short remainder joins the last."""
    short = min(target, PILE_BYTES // 2) // 4
    number = filled = 0
    waiting: list[Documents] = []
    for piece in pieces:
        waiting.append(piece)
        while waiting:
            if filled >= target:
                if sum(len(documents.ids) for documents in waiting) < short:
                    break
                number, filled = number + 1, 0
            head, rest = waiting[0].split_at(waiting[0].count_within(target - filled - 1) + 1)
            waiting[:1] = [rest] if len(rest) else []
            filled += len(head.ids)
            yield number, head
    yield from ((number, piece) for piece in waiting)


def within(pieces: Iterable[Documents], tokens: int) -> Iterator[Documents]:
    """Yield whole documents until the next one would exceed `tokens`."""
    for piece in pieces:
        head, rest = piece.split_at(piece.count_within(tokens))
        if len(head):
            yield head
        if len(rest):
            return
        tokens -= len(head.ids)
