import socket

import pytest
from pyspark.sql import SparkSession
from pyspark.sql.connect.session import SparkSession as RemoteSession

from morphtok_core import Tokenizer
from morphtok_core.errors import MorphtokError
from morphtok_jobs.dataframes import tokenize_dataframe


@pytest.fixture(params=["classic", "connect"])
def session(request, context):
    classic = SparkSession(context)
    if request.param == "classic":
        yield classic
        return
    # A real Spark Connect server, inside the shared JVM.
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    conf = context._jsc.sc().conf()
    conf.set("spark.connect.grpc.binding.address", "127.0.0.1")
    conf.set("spark.connect.grpc.binding.port", str(port))
    service = context._jvm.org.apache.spark.sql.connect.service.SparkConnectService
    service.start(context._jsc.sc())
    remote = RemoteSession(f"sc://127.0.0.1:{port}")
    yield remote
    remote.stop()
    service.stop(*[context._jvm.scala.Option.empty()] * 2)  # with no time to wait


def test_each_row_gains_its_ids(session, english_tokenizer):
    tokenizer, texts = Tokenizer.load(english_tokenizer), ["The river", None, "", "ñ <|endoftext|>"]
    rows = [(n, None if text is None else text.encode()) for n, text in enumerate(texts)]
    frame = session.createDataFrame([*rows, (4, b"\xff")], "n int, raw binary")
    frame = frame.selectExpr("n", "cast(raw as string) as body")
    tokenized = tokenize_dataframe(frame, tokenizer, "body")
    expected = [None if text is None else tokenizer.encode(text) for text in [*texts, None]]
    assert dict(tokenized.select("n", "ids").collect()) == dict(enumerate(expected))
    with pytest.raises(MorphtokError, match="one of: body"):
        tokenize_dataframe(frame, tokenizer)
    with pytest.raises(MorphtokError, match="another ids_column"):
        tokenize_dataframe(tokenized, tokenizer, "body")
