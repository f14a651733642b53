"""The count job: the chunks of every task, then the frequency tables summed from them."""

import logging
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from pyspark import SparkContext

from morphtok_core import storage
from morphtok_core.corpus import Tally
from morphtok_core.errors import MorphtokError
from morphtok_core.morphology.index import Index
from morphtok_core.shards.manifest import BANDS_VERSION
from morphtok_jobs.count.chunks import CountReceipt, TaskCounter
from morphtok_jobs.count.counts import FILE, CountedFile, Counts, Totals, mix_scales, read_counts
from morphtok_jobs.count.frequencies import ChunkFile, sum_tables
from morphtok_jobs.output.folder import Output
from morphtok_jobs.output.names import COUNTS, COVERAGE, HASHES, LANGUAGES, STAGED_COUNTS
from morphtok_jobs.output.publication import Move
from morphtok_jobs.tasks.corpus import Corpus
from morphtok_jobs.tasks.identity import counts_name, digest, split_digests
from morphtok_jobs.tasks.lists import account_for_exclusion, account_for_quotations
from morphtok_jobs.tasks.once import Done, Work, moves_into
from morphtok_jobs.tasks.task import Task, run_tasks, stable_tasks

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CountSettings:
    """What the job needs to know beyond the corpus. It follows from the vocabulary's keys."""

    index: Index | None = None  # what cuts words into morphemes
    verbatim: bool = False  # Count chunks as they are written, not as they would stand mid-line.


def counts_fingerprint(corpus: Corpus, settings: CountSettings) -> str:
    reading = corpus.reading
    named = zip(
        corpus.splits, split_digests(corpus.splits, corpus.chain, settings.verbatim), strict=True
    )
    splits = [(split.file.source, f"splits/{name}.parquet") for split, name in named]
    index = None if settings.index is None else settings.index.hash
    mixing = [(reading.deduplicate, reading.share)] * bool(reading.deduplicate or reading.share)
    near = [BANDS_VERSION] * reading.near_duplicates
    return digest(splits, len(corpus.sources), index, *mixing, *near)


def count_corpus(
    context: SparkContext, output: Output, corpus: Corpus, settings: CountSettings
) -> Counts:
    """Bring `counts/` up to date, reading only the files that it lacks. It changes at the end."""
    fingerprint, url = counts_fingerprint(corpus, settings), output.fence.url
    present, counts = set(storage.list_files(url(COUNTS))), read_counts(url(COUNTS))
    if counts and counts.fingerprint == fingerprint and counts.tables.paths <= present:
        _check(counts.records, counts.total, corpus)
        return counts

    reading, chain, verbatim = corpus.reading, corpus.chain, settings.verbatim
    tasks = stable_tasks(corpus.splits, lambda splits: counts_name(splits, chain, verbatim))
    counted = _count_tasks(context, output, corpus, verbatim, tasks, present)
    tally, sources = Tally(), [Totals() for _ in corpus.sources]
    files: dict[tuple[int, str], list[str]] = defaultdict(list)
    for task, done in zip(tasks, counted, strict=True):
        tally.merge(Tally.from_json(done.receipt.records))
        sources[task.splits[0].file.source] += done.receipt.totals
        for split in task.splits:
            files[split.file.source, split.file.name].append(task.name)
    _check(tally.to_json(), sum(sources, Totals()), corpus)

    scales, parts = mix_scales(reading.share, sources), []
    for task, done in zip(tasks, counted, strict=True):
        source, sizes = task.splits[0].file.source, (done.receipt.rows, done.receipt.chunk_bytes)
        validated = bool(sources[source].val_documents)
        parts.append(ChunkFile(url(done.path), source, *sizes, scales[source], validated))
    summed = f"{STAGED_COUNTS}/{fingerprint}"
    counts = Counts(
        fingerprint=fingerprint,
        sources=sources,
        tables=sum_tables(context, url(summed), parts, settings.index),
        files=[CountedFile(source=n, url=name, splits=own) for (n, name), own in files.items()],
        records=tally.to_json(),
    )
    if reading.deduplicate:  # Its hashes are up to date.
        present -= {path for path in present if f"{COUNTS}/{path}".startswith(f"{HASHES}/")}
    _publish(output, counts, counted, summed, present)
    return counts


def warn_of_skipped(counts: Counts, corpus: Corpus) -> None:
    """Say what counting left out. `run` has no need to: its shard job says the same."""
    tally = Tally.from_json(counts.records)
    for warning in tally.warnings():
        _log.warning(warning)
    account_for_exclusion(corpus.chain, tally)
    account_for_quotations(corpus.chain, tally)


def _count_tasks(
    context: SparkContext,
    output: Output,
    corpus: Corpus,
    verbatim: bool,
    tasks: Sequence[Task],
    published: Collection[str],
) -> list[Done[CountReceipt]]:
    found = {STAGED_COUNTS: storage.list_files(output.fence.url(STAGED_COUNTS)), COUNTS: published}
    new = [task for task in tasks if not any(task.name in names for names in found.values())]
    if len(new) < len(tasks):
        files = {split.file for task in new for split in task.splits}
        _log.info(
            "Reading %d of %d files: the rest are counted.", len(files), len(corpus.plan.files)
        )
    # On S3 each place to look costs every task a request.
    earlier = [at for at, names in found.items() if any(task.name in names for task in tasks)]
    work = Work(output, STAGED_COUNTS, earlier, CountReceipt.read)
    counter = TaskCounter(corpus.chain, verbatim)

    def count(task: Task) -> Done[CountReceipt]:
        return work.once(task.name, partial(counter.count, task))

    return run_tasks(context, output, count, tasks, "Counting")


def _publish(
    output: Output,
    counts: Counts,
    counted: Sequence[Done[CountReceipt]],
    summed: str,
    present: set[str],
) -> None:
    """`summed` is the folder of the new tables, and `present` the files that they may replace."""
    listing, data = f"{COUNTS}/{FILE}", counts.model_dump_json().encode()
    moves = moves_into(COUNTS, counted)
    moves += [
        Move(staged=f"{summed}/{path}", name=f"{COUNTS}/{path}") for path in counts.tables.rows
    ]
    moves += output.stage(lambda url: storage.write_bytes(storage.join(url, listing), data))
    unused = present - counts.tables.paths - {done.key for done in counted}
    stale = {f"{COUNTS}/{path}" for path in unused} - {listing, COVERAGE, LANGUAGES}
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
