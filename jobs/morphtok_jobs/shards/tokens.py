"""A batch's IDs, with an account of what another author's tokenizer could not carry."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from morphtok_core.corpus import Tally
from morphtok_core.corpus.tally import SkippedRecord
from morphtok_core.errors import MorphtokError
from morphtok_jobs.tasks.chain import DocumentBatch

if TYPE_CHECKING:
    from morphtok_core import Tokenizer

UNENCODABLE = "the tokenizer has no token for some of its text"
_LONGEST = 2 << 20  # bytes for `tokenizers` at once, which keeps a worker within 1 GB


class Tokens(NamedTuple):
    batch: DocumentBatch  # less the documents that could not be encoded
    ids: NDArray[Any]
    lengths: NDArray[np.int64]  # end-of-text included
    lossy: list[int]  # the lines of documents with text that was dropped or became unknown


def encode_documents(tokenizer: "Tokenizer", batch: DocumentBatch, tally: Tally) -> Tokens:
    """A document that cannot be encoded is a bad record."""
    account = tokenizer.encoding.account_for(batch.texts, True, _LONGEST)
    ids, offsets, lossy, failed, too_long = account
    place, lines, lengths = batch.split.place, batch.lines, np.diff(offsets)
    if too_long:  # Skipping it would make the shards depend on whether gigatoken is installed.
        raise MorphtokError(
            f"{place}, line {lines[too_long[0]]}: has over {_LONGEST >> 20} MiB of text that "
            "this tokenizer must take at once, which needs too much memory. Split or remove it."
        )
    kept = np.ones(len(lengths), np.bool_)
    for row in failed:
        tally.skip(SkippedRecord(place, int(lines[row]), UNENCODABLE))
        kept[row] = False
    if failed:
        batch, ids, lengths = batch.select(kept), ids[kept.repeat(lengths)], lengths[kept]
    ids = ids.astype(tokenizer.dtype, copy=False)
    return Tokens(batch, ids, lengths, lines[sorted(lossy)].tolist())
