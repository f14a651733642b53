"""Files on a local disk, on S3 or at any fsspec URL: retried reads and all-or-nothing writes.

S3 takes its endpoint and credentials from the usual `AWS_*` variables.
"""

import contextlib
import errno
import io
import os
import random
import re
import shutil
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from morphtok_core.errors import MorphtokError

Location = str | os.PathLike[str]
T = TypeVar("T")

PATIENCE = 180.0  # seconds of retries: longer than a storage server takes to restart
_FIRST_CONTACT_PATIENCE = 8.0  # before any work is at stake, silence is more likely a wrong address
_LONGEST_PAUSE = 8.0
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_S3_HINT = "Check AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."


class StorageError(MorphtokError):
    """A file could not be reached, read or written."""


class NotFoundError(StorageError, FileNotFoundError):
    pass


class ChangedError(StorageError):
    """A file is no longer the one that the caller set out to read."""

    @classmethod
    def at(cls, url: Location) -> "ChangedError":
        fix = "Wait until nothing writes to it, and repeat the command."
        return cls(redact(f"{url}: was replaced while this command was using it. {fix}"))


def is_local(url: Location) -> bool:
    return "://" not in str(url).removeprefix("file://")


def absolute(url: Location) -> str:
    """Return a form of `url` that means the same to an executor, whatever its working folder."""
    if is_local(url):
        return os.path.abspath(Path(str(url).removeprefix("file://")).expanduser())  # noqa: PTH100
    return str(url).rstrip("/")


def join(url: Location, *names: str) -> str:
    return "/".join([str(url).rstrip("/"), *names])


def redact(text: Location) -> str:
    """Drop the password and the query, which may be a signature, of every URL in `text`."""
    text = re.sub(r"(?<=://)[^/\s]*@", "", str(text))
    return re.sub(r"(https?://[^\s?'\"]*)\?[^\s'\"]*", r"\1", text)


def locate(url: Location) -> tuple[Any, str]:
    """Return the fsspec file system that holds `url`, and the path on it."""
    import fsspec

    if is_local(url):
        return fsspec.filesystem("file"), absolute(url)
    # Cached listings hide the files that other processes write.
    options: dict[str, Any] = {"use_listings_cache": False} if _is_s3(url) else {}
    try:
        filesystem, path = fsspec.core.url_to_fs(str(url), **options)
    except (ImportError, ValueError) as error:
        raise StorageError(redact(f"{url}: cannot open this kind of URL: {error}")) from error
    if _is_s3(url):  # `retrying` does the retries, with jitter and a deadline
        filesystem.retries = 1
        filesystem.config_kwargs["retries"] = {"total_max_attempts": 1}
    return filesystem, path


def retrying(url: Location, action: Callable[[], T], patience: float | None = None) -> T:
    """Run `action` on `url` until it works. A lasting failure becomes a `StorageError`."""
    patience = PATIENCE if patience is None else patience
    deadline, pause, warned = time.monotonic() + patience, 0.1, False
    while True:
        try:
            return action()
        except (MorphtokError, FileExistsError):
            raise
        except Exception as error:
            if is_local(url) and not isinstance(error, OSError):
                raise
            if is_local(url) or not _may_pass(error) or time.monotonic() > deadline:
                raise _explain(url, error) from error
            if pause > 2 and not warned:
                warned = True
                print(redact(f"{url}: {error}; retrying for {patience:.0f} s"), file=sys.stderr)
        time.sleep(random.uniform(pause / 2, pause))
        pause = min(2 * pause, _LONGEST_PAUSE)


def check_reachable(url: Location) -> None:
    """Fail within seconds if an S3 URL's endpoint, credentials or bucket are wrong."""
    if _is_s3(url):
        filesystem, path = locate(url)
        bucket, key, _ = filesystem.split_path(path)
        query = {"Bucket": bucket, "Prefix": key, "MaxKeys": 1}
        try:
            retrying(
                url, lambda: filesystem.call_s3("list_objects_v2", **query), _FIRST_CONTACT_PATIENCE
            )
        except NotFoundError as error:
            raise StorageError(f"{url}: there is no bucket {bucket}. Create it first.") from error


