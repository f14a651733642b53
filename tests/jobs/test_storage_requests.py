"""A small file on S3 costs one request to plan and one to read."""

import gzip
import json
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from aiobotocore.client import AioBaseClient

from morphtok_core import storage
from morphtok_core.corpus import ReadOptions, Tally, plan_corpus, prefetch, read_split


def small_file(suffix, text):
    if suffix == "parquet":
        pq.write_table(pa.table({"text": [text]}), buffer := pa.BufferOutputStream())
        return buffer.getvalue().to_pybytes()
    line = (text if suffix == "txt" else json.dumps({"text": text})).encode()
    if suffix == "jsonl.zst":
        return pa.compress(line, "zstd", asbytes=True)
    return gzip.compress(line) if suffix == "jsonl.gz" else line


@pytest.fixture
def requests(monkeypatch):
    """The operation of each request that is sent."""
    sent, call = [], AioBaseClient._make_api_call

    def noted(client, operation, parameters):
        sent.append(operation)
        return call(client, operation, parameters)

    monkeypatch.setattr(AioBaseClient, "_make_api_call", noted)
    return sent


def test_small_files_cost_two_requests_each(s3, requests):
    suffixes = ["txt", "jsonl", "jsonl.gz", "jsonl.zst", "parquet"] * 8
    texts = [f"molino {number}" for number in range(len(suffixes))]
    for number, suffix in enumerate(suffixes):
        storage.write_bytes(f"{s3}/{number:02}.{suffix}", small_file(suffix, texts[number]))
    options = ReadOptions(skip_damaged=True)
    requests.clear()
    splits = plan_corpus([s3], options).splits
    assert requests.count("GetObject") == 40
    assert len(requests) <= 45
    for ordered in splits, prefetch(splits):
        requests.clear()
        batches = [batch for split in ordered for batch in read_split(split, options, Tally())]
        assert [text for batch in batches for text in batch.texts.to_pylist()] == texts
        assert Counter(requests) == {"GetObject": 40}


def test_a_server_that_ignores_the_etag_is_not_believed(s3, monkeypatch):
    storage.write_bytes(url := f"{s3}/a.txt", b"hola")
    call = AioBaseClient._make_api_call

    def without_condition(client, operation, parameters):
        return call(client, operation, {k: v for k, v in parameters.items() if k != "IfMatch"})

    monkeypatch.setattr(AioBaseClient, "_make_api_call", without_condition)
    with pytest.raises(storage.ChangedError):
        storage.read_bytes(url, etag="another")
