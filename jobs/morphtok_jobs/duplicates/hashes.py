"""Files of documents' hashes: those of the input, and those that an output keeps of its own."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from morphtok_core.shards.manifest import BANDS
from morphtok_core.shards.sampling import text_hashes
from morphtok_jobs.count.tables import read_batches
from morphtok_jobs.tasks.chain import SPLIT_SHIFT

if TYPE_CHECKING:
    from morphtok_core.screening.words import Words

_BAND_NAMES = [f"band_{number}" for number in range(BANDS)]

Rows = NDArray[np.uint64]


class HashFile(NamedTuple):
    url: str
    documents: int
    first_split: int  # The earlier outputs count as the first splits, and the corpus's follow.
    with_bands: bool  # whether to use them

    @property
    def rows(self) -> int:
        return self.documents * (1 + BANDS * self.with_bands)


def hash_schema(with_bands: bool, placed: bool = False) -> pa.Schema:
    """A hash of 128 bits, then the split's place in its task and the record's in the split.

    Releases have stored the split's place under the name `portion`.
    """
    names = ["high", "low", *["portion", "record"] * placed, *_BAND_NAMES * with_bands]
    return pa.schema(dict.fromkeys(names, pa.uint64()))


def hash_table(texts: pa.Array, words: "Words | None", *places: Rows) -> pa.Table:
    """With `words`, it has the texts' bands too."""
    columns = [*text_hashes(texts).T, *places]
    if words:
        from morphtok_core.screening.minhash import hash_bands

        columns += [*hash_bands(words).T]
    return pa.table(columns, schema=hash_schema(bool(words), bool(places)))


def read_rows(file: HashFile) -> Iterator[Rows]:
    """Yield rows of two numbers that copies share, and the document's place in the corpus.

    The two are the halves of its hash, or a band and its number, which is below `BANDS`.
    """
    for batch in read_batches(file.url):
        places = np.full(len(batch), file.first_split << SPLIT_SHIFT, np.uint64)
        if "record" in batch.column_names:
            places += (np.asarray(batch["portion"]) << SPLIT_SHIFT) + np.asarray(batch["record"])
        yield np.column_stack([batch["high"], batch["low"], places])
        for number, name in enumerate(_BAND_NAMES * file.with_bands):
            rows = np.column_stack([batch[name], np.full_like(places, number), places])
            yield rows if rows[:, 0].all() else rows[rows[:, 0] != 0]  # Those have too few words.
