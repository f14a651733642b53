"""The first stage of the shard job: a task reads its splits and encodes them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np
import pyarrow.compute as pc

from morphtok_core.corpus import Batch, Split, Tally
from morphtok_core.shards.documents import ROW, Documents, Pile, cut
from morphtok_core.shards.sampling import KEY_SPACE, Sampler, is_validation
from morphtok_core.shards.spills import Spill, write_spill
from morphtok_core.shards.writer import ShardWriter
from morphtok_jobs.shards.settings import ShardSettings
from morphtok_jobs.shards.tokens import encode_documents
from morphtok_jobs.shards.work import Receipt, Work
from morphtok_jobs.tasks.corpus import ReadSettings
from morphtok_jobs.tasks.inputs import Portion, read_portions, select

if TYPE_CHECKING:
    from morphtok_core import Tokenizer

_KEYS_A_TASK = 1 << 40


@dataclass(frozen=True)
class Group:
    """The portions of one task, and the number of each one's file."""

    number: int
    portions: list[Portion]
    files: list[int]

    @property
    def stored(self) -> int:
        return sum(portion.stored for portion in self.portions)


def encode_group(
    group: Group,
    reading: ReadSettings,
    settings: ShardSettings,
    tokenizer: "Tokenizer",
    work: Work,
    writer: ShardWriter,
) -> Receipt:
    encoder = _Encoder(settings, reading, tokenizer)
    # Held-out documents are few, so they always go through spills, and fill few shards.
    train, val = (_SpillWriter(work, part, group, settings, tokenizer) for part in ("train", "val"))

    def training_documents() -> Iterator[Documents]:
        for number, batch in read_portions(group.portions, reading.read_options, encoder.tally):
            kept, held_out = encoder.encode(
                batch, group.files[number], group.portions[number].split
            )
            val.add(held_out)
            yield from kept

    pieces, shards = training_documents(), []
    if settings.shuffle == "split":
        pieces = _shuffled(pieces, Pile(tokenizer.dtype))
    if settings.needs_one_pass:
        for number, shard in groupby(cut(pieces, settings.shard_tokens), lambda pair: pair[0]):
            name = f"train/{group.number:06}-{number:04}"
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
    return Receipt(
        shards=shards, spills={"train": train.finish(), "val": val.finish()}, facts=facts
    )


class _Encoder:
    def __init__(
        self, settings: ShardSettings, reading: ReadSettings, tokenizer: "Tokenizer"
    ) -> None:
        self._settings, self._tokenizer = settings, tokenizer
        self._val_fraction, self._unsampled = (
            reading.val_fraction,
            "share" if reading.share else "weight",
        )
        self.tally, self.repeated, self.lossy, self.first_lossy = Tally(), 0, 0, ""

    def encode(
        self, batch: Batch, file: int, split: Split
    ) -> tuple[Iterator[Documents], Iterator[Documents]]:
        """Return the batch's training documents, weighted, and its validation documents."""
        settings, source = self._settings, split.file.source
        sampler = Sampler(settings.seed, source, split.file.path)
        weight = settings.weights[source] if settings.weights else 1
        if not (sampled := sampler.copies(batch.records, weight) > 0).all():
            self.tally.filtered[self._unsampled] += int((~sampled).sum())
            batch = select(batch, sampled)
        batch, ids, lengths, lossy = encode_documents(self._tokenizer, batch, split, self.tally)
        if lossy:
            self.lossy += len(lossy)
            self.first_lossy = self.first_lossy or f"{split.place}, line {lossy[0]}"
        texts, records = batch.texts, batch.records
        copies = sampler.copies(records, weight)
        held_out = is_validation(texts, self._val_fraction)
        copies[held_out] = 0
        self.repeated += int(np.maximum(copies - 1, 0).sum())

        rows = np.empty(len(texts), ROW)
        rows["key"], rows["tokens"] = sampler.keys(records, 0), lengths
        rows["text_bytes"] = np.from_dlpack(pc.binary_length(texts))
        rows["file"], rows["record"] = file, records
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
        self, work: Work, part: str, group: Group, settings: ShardSettings, tokenizer: "Tokenizer"
    ) -> None:
        self._out, self._stem = work.out, f"{work.folder}/{part}-{group.number:06}"
        self._pile = Pile(tokenizer.dtype)
        self._shuffle = settings.shuffle == "global"
        self._next_key = group.number * _KEYS_A_TASK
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
