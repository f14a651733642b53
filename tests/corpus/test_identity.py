"""Only the planned file is read, wherever it lies, and no more of it than is needed."""

import os
import random
import socket
from importlib import import_module

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from fsspec.implementations.memory import MemoryFileSystem
from fsspec.spec import AbstractBufferedFile, AbstractFileSystem

from morphtok_core.corpus import (
    ReadOptions,
    Tally,
    count_records,
    plan_corpus,
    prefetch,
    read_split,
)
from morphtok_core.errors import MorphtokError

OPTIONS = ReadOptions()
OLD = b"una fila del molino\n" * 100_000
NEW = OLD[:700_000] + b"U" + OLD[700_001:]


def plan(source):
    (split,) = plan_corpus([str(source)], OPTIONS).splits
    return split


def documents(split):
    return sum(len(batch.texts) for batch in read_split(split, OPTIONS, Tally()))


@pytest.mark.parametrize("keeps_its_time", [False, True])
@pytest.mark.parametrize("use", [documents, lambda split: count_records(split, OPTIONS)])
def test_a_file_replaced_by_one_of_its_size(write, use, keeps_its_time):
    split = plan(path := write("a.txt", OLD))
    assert split.file.stamp == str(path.stat().st_mtime_ns)
    path.write_bytes(NEW)
    if keeps_its_time:
        os.utime(path, ns=(0, int(split.file.stamp)))
    with pytest.raises(MorphtokError, match=r"a\.txt: changed"):
        use(split)


@pytest.mark.parametrize("remote", [False, True])
def test_a_file_replaced_while_it_is_read(tmp_path, remote):
    filesystem, path = fsspec.url_to_fs(url := f"{'memory:/' * remote}{tmp_path}/a.txt")
    filesystem.pipe_file(path, OLD)
    batches = read_split(plan(url), OPTIONS, Tally())
    next(batches)
    filesystem.pipe_file(path, NEW)
    with pytest.raises(MorphtokError, match=r"a\.txt: changed"):
        list(batches)


@pytest.mark.parametrize("remote", [False, True])
@pytest.mark.parametrize("content", [b"HOLA", b"hol", b"hola!", None])
def test_a_small_file_that_changed_or_vanished(tmp_path, remote, content):
    filesystem, path = fsspec.url_to_fs(url := f"{'memory:/' * remote}{tmp_path}/a.txt")
    filesystem.pipe_file(path, b"hola")
    split = plan(url)
    filesystem.rm_file(path)
    if content:
        filesystem.pipe_file(path, content)
    for splits in [split], prefetch([split]):
        with pytest.raises(MorphtokError, match=r"a\.txt: changed"):
            documents(*splits)


def test_a_copy_with_another_time_is_read(write):
    split = plan(path := write("a.txt", OLD))
    write("copy", OLD).replace(path)
    os.utime(path, (1, 1))
    assert documents(split) == 100_000


def test_a_corpus_too_large_to_hash_whole(write, monkeypatch):
    monkeypatch.setattr("morphtok_core.corpus.identity.HASHED_WHOLE_BYTES", 0)
    split = plan(path := write("a.txt", OLD))
    os.utime(path, (1, 1))
    with pytest.raises(MorphtokError, match="changed"):
        documents(split)
    monkeypatch.setattr(socket, "gethostname", lambda: "another node")
    assert documents(split) == 100_000
    batches = read_split(split, OPTIONS, Tally())
    next(batches)
    os.utime(path, (2, 2))
    with pytest.raises(MorphtokError, match="changed"):
        list(batches)
    path.write_bytes(OLD.upper())
    with pytest.raises(MorphtokError, match="changed"):
        documents(split)


class Azure(MemoryFileSystem):
    """As adlfs: the URL gives the account, which paths leave out."""

    protocol, cachable = "abfs", False

    def __init__(self, account=None, **options):
        super().__init__(**options)
        assert account == "molino.dfs.core.windows.net"

    @staticmethod
    def _get_kwargs_from_urls(url):
        return {"account": url.partition("@")[2].partition("/")[0]}

    @classmethod
    def _strip_protocol(cls, path):
        host, slash, rest = path.removeprefix("abfs://").partition("/")
        return (host.partition("@")[0] + slash + rest).rstrip("/")


class Hub(AbstractFileSystem):
    """As huggingface_hub's: ranges come through a buffered file, which reads ahead."""

    protocol, data, fetched = "hf", b"", 0

    def info(self, path):
        return {"name": path, "size": len(Hub.data), "type": "file", "blob_id": "1"}

    def _open(self, path, mode="rb", **options):
        return HubFile(self, path, mode, **options)


class HubFile(AbstractBufferedFile):
    def _fetch_range(self, start, end):
        Hub.fetched += len(Hub.data[start:end])
        return Hub.data[start:end]


@pytest.fixture
def stores(monkeypatch):
    registry = import_module("fsspec.registry")._registry
    monkeypatch.setitem(registry, "abfs", Azure)
    monkeypatch.setitem(registry, "hf", Hub)


@pytest.mark.parametrize("pattern", ["", "/*.txt"])
def test_an_azure_url_keeps_its_account(read, stores, monkeypatch, pattern):
    monkeypatch.setattr(Azure, "store", {})
    folder = "abfs://corpus@molino.dfs.core.windows.net/es"
    fsspec.url_to_fs(folder)[0].pipe_file("corpus/es/a.txt", b"hola")
    reading = read(folder + pattern)
    assert (reading.texts, reading.plan.files[0].url) == (["hola"], f"{folder}/a.txt")


def test_parquet_on_the_hub_is_downloaded_once(read, stores, monkeypatch):
    chance = random.Random(0)
    texts = [chance.randbytes(500).hex() for _ in range(4000)]
    table = pa.table({"text": texts, "n": range(4000)})
    pq.write_table(table, buffer := pa.BufferOutputStream(), row_group_size=500)
    monkeypatch.setattr(Hub, "data", buffer.getvalue().to_pybytes())
    monkeypatch.setattr(Hub, "fetched", 0)
    assert read("hf://datasets/a/b/c.parquet", filters=("n>=0",)).texts == texts
    assert 0.95 < Hub.fetched / len(Hub.data) < 1.05
