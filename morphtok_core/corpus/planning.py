"""Plan a corpus on the driver: which files, read how, in which splits."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise

from morphtok_core import storage
from morphtok_core.corpus import columnar
from morphtok_core.corpus.faults import DamagedFileError, NotDataError
from morphtok_core.corpus.fields import field_names, find_field
from morphtok_core.corpus.filters import Filter, parse_filters
from morphtok_core.corpus.listing import PassedOver, list_source
from morphtok_core.corpus.options import ReadOptions
from morphtok_core.corpus.probing import Probe, probe_file
from morphtok_core.corpus.splits import InputFile, Layout, Split
from morphtok_core.errors import MorphtokError

SPLIT_BYTES = 128 << 20
_COMPRESSION_RATIO = 3  # About what gzip and zstd reach on web text.
_PROBING_THREADS = 8
_FORMAT_NAMES = {
    "parquet": "Parquet",
    "arrow": "Arrow",
    "jsonl": "JSON Lines",
    "json": "JSON",
    "csv": "CSV or TSV",
}


@dataclass
class Plan:
    files: list[InputFile] = field(default_factory=list)
    splits: list[Split] = field(default_factory=list)
    passed_over: PassedOver = field(default_factory=list)
    """The URL of each file that is not read, and why."""
    notes: list[str] = field(default_factory=list)
    """What was decided without being told, for the user to check."""


def plan_corpus(
    sources: Sequence[str],
    options: ReadOptions,
    exclude: str | None = None,
    split_bytes: int = SPLIT_BYTES,
) -> Plan:
    """Plan from the input alone. Fail now on anything that a file's first records can show.

    `exclude` is the job's output folder, which may lie inside a source.
    """
    plan = Plan()
    probed = [
        _probe_source(*list_source(number, source, exclude), source, options, plan)
        for number, source in enumerate(sources)
    ]
    filters = parse_filters(options.filters)
    every_field = [path for probes in probed for probe in probes for path in probe.fields]
    for condition in filters:
        if find_field(every_field, condition.field) is None:
            raise MorphtokError(
                f"--filter '{condition.text}': the input has no field {condition.field}. "
                f"Found: {field_names(every_field)}."
            )
    seen = set()
    for source, probes in zip(sources, probed, strict=True):
        for file in _with_filters(probes, filters, storage.redact(source), plan):
            if file.url in seen:
                plan.passed_over.append((file.name, "also in an earlier --input, so read once"))
            else:
                seen.add(file.url)
                plan.files.append(file)
    with ThreadPoolExecutor(_PROBING_THREADS) as pool:
        for splits in pool.map(lambda file: _split(file, split_bytes, options), plan.files):
            plan.splits += splits
    for layout, count in Counter(_describe(file.layout) for file in plan.files).items():
        plan.notes.append(f"Reading {count:,} file{'s' * (count > 1)} as {layout}.")
    return plan


def _probe_source(
    files: list[InputFile], passed_over: PassedOver, source: str, options: ReadOptions, plan: Plan
) -> list[Probe]:
    with ThreadPoolExecutor(_PROBING_THREADS) as pool:
        outcomes = list(pool.map(partial(_probe, options=options, source=source), files))
    probes = [outcome for outcome in outcomes if isinstance(outcome, Probe)]
    passed_over += [outcome for outcome in outcomes if not isinstance(outcome, Probe)]
    if not probes:
        found = [f"\n  {url}: {reason}" for url, reason in passed_over[:10]]
        found += [f"\n  and {len(passed_over) - 10:,} more"] if passed_over[10:] else []
        problem = "holds no documents. Passed over:" if found else "matches no files."
        raise MorphtokError(f"--input {storage.redact(source)}: {problem}{''.join(found)}")
    plan.passed_over += sorted(passed_over)
    return probes


def _probe(file: InputFile, options: ReadOptions, source: str) -> Probe | tuple[str, str]:
    try:
        return probe_file(file, options, source)
    except NotDataError as reason:
        return file.name, str(reason)
    except DamagedFileError as error:
        if not options.skip_damaged:
            raise
        return file.name, f"damaged: {error.why}"


def _with_filters(
    probes: list[Probe], filters: Sequence[Filter], source: str, plan: Plan
) -> list[InputFile]:
    """Apply each filter to the sources that have its field, so that corpora can be mixed."""
    known = list(dict.fromkeys(path for probe in probes for path in probe.fields))
    applied = []
    for condition in filters:
        if path := find_field(known, condition.field):
            applied.append((condition, path))
        else:
            plan.notes.append(
                f"Not filtering {source} by '{condition.text}': it has no such field."
            )
    files = []
    for probe in probes:
        own = tuple((c, find_field(probe.fields, c.field) or path) for c, path in applied)
        if own and not probe.fields:
            plan.notes.append(f"Not filtering {probe.file.name}: plain text has no fields.")
            own = ()
        for condition, path in own:
            if probe.is_list.get(path) == (not isinstance(condition.value, tuple)):
                raise MorphtokError(
                    f"--filter '{condition.text}' does not suit that field of {probe.file.name}. "
                    "Use has, lacks or 'is empty' on lists, and comparisons on other fields."
                )
        files.append(replace(probe.file, layout=replace(probe.file.layout, filters=own)))
    return files


def _split(file: InputFile, split_bytes: int, options: ReadOptions) -> list[Split]:
    layout = file.layout
    if layout.format == "parquet":
        return columnar.parquet_splits(file, split_bytes, options.max_record_bytes)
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
    return ", ".join(filter(None, parts))
