"""What a task reads: splits, less the documents that are copies of earlier ones."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from morphtok_core import storage
from morphtok_core.corpus import Batch, ReadOptions, Split, Tally, prefetch, read_split
from morphtok_core.errors import MorphtokError
from morphtok_core.shards.checksums import checksum_bytes
from morphtok_jobs.spark.progress import advance

T = TypeVar("T")

FILE_COST = 64 << 10  # Opening a file takes as long as reading about this much text.
_TASK_BYTES = 128 << 20
_SMALL_FILE = 1 << 20
_FILES_A_BUNDLE = 256  # on average; a source with no more small files than this has no bundles


class Duplicates(NamedTuple):
    """Where a split's duplicates are listed, by their places among its records."""

    url: str
    start: int
    end: int
    checksum: str

    def read(self) -> NDArray[np.uint64]:
        data = storage.read_bytes(self.url, self.start, self.end)
        if checksum_bytes(data) != self.checksum:
            raise MorphtokError(f"{storage.redact(self.url)} is damaged. Repeat the command.")
        return np.frombuffer(data, "<u8")


class Portion(NamedTuple):
    split: Split
    stored: int  # its share of the file's bytes, in which progress is shown
    duplicates: Duplicates | None = None


Bundle = Sequence[Portion]  # Portions of one source whose counts, or hashes, share a file.


def portions_of(splits: Sequence[Split]) -> list[Portion]:
    sizes = Counter[str]()
    for split in splits:
        sizes[split.file.url] += split.size
    return [Portion(s, s.file.size * s.size // max(sizes[s.file.url], 1)) for s in splits]


def read_portions(
    portions: Sequence[Portion], options: ReadOptions, tally: Tally
) -> Iterator[tuple[int, Batch]]:
    """Yield the documents, each batch with the place of its portion among `portions`."""
    for number, split in enumerate(prefetch([portion.split for portion in portions])):
        for batch in _read(portions[number]._replace(split=split), options, tally):
            yield number, batch


def _read(portion: Portion, options: ReadOptions, tally: Tally) -> Iterator[Batch]:
    split, advanced = portion.split, 0
    listed = portion.duplicates and portion.duplicates.read() + np.uint64(split.first_record or 0)
    for batch in read_split(split, options, tally):
        if listed is not None:
            first, last = np.searchsorted(listed, batch.records[[0, -1]])
            kept = ~np.isin(batch.records, listed[first : last + 1], assume_unique=True)
            if copies := int((~kept).sum()):
                tally.filtered[f"duplicate in source {split.file.source + 1}"] += copies
                batch = select(batch, kept)
        if len(batch.records):
            yield batch
        reached = int(portion.stored * batch.done)
        advance(reached - advanced)
        advanced = reached
    advance(portion.stored - advanced)


def select(batch: Batch, kept: NDArray[np.bool_]) -> Batch:
    return Batch(batch.texts.filter(kept), batch.records[kept], batch.lines[kept], batch.done)


def bundle_source(portions: Sequence[Portion]) -> list[Bundle]:
    """Put runs of small files together, and leave every other portion by itself.

    A file's name decides whether a bundle ends with it, so a new file changes only its own bundle.
    """
    small = [portion.split.file.size < _SMALL_FILE for portion in portions]
    if sum(small) <= _FILES_A_BUNDLE:
        return [[portion] for portion in portions]
    bundles: list[list[Portion]] = []
    is_open, size = False, 0
    for portion, is_small in zip(portions, small, strict=True):
        if not (is_open and is_small and size < _TASK_BYTES // 4):
            bundles.append([])
            size = 0
        bundles[-1].append(portion)
        size += portion.split.size
        name = portion.split.file.path.encode(errors="surrogatepass")
        is_open = is_small and xxh3_64_intdigest(name) % _FILES_A_BUNDLE != 0
    return list(bundles)


def deal(
    items: Sequence[T], bundle_of: Callable[[T], Bundle], cores: int
) -> tuple[list[Sequence[T]], list[int]]:
    """Deal items into tasks, for a job whose result does not depend on how they are dealt.

    Return the tasks, and the stored bytes that each reads.
    """

    def cost(item: T) -> int:
        return sum(portion.split.size + FILE_COST for portion in bundle_of(item))

    items = sorted(items, key=cost, reverse=True)
    count = min(len(items), max(cores, math.ceil(sum(map(cost, items)) / _TASK_BYTES)))
    tasks: list[Sequence[T]] = [items[task::count] for task in range(count)]
    return tasks, [sum(own.stored for item in task for own in bundle_of(item)) for task in tasks]
