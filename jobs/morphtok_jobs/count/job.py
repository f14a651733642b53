"""The count job: the chunks of every split, then the frequency tables summed from them.

A split's counts are a Parquet file named after everything that decides them, so an interrupted
run and a rebuild both keep whatever still applies, and neither can mix in anything that does not.
"""

import hashlib
import json
import math
import sys
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import BaseModel
from pyspark import SparkContext

from morphtok_core import storage
from morphtok_core.corpus import Plan, Split, Tally, read_split
from morphtok_core.errors import MorphtokError
from morphtok_core.morphology.index import Index
from morphtok_core.shards.validation import is_validation
from morphtok_core.tokenizer.counting import ChunkCounter
from morphtok_core.versions import parse_versioned
from morphtok_jobs.count.frequencies import (
    SPLIT_SCHEMA,
    SplitFile,
    Tables,
    parquet_writer,
    sum_tables,
)
from morphtok_jobs.settings import ReadSettings, Settings
from morphtok_jobs.spark.tasks import run_tasks

FORMAT_VERSION = 1
_TASK_BYTES = 128 << 20


class Totals(BaseModel):
    train_documents: int = 0
    train_bytes: int = 0
    val_documents: int = 0
    val_bytes: int = 0

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(**{name: value + getattr(other, name) for name, value in self})


class CountedFile(BaseModel):
    source: int
    url: str
    splits: list[str]  # paths within counts/


class Counts(BaseModel):
    """`counts/counts.json`, which is written last."""

    format_version: int = FORMAT_VERSION
    fingerprint: str
    sources: list[Totals]
    tables: Tables
    files: list[CountedFile]
    records: dict[str, Any]

    @property
    def total(self) -> Totals:
        return sum(self.sources, Totals())


class _SplitSummary(BaseModel):
    """Kept in the footer of a split's counts."""

    totals: Totals
    rows: int
    records: dict[str, Any]


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]


def counts_fingerprint(settings: Settings, plan: Plan, index: Index | None) -> str:
    splits = [(split.file.source, _split_path(settings, split)) for split in plan.splits]
    return digest(splits, len(settings.input), None if index is None else index.hash)


def count_corpus(
    context: SparkContext, settings: Settings, plan: Plan, index: Index | None
) -> Counts:
    """Bring `OUT/counts/` up to date with the input, reading only the files that it lacks."""
    folder = storage.join(settings.out, "counts")
    fingerprint = counts_fingerprint(settings, plan, index)
    present = storage.list_files(folder)
    counts = read_counts(folder) if "counts.json" in present else None
    if counts and counts.fingerprint == fingerprint and counts.tables.paths <= present.keys():
        _check(counts.records, counts.total, settings)
        return counts

    paths = {split: _split_path(settings, split) for split in plan.splits}
    storage.remove(storage.join(folder, "counts.json"))
    for stale in present.keys() - set(paths.values()):
        storage.remove(storage.join(folder, stale))
    if present.keys() & paths.values():
        new = len({split.file for split, path in paths.items() if path not in present})
        print(f"Reading {new} of {len(plan.files)} files: the rest are counted.", file=sys.stderr)
    summaries = _count_splits(context, settings, plan, folder)

    tally, sources = Tally(), [Totals() for _ in settings.input]
    files: dict[tuple[int, str], list[str]] = defaultdict(list)
    for split, path in paths.items():
        tally.merge(Tally.from_json(summaries[split.key].records))
        sources[split.file.source] += summaries[split.key].totals
        files[split.file.source, split.file.name].append(path)
    _check(tally.to_json(), sum(sources, Totals()), settings)

    parts = [SplitFile(paths[s], s.file.source, summaries[s.key].rows) for s in plan.splits]
    unvalidated = [number for number, totals in enumerate(sources) if not totals.val_documents]
    counts = Counts(
        fingerprint=fingerprint,
        sources=sources,
        tables=sum_tables(context, folder, parts, index, unvalidated),
        files=[CountedFile(source=n, url=url, splits=splits) for (n, url), splits in files.items()],
        records=tally.to_json(),
    )
    storage.write_bytes(storage.join(folder, "counts.json"), counts.model_dump_json().encode())
    return counts