def exists(url: Location) -> bool:
    filesystem, path = locate(url)
    try:
        retrying(url, lambda: filesystem.info(path))
    except NotFoundError:
        return False
    return True


def list_files(url: Location) -> dict[str, int]:
    """Return the size of every file below the folder `url`, by relative path, in order."""
    filesystem, path = locate(url)
    prefix = path.rstrip("/") + "/"
    found = retrying(url, lambda: filesystem.find(prefix, detail=True))
    return {
        name.removeprefix(prefix): entry["size"]
        for name, entry in sorted(found.items())
        if name.startswith(prefix) and not name.endswith("/")
    }


def remove(url: Location) -> None:
    """Remove a file, or a folder with all it holds. It need not exist."""
    filesystem, path = locate(url)

    def remove_file(name: str) -> None:
        with contextlib.suppress(NotFoundError):
            retrying(url, lambda: filesystem.rm_file(name))

    # Not fsspec's `rm`, which takes `[`, `?` and `*` in a name for a pattern.
    if not is_local(url):
        with ThreadPoolExecutor(16) as pool:
            list(pool.map(remove_file, [join(path, name) for name in list_files(url)] or [path]))
    elif Path(path).is_dir() and not Path(path).is_symlink():
        retrying(url, lambda: shutil.rmtree(path))
    else:
        remove_file(path)


def read_bytes(
    url: Location, start: int = 0, end: int | None = None, etag: str | None = None
) -> bytes:
    """Read a file, or a range of it. `etag` is as for `open_reader`."""
    if is_local(url):  # importing fsspec would double the time to load a tokenizer
        with open_reader(url) as file:
            if start:
                file.seek(start)
            return retrying(url, lambda: file.read(-1 if end is None else end - start))
    if end is not None and end <= start:
        return b""  # S3 answers an empty range with the whole object
    filesystem, path = locate(url)
    if _is_s3(url):
        return retrying(url, lambda: _get_object(url, start, end, etag))
    return bytes(retrying(url, lambda: filesystem.cat_file(path, start=start or None, end=end)))


def read_into(url: Location, start: int, buffer: memoryview) -> None:
    """Fill `buffer` with the bytes from `start` on, sparing a copy on a local disk."""
    if is_local(url):
        with open_reader(url) as file:
            file.seek(start)
            count = retrying(url, lambda: file.readinto(buffer))
    else:
        data = read_bytes(url, start, start + len(buffer))
        count = len(data)
        buffer[:count] = data
    if count < len(buffer):
        raise StorageError(redact(f"{url}: is damaged: it is shorter than when it was written."))


def open_reader(url: Location, etag: str | None = None) -> io.BufferedReader:
    """Open a file for reading and seeking. Reads of a remote file are retried.

    On S3, only the object with `etag` is read, and another raises `ChangedError`. Other stores
    ignore it.
    """
    if is_local(url):
        return retrying(url, lambda: Path(absolute(url)).open("rb"))
    return io.BufferedReader(_RemoteReader(url, etag))


@contextlib.contextmanager
def open_writer(url: Location) -> Iterator[BinaryIO]:
    """Write a file that appears whole when the block ends, or not at all if it raises."""
    try:
        if is_local(url):
            target = Path(absolute(url))
            target.parent.mkdir(parents=True, exist_ok=True)
            draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
            try:
                with draft.open("wb") as file:
                    yield file
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)
        else:
            # s3fs publishes a half-written stream when it is closed, so upload finished files only.
            with tempfile.TemporaryDirectory(prefix="morphtok-") as folder:
                draft = Path(folder, "draft")
                with draft.open("wb") as file:
                    yield file
                filesystem, path = locate(url)
                limits = {"chunksize": 32 << 20, "max_concurrency": 3} if _is_s3(url) else {}
                retrying(url, lambda: filesystem.put_file(str(draft), path, **limits))
    except OSError as error:
        if isinstance(error, MorphtokError):
            raise
        raise _explain(url if is_local(url) else tempfile.gettempdir(), error) from error


