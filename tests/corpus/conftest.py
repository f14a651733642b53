from dataclasses import dataclass

import pytest

from morphtok_core.corpus import (
    Plan,
    ReadOptions,
    Tally,
    count_records,
    number_splits,
    plan_corpus,
    read_split,
)


@dataclass
class Reading:
    plan: Plan
    tally: Tally
    texts: list[str]
    records: list[int]
    batch_bytes: list[int]

    @property
    def skipped(self):
        return [(record.line, record.reason) for record in self.tally.listed]


@pytest.fixture(scope="session")
def read():
    """Plan, number and read sources as a job does."""

    def read(*sources, split_bytes=1 << 27, **settings):
        options = ReadOptions(**settings)
        plan = plan_corpus([str(source) for source in sources], options, split_bytes=split_bytes)
        counts = {s.key: count_records(s, options) for s in plan.splits if s.needs_numbering}
        reading = Reading(plan, Tally(), [], [], [])
        for split in number_splits(plan.splits, counts):
            for batch in read_split(split, options, reading.tally):
                batch.texts.validate(full=True)
                reading.texts += batch.texts.to_pylist()
                reading.records += batch.records.tolist()
                reading.batch_bytes.append(batch.texts.nbytes)
        assert reading.tally.kept == len(reading.texts) == len(reading.records)
        return reading

    return read
