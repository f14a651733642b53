"""`left_out/`: which records were left out as excluded, as quotations or as copies, and why."""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.shards.manifest import Manifest
from morphtok_core.shards.verification import check_files


class Reason(IntEnum):
    """Files hold the numbers. A copy is left out for the first reason that holds."""

    EARLIER = 0
    DUPLICATE = 1
    NEAR_EARLIER = 2
    NEAR_DUPLICATE = 3
    EXCLUDED = 4
    QUOTATION = 5

    def label(self, source: int) -> str:
        """Return what it is counted under. `source` is the document's own, from 0."""
        return _LABELS[self].format(source + 1)


_LABELS = {
    Reason.EARLIER: "in an earlier output",
    Reason.DUPLICATE: "duplicate in source {}",
    Reason.NEAR_EARLIER: "near duplicate of an earlier output",
    Reason.NEAR_DUPLICATE: "near duplicate in source {}",
    Reason.EXCLUDED: "excluded URL",
    Reason.QUOTATION: "quotes an evaluation text",
}
WITHIN_INPUT = (Reason.DUPLICATE, Reason.NEAR_DUPLICATE)
NO_MATCH = -1
# `file` counts among the manifest's inputs. So does `match` for a duplicate. Otherwise it counts
# among the outputs that are followed, or the evaluation files. So moving files changes no byte.
SCHEMA = pa.schema(
    dict.fromkeys(("file", "record", "line", "reason", "match", "match_record"), pa.int64())
    | {"url": pa.binary()}
)


class LeftOut(NamedTuple):
    file: str
    record: int
    line: int
    reason: str
    url: str | None  # if `--exclude` had it read
    match: str | None  # the file or output that has what it copies or quotes
    match_record: int | None

    def __str__(self) -> str:
        detail = self.match or repr(self.url)
        detail += f", record {self.match_record}" * (self.match_record is not None)
        return f"{self.file}, record {self.record} (line {self.line}): {self.reason}: {detail}"


def read_left_out(out: str, manifest: Manifest) -> Iterator[LeftOut]:
    """Yield them in the order of the input."""
    inputs = [file.url for file in manifest.inputs]
    followed = [earlier.url for earlier in manifest.follows]
    matched = {reason: inputs if reason in WITHIN_INPUT else followed for reason in Reason}
    matched[Reason.QUOTATION] = manifest.decontamination.files if manifest.decontamination else []
    for table in manifest.left_out:
        if problems := check_files(out, [(table.path, table.checksum)]):
            raise MorphtokError(f"{storage.redact(out)}: {problems[0]}. Restore it from a copy.")
        with storage.open_reader(storage.join(out, table.path)) as reader:
            for batch in pq.ParquetFile(reader).iter_batches():
                rows = zip(*batch.to_pydict().values(), strict=True)
                for file, record, line, reason, match, match_record, url in rows:
                    yield LeftOut(
                        *(inputs[file], record, line),
                        reason=Reason(reason).label(manifest.inputs[file].source),
                        url=url and url.decode(errors="replace"),
                        match=None if match == NO_MATCH else matched[reason][match],
                        match_record=None if match_record == NO_MATCH else match_record,
                    )


def count_unlisted(manifest: Manifest) -> dict[str, int]:
    """Return how many records were left out for each reason of which there is no list."""
    sources = range(len(manifest.sources))
    listed = {reason.label(source) for reason in Reason for source in sources if manifest.left_out}
    counts = manifest.records.filtered | manifest.records.skipped
    return {reason: count for reason, count in counts.items() if count and reason not in listed}
