"""Read splits into batches of valid documents, accounting for every record left out."""

import re
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from morphtok_core import storage
from morphtok_core.corpus import identity, streams
from morphtok_core.corpus.faults import DamagedFileError, record_too_large
from morphtok_core.corpus.filters import compare
from morphtok_core.corpus.filters.conditions import Filter
from morphtok_core.corpus.formats import jsonl, parquet, table
from morphtok_core.corpus.formats.lines import read_blocks, read_plain_text
from morphtok_core.corpus.formats.rows import Rows, as_strings, text_lengths
from morphtok_core.corpus.identity import unchanged
from morphtok_core.corpus.options import ReadOptions
from morphtok_core.corpus.splits import Bookmark, Format, Split
from morphtok_core.corpus.tally import EMPTY, INVALID_UTF8, NULL, SkippedRecord, Tally

_READERS: dict[Format, Callable[[Split, int], Iterator[Rows]]] = {
    "parquet": parquet.read_rows,
    "arrow": parquet.read_rows,
    "jsonl": jsonl.read_rows,
    "json": jsonl.read_array_rows,
    "csv": table.read_rows,
    "paragraph": read_plain_text,
    "line": read_plain_text,
    "file": read_plain_text,
}
_SAMPLING_STEP = 8 << 10
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Batch:
    texts: pa.LargeStringArray
    """Valid UTF-8, none null or empty."""
    records: NDArray[np.uint64]
    """Each document's place among its file's records, from 0, left-out ones included."""
    lines: NDArray[np.int64]
    """Where each document starts, as a `SkippedRecord` gives it."""
    done: float = 1.0
    """About how much of the split has been read, from 0 to 1."""
    urls: pa.Array | None = None
    """As bytes, if the plan was asked for them and the file has fields."""


def read_split(
    split: Split, options: ReadOptions, tally: Tally, *, sampling: bool = False
) -> Generator[Batch, None, None]:
    """Yield the split's documents in order, a few megabytes at a time.

    With `sampling`, a batch comes even if it keeps no document, and its `done` is more exact.
    """
    bookmark = Bookmark(step=_SAMPLING_STEP if sampling else None)
    with unchanged(split) as checked:
        marked = replace(checked, file=replace(checked.file, bookmark=bookmark))
        for batch in _documents(marked, options, tally):
            if sampling or batch.records.size:
                done = bookmark.used * (bookmark.place - split.start) / (split.end - split.start)
                yield replace(batch, done=min(done, 1.0))


def _documents(split: Split, options: ReadOptions, tally: Tally) -> Iterator[Batch]:
    file, limit = split.file, options.max_record_bytes
    read_rows = _READERS[file.layout.format]
    if options.skip_damaged:
        # A checksum comes last, so nothing read before it can be trusted: rehearse first.
        try:
            for _ in read_rows(split, limit):
                pass
        except DamagedFileError as error:
            groups = f" (row groups {split.start} to {split.end - 1})"
            tally.damaged[file.name + groups * (file.layout.format == "parquet")] = error.why
            return
    filters = [condition for condition, _ in file.layout.filters]
    record = split.first_record or 0
    for rows in read_rows(split, limit):
        rows.lines = rows.lines + split.first_line
        if (large := np.flatnonzero(text_lengths(rows.texts) > limit)).size:
            raise record_too_large(f"{split.place}, line {rows.lines[large[0]]}", limit)
        texts, kept = _sift(rows, filters, split.place, tally)
        urls = rows.columns[-1].cast(pa.binary()).take(kept) if file.layout.url_field else None
        yield Batch(texts, (record + kept).astype(np.uint64), rows.lines[kept], urls=urls)
        record += len(rows.texts)


def count_records(split: Split, options: ReadOptions) -> tuple[int, int]:
    """Return the records and lines of a split that needs numbering, without parsing it."""
    records = lines = 0
    with unchanged(split) as checked:
        for block in read_blocks(checked, options.max_record_bytes):
            if split.file.layout.format == "paragraph":
                records += int(np.count_nonzero(np.diff(block.lines, prepend=-2) > 1))
            else:
                records += len(block.lines)
            lines = block.next_line
    return records, lines


def clean_texts(texts: pa.Array | pa.ChunkedArray | Sequence[str | None], tally: Tally) -> Batch:
    """Treat texts that are already in memory as those of a file. Records are row positions."""
    if isinstance(texts, pa.ChunkedArray):
        texts = texts.cast(pa.large_binary()).combine_chunks()
    if isinstance(texts, pa.Array):
        rows = Rows(texts.cast(pa.large_binary()), np.arange(1, len(texts) + 1))
    else:
        rows = Rows.from_values(([text] for text in texts), range(1, len(texts) + 1), [])
    valid, kept = _sift(rows, [], "(in memory)", tally)
    return Batch(valid, kept.astype(np.uint64), kept + 1)


def _sift(
    rows: Rows, filters: Sequence[Filter], name: str, tally: Tally
) -> tuple[pa.LargeStringArray, NDArray[np.int64]]:
    """Return the good texts and their rows. Each other row is tallied under one reason."""
    tally.read += len(rows.texts)
    faults = dict(rows.faults)
    keep = np.ones(len(rows.texts), np.bool_)
    keep[list(faults)] = False
    for condition, column in zip(filters, rows.columns[: len(filters)], strict=True):
        failed = keep & ~compare.keeps(condition, column, name)
        if missing := int((failed & np.asarray(column.is_null())).sum()):
            tally.filtered[f"{condition.field} is missing"] += missing
        tally.filtered[condition.text] += int(failed.sum()) - missing
        keep &= ~failed
    for row in np.flatnonzero(keep & (text_lengths(rows.texts) == 0)).tolist():
        faults[row] = EMPTY if rows.texts[row].is_valid else NULL
        keep[row] = False
    texts = rows.texts if keep.all() else rows.texts.filter(keep)
    try:
        texts = as_strings(texts)
    except pa.ArrowInvalid:
        decoded = []
        for row, data in zip(np.flatnonzero(keep).tolist(), texts.to_pylist(), strict=True):
            try:
                text, repairs = _SURROGATE.subn("\ufffd", data.decode("utf-8", "surrogatepass"))
            except UnicodeDecodeError:
                faults[row], keep[row] = INVALID_UTF8, False
            else:
                decoded.append(text)
                tally.repaired += repairs > 0
        texts = pa.array(decoded, pa.large_string())
    for row, reason in sorted(faults.items()):
        tally.skip(SkippedRecord(name, int(rows.lines[row]), reason))
    return texts, np.flatnonzero(keep)


def prefetch(splits: Iterable[Split]) -> Iterator[Split]:
    """Yield the splits in order, those of small remote files with their bytes already fetched.

    >>> for split in prefetch(splits_of_this_task):
    ...     batches = read_split(split, options, tally)
    """
    waiting: deque[Split | Future[Split]] = deque()
    with ThreadPoolExecutor(storage.PARALLEL_REQUESTS) as pool:
        for split in splits:
            is_worth_it = streams.is_small(split.file) and not storage.is_local(split.file.url)
            waiting.append(pool.submit(_fetched, split) if is_worth_it else split)
            if len(waiting) == storage.PARALLEL_REQUESTS:
                yield _awaited(waiting.popleft())
        yield from map(_awaited, waiting)


def _fetched(split: Split) -> Split:
    return replace(split, file=identity.fetched(split.file))


def _awaited(split: Split | Future[Split]) -> Split:
    return split.result() if isinstance(split, Future) else split
