"""Storage, on a disk and on the S3 server."""

import http.server
import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import s3fs
from fsspec.implementations.local import LocalFileSystem

from morphtok_core import storage
from morphtok_core.shards.checksums import checksum_bytes, checksum_file


@pytest.fixture(params=["disk", "s3"])
def folder(request, tmp_path):
    base = request.getfixturevalue("s3") if request.param == "s3" else tmp_path
    return storage.join(base, "año [1]")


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


def test_secrets_in_urls_are_dropped():
    text = "ftp://me:p%40ss@host/a and https://host/b.gz?X-Amz-Signature=1 and s3://b/part-?.gz"
    assert storage.redact(text) == "ftp://host/a and https://host/b.gz and s3://b/part-?.gz"


def test_slow_down_is_retried_and_a_refusal_is_not(s3_variables, monkeypatch):
    error = "<Error><Code>{0}</Code><Message>{0}</Message></Error>".format
    answers = [(503, error("SlowDown"))] * 3 + [(200, "data"), (403, error("AccessDenied"))]

    class Throttling(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = answers.pop(0) if answers else (503, error("SlowDown"))
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Throttling) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        s3_variables(ENDPOINT_URL=address, ENDPOINT_URL_S3=address)
        s3_variables(ACCESS_KEY_ID="test", SECRET_ACCESS_KEY="test")
        assert storage.read_bytes("s3://bucket/key", 0, 4) == b"data"
        with pytest.raises(storage.StorageError, match=r"AccessDenied.*AWS_ACCESS_KEY_ID"):
            storage.read_bytes("s3://bucket/key", 0, 4)
        monkeypatch.setattr(storage, "PATIENCE", 0.2)
        with pytest.raises(storage.StorageError, match="SlowDown"):
            storage.read_bytes("s3://bucket/key", 0, 4)
        server.shutdown()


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
