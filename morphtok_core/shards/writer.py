"""Writing one shard and its sidecars, to a place where they wait to be published."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from morphtok_core import storage
from morphtok_core.shards.checksums import checksum_bytes, open_summing_writer
from morphtok_core.shards.documents import Documents
from morphtok_core.shards.formats import ORIGIN, Datatrove, Megatron, origin_path
from morphtok_core.shards.manifest import Shard


def staged_path(staging: str, path: str) -> str:
    """Return where a shard's file waits, under a name that no trainer's pattern matches."""
    return f"{staging}/{path.replace('.', '-')}.staged"


@dataclass(frozen=True)
class ShardWriter:
    out: str
    staging: str  # a folder within `out`
    format: Datatrove | Megatron
    first_files: NDArray[np.int64]  # the number of each source's first input file

    def write(self, name: str, pieces: Iterable[Documents]) -> list[Shard]:
        """Stage `shards/<name>` and return it, or nothing if there are no documents."""
        pieces = iter(pieces)
        if (first := next(pieces, None)) is None:
            return []
        path, text_bytes = f"shards/{name}{self.format.suffix}", 0
        # Only what the sidecars need is kept: a shard may hold ten million short documents.
        lengths, origins = bytearray(), bytearray()
        source_tokens = np.zeros(len(self.first_files), np.int64)
        with open_summing_writer(self._url(path)) as file:
            for piece in chain([first], pieces):
                file.write(piece.ids)
                rows = piece.rows
                lengths += rows["tokens"].tobytes()
                origins += rows[["file", "record"]].astype(ORIGIN).tobytes()
                text_bytes += int(rows["text_bytes"].sum())
                sources = np.searchsorted(self.first_files, rows["file"], "right") - 1
                np.add.at(source_tokens, sources, rows["tokens"])
        ends = np.frombuffer(lengths, "<i8").cumsum()
        checksums = {path: file.checksum}
        sidecars = self.format.sidecars(path, ends) | {origin_path(path): origins}
        for sidecar, data in sidecars.items():
            storage.write_bytes(self._url(sidecar), data)
            checksums[sidecar] = checksum_bytes(data)
        shard = Shard(
            path=path,
            documents=len(ends),
            tokens=int(ends[-1]),
            text_bytes=text_bytes,
            source_tokens=source_tokens.tolist(),
            checksums=checksums,
        )
        return [shard]

    def _url(self, path: str) -> str:
        return storage.join(self.out, staged_path(self.staging, path))
