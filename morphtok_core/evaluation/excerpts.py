"""Bounded samples of an output's shards, for the report."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from morphtok_core import storage
from morphtok_core.shards.manifest import Manifest
from morphtok_core.shards.reader import ShardReader
from morphtok_core.tokenizer.tokenizer import Tokenizer

T = TypeVar("T")

_SHARDS_PER_SOURCE = 4
_SHARDS_FOR_LENGTHS = 32
_DOCUMENT_TOKENS = 20_000


class Excerpts(NamedTuple):
    held_out: bool
    texts: list[str]


def read_excerpts(
    out: storage.Location, manifest: Manifest, tokenizer: Tokenizer, source: int, documents: int
) -> Excerpts:
    """Decode the starts of up to `documents` of a source: held-out ones, if it has any."""
    val, train = (
        [shard for shard in part.shards if shard.source_tokens[source]]
        for part in (manifest.val, manifest.train)
    )
    shards = spread(val or train, min(documents, _SHARDS_PER_SOURCE))
    source_of_file = np.array([entry.source for entry in manifest.inputs])
    texts = []
    for shard in shards:
        reader = ShardReader(out, manifest, shard)
        numbers = np.flatnonzero(source_of_file[reader.origins["file"]] == source)
        for number in spread(numbers.tolist(), documents // len(shards)):
            start = reader.ends[number - 1] if number else 0
            end = min(reader.ends[number] - 1, start + _DOCUMENT_TOKENS)
            texts.append(tokenizer.decode_bytes(reader.ids(start, end)).decode(errors="ignore"))
    return Excerpts(bool(val), texts)


def read_lengths(out: storage.Location, manifest: Manifest) -> NDArray[np.int64]:
    """The tokens in each document of some of the shards: all of them, unless they are many."""
    readers = (ShardReader(out, manifest, s) for s in spread(manifest.shards, _SHARDS_FOR_LENGTHS))
    return np.concatenate([np.diff(reader.ends, prepend=0) for reader in readers])


def spread(items: Sequence[T], most: int) -> list[T]:
    """Pick at most `most` items, evenly spaced."""
    count = min(most, len(items))
    return [items[n * len(items) // count] for n in range(count)]
