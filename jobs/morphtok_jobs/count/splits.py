"""The first stage of the count job: the chunks of one split, or of a bundle of small files.

Their counts are a Parquet file named after everything that decides them, so an interrupted job and
a rebuild both keep whatever still applies, and neither can mix in anything that does not.
"""

from collections import Counter
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from morphtok_core import storage
from morphtok_core.corpus import Tally
from morphtok_core.corpus.formats.rows import text_size
from morphtok_core.shards.sampling import is_validation
from morphtok_core.tokenizer.counts import ChunkCounter
from morphtok_jobs.count.counts import FORMAT_VERSION, Totals
from morphtok_jobs.count.frequencies import SPLIT_SCHEMA
from morphtok_jobs.count.tables import parquet_writer, text_bytes
from morphtok_jobs.tasks.corpus import Corpus, ReadSettings
from morphtok_jobs.tasks.identity import digest
from morphtok_jobs.tasks.inputs import Bundle, read_portions


class SplitSummary(BaseModel):
    """Kept in the footer of a split's counts."""

    totals: Totals
    rows: int
    chunk_bytes: int = 0  # Release 0.1.0 did not record it.
    records: dict[str, Any]


def split_names(corpus: Corpus, **more: object) -> dict[str, str]:
    """Return a digest of all that decides each split's documents, and of `more`, by its key."""
    names, settings = {}, corpus.reading.stored() | more
    for key in ("share", "deduplicate"):  # They act on what has been read.
        settings.pop(key, None)
    for split in corpus.plan.splits:
        file = split.file
        content = (file.name, file.size, file.stamp, repr(file.layout), split.start, split.end)
        # Release 0.1.0 misread some of these files, so its counts of them are made again.
        reading = ["second reader"] * bool(file.layout.format == "csv" or file.layout.filters)
        names[split.key] = digest(FORMAT_VERSION, content, settings, *reading)
    return names


def counts_path(bundle: Bundle, names: dict[str, str]) -> str:
    """Return the path of a bundle's file within `counts/`."""
    parts: list[object] = [names[portion.split.key] for portion in bundle]
    parts += [
        (portion.split.key, portion.duplicates.checksum) for portion in bundle if portion.duplicates
    ]
    return f"splits/{digest(parts) if parts[1:] else parts[0]}.parquet"


def count_bundle(
    reading: ReadSettings, bundle: Bundle, counters: dict[str, ChunkCounter], url: str
) -> SplitSummary:
    tally, totals, written, options = Tally(), Counter[str](), Counter[str](), reading.read_options
    with storage.open_writer(url) as file:
        writer = parquet_writer(file, SPLIT_SCHEMA)

        def drain(part: str) -> None:
            counted = counters[part].drain()
            held_out = pa.repeat(part == "val", len(counted))
            writer.write_batch(pa.record_batch([*counted.columns, held_out], schema=SPLIT_SCHEMA))
            written.update(rows=len(counted), chunk_bytes=int(text_bytes(counted).sum()))

        def add(part: str, texts: pa.Array) -> None:
            totals[f"{part}_documents"] += len(texts)
            totals[f"{part}_bytes"] += text_size(texts)
            counters[part].add(texts)
            if counters[part].full:
                drain(part)

        with writer:
            for _, batch in read_portions(bundle, options, tally):
                texts = batch.texts
                if (held_out := is_validation(texts, reading.val_fraction)).any():
                    add("val", texts.filter(held_out))
                    texts = texts.filter(~held_out)
                add("train", texts)
            drain("train")
            drain("val")
            summary = SplitSummary(totals=Totals(**totals), records=tally.to_json(), **written)
            writer.add_key_value_metadata({"morphtok": summary.model_dump_json()})
    return summary


def read_footer(url: str) -> bytes | None:
    """Return what we noted in a file, or None if it is damaged: it is then simply made again."""
    try:
        with storage.open_reader(url) as file:
            return bytes(pq.read_metadata(file).metadata[b"morphtok"])
    except (OSError, ValueError):
        return None
