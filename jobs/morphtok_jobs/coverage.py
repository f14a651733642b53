"""The coverage job (word-level paper, §3.3): many vocabularies, one pass over held-out counts."""

import dataclasses
import itertools
import math
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc
from pyspark import SparkContext

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.evaluation.assessment import overall
from morphtok_core.evaluation.coverage import CountedText, Usage
from morphtok_core.spanish.index import Index
from morphtok_core.tokenizer.building import (
    CountTables,
    VocabularySpec,
    build_tokenizer,
    check_spec,
)
from morphtok_core.tokenizer.tokenizer import Tokenizer
from morphtok_jobs.count import Counts
from morphtok_jobs.frequencies import read_batches, share_index
from morphtok_jobs.tasks import Shared, run_tasks

CURVE_SIZES = (1000, 2000, 4000, 8000, 12_000, 18_000, 25_000, 35_000, 50_000, 70_000, 100_000)
_SIZE_STEP = 100  # a target coverage picks a multiple of this
_SIZES_PER_PASS = 7
_ROWS_PER_TASK = 1_000_000
_BUILT = 0  # in place of a size: the tokenizer that was built


class CoverageJob:
    def __init__(
        self,
        context: SparkContext,
        counts: Counts,
        folder: str,
        spec: VocabularySpec,
        tables: CountTables,
        index: Index | None,
    ) -> None:
        self._context = context
        self._spec = dataclasses.replace(spec, compact=False)
        self._index = share_index(context, index)
        # Only compact vocabularies look at chunks, by far the largest table.
        plain = dataclasses.replace(tables, chunks=tables.chunks.slice(0, 0))
        self._tables = context.broadcast(plain)
        self._held_out = [bool(source.val_documents) for source in counts.sources]
        files = counts.tables.files("held_out")
        tasks = min(len(files), math.ceil(counts.tables.size("held_out") / _ROWS_PER_TASK))
        self._tasks = [[storage.join(folder, f) for f in files[n::tasks]] for n in range(tasks)]

    def measure(
        self, sizes: Sequence[int], built: Tokenizer | None = None
    ) -> tuple[dict[int, Usage], list[Usage]]:
        """Return the curve of plain vocabularies, and the usage of `built` in each source.

        The curve leaves out sizes that are too small, and ends where the entries run out.
        """
        specs = [dataclasses.replace(self._spec, size=size) for size in sizes]
        specs = list(filter(_is_possible, specs))
        shared_index, shared_tables = self._index, self._tables
        shared = built and Shared(self._context, built.hash, built.to_files(), Tokenizer.from_files)

        def tokenizers(index: Index | None) -> Iterator[tuple[int, Tokenizer]]:
            if shared:
                yield _BUILT, shared.get()
            for spec in specs:
                tokenizer = build_tokenizer(spec, shared_tables.value, index)
                yield tokenizer.vocab_size, tokenizer
                if tokenizer.vocab_size != spec.size:
                    return

        def task(urls: list[str]) -> dict[tuple[int, int], Usage]:
            index = shared_index.get() if shared_index else None
            rows = pa.Table.from_batches(itertools.chain(*map(read_batches, urls)))
            texts = {
                source: CountedText(index, rows.filter(pc.equal(rows["source"], source)))
                for source in pc.unique(rows["source"]).to_pylist()
            }
            return {
                (size, source): text.measure(tokenizer)
                for size, tokenizer in tokenizers(index)
                for source, text in texts.items()
            }

        by_size = {_BUILT: [Usage() for _ in self._held_out]}
        for result in run_tasks(self._context, task, self._tasks, "Measuring coverage"):
            for (size, source), usage in result.items():
                by_size.setdefault(size, [Usage() for _ in self._held_out])[source] += usage
        by_source = by_size.pop(_BUILT)
        return {n: overall(by_size[n], self._held_out) for n in sorted(by_size)}, by_source

    def find_size(self, target: float) -> int:
        """Return the smallest plain vocabulary that covers `target` of the words."""
        coverage = {n: usage.word_coverage for n, usage in self.measure(CURVE_SIZES)[0].items()}
        if not coverage or max(coverage.values()) < target:
            best = max(coverage, default=0)
            fix = "set word_share" if self._spec.kind == "morph" else "count more text"
            raise MorphtokError(
                f"--target-coverage {target:g} is out of reach: {best:,} entries cover "
                f"{coverage.get(best, 0):.2%} of the words. Lower it, {fix}, or give --vocab-size."
            )
        while True:
            enough = min(size for size, covered in coverage.items() if covered >= target)
            short = max((size for size in coverage if size < enough), default=0)
            between = range(short + _SIZE_STEP, enough, _SIZE_STEP)
            if not between:
                return enough
            stride = math.ceil(len(between) / _SIZES_PER_PASS)
            sizes = between[stride - 1 :: stride]
            curve = self.measure(sizes)[0]
            coverage |= {n: curve[n].word_coverage if n in curve else 0.0 for n in sizes}


def _is_possible(spec: VocabularySpec) -> bool:
    try:
        check_spec(spec)
    except MorphtokError:
        return False
    return True
