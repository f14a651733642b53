"""The second stage of the shard job: sorted spills become shards, each a range of keys."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from pyspark import SparkContext

from morphtok_core.shards.documents import PILE_BYTES, Documents, within
from morphtok_core.shards.manifest import Shard
from morphtok_core.shards.spills import Spill, even_edges, merge, tokens_between, write_spill
from morphtok_core.shards.writer import ShardWriter
from morphtok_jobs.shards.receipts import Receipt
from morphtok_jobs.spark.progress import advance
from morphtok_jobs.spark.tasks import map_tasks
from morphtok_jobs.tasks.once import Work

# Above this many slices of spills, one more pass over the data is cheaper than the requests.
MAX_SLICES = 100_000


@dataclass(frozen=True)
class Range:
    """The keys that go into one shard, or one spill."""

    name: str
    spills: Sequence[Spill]
    low: int
    high: int
    max_tokens: int | None = None

    def documents(self, writer: ShardWriter) -> Iterator[Documents]:
        pieces = merge(
            writer.out, self.spills, self.low, self.high, f"<u{writer.format.token_bytes}"
        )
        for piece in pieces if self.max_tokens is None else within(pieces, self.max_tokens):
            yield piece
            advance(piece.ids.nbytes)

    @property
    def id_bytes(self) -> int:
        """An estimate."""
        return int(sum(s.id_bytes * s.share(self.low, self.high) for s in self.spills))


@dataclass(frozen=True)
class Merger:
    context: SparkContext
    work: Work[Receipt]
    writer: ShardWriter
    shard_tokens: int

    def plan(self, part: str, spills: Sequence[Spill], budget: int | None = None) -> list[Range]:
        """Return one range for each shard of `part`."""
        if not spills:
            return []
        edges = even_edges(
            spills, math.ceil(sum(spill.tokens for spill in spills) / self.shard_tokens)
        )
        limits: list[int | None] = [None] * (len(edges) - 1)
        if budget is not None:
            limits = self._spend(spills, edges, budget)
            edges = edges[: len(limits) + 1]
        if sum(_slices(spill, edges) for spill in spills) > MAX_SLICES:
            spills = self._regroup(part, spills, edges[-1])
        return [
            Range(
                f"{part}/{n:06}",
                [spill for spill in spills if spill.share(low, high)],
                low,
                high,
                limit,
            )
            for n, ((low, high), limit) in enumerate(zip(pairwise(edges), limits, strict=True))
        ]

    def write(self, ranges: Sequence[Range]) -> list[Shard]:
        work, writer = self.work, self.writer

        def write_once(keys: Range) -> Receipt:
            return work.once(
                f"merge-{keys.name.replace('/', '-')}.json",
                lambda url: Receipt(shards=writer.write(keys.name, keys.documents(writer))).save(
                    url
                ),
            ).receipt

        load = work.output.load([keys.id_bytes for keys in ranges])
        receipts = map_tasks(self.context, write_once, ranges, "Writing shards", load)
        return [shard for receipt in receipts for shard in receipt.shards]

    def _spend(
        self, spills: Sequence[Spill], edges: Sequence[int], budget: int
    ) -> list[int | None]:
        """Return what is left of the budget at each range, as far as it reaches."""
        out, limits = self.work.output.url, list[int | None]()
        batches = [spills[start : start + 16] for start in range(0, len(spills), 16)]
        sizes = map_tasks(
            self.context,
            lambda batch: sum(tokens_between(out, spill, edges) for spill in batch),
            batches,
            "Applying the token budget",
        )
        for tokens in map(sum, zip(*sizes, strict=True)):
            if budget > 0:
                limits.append(budget)
            budget -= int(tokens)
        return limits

    def _regroup(self, part: str, spills: Sequence[Spill], end: int) -> list[Spill]:
        """Merge each group of about √n spills into spills that cover narrower ranges of keys.

        A shard then reads from √n spills, not n.
        """
        size, ranges = math.isqrt(len(spills)), []
        for start in range(0, len(spills), size):
            group = spills[start : start + size]
            count = math.ceil(sum(spill.size * spill.share(0, end) for spill in group) / PILE_BYTES)
            for n in range(count):
                name = f"regroup-{part}-{start:06}-{n:04}"
                ranges.append(Range(name, group, end * n // count, end * (n + 1) // count))
        work, writer = self.work, self.writer

        def write(keys: Range, url: str) -> Receipt:
            path = f"{work.folder}/{keys.name}.spill"
            spill = write_spill(work.output.url, path, keys.documents(writer), keys.low, keys.high)
            return Receipt(spills={part: [spill]}).save(url)

        def write_once(keys: Range) -> Receipt:
            return work.once(f"{keys.name}.json", partial(write, keys)).receipt

        receipts = map_tasks(self.context, write_once, ranges, "Sorting")
        return [spill for receipt in receipts for spill in receipt.spills[part] if spill.documents]


def _slices(spill: Spill, edges: Sequence[int]) -> int:
    """Return how many shards read from `spill`, or none if it covers a range of its own."""
    return len(edges) - 1 if spill.low == 0 and spill.high >= edges[-1] else 0
