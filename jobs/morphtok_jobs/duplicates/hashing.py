"""The first stage of deduplication: a 128-bit hash of every document.

Like counts, the hashes of a split or bundle are a file named after everything that decides them.
"""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from morphtok_core import storage
from morphtok_core.corpus import ReadOptions, Tally
from morphtok_core.shards.sampling import text_hashes
from morphtok_jobs.count.splits import read_footer
from morphtok_jobs.count.tables import parquet_writer
from morphtok_jobs.tasks.identity import digest
from morphtok_jobs.tasks.inputs import Bundle, read_portions

# `portion` counts within the bundle, and `record` within the split.
_SCHEMA = pa.schema(dict.fromkeys(("high", "low", "portion", "record"), pa.uint64()))
_ROWS_PER_GROUP = 50_000


def hashes_name(bundle: Bundle, names: dict[str, str]) -> str:
    """Stale hashes would lose documents, so a file's content is asked as well as its time."""
    splits = [portion.split for portion in bundle]
    contents = [split.file.fingerprint and split.file.fingerprint.value for split in splits]
    return f"{digest([names[split.key] for split in splits], contents)}.parquet"


def hash_bundle(bundle: Bundle, options: ReadOptions, url: str) -> int:
    """Write the hashes, and return how many there are."""
    waiting: list[NDArray[np.uint64]] = []
    documents = written = 0
    with storage.open_writer(url) as file, parquet_writer(file, _SCHEMA) as writer:

        def write() -> None:
            rows = np.concatenate([np.empty((0, 4), np.uint64), *waiting])
            writer.write_table(pa.table(list(rows.T), schema=_SCHEMA))
            waiting.clear()

        for number, batch in read_portions(bundle, options, Tally()):
            numbers = np.full(len(batch.records), number, np.uint64)
            records = batch.records - np.uint64(bundle[number].split.first_record or 0)
            waiting.append(np.column_stack([text_hashes(batch.texts), numbers, records]))
            documents += len(numbers)
            if documents >= written + _ROWS_PER_GROUP:
                write()
                written = documents
        write()
        writer.add_key_value_metadata({"morphtok": str(documents)})
    return documents


def count_hashes(url: str) -> int | None:
    """Return None if the file must be made again."""
    return None if (footer := read_footer(url)) is None else int(footer)
