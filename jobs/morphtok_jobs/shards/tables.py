"""The tables beside the shards: the hashes of the documents, and the records that were left out."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from morphtok_core.shards.checksums import checksum_file
from morphtok_core.shards.left_out import WITHIN_INPUT
from morphtok_core.shards.manifest import Table
from morphtok_jobs.count.tables import GroupWriter, open_groups
from morphtok_jobs.shards.receipts import Receipt, staged_table
from morphtok_jobs.tasks.once import Work
from morphtok_jobs.tasks.task import Task


class TableWriter(ExitStack):
    """One task's files, by their folders in the output. Each is made by its first rows."""

    def __init__(self, work: Work[Receipt], task: Task) -> None:
        super().__init__()
        self._work, self._task = work, task
        self._writers: dict[str, GroupWriter] = {}

    def add(self, folder: str, rows: pa.Table) -> None:
        if folder not in self._writers:
            opened = open_groups(self._url(folder), rows.schema)
            self._writers[folder] = self.enter_context(opened)
        self._writers[folder].add(rows)

    def describe(self) -> dict[str, Table]:
        """Call it once the files are closed."""
        tables = {}
        for folder, writer in self._writers.items():
            checksum = checksum_file(self._url(folder))  # In its name, it shows whose the file is.
            path = f"{folder}/{self._task.name}-{checksum}.parquet"
            tables[folder] = Table(path=path, rows=writer.rows, checksum=checksum)
        return tables

    def _url(self, folder: str) -> str:
        staged = staged_table(self._work.folder, f"{folder}/{self._task.name}")
        return self._work.output.fence.url(staged)


def split_starts(tasks: Sequence[Task]) -> NDArray[np.int64]:
    """Return each split's file and first record, once the splits are numbered."""
    return np.array([(s.file_number, s.first_record) for task in tasks for s in task.splits])


def locate_originals(rows: pa.Table, starts: NDArray[np.int64]) -> pa.Table:
    """The chain knows a duplicate's original by its split. A user knows it by its file."""
    columns = dict(zip(rows.column_names, rows.columns, strict=True))
    match, record = (columns[name].to_numpy().copy() for name in ("match", "match_record"))
    is_copy = np.isin(columns["reason"], WITHIN_INPUT)
    match[is_copy], first_records = starts[match[is_copy]].T
    record[is_copy] += first_records
    return pa.table(columns | {"match": match, "match_record": record}, schema=rows.schema)


def tables_of(receipts: Iterable[Receipt], folder: str) -> list[Table]:
    return [receipt.tables[folder] for receipt in receipts if folder in receipt.tables]
