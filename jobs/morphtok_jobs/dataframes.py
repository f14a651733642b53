"""Tokenizing a Spark DataFrame, for corpora that are filtered in Spark first."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import ArrayType, IntegerType, StringType, StructField, StructType

from morphtok_core import Tokenizer
from morphtok_core.corpus import Tally, clean_texts
from morphtok_core.errors import MorphtokError
from morphtok_jobs.spark.broadcast import share_tokenizer


def tokenize_dataframe(
    frame: DataFrame, tokenizer: Tokenizer, text_column: str = "text", ids_column: str = "ids"
) -> DataFrame:
    """Add a column with the IDs of each row's text, as `tokenizer.encode` gives them.

    Every row stays. Its IDs are null if its text is null or not valid UTF-8.

    >>> tokenize_dataframe(pages.where("int_score >= 3"), Tokenizer.load("out/tokenizer"))
    """
    strings = [field.name for field in frame.schema if isinstance(field.dataType, StringType)]
    if text_column not in strings:
        raise MorphtokError(
            f"The DataFrame has no string column {text_column!r}. "
            f"Set text_column to one of: {', '.join(strings) or 'it has none'}."
        )
    if ids_column in frame.columns:
        raise MorphtokError(f"The DataFrame has a column {ids_column!r}. Set another ids_column.")
    is_classic = isinstance(frame.sparkSession, SparkSession)  # Spark Connect has its own class.
    shared = share_tokenizer(frame.sparkSession.sparkContext if is_classic else None, tokenizer)

    def add_ids(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield batch.append_column(ids_column, _encode(shared.get(), batch[text_column]))

    schema = StructType([*frame.schema, StructField(ids_column, ArrayType(IntegerType()))])
    return frame.mapInArrow(add_ids, schema)


def _encode(tokenizer: Tokenizer, texts: pa.Array) -> pa.ListArray:
    clean = clean_texts(texts, Tally())
    ids, offsets = tokenizer.encode_batch(clean.texts)
    lengths = np.zeros(len(texts), np.int32)
    lengths[clean.records] = np.diff(offsets)
    readable = np.array(pc.equal(pc.binary_length(texts), 0).fill_null(False))
    readable[clean.records] = True
    starts = np.append(0, lengths.cumsum()).astype(np.int32)
    return pa.ListArray.from_arrays(starts, ids.astype(np.int32), mask=pa.array(~readable))
