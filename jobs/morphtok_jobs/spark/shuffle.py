"""Rows on their way through Spark's shuffle.

Rows travel as parcels of bytes, one for each partition, so Python and the JVM handle no single
row. A task sorts all the rows that it has at once, and a parcel then costs only a slice of them.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

PARTITION_BYTES = 40 << 20  # A worker needs several times this to sum or sort a partition.
_PARCEL_BYTES = 128 << 10  # PySpark holds up to a thousand parcels, and the JVM a partition's.


def worth_sending(partitions: int) -> int:
    """Return how many bytes of rows a task should collect before it makes parcels of them."""
    return min(partitions * _PARCEL_BYTES, PARTITION_BYTES)


def address(
    places: NDArray[Any], partitions: int
) -> tuple[NDArray[np.intp], Iterator[tuple[int, int, int]]]:
    """Return an order for the rows, and in it each partition's number, first row and end."""
    order = np.argsort(places.astype(np.min_scalar_type(partitions)), kind="stable")
    sizes = np.bincount(places.astype(np.intp))
    used, ends = np.flatnonzero(sizes), sizes.cumsum()
    return order, zip(
        used.tolist(), (ends - sizes)[used].tolist(), ends[used].tolist(), strict=True
    )
