"""Plan a corpus on the driver: which files, read how, in which splits."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

from morphtok_core import storage
from morphtok_core.corpus import identity
from morphtok_core.corpus.faults import DamagedFileError, NotDataError
from morphtok_core.corpus.fields import field_names
from morphtok_core.corpus.filters.conditions import parse_filters
from morphtok_core.corpus.filters.resolve import bind_filters, check_fields_exist
from morphtok_core.corpus.formats import parquet
from morphtok_core.corpus.formats.probe import Probe, probe_file
from morphtok_core.corpus.options import ReadOptions
from morphtok_core.corpus.sources import PassedOver, list_source
from morphtok_core.corpus.splits import InputFile, Layout, Split
from morphtok_core.corpus.urls import bind_urls, check_url_field
from morphtok_core.errors import MorphtokError

SPLIT_BYTES = 128 << 20
_COMPRESSION_RATIO = 3  # About what gzip and zstd reach on web text.
_THREADS_ON_A_DISK = 8
_NAMED_FILES, _DOUBTED_FILES = 10, 3
_FORMAT_NAMES = {
    "parquet": "Parquet",
    "arrow": "Arrow",
    "jsonl": "JSON Lines",
    "json": "JSON",
    "csv": "CSV or TSV",
}
_log = logging.getLogger(__name__)


@dataclass
class Plan:
    files: list[InputFile] = field(default_factory=list)
    splits: list[Split] = field(default_factory=list)
    passed_over: PassedOver = field(default_factory=list)
    """The URL of each file that is not read, and why."""
    notes: list[str] = field(default_factory=list)
    """What was decided without being told, for the user to check."""
    row_groups: dict[str, Sequence[tuple[int, int]]] = field(default_factory=dict, repr=False)

    def divided(self, split_bytes: int, options: ReadOptions) -> list[Split]:
        """Return the files in splits of about this size, as far as their formats allow."""
        return [
            split
            for file in self.files
            for split in _split(file, self.row_groups[file.url], split_bytes, options)
        ]


def plan_corpus(
    sources: Sequence[str],
    options: ReadOptions,
    exclude: str | None = None,
    split_bytes: int = SPLIT_BYTES,
    read_before: Callable[[InputFile], str | None] = lambda _: None,
) -> Plan:
    """Plan from the input alone. Fail now on anything that a file's first records can show.

    `exclude` is the job's output folder, which may lie inside a source. `read_before` gives the
    reason for passing over a file without opening it.
    """
    plan = Plan()
    probed = [
        _probe_source(*list_source(number, source, exclude), source, options, plan, read_before)
        for number, source in enumerate(sources)
    ]
    if sources and not any(probed):
        return plan
    filters = parse_filters(options.filters)
    check_fields_exist([probe for probes in probed for probe in probes], filters)
    if options.with_urls and options.url_field:
        check_url_field([probe for probes in probed for probe in probes], options.url_field)
    seen: dict[str, InputFile] = {}
    for source, probes in zip(map(storage.redact, sources), probed, strict=True):
        if not probes:
            continue
        bound = bind_urls(probes, options.url_field, source) if options.with_urls else probes
        binding = bind_filters(bound, filters, source)
        plan.passed_over += binding.passed_over
        plan.notes += dict.fromkeys(binding.notes)
        # Of a file's names, one under `lang=es/` may pass a filter for which it has no field.
        for file in sorted(binding.files, key=lambda file: len(file.layout.filters)):
            seen.setdefault(_real_place(file), file)
        for file in binding.files:
            if (first := seen[_real_place(file)]) is file:
                plan.files.append(file)
            else:
                is_own = first.source == file.source
                where = "under another name" if is_own else "in an earlier --input"
                plan.passed_over.append((file.name, f"also {where}, so read once"))
    if sources and not plan.files:
        name, reason = plan.passed_over[-1]
        raise MorphtokError(f"--filter keeps no partition of the input. {name}: {reason}.")
    by_url = {probe.file.url: probe for probes in probed for probe in probes}
    plan.row_groups = {url: probe.row_groups for url, probe in by_url.items()}
    plan.splits = plan.divided(split_bytes, options)
    doubts = [(file.name, doubt) for file in plan.files if (doubt := by_url[file.url].doubt)]
    for name, doubt in doubts[:_DOUBTED_FILES]:
        _log.warning("%s: %s", name, doubt)
    if doubts[_DOUBTED_FILES:]:
        _log.warning(f"--documents is in doubt for {len(doubts):,} files in all.")
    described: Counter[str] = Counter()
    for shared, count in Counter(file.layout for file in plan.files).items():
        described[_describe(shared)] += count
    for layout, count in described.items():
        plan.notes.append(f"Reading {count:,} file{'s' * (count > 1)} as {layout}.")
    if len(plan.passed_over) > _NAMED_FILES:  # Lest checksums crowd a test split off the screen.
        for reason, count in Counter(why for _, why in plan.passed_over).most_common(_NAMED_FILES):
            plan.notes.append(f"Passing over {count:,} file{'s' * (count > 1)}: {reason}.")
    return plan


def _real_place(file: InputFile) -> str:
    return os.path.realpath(file.url) if storage.is_local(file.url) else file.url


def _probe_source(
    listed: list[InputFile],
    passed_over: PassedOver,
    source: str,
    options: ReadOptions,
    plan: Plan,
    read_before: Callable[[InputFile], str | None],
) -> list[Probe]:
    files = [file for file in listed if not read_before(file)]
    passed_over += [(file.name, reason) for file in listed if (reason := read_before(file))]
    whole = sum(file.size for file in files) <= identity.HASHED_WHOLE_BYTES
    probe = partial(_probe, options=options, source=source, whole=whole)
    is_small = storage.is_local(source) and whole  # Then threads would only wait for each other.
    threads = _THREADS_ON_A_DISK if storage.is_local(source) else storage.PARALLEL_REQUESTS
    with ThreadPoolExecutor(threads) as pool:
        outcomes = list(map(probe, files) if is_small else pool.map(probe, files))
    probes = [outcome for outcome in outcomes if isinstance(outcome, Probe)]
    passed_over += [outcome for outcome in outcomes if not isinstance(outcome, Probe)]
    if not probes and len(files) == len(listed):
        found = [f"\n  {url}: {reason}" for url, reason in passed_over[:10]]
        found += [f"\n  and {len(passed_over) - 10:,} more"] if passed_over[10:] else []
        problem = "holds no documents. Passed over:" if found else "matches no files."
        raise MorphtokError(f"--input {storage.redact(source)}: {problem}{''.join(found)}")
    plan.passed_over += sorted(passed_over)
    return probes


def _probe(
    file: InputFile, options: ReadOptions, source: str, whole: bool
) -> Probe | tuple[str, str]:
    try:
        return probe_file(identity.with_fingerprint(file, whole), options, source)
    except NotDataError as reason:
        return file.name, str(reason)
    except DamagedFileError as error:
        if not options.skip_damaged:
            raise
        return file.name, f"damaged: {error.why}"


def _split(
    file: InputFile, groups: Sequence[tuple[int, int]], split_bytes: int, options: ReadOptions
) -> list[Split]:
    layout = file.layout
    if layout.format == "parquet":
        return parquet.parquet_splits(file, groups, split_bytes, options.max_record_bytes)
    as_stored = not layout.compression and layout.encoding == "utf-8" and not layout.mac_line_ends
    parts = round(file.size / split_bytes)
    if parts < 2 or not as_stored or layout.format not in ("jsonl", "paragraph", "line"):
        size = file.size * (_COMPRESSION_RATIO if layout.compression else 1)
        return [Split(file, 0, file.size, size)]
    cuts = [file.size * part // parts for part in range(parts + 1)]
    return [Split(file, start, end, end - start, None) for start, end in pairwise(cuts)]


def _describe(layout: Layout) -> str:
    parts = [_FORMAT_NAMES.get(layout.format, "plain text"), layout.compression]
    if layout.encoding != "utf-8":
        parts.append(layout.encoding)
    if layout.header_line:
        parts.append(f"from the header on line {layout.header_line + 1}")
    if layout.text_field:
        parts.append(f"text in the field {field_names([layout.text_field])}")
    else:
        parts.append(f"a document per {layout.format} (see --documents)")
    if layout.url_field:
        parts.append(f"URL in {field_names([layout.url_field])}")
    return ", ".join(filter(None, parts))
