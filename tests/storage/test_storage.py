"""Storage, on a disk and on the S3 server."""

import os
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pyarrow.fs
import pytest
import s3fs
from fsspec.implementations.arrow import HadoopFileSystem
from fsspec.implementations.local import LocalFileSystem

from morphtok_core import storage
from morphtok_core.corpus import ReadOptions, Tally, plan_corpus, read_split
from morphtok_core.shards.checksums import checksum_bytes, checksum_file
from morphtok_core.storage.lease import Lease


@pytest.fixture
def s3_variables(monkeypatch):
    """Set AWS variables for one test. s3fs reads them when it first connects."""

    def use(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"AWS_{name}", value)
        s3fs.S3FileSystem.clear_instance_cache()

    yield use
    s3fs.S3FileSystem.clear_instance_cache()


def test_files_are_written_listed_read_and_removed(folder):
    for name in ("a/1", "a/b/2", "ab"):
        storage.write_bytes(f"{folder}/{name}", b"0123456789")
    assert storage.list_files(f"{folder}/a") == {"1": 10, "b/2": 10}
    assert storage.read_bytes(f"{folder}/ab", 2, 5) == b"234"
    assert storage.read_bytes(f"{folder}/ab", 2, 2) == b""
    with storage.open_reader(f"{folder}/ab") as file:
        file.seek(-3, os.SEEK_END)
        assert file.read() == b"789"
    with pytest.raises(storage.StorageError, match="shorter"):
        storage.read_into(f"{folder}/ab", 8, memoryview(bytearray(5)))
    assert storage.read_bytes(f"{folder}/ab", 12, 14) == b""
    for name in ("a", "never"):
        storage.remove(f"{folder}/{name}")
    assert list(storage.list_files(folder)) == ["ab"]
    with pytest.raises(storage.NotFoundError, match="a/1: no such file"):
        storage.read_bytes(f"{folder}/a/1")


def test_a_large_file_is_uploaded_in_parts(s3):
    data = random.Random(0).randbytes(70 << 20)
    storage.write_bytes(f"{s3}/large", data)
    assert checksum_file(f"{s3}/large") == checksum_bytes(data)


def test_a_failed_write_publishes_nothing(folder):
    storage.write_bytes(f"{folder}/file", b"old")
    with pytest.raises(KeyError), storage.open_writer(f"{folder}/file") as file:
        file.write(b"half of the new")
        raise KeyError
    assert storage.list_files(folder) == {"file": 3}


def test_one_of_many_creators_wins(folder):
    with ThreadPoolExecutor(8) as pool:
        won = list(pool.map(lambda n: storage.create_bytes(f"{folder}/x", b"%d" % n), range(8)))
    assert sum(won) == 1
    assert storage.read_bytes(f"{folder}/x") == b"%d" % won.index(True)


def test_creating_does_not_trust_an_earlier_look(tmp_path, monkeypatch):
    assert storage.create_bytes(tmp_path / "x", b"first")
    monkeypatch.setattr(LocalFileSystem, "exists", lambda *_: False)  # The rival came just after.
    assert not storage.create_bytes(tmp_path / "x", b"second")
    assert (tmp_path / "x").read_bytes() == b"first"


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("ftp://me:p%40ss@host/a", "ftp://host/a"),
        ("zip://a.txt::sftp://me:p@ss@host/a.zip", "zip://a.txt::sftp://host/a.zip"),
        ("https://token@host/b.gz?X-Amz-Signature=1", "https://host/b.gz"),
        ("abfs://me:secret@account/a", "abfs://account/a"),
        ("abfss://box@account/a?sv=1&sig=secret", "abfss://box@account/a"),
        ("abfs://box@account.dfs.core.windows.net/part-?.gz", None),
        ("hf://model@main/tokenizer.json", None),
        ("s3://b/me@home/part-?.gz", None),
    ],
)
def test_secrets_in_urls_are_dropped_and_places_are_kept(url, shown):
    assert storage.redact(f"{url} or '{url}'") == f"{shown or url} or '{shown or url}'"


def test_a_wrong_bucket_or_key_is_named(s3, s3_variables):
    with pytest.raises(storage.StorageError, match="no bucket absent"):
        storage.check_reachable("s3://absent/out")
    s3_variables(SECRET_ACCESS_KEY="wrong")
    with pytest.raises(storage.StorageError, match="AWS_SECRET_ACCESS_KEY"):
        storage.check_reachable(s3)


