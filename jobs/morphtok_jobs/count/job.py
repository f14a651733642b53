"""The count job: the chunks of every split, then the frequency tables summed from them."""

import logging
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from pyspark import SparkContext

from morphtok_core import storage
from morphtok_core.corpus import Split, Tally
from morphtok_core.errors import MorphtokError
from morphtok_core.tokenizer.counting import ChunkCounter
from morphtok_jobs.count.counts import FILE, CountedFile, Counts, Totals, read_counts
from morphtok_jobs.count.frequencies import SplitFile, sum_tables
from morphtok_jobs.count.settings import CountSettings
from morphtok_jobs.count.splits import SplitSummary, count_split, read_summary, split_paths
from morphtok_jobs.fingerprints import digest
from morphtok_jobs.inputs import Corpus
from morphtok_jobs.output.folder import Output
from morphtok_jobs.output.names import COUNTS, COVERAGE, STAGED_COUNTS
from morphtok_jobs.output.publication import Move
from morphtok_jobs.spark.tasks import map_tasks

_log = logging.getLogger(__name__)


class _Counted(NamedTuple):
    folder: str  # where the split's file is: published, or staged
    summary: SplitSummary


def counts_fingerprint(corpus: Corpus, settings: CountSettings) -> str:
    paths = split_paths(corpus, settings.verbatim)
    splits = [(split.file.source, paths[split.key]) for split in corpus.plan.splits]
    return digest(
        splits, len(corpus.sources), None if settings.index is None else settings.index.hash
    )


def count_corpus(
    context: SparkContext, output: Output, corpus: Corpus, settings: CountSettings
) -> Counts:
    """Bring `counts/` up to date, reading only the files that it lacks. It changes at the end."""
    fingerprint, url = counts_fingerprint(corpus, settings), output.fence.url
    present, counts = storage.list_files(url(COUNTS)), read_counts(url(COUNTS))
    if counts and counts.fingerprint == fingerprint and counts.tables.paths <= present.keys():
        _check(counts.records, counts.total, corpus)
        return counts

    paths = split_paths(corpus, settings.verbatim)
    counted = _count_splits(context, output, corpus, settings.verbatim, paths, present)
    tally, sources = Tally(), [Totals() for _ in corpus.sources]
    files: dict[tuple[int, str], list[str]] = defaultdict(list)
    parts = []
    for split in corpus.plan.splits:
        (folder, summary), path = counted[split.key], paths[split.key]
        tally.merge(Tally.from_json(summary.records))
        sources[split.file.source] += summary.totals
        files[split.file.source, split.file.name].append(path)
        parts.append(SplitFile(url(f"{folder}/{path}"), split.file.source, summary.rows))
    _check(tally.to_json(), sum(sources, Totals()), corpus)

    unvalidated = [number for number, totals in enumerate(sources) if not totals.val_documents]
    summed = f"{STAGED_COUNTS}/{fingerprint}"
    counts = Counts(
        fingerprint=fingerprint,
        sources=sources,
        tables=sum_tables(context, url(summed), parts, settings.index, unvalidated),
        files=[CountedFile(source=n, url=name, splits=own) for (n, name), own in files.items()],
        records=tally.to_json(),
    )
    folders = {paths[key]: folder for key, (folder, _) in counted.items()}
    _publish(output, counts, folders | dict.fromkeys(counts.tables.rows, summed), present)
    return counts


def warn_of_skipped(counts: Counts) -> None:
    """Say what counting left out. `run` has no need to: its shard job says the same."""
    for warning in Tally.from_json(counts.records).warnings():
        _log.warning(warning)


def _count_splits(
    context: SparkContext,
    output: Output,
    corpus: Corpus,
    verbatim: bool,
    paths: Mapping[str, str],
    published: Collection[str],
) -> dict[str, _Counted]:
    found = dict.fromkeys(published, COUNTS)
    found |= dict.fromkeys(storage.list_files(output.fence.url(STAGED_COUNTS)), STAGED_COUNTS)
    if found.keys() & paths.values():
        new = {split.file for split in corpus.plan.splits if paths[split.key] not in found}
        _log.info("Reading %d of %d files: the rest are counted.", len(new), len(corpus.plan.files))
    reading = corpus.reading

    def task(splits: Sequence[tuple[Split, str, str | None]]) -> dict[str, _Counted]:
        output.check_in_task()
        counters = {part: ChunkCounter(verbatim=verbatim) for part in ("train", "val")}
        counted = {}
        for split, path, folder in splits:
            if folder and (summary := read_summary(output.fence.url(f"{folder}/{path}"))):
                counted[split.key] = _Counted(folder, summary)
            else:
                url = output.fence.url(f"{STAGED_COUNTS}/{path}")
                summary = count_split(reading, split, counters, url)
                counted[split.key] = _Counted(STAGED_COUNTS, summary)
        return counted

    tasks = [
        [(split, paths[split.key], found.get(paths[split.key])) for split in splits]
        for splits in corpus.deal(context.defaultParallelism)
    ]
    results = map_tasks(context, task, tasks, "Counting")
    return {key: counted for result in results for key, counted in result.items()}


def _publish(
    output: Output, counts: Counts, folders: Mapping[str, str], present: Collection[str]
) -> None:
    """`folders` says where each file of the new counts is now."""
    listing, data = f"{COUNTS}/{FILE}", counts.model_dump_json().encode()
    moves = [
        Move(staged=f"{folder}/{path}", name=f"{COUNTS}/{path}")
        for path, folder in folders.items()
        if folder != COUNTS
    ]
    moves += output.stage(lambda url: storage.write_bytes(storage.join(url, listing), data))
    stale = {f"{COUNTS}/{path}" for path in present if path not in folders} - {listing, COVERAGE}
    output.publish([listing, *sorted(stale)], moves, spent=STAGED_COUNTS)


def _check(records: dict[str, Any], total: Totals, corpus: Corpus) -> None:
    tally = Tally.from_json(records)
    tally.check_thresholds(corpus.max_bad_fraction)
    if not total.train_documents:
        raise MorphtokError(
            f"No training documents: of {tally.read:,} records, {tally.filtered.total():,} were "
            f"filtered out, {tally.skipped.total():,} skipped and {total.val_documents:,} held "
            "out. Check --input, --filter and --val-fraction."
        )
