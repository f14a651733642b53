"""The count job: the chunks of every split, then the frequency tables summed from them."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from pyspark import SparkContext

from morphtok_core import storage
from morphtok_core.corpus import Tally
from morphtok_core.errors import MorphtokError
from morphtok_core.tokenizer.counts import ChunkCounter
from morphtok_jobs.count.counts import FILE, CountedFile, Counts, Totals, mix_scales, read_counts
from morphtok_jobs.count.frequencies import SplitFile, sum_tables
from morphtok_jobs.count.settings import CountSettings
from morphtok_jobs.count.splits import (
    SplitSummary,
    count_bundle,
    counts_path,
    read_footer,
    split_names,
)
from morphtok_jobs.output.folder import Output
from morphtok_jobs.output.names import COUNTS, COVERAGE, HASHES, STAGED_COUNTS
from morphtok_jobs.output.publication import Move
from morphtok_jobs.tasks.corpus import Corpus
from morphtok_jobs.tasks.identity import digest
from morphtok_jobs.tasks.inputs import Bundle
from morphtok_jobs.tasks.once import Item, map_bundles

_log = logging.getLogger(__name__)


class _Counted(NamedTuple):
    folder: str  # where the split's file is: published, or staged
    summary: SplitSummary


def counts_fingerprint(corpus: Corpus, settings: CountSettings) -> str:
    names, reading = _names(corpus, settings), corpus.reading
    splits = [(s.file.source, f"splits/{names[s.key]}.parquet") for s in corpus.plan.splits]
    index = None if settings.index is None else settings.index.hash
    mixing = [(reading.deduplicate, reading.share)] * bool(reading.deduplicate or reading.share)
    return digest(splits, len(corpus.sources), index, *mixing)


def _names(corpus: Corpus, settings: CountSettings) -> dict[str, str]:
    return split_names(corpus, verbatim=True) if settings.verbatim else split_names(corpus)


def count_corpus(
    context: SparkContext, output: Output, corpus: Corpus, settings: CountSettings
) -> Counts:
    """Bring `counts/` up to date, reading only the files that it lacks. It changes at the end."""
    fingerprint, url = counts_fingerprint(corpus, settings), output.fence.url
    present, counts = set(storage.list_files(url(COUNTS))), read_counts(url(COUNTS))
    if counts and counts.fingerprint == fingerprint and counts.tables.paths <= present:
        _check(counts.records, counts.total, corpus)
        return counts

    names = _names(corpus, settings)
    bundles = {counts_path(bundle, names): bundle for bundle in corpus.bundles}
    counted = _count_bundles(context, output, corpus, settings.verbatim, bundles, present)
    tally, sources = Tally(), [Totals() for _ in corpus.sources]
    files: dict[tuple[int, str], list[str]] = defaultdict(list)
    for path, bundle in bundles.items():
        tally.merge(Tally.from_json(counted[path].summary.records))
        sources[bundle[0].split.file.source] += counted[path].summary.totals
        for portion in bundle:
            files[portion.split.file.source, portion.split.file.name].append(path)
    _check(tally.to_json(), sum(sources, Totals()), corpus)

    scales, parts = mix_scales(corpus.reading.share, sources), []
    for path, bundle in bundles.items():
        (folder, summary), source = counted[path], bundle[0].split.file.source
        sizes, validated = (summary.rows, summary.chunk_bytes), bool(sources[source].val_documents)
        parts.append(SplitFile(url(f"{folder}/{path}"), source, *sizes, scales[source], validated))
    summed = f"{STAGED_COUNTS}/{fingerprint}"
    counts = Counts(
        fingerprint=fingerprint,
        sources=sources,
        tables=sum_tables(context, url(summed), parts, settings.index),
        files=[CountedFile(source=n, url=name, splits=own) for (n, name), own in files.items()],
        records=tally.to_json(),
    )
    folders = {path: folder for path, (folder, _) in counted.items()}
    if corpus.reading.deduplicate:  # Its hashes are up to date.
        present -= {path for path in present if f"{COUNTS}/{path}".startswith(f"{HASHES}/")}
    _publish(output, counts, folders | dict.fromkeys(counts.tables.rows, summed), present)
    return counts


def warn_of_skipped(counts: Counts) -> None:
    """Say what counting left out. `run` has no need to: its shard job says the same."""
    for warning in Tally.from_json(counts.records).warnings():
        _log.warning(warning)


def _count_bundles(
    context: SparkContext,
    output: Output,
    corpus: Corpus,
    verbatim: bool,
    bundles: Mapping[str, Bundle],
    published: Collection[str],
) -> dict[str, _Counted]:
    url, reading = output.fence.url, corpus.reading
    found = dict.fromkeys(published, COUNTS)
    found |= dict.fromkeys(storage.list_files(url(STAGED_COUNTS)), STAGED_COUNTS)
    if found.keys() & bundles.keys():
        new = {own.split.file for path in bundles.keys() - found.keys() for own in bundles[path]}
        _log.info("Reading %d of %d files: the rest are counted.", len(new), len(corpus.plan.files))

    def work(items: Sequence[Item]) -> Iterator[_Counted]:
        counters = {part: ChunkCounter(verbatim=verbatim) for part in ("train", "val")}
        for path, bundle, folder in items:
            if folder and (footer := read_footer(url(f"{folder}/{path}"))):
                yield _Counted(folder, SplitSummary.model_validate_json(footer))
            else:
                summary = count_bundle(reading, bundle, counters, url(f"{STAGED_COUNTS}/{path}"))
                yield _Counted(STAGED_COUNTS, summary)

    return map_bundles(context, output, work, bundles, found, "Counting")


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
