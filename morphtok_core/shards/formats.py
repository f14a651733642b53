"""The bytes of a shard's sidecars. In every format the main file is the IDs, back to back."""

import struct
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from morphtok_core.shards.manifest import ShardFormat

# `<shard>.origin` has one of these for each document. `file` indexes the manifest's inputs.
ORIGIN = np.dtype([("file", "<u8"), ("record", "<u8")])

_MEGATRON_HEADER = struct.Struct("<9sQBQQ")  # magic, version, type, sequences, documents + 1
_MEGATRON_TYPES = {2: 8, 4: 4}  # by width: uint16 and int32


@dataclass(frozen=True)
class Datatrove:
    """`X.ds`, `X.ds.index` and `X.ds.metadata`, as Nanotron reads them."""

    tokenizer_name: str
    token_bytes: int
    suffix = ".ds"

    def index_path(self, path: str) -> str:
        return path + ".index"

    def sidecars(self, path: str, ends: NDArray[np.int64]) -> dict[str, bytes]:
        tokens = int(ends[-1])
        metadata = f"{self.tokenizer_name}|{self.token_bytes}\n{tokens}\n{tokens:,} tokens"
        return {
            self.index_path(path): ends.astype("<u8").tobytes(),
            path + ".metadata": metadata.encode(),
        }

    def read_ends(self, index: bytes) -> NDArray[np.int64]:
        return np.frombuffer(index, "<i8")


@dataclass(frozen=True)
class Megatron:
    """`X.bin` and `X.idx`, with one sequence a document."""

    token_bytes: int
    suffix = ".bin"

    def index_path(self, path: str) -> str:
        return path.removesuffix(self.suffix) + ".idx"

    def sidecars(self, path: str, ends: NDArray[np.int64]) -> dict[str, bytes]:
        count, lengths = len(ends), np.diff(ends, prepend=0)
        kind = _MEGATRON_TYPES[self.token_bytes]
        parts = [
            _MEGATRON_HEADER.pack(b"MMIDIDX\0\0", 1, kind, count, count + 1),
            lengths.astype("<i4").tobytes(),
            ((ends - lengths) * self.token_bytes).astype("<i8").tobytes(),
            np.arange(count + 1, dtype="<i8").tobytes(),
        ]
        return {self.index_path(path): b"".join(parts)}

    def read_ends(self, index: bytes) -> NDArray[np.int64]:
        count = _MEGATRON_HEADER.unpack_from(index)[3]
        return np.frombuffer(index, "<i4", count, _MEGATRON_HEADER.size).cumsum(dtype=np.int64)


def find_format(name: ShardFormat, tokenizer_name: str, token_bytes: int) -> Datatrove | Megatron:
    return Datatrove(tokenizer_name, token_bytes) if name == "datatrove" else Megatron(token_bytes)


def origin_path(path: str) -> str:
    return path + ".origin"
