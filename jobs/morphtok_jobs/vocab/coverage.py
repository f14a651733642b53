"""The coverage job (word-level paper, §3.3): many vocabularies, one pass over held-out counts."""

import dataclasses
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyspark import SparkContext

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.evaluation.assessment import overall
from morphtok_core.evaluation.coverage import CountedText, Usage
from morphtok_core.morphology.index import Index
from morphtok_core.tokenizer.learners import build_tokenizer
from morphtok_core.tokenizer.spec import CountTables, VocabularySpec, VocabularyType, check_spec
from morphtok_core.tokenizer.tokenizer import Tokenizer
from morphtok_jobs.count.counts import Counts
from morphtok_jobs.count.shuffling import ROW_BYTES
from morphtok_jobs.count.tables import read_batches, slices
from morphtok_jobs.spark.broadcast import share_index, share_tokenizer
from morphtok_jobs.spark.shuffle import PARTITION_BYTES
from morphtok_jobs.spark.tasks import map_tasks

CURVE_SIZES = (1000, 2000, 4000, 8000, 12_000, 18_000, 25_000, 35_000, 50_000, 70_000, 100_000)
_SIZE_STEP = 100  # a target coverage picks a multiple of this
_SIZES_PER_PASS = 7
_MEASURED_BYTES = 2 << 20  # at once: each byte may become a token, with a count beside it


class _Size(NamedTuple):
    asked: int
    entries: int  # fewer, if the corpus is too small


_BUILT = _Size(0, 0)  # stands for the tokenizer that was built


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
        self._spec = dataclasses.replace(spec, type=VocabularyType.of(spec.type.kind))
        self._index = share_index(context, index)
        # Plain vocabularies do not look at chunks, by far the largest table.
        plain = dataclasses.replace(tables, chunks=tables.chunks.slice(0, 0))
        self._tables = context.broadcast(plain)
        self._held_out = [bool(source.val_documents) for source in counts.sources]
        files = counts.tables.files("held_out")
        packed = sum(storage.list_files(storage.join(folder, "held_out")).values())
        size = 2 * packed + ROW_BYTES * counts.tables.size("held_out")
        tasks = min(len(files), math.ceil(size / PARTITION_BYTES))
        self._tasks = [[storage.join(folder, f) for f in files[n::tasks]] for n in range(tasks)]

    def assess(
        self, built: Tokenizer, sizes: Sequence[int]
    ) -> tuple[dict[int, Usage], list[Usage]]:
        """Return the curve of plain vocabularies by entries, and the usage of `built` by source."""
        usages = self._measure(sizes, built)
        by_source = usages.pop(_BUILT)
        curve = {size.entries: overall(usages[size], self._held_out) for size in sorted(usages)}
        return curve, by_source

    def find_size(self, target: float) -> int:
        """Return the smallest size whose plain vocabulary covers `target` of the words."""
        coverage = self._coverage(CURVE_SIZES)
        best = max(coverage, key=coverage.__getitem__)
        if coverage[best] < target:
            fix = "set word_share" if self._spec.type.kind == "morph" else "count more text"
            raise MorphtokError(
                f"--target-coverage {target:g} is out of reach: up to {CURVE_SIZES[-1]:,} entries "
                f"cover {coverage[best]:.2%} of the words. Lower it, {fix}, or give --vocab-size."
            )
        while True:
            enough = min(size for size, covered in coverage.items() if covered >= target)
            short = max((size for size in coverage if size < enough), default=0)
            between = range(short + _SIZE_STEP, enough, _SIZE_STEP)
            if not between:
                return enough
            stride = math.ceil(len(between) / _SIZES_PER_PASS)
            coverage |= self._coverage(between[stride - 1 :: stride])

    def _coverage(self, sizes: Sequence[int]) -> dict[int, float]:
        return dict.fromkeys(sizes, 0.0) | {
            size.asked: overall(usages, self._held_out).word_coverage
            for size, usages in self._measure(sizes, None).items()
        }

    def _measure(self, sizes: Sequence[int], built: Tokenizer | None) -> dict[_Size, list[Usage]]:
        """One pass. It leaves out sizes that are too small, or that the corpus fills no further."""
        specs = {size: dataclasses.replace(self._spec, size=size) for size in sizes}
        specs = {size: spec for size, spec in specs.items() if _is_possible(spec)}
        shared_index, shared_tables = self._index, self._tables
        shared = share_tokenizer(self._context, built) if built else None

        def tokenizers(index: Index | None) -> Iterator[tuple[_Size, Tokenizer]]:
            if shared:
                yield _BUILT, shared.get()
            entries = 0
            for size, spec in specs.items():
                tokenizer = build_tokenizer(spec, shared_tables.value, index)
                if tokenizer.vocab_size > entries:
                    entries = tokenizer.vocab_size
                    yield _Size(size, entries), tokenizer

        def task(urls: list[str]) -> dict[tuple[_Size, int], Usage]:
            index = shared_index.get() if shared_index else None
            rows = pa.Table.from_batches(itertools.chain(*map(read_batches, urls)))
            texts = {
                source: _counted(index, rows.filter(pc.equal(rows["source"], source)))
                for source in pc.unique(rows["source"]).to_pylist()
            }
            return {
                (size, source): sum((part.measure(tokenizer) for part in parts), Usage())
                for size, tokenizer in tokenizers(index)
                for source, parts in texts.items()
            }

        usages: dict[_Size, list[Usage]] = {}
        for result in map_tasks(self._context, task, self._tasks, "Measuring coverage"):
            for (size, source), usage in result.items():
                usages.setdefault(size, [Usage() for _ in self._held_out])[source] += usage
        return usages


def _counted(index: Index | None, rows: pa.Table) -> list[CountedText]:
    parts = slices(rows.combine_chunks(), _MEASURED_BYTES)
    return [CountedText(index, pa.table(part)) for part in parts]


def _is_possible(spec: VocabularySpec) -> bool:
    try:
        check_spec(spec)
    except MorphtokError:
        return False
    return True
