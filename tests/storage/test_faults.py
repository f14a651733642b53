"""Storage against servers on loopback that throttle, refuse, and count what they send."""

import collections
import http.server
import json
import random
import re
import socket
import threading
from urllib.parse import parse_qs, urlsplit

import pytest
import s3fs
from huggingface_hub import HfFileSystem, constants

from morphtok_core import storage
from morphtok_core.corpus import ReadOptions, plan_corpus

KEY = "s3://bucket/key"


def refusal(status, code):
    return status, f"<Error><Code>{code}</Code><Message>{code}</Message></Error>"


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def respond(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, body = self.server.answer(self)
        if status is None:  # Hang up, as a server that restarts does.
            self.close_connection = True
            return
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", '"tag"')
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = respond

    def log_message(self, *_):
        pass


@pytest.fixture
def loopback_only(monkeypatch):
    """Fail before a client that has missed its setting reaches the real service."""
    look_up = socket.getaddrinfo

    def guarded(host, *arguments, **options):
        assert host == "127.0.0.1"
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)


@pytest.fixture
def server(monkeypatch, loopback_only):
    """Stands for S3 and the hub. Its `answer` takes a request, and gives a status and a body."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        server.url = f"http://127.0.0.1:{server.server_port}"
        for name in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"):
            monkeypatch.setenv(name, server.url)
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            monkeypatch.setenv(name, "test")
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        downloads = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", downloads)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        s3fs.S3FileSystem.clear_instance_cache()
        HfFileSystem.clear_instance_cache()
        yield server
        s3fs.S3FileSystem.clear_instance_cache()
        HfFileSystem.clear_instance_cache()
        server.shutdown()


def test_an_outage_is_waited_out_with_one_warning(server, monkeypatch, caplog):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")  # so that the outage outlasts botocore's retries
    monkeypatch.setattr(storage, "_QUIET_SECONDS", 0, raising=False)
    answers = [refusal(500, "InternalError")] * 3 + [(200, "data")]
    server.answer = lambda _: answers.pop(0)
    assert storage.read_bytes(KEY, 0, 4) == b"data"
    assert caplog.messages == [f"'{KEY}: InternalError'; retrying for up to 180 s."]


def test_throttling_that_outlasts_our_patience_is_named(server, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    monkeypatch.setattr(storage, "PATIENCE", 0.2)
    server.answer = lambda _: refusal(503, "SlowDown")
    with pytest.raises(storage.StorageError, match=r"SlowDown\. The server is busy"):
        storage.read_bytes(KEY, 0, 4)


@pytest.mark.parametrize(("status", "code"), [(403, "AccessDenied"), (501, "NotImplemented")])
def test_a_refusal_is_not_retried(server, status, code):
    answers = [refusal(status, code), (200, "data")]
    server.answer = lambda _: answers.pop(0)
    with pytest.raises(storage.StorageError, match=f"{code}.*AWS_ACCESS_KEY_ID"):
        storage.read_bytes(KEY, 0, 4)


def test_first_contact_is_not_prolonged_by_botocore(server, monkeypatch):
    monkeypatch.setattr(storage, "_FIRST_CONTACT_PATIENCE", 0)
    requests = []
    server.answer = lambda request: requests.append(request) or refusal(503, "SlowDown")
    with pytest.raises(storage.StorageError, match="SlowDown"):
        storage.check_reachable(KEY)
    assert len(requests) == 1


def test_a_throttled_part_is_sent_again_alone(server):
    seen = collections.Counter()
    faults = {"2": [refusal(503, "SlowDown")], "3": [refusal(500, "InternalError")]}

    def answer(request):
        (part,) = parse_qs(urlsplit(request.path).query).get("partNumber", [request.command])
        seen[part] += 1
        if faults.get(part):
            return faults[part].pop()
        return 200, "<Result><UploadId>1</UploadId></Result>" * (request.command == "POST")

    server.answer = answer
    storage.check_reachable(KEY)  # Its single attempt must not become everyone's.
    storage.write_bytes(KEY, bytes(65 << 20))
    assert seen == {"GET": 1, "POST": 2, "1": 1, "2": 2, "3": 2}


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (refusal(400, "InvalidRequest"), "refused to create it: InvalidRequest"),
        (refusal(400, "InvalidArgument"), "refused to create it: InvalidArgument"),
        (refusal(411, "MissingContentLength"), "refused to create it: MissingContentLength"),
        (refusal(404, "NoSuchBucket"), "bucket or folder does not exist"),
    ],
)
def test_a_refused_creation_is_not_taken_for_a_rival(server, answer, message):
    missing = refusal(404, "NoSuchKey")
    server.answer = lambda request: answer if request.command == "PUT" else missing
    with pytest.raises(storage.StorageError, match=message):
        storage.create_bytes(KEY, b"mine")


@pytest.mark.parametrize(
    ("answer", "stored", "won"),
    [
        (refusal(412, "PreconditionFailed"), (200, "theirs"), False),
        (refusal(412, "PreconditionFailed"), (200, "mine"), True),  # an earlier attempt got through
        (refusal(412, "PreconditionFailed"), refusal(404, "NoSuchKey"), False),
        (refusal(400, "InvalidRequest"), (200, "theirs"), False),
    ],
)
def test_a_key_that_exists_decides_a_creation(server, answer, stored, won):
    server.answer = lambda request: answer if request.command == "PUT" else stored
    assert storage.create_bytes(KEY, b"mine") == won


@pytest.mark.parametrize(
    "url", ["hf://datasets/us/corpus/a.parquet", "{}/datasets/us/corpus/resolve/main/a.parquet"]
)
def test_only_the_ranges_asked_for_are_downloaded(server, url):
    data, sent = random.Random(0).randbytes(1 << 20), []

    def answer(request):
        if "/resolve/" in request.path:
            first, last = map(int, re.findall(r"\d+", request.headers["Range"]))
            sent.append(len(data[first : last + 1]))
            return 206, data[first : last + 1]
        files = [{"type": "file", "path": "a.parquet", "size": len(data), "oid": "0"}]
        lists_files = re.search("/tree/|/paths-info/", request.path)
        return 200, json.dumps(files if lists_files else {"id": "us/corpus"})

    server.answer = answer
    for start in (0, 5_000, 900_000):
        found = storage.read_bytes(url.format(server.url), start, start + 1000)
        assert found == data[start : start + 1000]
    assert sent == [1000] * 3


def test_a_hub_that_hangs_up_is_asked_again(server):
    hang_ups = [(None, "")] * 2

    def answer(request):
        if "/resolve/" in request.path:
            return 206, "data"
        files = [{"type": "file", "path": "a.txt", "size": 4, "oid": "0"}]
        lists_files = re.search("/tree/|/paths-info/", request.path)
        return (
            hang_ups.pop() if hang_ups else (200, json.dumps(files if lists_files else {"id": ""}))
        )

    server.answer = answer
    assert storage.read_bytes("hf://datasets/us/corpus/a.txt", 0, 4) == b"data"
    assert not hang_ups


@pytest.mark.parametrize(
    ("kind", "members", "is_retried"),
    [
        ("HttpError", {"code": 503}, True),  # gcsfs
        ("HttpError", {"code": 429}, True),
        ("HttpError", {"code": 401}, False),
        ("ProxyError", {}, True),
        ("ServiceResponseError", {}, True),  # Azure
        ("NetworkError", {}, True),  # httpx, as the base of ReadError
        ("UnsupportedProtocol", {}, False),
    ],
)
def test_each_client_s_outage_is_retried(kind, members, is_retried):
    failures = [type(kind, (Exception,), members)()]

    def request():
        if failures:
            raise failures.pop()
        return "data"

    if is_retried:
        assert storage.retrying("gs://bucket/key", request) == "data"
    else:
        with pytest.raises(storage.StorageError, match=kind):
            storage.retrying("gs://bucket/key", request)


@pytest.mark.parametrize("source", ["es", "es/part-1.txt", "es/part-*.txt", "e*/**"])
def test_a_directory_bucket_is_listed_only_by_whole_folders(server, source):
    bucket, key = "corpora--use1-az4--x-s3", "es/part-1.txt"

    def answer(request):
        address = urlsplit(request.path)
        query = {name: value for name, (value,) in parse_qs(address.query, True).items()}
        if "session" in query:
            fields = dict.fromkeys(["AccessKeyId", "SecretAccessKey", "SessionToken"], "test")
            fields["Expiration"] = "2999-01-01T00:00:00Z"
            credentials = "".join(f"<{name}>{value}</{name}>" for name, value in fields.items())
            return 200, f"<Result><Credentials>{credentials}</Credentials></Result>"
        if "list-type" not in query:
            found = address.path in (f"/{bucket}/{key}", f"/{bucket}")
            return (200, "hola") if found else refusal(404, "NoSuchKey")
        if query["prefix"] and not query["prefix"].endswith("/"):
            return refusal(400, "InvalidRequest")
        entry = f"<Contents><Key>{key}</Key><Size>4</Size><ETag>tag</ETag></Contents>"
        return 200, f"<Result>{entry * key.startswith(query['prefix'])}</Result>"

    server.answer = answer
    files = plan_corpus([f"s3://{bucket}/{source}"], ReadOptions()).files
    assert [file.url for file in files] == [f"s3://{bucket}/{key}"]
