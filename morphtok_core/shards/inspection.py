"""Finding a document in an output, and where it came from."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from morphtok_core import Tokenizer, storage
from morphtok_core.errors import MorphtokError
from morphtok_core.shards import manifest as manifests
from morphtok_core.shards.reader import ShardReader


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
