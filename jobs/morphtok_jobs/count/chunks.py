"""The first stage of the count job: the chunks of one task, as a Parquet file."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import pyarrow as pa
from pydantic import BaseModel

from morphtok_core import storage
from morphtok_core.corpus import Tally
from morphtok_core.corpus.formats.rows import text_size
from morphtok_core.tokenizer.counts import ChunkCounter
from morphtok_jobs.count.counts import Totals
from morphtok_jobs.count.tables import parquet_writer, read_receipt, text_bytes, write_receipt
from morphtok_jobs.tasks.chain import Chain, read_task
from morphtok_jobs.tasks.task import Task

_SCHEMA = pa.schema({"chunk": pa.string(), "count": pa.int64(), "held_out": pa.bool_()})


class CountReceipt(BaseModel):
    totals: Totals
    rows: int
    chunk_bytes: int = 0  # Release 0.1.0 did not record it.
    records: dict[str, Any]

    @classmethod
    def read(cls, url: str) -> Self:
        return cls.model_validate_json(read_receipt(url))


@dataclass
class TaskCounter:
    """Its tables are made in the worker, and serve all the tasks of a Spark partition."""

    chain: Chain
    verbatim: bool

    @cached_property
    def _counters(self) -> dict[str, ChunkCounter]:
        return {part: ChunkCounter(verbatim=self.verbatim) for part in ("train", "val")}

    def count(self, task: Task, url: str) -> CountReceipt:
        tally, totals, written, counters = Tally(), Counter[str](), Counter[str](), self._counters

        def drain(part: str) -> None:
            counted = counters[part].drain()
            held_out = pa.repeat(part == "val", len(counted))
            writer.write_batch(pa.record_batch([*counted.columns, held_out], schema=_SCHEMA))
            written.update(rows=len(counted), chunk_bytes=int(text_bytes(counted).sum()))

        def add(part: str, texts: pa.Array) -> None:
            totals[f"{part}_documents"] += len(texts)
            totals[f"{part}_bytes"] += text_size(texts)
            counters[part].add(texts)
            if counters[part].full:
                drain(part)

        with storage.open_writer(url) as file, parquet_writer(file, _SCHEMA) as writer:
            for batch in read_task(task, self.chain, tally):
                texts = batch.texts
                if batch.held_out.any():
                    add("val", texts.filter(batch.held_out))
                    texts = texts.filter(~batch.held_out)
                add("train", texts)
            drain("train")
            drain("val")
            receipt = CountReceipt(totals=Totals(**totals), records=tally.to_json(), **written)
            write_receipt(writer, receipt.model_dump_json())
        return receipt
