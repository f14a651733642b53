"""The first stage of the count job: the chunks of one split.

A split's counts are a Parquet file named after everything that decides them, so an interrupted
job and a rebuild both keep whatever still applies, and neither can mix in anything that does not.
"""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import BaseModel

from morphtok_core import storage
from morphtok_core.corpus import Split, Tally, read_split
from morphtok_core.shards.validation import is_validation
from morphtok_core.tokenizer.counting import ChunkCounter
from morphtok_jobs.count.counts import FORMAT_VERSION, Totals
from morphtok_jobs.count.frequencies import SPLIT_SCHEMA
from morphtok_jobs.count.tables import parquet_writer
from morphtok_jobs.fingerprints import digest
from morphtok_jobs.inputs import Corpus, ReadSettings


class SplitSummary(BaseModel):
    """Kept in the footer of a split's counts."""

    totals: Totals
    rows: int
    records: dict[str, Any]


def split_paths(corpus: Corpus, verbatim: bool) -> dict[str, str]:
    """Return the path within `counts/` of each split's file, by the split's key."""
    paths, settings = {}, corpus.reading.stored() | ({"verbatim": True} if verbatim else {})
    for split in corpus.plan.splits:
        file = split.file
        content = (file.name, file.size, file.stamp, repr(file.layout), split.start, split.end)
        # Release 0.1.0 misread some of these files, so its counts of them are made again.
        reading = ["second reader"] * bool(file.layout.format == "csv" or file.layout.filters)
        paths[split.key] = f"splits/{digest(FORMAT_VERSION, content, settings, *reading)}.parquet"
    return paths


def count_split(
    reading: ReadSettings, split: Split, counters: dict[str, ChunkCounter], url: str
) -> SplitSummary:
    tally, totals, rows = Tally(), Totals(), 0
    with storage.open_writer(url) as file:
        writer = parquet_writer(file, SPLIT_SCHEMA)

        def drain(part: str) -> int:
            counted = counters[part].drain()
            held_out = pa.repeat(part == "val", len(counted))
            writer.write_batch(pa.record_batch([*counted.columns, held_out], schema=SPLIT_SCHEMA))
            return len(counted)

        with writer:
            for batch in read_split(split, reading.read_options, tally):
                held_out = is_validation(batch.texts, reading.val_fraction)
                for part, mask in ("train", ~held_out), ("val", held_out):
                    texts = batch.texts.filter(mask)
                    size = pc.sum(pc.binary_length(texts), min_count=0).as_py()
                    totals += Totals(**{f"{part}_documents": len(texts), f"{part}_bytes": size})
                    counters[part].add(texts)
                    if counters[part].full:
                        rows += drain(part)
            rows += drain("train") + drain("val")
            summary = SplitSummary(totals=totals, rows=rows, records=tally.to_json())
            writer.add_key_value_metadata({"morphtok": summary.model_dump_json()})
    return summary


def read_summary(url: str) -> SplitSummary | None:
    """Return None if the split must be counted: a damaged file is simply made again."""
    try:
        with storage.open_reader(url) as file:
            return SplitSummary.model_validate_json(pq.read_metadata(file).metadata[b"morphtok"])
    except (OSError, ValueError):
        return None