def test_only_the_object_with_a_given_etag_is_read(s3):
    url = f"{s3}/file"
    storage.write_bytes(url, b"planned")
    filesystem, path = storage.locate(url)
    etag = filesystem.info(path)["ETag"]
    for spelling in (etag, etag.strip('"')):
        assert storage.read_bytes(url, 1, 4, etag=spelling) == b"lan"
        with storage.open_reader(url, etag=spelling) as file:
            assert file.read() == b"planned"
    with storage.open_reader(url, etag=etag) as opened_before:
        storage.write_bytes(url, b"swapped")
        for read in (
            opened_before.read,
            lambda: storage.open_reader(url, etag=etag),
            lambda: storage.read_bytes(url, etag=etag),
            lambda: storage.read_bytes(url, 1, 4, etag=etag),
        ):
            with pytest.raises(storage.ChangedError, match="file: was replaced"):
                read()


def test_a_file_in_place_of_a_folder_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(storage.StorageError, match="file/x: File exists"):
        storage.create_bytes(tmp_path / "file" / "x", b"mine")


def test_reading_a_disk_imports_no_client():
    code = "import sys; from morphtok_core import storage; storage.read_bytes(sys.argv[1])\n"
    code += "print(*{'fsspec', 'tenacity', 'botocore'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code, __file__]).split() == []


@pytest.mark.parametrize(
    "url", ["zip://a::{}.zip", "tar://a::{}.tar", "simplecache::zip://a::{}.zip"]
)
def test_a_range_is_read_through_an_archive_or_a_cache(tmp_path, url):
    storage.write_bytes(tmp_path / "in" / "a", b"0123456789")
    for kind in ("zip", "tar"):
        shutil.make_archive(tmp_path / "packed", kind, tmp_path / "in", "a")
    assert storage.read_bytes(url.format(tmp_path / "packed"), 2, 5) == b"234"


@pytest.fixture
def hdfs(tmp_path, monkeypatch):
    """fsspec's own client, with Arrow's local file system in place of its Hadoop one."""
    monkeypatch.setattr(pyarrow.fs, "HadoopFileSystem", lambda **_: pyarrow.fs.LocalFileSystem())
    monkeypatch.setattr(HadoopFileSystem, "cachable", False)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("scheme", ["hdfs://127.0.0.1:8020", "hdfs://", "hdfs:", "file:"])
def test_input_is_read_from_hdfs_and_as_hadoop_spells_it(hdfs, scheme):
    storage.write_bytes(hdfs / "in" / "a.jsonl", b'{"text": "uno"}\n')
    storage.write_bytes(hdfs / "in" / "b.txt", b"dos\n" * 100_000)
    splits = plan_corpus([storage.absolute(f"{scheme}{hdfs}/in")], ReadOptions()).splits
    batches = [batch for split in splits for batch in read_split(split, ReadOptions(), Tally())]
    assert [text for b in batches for text in b.texts.to_pylist()] == ["uno"] + ["dos"] * 100_000
    assert storage.read_bytes(f"{scheme}{hdfs}/in/b.txt", 0, 2) == b"do"


@pytest.mark.parametrize(("scheme", "warned"), [("file:", False), ("hdfs:", True)])
def test_an_output_with_one_slash_is_no_local_folder(hdfs, scheme, warned, caplog):
    with Lease(f"{scheme}{hdfs}/out") as lease:
        for name in ("kept", "gone"):
            lease.fence.write(name, b"data")
        lease.fence.remove("gone")
    assert storage.list_files(hdfs) == {"out/kept": 4}
    assert ("no exclusive create" in caplog.text) == warned


@pytest.mark.parametrize(
    ("url", "message"),
    [("dbfs:/x", "below /dbfs"), ("s3:/bucket/x", "Write s3://")],
)
def test_a_url_that_cannot_be_opened_makes_no_local_folder(tmp_path, monkeypatch, url, message):
    monkeypatch.chdir(tmp_path)
    for name in ("DATABRICKS_INSTANCE", "DATABRICKS_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(storage.StorageError, match=message), Lease(url):
        pass
    assert list(tmp_path.iterdir()) == []
    storage.write_bytes(f"./{url}", b"meant")
    assert storage.list_files(tmp_path) == {url: 5}


def test_a_client_that_cannot_start_is_named(hdfs, monkeypatch):
    def without_library(**_):
        raise OSError("Unable to load libhdfs")

    monkeypatch.setattr(pyarrow.fs, "HadoopFileSystem", without_library)
    with pytest.raises(storage.StorageError, match="hdfs:///x: Unable to load libhdfs"):
        storage.exists("hdfs:///x")


def test_a_profile_that_this_machine_lacks_is_named(s3, s3_variables):
    s3_variables(PROFILE="only-on-the-driver")
    with pytest.raises(storage.StorageError, match="Give every machine that profile"):
        storage.exists(s3)
