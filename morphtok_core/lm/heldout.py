"""Bits per byte on validation documents: the one loss that is comparable across tokenizers."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from morphtok_core import Tokenizer, storage
from morphtok_core.lm.ranks import Rank
from morphtok_core.shards.manifest import read_manifest
from morphtok_core.shards.reader import ShardReader

_NO_TARGET = -100
_DOCUMENTS_A_READ = 1000


class HeldOutText:
    """An output's first validation documents, until they reach `limit` bytes of text.

    Their order does not depend on the tokenizer, so outputs of one corpus give the same text.
    """

    def __init__(self, url: storage.Location, tokenizer: Tokenizer, limit: int) -> None:
        documents = [np.array([tokenizer.eos_id])]  # What the first token is predicted from.
        self.text_bytes = 0
        for document in _documents(url):
            if self.text_bytes >= limit:
                break
            documents.append(document)
            self.text_bytes += len(tokenizer.decode_bytes(document[:-1]))
        self._ids = torch.from_numpy(np.concatenate(documents).astype(np.int64))

    @torch.no_grad()
    def bits_per_byte(self, model: Any, context: int, batch_size: int, rank: Rank) -> float:
        """Every token is predicted once, markers and end-of-text included. All ranks must call."""
        padding = (0, -(len(self._ids) - 1) % context)
        inputs, targets = (
            torch.nn.functional.pad(ids, padding, value=filler)
            .view(-1, context)[rank.number :: rank.world_size]
            .to(rank.device)
            for ids, filler in ((self._ids[:-1], 0), (self._ids[1:], _NO_TARGET))
        )
        nats = torch.zeros((), dtype=torch.float64, device=rank.device)
        for start in range(0, len(inputs), batch_size):
            batch = slice(start, start + batch_size)
            logits = model(inputs[batch], use_cache=False).logits.flatten(0, 1).float()
            nats += torch.nn.functional.cross_entropy(
                logits, targets[batch].flatten(), ignore_index=_NO_TARGET, reduction="sum"
            )
        return rank.sum(nats) / math.log(2) / self.text_bytes


def _documents(url: storage.Location) -> Iterator[NDArray[Any]]:
    manifest = read_manifest(url)
    for shard in manifest.val.shards:
        reader = ShardReader(url, manifest, shard)
        bounds = np.concatenate([[0], reader.ends])
        for first in range(0, shard.documents, _DOCUMENTS_A_READ):
            cuts = bounds[first : first + _DOCUMENTS_A_READ + 1]
            yield from np.split(reader.ids(cuts[0], cuts[-1]), cuts[1:-1] - cuts[0])
