"""The first stage of the shard job: a task reads its splits and encodes them."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from morphtok_core.corpus import Tally
from morphtok_core.shards.documents import ROW, Documents, Pile, cut
from morphtok_core.shards.sampling import KEY_SPACE, Sampler
from morphtok_core.shards.spills import Spill, write_spill
from morphtok_core.shards.writer import ShardWriter
from morphtok_jobs.duplicates.hashes import hash_table
from morphtok_jobs.keys import ReadSettings, ShardSettings
from morphtok_jobs.output.names import KEPT_HASHES, LEFT_OUT
from morphtok_jobs.shards.receipts import Receipt
from morphtok_jobs.shards.tables import TableWriter, locate_originals
from morphtok_jobs.shards.tokens import encode_documents
from morphtok_jobs.tasks.chain import Chain, DocumentBatch, read_task
from morphtok_jobs.tasks.once import Work
from morphtok_jobs.tasks.task import Task

if TYPE_CHECKING:
    from morphtok_core import Tokenizer

_KEYS_A_TASK = 1 << 40


def encode_task(
    task: Task,
    chain: Chain,
    settings: ShardSettings,
    tokenizer: "Tokenizer",
    work: Work[Receipt],
    writer: ShardWriter,
    starts: NDArray[np.int64],
) -> Receipt:
    """`starts` is the `split_starts` of all the tasks."""
    tables = TableWriter(work, task)
    encoder = _Encoder(settings, chain.reading, tokenizer, tables)
    # Held-out documents are few, so they always go through spills, and fill few shards.
    train, val = (_SpillWriter(work, part, task, settings, tokenizer) for part in ("train", "val"))

    def note_left_out(rows: pa.Table) -> None:
        tables.add(LEFT_OUT, locate_originals(rows, starts))

    def training_documents() -> Iterator[Documents]:
        for batch in read_task(task, chain, encoder.tally, note_left_out):
            kept, held_out = encoder.encode(batch)
            val.add(held_out)
            yield from kept

    pieces, shards = training_documents(), []
    if settings.shuffle == "split":
        pieces = _shuffled(pieces, Pile(tokenizer.dtype))
    with tables:
        if settings.needs_one_pass:
            for number, shard in groupby(cut(pieces, settings.shard_tokens), lambda pair: pair[0]):
                name = f"train/{task.name}-{number:04}"
                shards += writer.write(name, (piece for _, piece in shard))
        else:
            train.add(pieces)
    facts = {
        "tally": encoder.tally.to_json(),
        "repeated": encoder.repeated,
        "lossy": encoder.lossy,
        "first_lossy": encoder.first_lossy,
        "engine": tokenizer.encoding.engine,
    }
    spills = {"train": train.finish(), "val": val.finish()}
    return Receipt(shards=shards, spills=spills, tables=tables.describe(), facts=facts)


class _Encoder:
    def __init__(
        self,
        settings: ShardSettings,
        reading: ReadSettings,
        tokenizer: "Tokenizer",
        tables: TableWriter,
    ) -> None:
        self._settings, self._tokenizer, self._tables = settings, tokenizer, tables
        self._near = reading.near_duplicates
        self._unsampled = "share" if reading.share else "weight"
        self.tally, self.repeated, self.lossy, self.first_lossy = Tally(), 0, 0, ""

    def encode(self, batch: DocumentBatch) -> tuple[Iterator[Documents], Iterator[Documents]]:
        """Return the batch's training documents, weighted, and its validation documents."""
        settings, split = self._settings, batch.split
        source = split.file.source
        sampler = Sampler(settings.seed, source, split.file.path)
        weight = settings.weights[source] if settings.weights else 1
        if not (sampled := sampler.copies(batch.records, weight) > 0).all():
            self.tally.filtered[self._unsampled] += int((~sampled).sum())
            batch = batch.select(sampled)
        batch, ids, lengths, lossy = encode_documents(self._tokenizer, batch, self.tally)
        if lossy:
            self.lossy += len(lossy)
            self.first_lossy = self.first_lossy or f"{split.place}, line {lossy[0]}"
        texts, records, held_out = batch.texts, batch.records, batch.held_out
        if len(texts):
            self._tables.add(KEPT_HASHES, hash_table(texts, batch.words if self._near else None))
        copies = sampler.copies(records, weight)
        copies[held_out] = 0
        self.repeated += int(np.maximum(copies - 1, 0).sum())

        rows = np.empty(len(texts), ROW)
        rows["key"], rows["tokens"] = sampler.keys(records, 0), lengths
        rows["text_bytes"] = np.from_dlpack(pc.binary_length(texts))
        rows["file"], rows["record"] = split.file_number, records
        encoded = Documents(rows, ids)

        def training() -> Iterator[Documents]:
            for copy in range(copies.max(initial=0)):
                for piece in encoded.select(copies > copy):
                    if copy:
                        piece.rows["key"] = sampler.keys(piece.rows["record"].astype("u8"), copy)
                    yield piece

        return training(), encoded.select(held_out)


class _SpillWriter:
    """Turns one task's training or validation documents into spills of bounded size."""

    def __init__(
        self,
        work: Work[Receipt],
        part: str,
        task: Task,
        settings: ShardSettings,
        tokenizer: "Tokenizer",
    ) -> None:
        self._out, self._stem = work.output.url, f"{work.folder}/{part}-{task.name}"
        self._pile = Pile(tokenizer.dtype)
        self._shuffle = settings.shuffle == "global"
        self._next_key = int(task.name) * _KEYS_A_TASK
        self._spills: list[Spill] = []

    def add(self, pieces: Iterable[Documents]) -> None:
        for piece in pieces:
            if not self._pile.has_room_for(piece):
                self._write()
            self._pile.add(piece)

    def finish(self) -> list[Spill]:
        self._write()
        return self._spills

    def _write(self) -> None:
        documents = self._pile.drain()
        if len(documents) == 0:
            return
        low, high = 0, KEY_SPACE
        if not self._shuffle:  # keys count up, so that merging keeps the order of arrival
            low, high = self._next_key, self._next_key + len(documents)
            documents.rows["key"], self._next_key = np.arange(low, high), high
        path = f"{self._stem}-{len(self._spills):04}.spill"
        self._spills.append(write_spill(self._out, path, documents.in_key_order(), low, high))


def _shuffled(pieces: Iterable[Documents], pile: Pile) -> Iterator[Documents]:
    for piece in pieces:
        if not pile.has_room_for(piece):
            yield from pile.drain().in_key_order()
        pile.add(piece)
    yield from pile.drain().in_key_order()
