"""Reading documents back from a finished output, and finding where each came from."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from morphtok_core import Tokenizer, storage
from morphtok_core.errors import MorphtokError
from morphtok_core.shards import manifest as manifests
from morphtok_core.shards.checksums import checksum_bytes
from morphtok_core.shards.formats import ORIGIN, find_format, origin_path
from morphtok_core.shards.manifest import Manifest, Shard

_DECODED_TOKENS = 1 << 20


class ShardReader:
    """Random access to one shard, local or remote.

    >>> manifest = read_manifest("out")
    >>> tokenizer.decode(ShardReader("out", manifest, manifest.train.shards[0]).document(0)[:-1])
    """

    def __init__(self, out: storage.Location, manifest: Manifest, shard: Shard) -> None:
        self._out, self._shard = out, shard
        self._dtype = np.dtype(f"<u{manifest.token_bytes}")
        self._format = find_format(
            manifest.shard_format, manifest.tokenizer.name, manifest.token_bytes
        )

    @cached_property
    def ends(self) -> NDArray[np.int64]:
        """Where each document ends, in tokens."""
        return self._format.read_ends(self._sidecar(self._format.index_path(self._shard.path)))

    @cached_property
    def origins(self) -> NDArray[np.void]:
        """Each document's `file`, an index into the manifest's inputs, and its `record` there."""
        return np.frombuffer(self._sidecar(origin_path(self._shard.path)), ORIGIN)

    def ids(self, start: int, end: int) -> NDArray[Any]:
        ids = np.empty(end - start, self._dtype)
        url = self._shard.url(self._out, self._shard.path)
        storage.read_into(url, int(start) * ids.itemsize, ids.view(np.uint8).data)
        return ids

    def document(self, number: int) -> NDArray[Any]:
        """Return a document's IDs, its closing end-of-text included."""
        return self.ids(self.ends[number - 1] if number else 0, self.ends[number])

    def texts(self, tokenizer: Tokenizer) -> Iterator[pa.LargeStringArray]:
        """Decode all the documents, a few megabytes at a time."""
        bounds = np.append(0, self.ends)
        cuts = (np.flatnonzero(np.diff(self.ends // _DECODED_TOKENS)) + 1).tolist()
        for first, last in pairwise([0, *cuts, len(self.ends)]):
            ids, own = self.ids(bounds[first], bounds[last]), bounds[first : last + 1]
            documents = (ids[start : end - 1] for start, end in pairwise((own - own[0]).tolist()))
            yield pa.array(map(tokenizer.decode, documents), pa.large_string())

    def _sidecar(self, path: str) -> bytes:
        url = self._shard.url(self._out, path)
        data = storage.read_bytes(url)
        if checksum_bytes(data) != self._shard.checksums[path]:
            raise MorphtokError(f"{storage.redact(url)} is damaged. Run `morphtok verify`.")
        return data


class Document(NamedTuple):
    shard: str
    document: int  # within the shard
    tokens: int
    file: str
    record: int
    text: str


def read_documents(url: storage.Location, first: int, count: int) -> Iterator[Document]:
    """Decode up to `count` documents of a shard, a folder of shards or an output's training set."""
    out, prefix = _locate(storage.absolute(url))
    manifest = manifests.read_manifest(out)
    shards = [shard for shard in manifest.shards if f"{shard.path}/".startswith(f"{prefix}/")]
    total = sum(shard.documents for shard in shards)
    if not shards:
        example = manifest.shards[0].path
        raise MorphtokError(f"{storage.redact(out)} has no shard at {prefix}. Try {example}.")
    if first >= total:
        raise MorphtokError(f"{storage.redact(url)} has documents 0 to {total - 1}, not {first}.")
    tokenizer = Tokenizer.load(storage.join(out, "tokenizer"))
    if tokenizer.hash != manifest.tokenizer.hash:
        raise MorphtokError(
            f"{storage.redact(out)}/tokenizer is not {manifest.tokenizer.name}, which wrote the "
            "shards. Put that one back."
        )
    for shard in shards:
        reader = ShardReader(out, manifest, shard)
        for number in range(max(first, 0), min(first + count, shard.documents)):
            ids, (file, record) = reader.document(number), reader.origins[number].tolist()
            text = tokenizer.decode(ids[:-1])
            yield Document(shard.path, number, len(ids), manifest.inputs[file].url, record, text)
        first -= shard.documents


def _locate(url: str) -> tuple[str, str]:
    """Return the output folder and the path within it."""
    inside = re.fullmatch(r"(.*)/(shards(/(train|val)(/[^/]+)?)?)", url)
    if inside and not storage.exists(storage.join(url, manifests.FILE)):
        return inside[1], inside[2]
    return url, "shards/train"