def write_bytes(url: Location, data: bytes | bytearray) -> None:
    """Create or replace a file in one step."""
    with open_writer(url) as file:
        file.write(data)


def create_bytes(url: Location, data: bytes) -> bool:
    """Write a file unless it exists. Of any number of racing callers, one gets True.

    `data` must be unique to the caller: it is how a retried request recognises its own success.
    """
    filesystem, path = locate(url)

    def create() -> bool:
        try:
            if is_local(url):  # fsspec would look first and then write, which is a race.
                with Path(path).open("xb") as file:
                    file.write(data)
            else:
                filesystem.pipe_file(path, data, mode="create")
        except OSError as error:
            if isinstance(error, FileExistsError) or error.errno == errno.EINVAL:  # SeaweedFS
                return read_bytes(url) == data
            if is_local(url) and error.errno in _NO_ROOM:
                Path(path).unlink(missing_ok=True)
            raise
        return True

    if is_local(url):
        retrying(url, lambda: Path(path).parent.mkdir(parents=True, exist_ok=True))
    try:
        return retrying(url, create)
    except NotFoundError:  # the rival's file came and went
        return False


class _RemoteReader(io.RawIOBase):
    def __init__(self, url: Location, etag: str | None) -> None:
        filesystem, path = locate(url)
        self._url = url
        self._file = retrying(url, lambda: filesystem.open(path, "rb", block_size=8 << 20))
        # From here on, s3fs asks for the ETag that it found.
        if etag and _is_s3(url) and self._file.details["ETag"].strip('"') != etag.strip('"'):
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
        data = retrying(self._url, lambda: self._file.read(len(buffer)))
        buffer[: len(data)] = data
        return len(data)


def _get_object(url: Location, start: int, end: int | None, etag: str | None) -> bytes:
    from fsspec.asyn import sync

    filesystem, path = locate(url)
    bucket, key, version = filesystem.split_path(path)
    request = {"Bucket": bucket, "Key": key}
    if version:
        request["VersionId"] = version
    if start or end is not None:
        request["Range"] = f"bytes={start}-{'' if end is None else end - 1}"
    if etag:
        request["IfMatch"] = '"' + etag.strip('"') + '"'
    body = filesystem.call_s3("get_object", **request)["Body"]

    async def download() -> bytes:
        with contextlib.closing(body):
            return bytes(await body.read())

    return bytes(sync(filesystem.loop, download))


def _is_s3(url: Location) -> bool:
    return str(url).startswith(("s3://", "s3a://"))


def _status(error: BaseException | None) -> int | None:
    """Return the HTTP status behind an error, if a server answered."""
    while error is not None:
        response = getattr(error, "response", None)
        if isinstance(response, dict):  # botocore
            status = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
        else:  # aiohttp, or the Hugging Face client
            status = getattr(error, "status", None) or getattr(response, "status_code", None)
        if isinstance(status, int):
            return status
        error = error.__cause__
    return None


def _may_pass(error: BaseException) -> bool:
    """Tell an outage or throttling, which waiting cures, from a refusal."""
    if status := _status(error):
        return status >= 500 or status in (408, 409, 429)
    names = " ".join(kind.__name__ for kind in type(error).__mro__)
    return re.search("Connect|Timeout|Payload|Incomplete|HTTPClient|Streaming", names) is not None


def _explain(url: Location, error: Exception) -> StorageError:
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return NotFoundError(redact(f"{url}: no such file or folder"))
    if _status(error) == 412:
        return ChangedError.at(url)
    reason = str(getattr(error, "strerror", None) or error).rstrip(".")
    if getattr(error, "errno", None) in _NO_ROOM:
        hint = "Make room and repeat the command: finished work is kept."
    else:
        hint = _S3_HINT if _is_s3(url) else ""
    return StorageError(redact(f"{url}: {reason}. {hint}").strip())
