"""A finished output as a torch dataset, and the order in which ranks read it."""

import os
import shutil
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock
from numpy.typing import NDArray
from torch.utils.data import Dataset, Sampler
from tqdm.contrib.concurrent import thread_map

from morphtok_core import Tokenizer, storage
from morphtok_core.errors import MorphtokError
from morphtok_core.shards.checksums import checksum_bytes, checksum_file
from morphtok_core.shards.manifest import Manifest, Shard, read_manifest

Outputs = storage.Location | Sequence[storage.Location]


def finished_output(
    url: storage.Location, tokenizer: Tokenizer | None = None
) -> tuple[Manifest, Tokenizer]:
    """Return an output's manifest and tokenizer, which must be `tokenizer` if one is given."""
    manifest = read_manifest(url)
    tokenizer = tokenizer or Tokenizer.load(storage.join(url, "tokenizer"))
    if tokenizer.hash != manifest.tokenizer.hash:
        raise MorphtokError(
            f"{storage.redact(url)}: was encoded with {manifest.tokenizer.name}, not with "
            f"{tokenizer.name}. Use the tokenizer that wrote it, or write the shards again."
        )
    return manifest, tokenizer


def finished_outputs(
    urls: Outputs, tokenizer: Tokenizer | None = None
) -> tuple[dict[storage.Location, Manifest], Tokenizer]:
    """The same for one output or several, which must all have one tokenizer."""
    manifests: dict[storage.Location, Manifest] = {}
    for url in [urls] if isinstance(urls, str | os.PathLike) else urls:
        manifest, tokenizer = finished_output(url, tokenizer)
        for other, earlier in manifests.items():
            if earlier.shards_checksum == manifest.shards_checksum:
                raise MorphtokError(
                    f"{storage.redact(url)}: has the same shards as {storage.redact(other)}. Give "
                    "each output once."
                )
        manifests[url] = manifest
    if not manifests or tokenizer is None:
        raise MorphtokError("Give at least one finished output.")
    return manifests, tokenizer


class TokenWindows(Dataset[torch.Tensor]):
    """The training shards as windows of `context + 1` IDs, cut as datatrove cuts them.

    `url` is an output, or a list of outputs, whose windows then follow one another.
    Local shards are memory-mapped. Remote ones are first copied to a cache that ranks share.
    """

    def __init__(self, url: Outputs, context: int, tokenizer: Tokenizer | None = None) -> None:
        outputs, self.tokenizer = finished_outputs(url, tokenizer)
        shards = [shard for manifest in outputs.values() for shard in manifest.train.shards]
        self.fingerprint = checksum_bytes(" ".join(s.checksums[s.path] for s in shards).encode())
        self._length = context + 1
        self._dtype = np.dtype(self.tokenizer.dtype).newbyteorder("<")
        self._starts = np.cumsum([0, *(shard.tokens // self._length for shard in shards)])
        self._paths = []
        for place, manifest in outputs.items():
            if all(shard.tokens < self._length for shard in manifest.train.shards):
                raise MorphtokError(
                    f"{storage.redact(place)}: no training shard holds {self._length:,} tokens. "
                    "Lower `context`, or use more text."
                )
            self._paths += _local_files(place, manifest.train.shards)
        for shard, path in zip(shards, self._paths, strict=True):
            if not path.is_file() or path.stat().st_size != shard.tokens * self._dtype.itemsize:
                raise MorphtokError(
                    f"{path}: is missing or has the wrong size. Run `morphtok verify`."
                )

    def __len__(self) -> int:
        return int(self._starts[-1])

    def __getitem__(self, index: int) -> torch.Tensor:
        index = range(len(self))[index]
        shard = int(np.searchsorted(self._starts, index, side="right")) - 1
        offset = int(index - self._starts[shard]) * self._length * self._dtype.itemsize
        # Mapped for one read, so that thousands of shards do not hold as many descriptors.
        window = np.memmap(self._paths[shard], self._dtype, "r", offset, (self._length,))
        return torch.from_numpy(np.array(window, np.int64))


class WindowSampler(Sampler[list[int]]):
    """One rank's share of each step's batch: a `DataLoader`'s `batch_sampler`.

    Batches are consecutive stretches of one endless order, a fresh permutation for each epoch.
    So a step's number alone says what it reads, whatever the number of ranks or workers.

    >>> list(WindowSampler(windows=6, batch_size=4, steps=range(2), rank=0, world_size=2))
    [[3, 4], [2, 0]]
    """

    def __init__(
        self,
        windows: int,
        batch_size: int,
        steps: range,
        *,
        seed: int = 0,
        rank: int = 0,
        world_size: int = 1,
    ) -> None:
        if batch_size < world_size:
            raise MorphtokError(
                f"batch_size is {batch_size}, too few windows for {world_size} ranks. Raise it."
            )
        self._windows, self._batch_size, self._steps = windows, batch_size, steps
        self._seed, self._share = seed, range(rank, batch_size, world_size)

    def __len__(self) -> int:
        return len(self._steps)

    def __iter__(self) -> Iterator[list[int]]:
        @lru_cache(maxsize=1)
        def order(epoch: int) -> NDArray[np.int64]:
            # Unlike `Generator`, `RandomState` keeps its streams from one NumPy to the next.
            return np.random.RandomState([self._seed, epoch]).permutation(self._windows)

        for step in self._steps:
            places = (divmod(step * self._batch_size + i, self._windows) for i in self._share)
            yield [int(order(epoch)[place]) for epoch, place in places]


def _local_files(url: storage.Location, shards: list[Shard]) -> list[Path]:
    if storage.is_local(url):
        return [Path(storage.absolute(url), shard.path) for shard in shards]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "morphtok", "shards")

    def fetch(shard: Shard) -> Path:
        source, checksum = storage.join(url, shard.path), shard.checksums[shard.path]
        path, draft = cache / checksum, cache / f"{checksum}.partial"
        with FileLock(f"{path}.lock"):
            if not path.exists():
                with storage.open_reader(source) as reader, draft.open("wb") as writer:
                    shutil.copyfileobj(reader, writer, 8 << 20)
                if checksum_file(draft) != checksum:
                    draft.unlink()
                    raise MorphtokError(
                        f"{storage.redact(source)}: is damaged. Run `morphtok verify`."
                    )
                draft.rename(path)
        return path

    try:
        return list(thread_map(fetch, shards, max_workers=8, desc="Caching shards", disable=None))
    except MorphtokError:
        raise
    except OSError as error:
        raise MorphtokError(
            f"{cache}: {error.strerror}. Set XDG_CACHE_HOME to a disk with room for the shards."
        ) from error
