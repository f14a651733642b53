"""Corpora as they are published: plan splits on the driver, read them anywhere.

>>> options, tally = ReadOptions(filters=("int_score>=3",)), Tally()
>>> for split in plan_corpus(["fineweb-edu/sample/10BT"], options).splits:
...     for batch in read_split(split, options, tally):
...         tokenizer.encode_batch(batch.texts)
"""

from morphtok_core.corpus.options import ReadOptions
from morphtok_core.corpus.plan import Plan, plan_corpus
from morphtok_core.corpus.read import Batch, clean_texts, count_records, prefetch, read_split
from morphtok_core.corpus.splits import InputFile, Split, number_splits
from morphtok_core.corpus.tally import SkippedRecord, Tally

__all__ = [
    "Batch",
    "InputFile",
    "Plan",
    "ReadOptions",
    "SkippedRecord",
    "Split",
    "Tally",
    "clean_texts",
    "count_records",
    "number_splits",
    "plan_corpus",
    "prefetch",
    "read_split",
]
