"""Writing one shard and its sidecars."""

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


@dataclass(frozen=True)
class ShardWriter:
    out: str
    format: Datatrove | Megatron
    first_files: NDArray[np.int64]  # the number of each source's first input file

    def write(self, name: str, pieces: Iterable[Documents]) -> list[Shard]:
        """Write `shards/<name>` and return it, or nothing if there are no documents."""
        pieces = iter(pieces)
        if (first := next(pieces, None)) is None:
            return []
        path, tables = f"shards/{name}{self.format.suffix}", []
        with open_summing_writer(storage.join(self.out, path)) as file:
            for piece in chain([first], pieces):
                file.write(piece.ids)
                tables.append(piece.rows)
        rows = np.concatenate(tables)
        sidecars = self.format.sidecars(path, rows["tokens"].cumsum())
        sidecars[origin_path(path)] = rows[["file", "record"]].astype(ORIGIN).tobytes()
        checksums = {path: file.checksum}
        for sidecar, data in sidecars.items():
            storage.write_bytes(storage.join(self.out, sidecar), data)
            checksums[sidecar] = checksum_bytes(data)
        sources = np.searchsorted(self.first_files, rows["file"], "right") - 1
        source_tokens = np.bincount(sources, rows["tokens"], len(self.first_files))
        shard = Shard(
            path=path,
            documents=len(rows),
            tokens=int(rows["tokens"].sum()),
            text_bytes=int(rows["text_bytes"].sum()),
            source_tokens=source_tokens.astype(np.int64).tolist(),
            checksums=checksums,
        )
        return [shard]
