"""Checksums of output files. XXH3 guards against accidents, at the speed of a copy."""

import contextlib
from collections.abc import Iterator
from typing import Any, BinaryIO

import xxhash

from morphtok_core import storage


def checksum_bytes(data: bytes | bytearray) -> str:
    return xxhash.xxh3_64_hexdigest(data)


def checksum_file(url: storage.Location) -> str:
    digest = xxhash.xxh3_64()
    with storage.open_reader(url) as file:
        while block := storage.retrying(url, lambda: file.read(1 << 20)):
            digest.update(block)
    return digest.hexdigest()


class SummingWriter:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._digest = xxhash.xxh3_64()

    def write(self, data: Any) -> None:
        self._file.write(data)
        self._digest.update(data)

    @property
    def checksum(self) -> str:
        return self._digest.hexdigest()


@contextlib.contextmanager
def open_summing_writer(url: storage.Location) -> Iterator[SummingWriter]:
    """Like `storage.open_writer`, taking the checksum on the way."""
    with storage.open_writer(url) as file:
        yield SummingWriter(file)
