"""Bits per byte on validation documents: the one loss that is comparable across tokenizers."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from morphtok_core import Tokenizer, storage
from morphtok_core.lm.dataset import Outputs, finished_outputs
from morphtok_core.lm.ranks import Rank
from morphtok_core.lm.training_log import Entry
from morphtok_core.shards.manifest import Manifest
from morphtok_core.shards.reader import ShardReader

_NO_TARGET = -100
_DOCUMENTS_A_READ = 1000
_LEAST_SHARE = 0.1  # Of the limit, for each source.


class _Document(NamedTuple):
    ids: NDArray[Any]
    size: int
    source: str
    is_first: bool  # Otherwise it counts only for its source.


class HeldOutText:
    """An output's first validation documents, until they reach `limit` bytes of text.

    Their order does not depend on the tokenizer, so outputs of one corpus give the same text.
    A source that is scarce among them gets later documents too, for its own figure alone.
    Several outputs share the limit in proportion to their training text.
    """

    def __init__(self, url: Outputs, tokenizer: Tokenizer, limit: int) -> None:
        outputs, _ = finished_outputs(url, tokenizer)
        whole = sum(manifest.train.text_bytes for manifest in outputs.values())
        chosen = [
            document
            for place, own in outputs.items()
            for document in _choose(place, own, tokenizer, limit * own.train.text_bytes / whole)
        ]
        chosen.sort(key=lambda document: not document.is_first)
        self.text_bytes = sum(document.size for document in chosen if document.is_first)
        self._first_tokens = sum(len(document.ids) for document in chosen if document.is_first)
        names = [name for manifest in outputs.values() for name in manifest.sources]
        self._source_names = list(dict.fromkeys(names))
        sources = np.array([self._source_names.index(d.source) for d in chosen], np.int32)
        sizes = [document.size for document in chosen]
        self._source_bytes = np.bincount(sources, sizes, len(self._source_names))
        # The first token is predicted from an end-of-text, as every later document's is.
        ids = np.concatenate([[tokenizer.eos_id], *(document.ids for document in chosen)])
        self._ids = torch.from_numpy(ids.astype(np.int64))
        self._sources = np.repeat(sources, [len(document.ids) for document in chosen])

    def measure(self, model: Any, context: int, batch_size: int, rank: Rank) -> Entry:
        """Every token is predicted once, markers and end-of-text included. All ranks must call."""
        bits = self._losses(model, context, batch_size, rank) / math.log(2)
        by_source = np.bincount(self._sources, bits, len(self._source_names))
        sums = torch.tensor([bits[: self._first_tokens].sum(), *by_source], device=rank.device)
        total, *source_totals = rank.sum(sums).tolist()
        sources = zip(self._source_names, source_totals, self._source_bytes.tolist(), strict=True)
        return {
            "bits_per_byte": total / self.text_bytes,
            "source_bits_per_byte": {name: part / size for name, part, size in sources if size},
        }

    @torch.no_grad()
    def _losses(self, model: Any, context: int, batch_size: int, rank: Rank) -> NDArray[np.float64]:
        """Return each token's loss in nats, or 0 if its window is another rank's."""
        tokens = len(self._ids) - 1
        inputs, targets = (
            torch.nn.functional.pad(ids, (0, -tokens % context), value=filler).view(-1, context)
            for ids, filler in ((self._ids[:-1], 0), (self._ids[1:], _NO_TARGET))
        )
        nats = np.zeros(targets.shape)
        for start in range(rank.number * batch_size, len(inputs), rank.world_size * batch_size):
            batch = slice(start, start + batch_size)
            logits = model(inputs[batch].to(rank.device), use_cache=False).logits
            losses = torch.nn.functional.cross_entropy(
                logits.flatten(0, 1).float(),
                targets[batch].flatten().to(rank.device),
                ignore_index=_NO_TARGET,
                reduction="none",
            )
            nats[batch] = losses.view(-1, context).cpu().numpy()
        return nats.ravel()[:tokens]


def _choose(
    url: storage.Location, manifest: Manifest, tokenizer: Tokenizer, limit: float
) -> Iterator[_Document]:
    sizes = [0] * len(manifest.sources)

    def is_wanted(source: int) -> bool:
        return sum(sizes) < limit or sizes[source] < limit * _LEAST_SHARE

    for source, ids in validation_documents(url, manifest, is_wanted):
        size = len(tokenizer.decode_bytes(ids[:-1]))
        yield _Document(ids, size, manifest.sources[source], is_first=sum(sizes) < limit)
        sizes[source] += size


def validation_documents(
    url: storage.Location, manifest: Manifest, is_wanted: Callable[[int], bool]
) -> Iterator[tuple[int, NDArray[Any]]]:
    """Yield, in order, the source and the IDs of each document whose source is still wanted."""
    source_of_file = np.array([entry.source for entry in manifest.inputs])
    for shard in manifest.val.shards:
        if not any(map(is_wanted, np.flatnonzero(shard.source_tokens).tolist())):
            continue
        reader = ShardReader(url, manifest, shard)
        bounds = np.concatenate([[0], reader.ends])
        for first in range(0, shard.documents, _DOCUMENTS_A_READ):
            files = reader.origins["file"][first : first + _DOCUMENTS_A_READ]
            sources = source_of_file[files].tolist()
            if any(map(is_wanted, set(sources))):
                cuts = bounds[first : first + _DOCUMENTS_A_READ + 1]
                documents = np.split(reader.ids(cuts[0], cuts[-1]), cuts[1:-1] - cuts[0])
                yield from ((s, d) for s, d in zip(sources, documents, strict=True) if is_wanted(s))
