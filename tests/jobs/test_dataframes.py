import pytest
from pyspark.sql import SparkSession

from morphtok_core import Tokenizer
from morphtok_core.errors import MorphtokError
from morphtok_jobs.dataframes import tokenize_dataframe


def test_each_row_gains_its_ids(context, english_tokenizer):
    tokenizer, texts = Tokenizer.load(english_tokenizer), ["The river", None, "", "ñ <|endoftext|>"]
    rows = [(n, None if text is None else text.encode()) for n, text in enumerate(texts)]
    frame = SparkSession(context).createDataFrame([*rows, (4, b"\xff")], "n int, raw binary")
    frame = frame.selectExpr("n", "cast(raw as string) as body")
    tokenized = tokenize_dataframe(frame, tokenizer, "body")
    expected = [None if text is None else tokenizer.encode(text) for text in [*texts, None]]
    assert dict(tokenized.select("n", "ids").collect()) == dict(enumerate(expected))
    with pytest.raises(MorphtokError, match="one of: body"):
        tokenize_dataframe(frame, tokenizer)
    with pytest.raises(MorphtokError, match="another ids_column"):
        tokenize_dataframe(tokenized, tokenizer, "body")
