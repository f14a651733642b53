"""Which requests go to S3, and how many."""

import gzip
import json
import random
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import s3fs
from aiobotocore.client import AioBaseClient

from morphtok_core import storage
from morphtok_core.corpus import ReadOptions, Tally, plan_corpus, prefetch, read_split
from morphtok_core.storage.lease import BusyError, Lease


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


@pytest.mark.parametrize("honoured", [True, False])
def test_a_server_that_ignores_exclusive_creates_gets_a_warning(s3, monkeypatch, caplog, honoured):
    call, dropped = AioBaseClient._make_api_call, None if honoured else "IfNoneMatch"

    def filtered(client, operation, parameters):
        return call(client, operation, {k: v for k, v in parameters.items() if k != dropped})

    monkeypatch.setattr(AioBaseClient, "_make_api_call", filtered)
    with Lease(s3):
        assert ("no exclusive create" in caplog.text) != honoured


SHARD = random.Random(0).randbytes(6 << 20)


def test_a_shard_is_published_by_one_request(s3, requests, monkeypatch):
    monkeypatch.setattr(s3fs.core, "MANAGED_COPY_THRESHOLD", 1 << 20)  # for its 150 MiB
    monkeypatch.setattr(storage.remote, "_QUICK_COPY", 1 << 20, raising=False)
    storage.write_bytes(f"{s3}/_work/shard", SHARD)
    with Lease(s3) as lease:
        lease.fence.place("_work/shard", "shard")
    assert "CopyObject" in requests and "CreateMultipartUpload" not in requests
    assert storage.read_bytes(f"{s3}/shard") == SHARD


@pytest.mark.parametrize("is_overtaken", [False, True])
def test_a_copy_too_large_for_one_request_leaves_no_parts(s3, monkeypatch, is_overtaken):
    monkeypatch.setattr(storage.remote, "_LARGEST_COPY", 5 << 20)
    monkeypatch.setattr(storage.remote, "_COPIED_PART", 5 << 20)
    storage.write_bytes(f"{s3}/_work/shard", SHARD)
    filesystem, path = storage.locate(s3)
    call = filesystem.call_s3

    def overtaking(operation, **parameters):
        if is_overtaken and parameters.get("PartNumber") == 2:
            storage.write_bytes(f"{s3}/_lease/2", b"{}")
        return call(operation, **parameters)

    monkeypatch.setattr(filesystem, "call_s3", overtaking)
    with Lease(s3) as lease:
        if is_overtaken:
            with pytest.raises(BusyError):
                lease.fence.place("_work/shard", "shard")
            assert not storage.exists(f"{s3}/shard")
        else:
            lease.fence.place("_work/shard", "shard")
            assert storage.read_bytes(f"{s3}/shard") == SHARD
    pending = filesystem.list_multipart_uploads("morphtok")
    assert [upload for upload in pending if f"morphtok/{upload['Key']}".startswith(path)] == []
