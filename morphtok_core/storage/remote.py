"""Requests to S3 and other fsspec stores, and the quirks of each. The caller repeats failures."""

import contextlib
import errno
import functools
import io
from collections.abc import Callable
from typing import Any

from morphtok_core.storage.failures import (
    PRECONDITION_FAILED,
    ChangedError,
    StorageError,
    explain,
    http_status,
    may_pass,
    reason,
)
from morphtok_core.storage.urls import (
    Location,
    absolute,
    has_exclusive_create,
    is_local,
    is_s3,
    redact,
    spelt_out,
)

PARALLEL_REQUESTS = 32  # enough that a process waits for its own CPU, and not for the network
_RANGE_PAST_END = 416
_LARGEST_COPY = 5 * 10**9  # bytes that S3 copies in one request
_COPIED_PART = 1 << 30
# Some servers are silent while they copy, and s3fs waits only 15 seconds for an answer.
_QUICK_COPY, _COPY_SECONDS = 50 << 20, 600


def locate(url: Location, **options: Any) -> tuple[Any, str]:
    """Return the fsspec file system that holds `url`, and the path on it."""
    import fsspec

    if is_local(url):
        return fsspec.filesystem("file"), absolute(url)
    if "://" not in (url := spelt_out(url)):  # fsspec would take it for a local path
        start = url.partition("/")[0]
        raise StorageError(f"{start}/ lacks a slash. Write {start}//, or ./{start}/ for a folder.")
    if has_exclusive_create(url):  # Cached listings hide the files that other processes write.
        options["use_listings_cache"] = False
    try:
        filesystem, path = fsspec.core.url_to_fs(url, **options)
    except (ImportError, TypeError, ValueError) as error:  # no client, or one that lacks options
        fix = " On Databricks, give the path below /dbfs." if url.startswith("dbfs:") else ""
        message = f"{url}: cannot open this kind of URL: {reason(error)}.{fix}"
        raise StorageError(redact(message)) from error
    except OSError as error:  # Some clients connect at once, and HDFS's loads a library.
        if may_pass(error):
            raise
        raise explain(url, error) from error
    if is_s3(url):
        # botocore sends each request, such as one part of an upload, up to five times. s3fs's
        # five rounds of that would keep a silent server for twice as long as our patience.
        filesystem.retries = 2
        connections = {"max_pool_connections": PARALLEL_REQUESTS}  # botocore would keep to ten
        filesystem.config_kwargs = connections | filesystem.config_kwargs
        if path.partition("/")[0].endswith("--x-s3"):
            filesystem._find = functools.partial(_find_without_stem, filesystem)
    return filesystem, path


def _find_without_stem(filesystem: Any, *arguments: Any, prefix: str = "", **options: Any) -> Any:
    """A glob lists `part-*` by its stem, but a directory bucket lists only whole folders."""
    return type(filesystem)._find(filesystem, *arguments, **options)


def probe_bucket(url: Location) -> None:
    """List one key, in a single attempt: botocore's pauses alone can add up to 15 seconds."""
    # Any distinct option gives an instance of its own, which other requests never get.
    filesystem, path = locate(url, max_concurrency=1)
    filesystem.retries = 1
    filesystem.config_kwargs = filesystem.config_kwargs | {"retries": {"total_max_attempts": 1}}
    bucket, key, _ = filesystem.split_path(path)
    folder = key and key.rstrip("/") + "/"  # A directory bucket takes no other prefix.
    try:
        filesystem.call_s3("list_objects_v2", Bucket=bucket, Prefix=folder, MaxKeys=1)
    except FileNotFoundError as error:
        message = f"{url}: there is no bucket {bucket}. Create it first."
        raise StorageError(redact(message)) from error


def download(url: Location, start: int, end: int | None, etag: str | None) -> bytes:
    """Return a range of a file, and fetch no other bytes."""
    try:
        return _get_object(url, start, end, etag) if is_s3(url) else _cat_file(url, start, end)
    except Exception as error:
        if http_status(error) == _RANGE_PAST_END:
            return b""  # as a disk answers
        raise


def upload(draft: str, url: Location) -> None:
    filesystem, path = locate(url)
    limits = {"chunksize": 32 << 20, "max_concurrency": 3} if is_s3(url) else {}
    filesystem.put_file(draft, path, **limits)


