"""The second stage of the shard job: sorted runs become shards, each a range of keys."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from pyspark import SparkContext

from morphtok_core.shards.documents import PILE_BYTES, Documents, within
from morphtok_core.shards.manifest import Shard
from morphtok_core.shards.runs import Run, even_edges, merge, tokens_between, write_run
from morphtok_core.shards.writer import ShardWriter
from morphtok_jobs.shards.work import Receipt, Work
from morphtok_jobs.spark.tasks import run_tasks

# Above this many slices of runs, one more pass over the data is cheaper than the requests.
MAX_SLICES = 100_000


@dataclass(frozen=True)
class Range:
    """What one task reads."""

    name: str
    runs: Sequence[Run]
    low: int
    high: int
    max_tokens: int | None = None

    def documents(self, writer: ShardWriter) -> Iterator[Documents]:
        pieces = merge(writer.out, self.runs, self.low, self.high, f"<u{writer.format.token_bytes}")
        return pieces if self.max_tokens is None else within(pieces, self.max_tokens)


@dataclass(frozen=True)
class Merger:
    context: SparkContext
    work: Work
    writer: ShardWriter
    shard_tokens: int

    def plan(self, part: str, runs: Sequence[Run], budget: int | None = None) -> list[Range]:
        """Return one range for each shard of `part`."""
        if not runs:
            return []
        edges = even_edges(runs, math.ceil(sum(run.tokens for run in runs) / self.shard_tokens))
        limits: list[int | None] = [None] * (len(edges) - 1)
        if budget is not None:
            limits = self._spend(runs, edges, budget)
            edges = edges[: len(limits) + 1]
        if sum(_slices(run, edges) for run in runs) > MAX_SLICES:
            runs = self._regroup(part, runs, edges[-1])
        return [
            Range(f"{part}/{n:06}", [run for run in runs if run.share(low, high)], low, high, limit)
            for n, ((low, high), limit) in enumerate(zip(pairwise(edges), limits, strict=True))
        ]

    def write(self, ranges: Sequence[Range]) -> list[Shard]:
        work, writer = self.work, self.writer

        def task(keys: Range) -> Receipt:
            return work.once(
                f"merge-{keys.name.replace('/', '-')}",
                lambda: Receipt(shards=writer.write(keys.name, keys.documents(writer))),
            )

        receipts = run_tasks(self.context, task, ranges, "Writing shards")
        return [shard for receipt in receipts for shard in receipt.shards]

    def _spend(self, runs: Sequence[Run], edges: Sequence[int], budget: int) -> list[int | None]:
        """Return what is left of the budget at each range, as far as it reaches."""
        out, limits = self.work.out, list[int | None]()
        batches = [runs[start : start + 16] for start in range(0, len(runs), 16)]
        sizes = run_tasks(
            self.context,
            lambda batch: sum(tokens_between(out, run, edges) for run in batch),
            batches,
            "Applying the token budget",
        )
        for tokens in map(sum, zip(*sizes, strict=True)):
            if budget > 0:
                limits.append(budget)
            budget -= int(tokens)
        return limits

    def _regroup(self, part: str, runs: Sequence[Run], end: int) -> list[Run]:
        """Merge each group of about √n runs into runs that cover narrower ranges of keys.

        A shard then reads from √n runs, not n.
        """
        size, ranges = math.isqrt(len(runs)), []
        for start in range(0, len(runs), size):
            group = runs[start : start + size]
            count = math.ceil(sum(run.size * run.share(0, end) for run in group) / PILE_BYTES)
            for n in range(count):
                name = f"regroup-{part}-{start:06}-{n:04}"
                ranges.append(Range(name, group, end * n // count, end * (n + 1) // count))
        work, writer = self.work, self.writer

        def write(keys: Range) -> Receipt:
            path = f"{work.folder}/{keys.name}.run"
            run = write_run(work.out, path, keys.documents(writer), keys.low, keys.high)
            return Receipt(runs={part: [run]})

        receipts = run_tasks(
            self.context, lambda keys: work.once(keys.name, lambda: write(keys)), ranges, "Sorting"
        )
        return [run for receipt in receipts for run in receipt.runs[part] if run.documents]


def _slices(run: Run, edges: Sequence[int]) -> int:
    """Return how many shards read from `run`, or none if it covers a range of its own."""
    return len(edges) - 1 if run.low == 0 and run.high >= edges[-1] else 0