def warn_of_skipped(out: str) -> None:
    """Say what counting left out. `run` has no need to: its shard job says the same."""
    if counts := read_counts(storage.join(out, "counts")):
        for warning in Tally.from_json(counts.records).warnings():
            print(warning, file=sys.stderr)


def group_splits(context: SparkContext, splits: Sequence[Split]) -> list[Sequence[Split]]:
    """Deal splits into tasks, for a job whose result does not depend on how they are dealt."""
    by_size = math.ceil(sum(split.size for split in splits) / _TASK_BYTES)
    tasks = min(len(splits), max(context.defaultParallelism, by_size))
    largest_first = sorted(splits, key=lambda split: -split.size)
    return [largest_first[task::tasks] for task in range(tasks)]


def _split_path(settings: Settings, split: Split) -> str:
    file = split.file
    content = (file.name, file.size, file.stamp, repr(file.layout), split.start, split.end)
    return f"splits/{digest(FORMAT_VERSION, content, settings.values(ReadSettings))}.parquet"


def _count_splits(
    context: SparkContext, settings: Settings, plan: Plan, folder: str
) -> dict[str, _SplitSummary]:
    def task(splits: Sequence[Split]) -> dict[str, _SplitSummary]:
        counters = {"train": ChunkCounter(), "val": ChunkCounter()}
        summaries = {}
        for split in splits:
            url = storage.join(folder, _split_path(settings, split))
            summaries[split.key] = _read_summary(url) or _count(settings, split, counters, url)
        return summaries

    results = run_tasks(context, task, group_splits(context, plan.splits), "Counting")
    return {key: summary for result in results for key, summary in result.items()}


def _count(
    settings: Settings, split: Split, counters: dict[str, ChunkCounter], url: str
) -> _SplitSummary:
    tally, totals, rows = Tally(), Totals(), 0
    with storage.open_writer(url) as file:
        writer = parquet_writer(file, SPLIT_SCHEMA)

        def drain(part: str) -> int:
            counted = counters[part].drain()
            held_out = pa.repeat(part == "val", len(counted))
            writer.write_batch(pa.record_batch([*counted.columns, held_out], schema=SPLIT_SCHEMA))
            return len(counted)

        with writer:
            for batch in read_split(split, settings.read_options, tally):
                held_out = is_validation(batch.texts, settings.val_fraction)
                for part, mask in ("train", ~held_out), ("val", held_out):
                    texts = batch.texts.filter(mask)
                    size = pc.sum(pc.binary_length(texts), min_count=0).as_py()
                    totals += Totals(**{f"{part}_documents": len(texts), f"{part}_bytes": size})
                    counters[part].add(texts)
                    if counters[part].full:
                        rows += drain(part)
            rows += drain("train") + drain("val")
            summary = _SplitSummary(totals=totals, rows=rows, records=tally.to_json())
            writer.add_key_value_metadata({"morphtok": summary.model_dump_json()})
    return summary


def _read_summary(url: str) -> _SplitSummary | None:
    """Return None if the split must be counted: a damaged file is simply made again."""
    try:
        with storage.open_reader(url) as file:
            return _SplitSummary.model_validate_json(pq.read_metadata(file).metadata[b"morphtok"])
    except (OSError, ValueError):
        return None


def read_counts(folder: str) -> Counts | None:
    """Return None if the file is damaged, since it can be made again."""
    url = storage.join(folder, "counts.json")
    try:
        content = parse_versioned(storage.read_bytes(url), storage.redact(url), FORMAT_VERSION)
        return Counts.model_validate(content)
    except ValueError:
        return None


def _check(records: dict[str, Any], total: Totals, settings: Settings) -> None:
    tally = Tally.from_json(records)
    tally.check_thresholds(settings.max_bad_fraction)
    if not total.train_documents:
        raise MorphtokError(
            f"No training documents: of {tally.read:,} records, {tally.filtered.total():,} were "
            f"filtered out, {tally.skipped.total():,} skipped and {total.val_documents:,} held "
            "out. Check --input, --filter and --val-fraction."
        )