def copy(source: Location, target: Location, confirm: Callable[[], None]) -> None:
    """Copy within one store. On S3, the request that makes `target` appear needs `source`.

    Above 5 GB there is no such request, and `confirm` is called just before the last one.
    """
    filesystem, path = locate(source)
    target_path = locate(target)[1]
    if not is_s3(source):
        filesystem.cp_file(path, target_path)
        return
    if (size := filesystem.size(path)) > _QUICK_COPY:
        filesystem, _ = locate(source, max_concurrency=2)  # an instance of its own, as for a probe
        filesystem.read_timeout = _COPY_SECONDS
    # Not s3fs's copy, which goes in parts from 150 MiB on, and leaves them behind if it fails.
    original, new = (
        dict(zip(("Bucket", "Key"), filesystem.split_path(each), strict=False))
        for each in (path, target_path)
    )
    if size <= _LARGEST_COPY:
        filesystem.call_s3("copy_object", CopySource=original, **new)
        return
    new["UploadId"] = filesystem.call_s3("create_multipart_upload", **new)["UploadId"]
    try:
        parts = []
        for number, start in enumerate(range(0, size, _COPIED_PART), 1):
            span = f"bytes={start}-{min(start + _COPIED_PART, size) - 1}"
            part = {"CopySource": original, "CopySourceRange": span, "PartNumber": number}
            answer = filesystem.call_s3("upload_part_copy", **part, **new)
            parts.append({"PartNumber": number, "ETag": answer["CopyPartResult"]["ETag"]})
        confirm()
        filesystem.call_s3("complete_multipart_upload", MultipartUpload={"Parts": parts}, **new)
    except BaseException:
        with contextlib.suppress(Exception):
            filesystem.call_s3("abort_multipart_upload", **new)
        raise


def create(url: Location, data: bytes) -> None:
    """Write a new file, or raise `FileExistsError`."""
    filesystem, path = locate(url)
    try:
        filesystem.pipe_file(path, data, mode="create")
    except FileNotFoundError as error:
        message = f"{url}: its bucket or folder does not exist. Create it first."
        raise StorageError(redact(message)) from error
    except OSError as error:
        # s3fs gives EINVAL for SeaweedFS's "it exists", and also for any malformed request.
        invalid = error.errno == errno.EINVAL
        if http_status(error) == PRECONDITION_FAILED or (invalid and filesystem.exists(path)):
            raise FileExistsError(path) from error
        if invalid:
            fix = "Check that the server and the bucket's policy allow writes with If-None-Match."
            message = f"{url}: the server refused to create it: {reason(error)}. {fix}"
            raise StorageError(redact(message)) from error
        raise


class Reader(io.RawIOBase):
    """An open file whose every read goes through `retry`."""

    def __init__(self, url: Location, etag: str | None, retry: Callable[..., Any]) -> None:
        filesystem, path = locate(url)
        self._retry = retry
        self._file = retry(lambda: filesystem.open(path, "rb", block_size=8 << 20))
        # From here on, s3fs asks for the ETag that it found.
        if etag and is_s3(url) and _quoted(self._file.details["ETag"]) != _quoted(etag):
            raise ChangedError.at(url)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._file.seek(offset, whence)
        return self.tell()

    def tell(self) -> int:
        return int(self._file.tell())

    def readinto(self, buffer: Any) -> int:
        data = self._retry(lambda: self._file.read(len(buffer)))
        buffer[: len(data)] = data
        return len(data)


def _get_object(url: Location, start: int, end: int | None, etag: str | None) -> bytes:
    """s3fs's `cat_file` takes no ETag, and may piece a file together from two versions."""
    from fsspec.asyn import sync

    filesystem, path = locate(url)
    bucket, key, version = filesystem.split_path(path)
    request = {"Bucket": bucket, "Key": key}
    if version:
        request["VersionId"] = version
    if start or end is not None:
        request["Range"] = f"bytes={start}-{'' if end is None else end - 1}"
    if etag:
        request["IfMatch"] = _quoted(etag)
    response = filesystem.call_s3("get_object", **request)

    async def read() -> bytes:
        with contextlib.closing(response["Body"]) as body:
            if etag and _quoted(response.get("ETag", etag).removeprefix("W/")) != _quoted(etag):
                raise ChangedError.at(url)  # the server ignored the condition
            return bytes(await body.read())

    return bytes(sync(filesystem.loop, read))


def _cat_file(url: Location, start: int, end: int | None) -> bytes:
    from fsspec.implementations.arrow import ArrowFSWrapper
    from fsspec.implementations.cached import CachingFileSystem

    filesystem, path = locate(url)
    # fsspec's generic `cat_file` reads 5 MiB past each range. Asynchronous stores and caches
    # do not, and refuse the argument.
    exact = filesystem.async_impl or isinstance(filesystem, CachingFileSystem)
    options: dict[str, object] = {} if exact else {"cache_type": "none"}
    if isinstance(filesystem, ArrowFSWrapper):  # HDFS: a range from 0 would fail on a bare stream.
        options["seekable"] = True
    return bytes(filesystem.cat_file(path, start=start or None, end=end, **options))


def _quoted(etag: str) -> str:
    return '"' + etag.strip('"') + '"'
