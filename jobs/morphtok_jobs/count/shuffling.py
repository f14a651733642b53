"""The frequency tables' rows as parcels: scattered by a hash of their text, and summed again."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from morphtok_core.tokenizer.strings import flatten
from morphtok_core.tokenizer.sums import hash_texts, sum_by
from morphtok_jobs.count.tables import SCHEMAS
from morphtok_jobs.spark.shuffle import address, worth_sending

ROW_BYTES = 32  # what a row takes in memory beside its text, roughly
_TABLES = list(SCHEMAS)
_ROW = np.dtype([("count", "<i8"), ("source", "<i4"), ("length", "<u2"), ("table", "<u2")])

Parcel = tuple[bytes, bytes]  # the rows' numbers, and their texts


def scatter(
    batches: Iterable[tuple[str, pa.RecordBatch]], partitions: int, seed: int = 0
) -> Iterator[tuple[int, Parcel]]:
    """Address the rows of named tables to partitions, by a hash with this seed."""
    numbers, texts, places = bytearray(), bytearray(), bytearray()
    for table, batch in batches:
        column = batch.column(0)
        data, offsets = flatten(column)
        rows = np.zeros(len(batch), _ROW)
        rows["count"], rows["length"] = batch["count"], np.diff(offsets)
        rows["table"] = _TABLES.index(table)
        if "source" in SCHEMAS[table].names:
            rows["source"] = batch["source"]
        places += (hash_texts(column, seed) % partitions).tobytes()
        numbers += rows.tobytes()
        texts += data[offsets[0] : offsets[-1]].data
        if len(texts) + ROW_BYTES * len(numbers) // _ROW.itemsize >= worth_sending(partitions):
            yield from _parcels(numbers, texts, places, partitions)
            numbers, texts, places = bytearray(), bytearray(), bytearray()
    if numbers:
        yield from _parcels(numbers, texts, places, partitions)


def gather(parcels: Iterable[tuple[int, Parcel]]) -> Iterator[tuple[str, pa.Table]]:
    """Sum a partition's rows of each table."""
    numbers, texts = bytearray(), bytearray()
    for _, parcel in parcels:
        numbers += parcel[0]
        texts += parcel[1]
    rows = np.frombuffer(numbers, _ROW)
    column = _strings(rows, texts)

    def summed(wanted: NDArray[np.bool_], source: int, names: list[str]) -> pa.RecordBatch:
        own = np.flatnonzero(wanted & (rows["source"] == source))
        sums = sum_by(names[0], pa.table({names[0]: column.take(own), "count": rows["count"][own]}))
        sources = np.full(len(sums), source, np.int32)
        return sums.append_column("source", pa.array(sources)).select(names)

    for number in np.flatnonzero(np.bincount(rows["table"])).tolist():
        table, wanted = _TABLES[number], rows["table"] == number
        sources = np.flatnonzero(np.bincount(rows["source"][wanted])).tolist()
        parts = [summed(wanted, source, SCHEMAS[table].names) for source in sources]
        yield table, pa.Table.from_batches(parts).combine_chunks()


def _parcels(
    numbers: bytearray, texts: bytearray, places: bytearray, partitions: int
) -> Iterator[tuple[int, Parcel]]:
    rows = np.frombuffer(numbers, _ROW)
    order, stretches = address(np.frombuffer(places, np.uint32), partitions)
    _, offsets, data = _strings(rows, texts).take(order).buffers()
    starts, ordered = np.frombuffer(offsets, np.int32).data, rows.take(order).tobytes()
    view, size = memoryview(data), _ROW.itemsize
    for partition, first, end in stretches:
        parcel = ordered[first * size : end * size], bytes(view[starts[first] : starts[end]])
        yield partition, parcel


def _strings(rows: NDArray[np.void], texts: bytearray) -> pa.Array:
    offsets = np.zeros(len(rows) + 1, np.int32)
    np.cumsum(rows["length"], out=offsets[1:])
    return pa.StringArray.from_buffers(len(rows), pa.py_buffer(offsets), pa.py_buffer(texts))
