"""Files on a local disk, on S3 or at any fsspec URL: retried reads and all-or-nothing writes.

S3 takes its endpoint and credentials from the usual `AWS_*` variables.
"""

import contextlib
import functools
import io
import logging
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO, TypeVar

from morphtok_core.errors import MorphtokError
from morphtok_core.storage import failures, remote
from morphtok_core.storage.failures import ChangedError as ChangedError
from morphtok_core.storage.failures import NotFoundError as NotFoundError
from morphtok_core.storage.failures import StorageError as StorageError
from morphtok_core.storage.remote import PARALLEL_REQUESTS as PARALLEL_REQUESTS
from morphtok_core.storage.remote import copy as copy
from morphtok_core.storage.remote import locate as locate
from morphtok_core.storage.urls import Location as Location
from morphtok_core.storage.urls import absolute as absolute
from morphtok_core.storage.urls import has_exclusive_create as has_exclusive_create
from morphtok_core.storage.urls import is_local as is_local
from morphtok_core.storage.urls import is_s3 as is_s3
from morphtok_core.storage.urls import join as join
from morphtok_core.storage.urls import redact as redact

T = TypeVar("T")

PATIENCE = 180.0  # seconds of retries: longer than a storage server takes to restart
_FIRST_CONTACT_PATIENCE = 8.0  # before any work is at stake, silence is more likely a wrong address
_QUIET_SECONDS = 3.0  # a shorter failure is not worth a warning
_log = logging.getLogger(__name__)


def retrying(url: Location, action: Callable[[], T], patience: float | None = None) -> T:
    """Run `action` on `url` until it works. A lasting failure becomes a `StorageError`."""
    try:
        if is_local(url):
            return action()
        return _outlast_outage(url, action, PATIENCE if patience is None else patience)
    except MorphtokError:
        raise
    except Exception as error:
        if is_local(url) and not isinstance(error, OSError):
            raise
        raise failures.explain(url, error) from error


def _outlast_outage(url: Location, action: Callable[[], T], patience: float) -> T:
    import tenacity  # here, so that loading a tokenizer from a disk does not wait for it

    warned = False

    def warn(state: tenacity.RetryCallState) -> None:
        nonlocal warned
        error = state.outcome and state.outcome.exception()
        if error and not warned and (state.seconds_since_start or 0) >= _QUIET_SECONDS:
            warned = True
            # As a literal, since an executor's log does not pass through the command line.
            failure = redact(f"{url}: {failures.reason(error)}")
            _log.warning("%r; retrying for up to %.0f s.", failure, patience)

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(failures.may_pass),
        wait=tenacity.wait_random_exponential(0.1, max=8),
        stop=tenacity.stop_after_delay(patience),
        before_sleep=warn,
        reraise=True,
    )(action)


def check_reachable(url: Location) -> None:
    """Fail within seconds if an S3 URL's endpoint, credentials or bucket are wrong."""
    if is_s3(url):
        retrying(url, lambda: remote.probe_bucket(url), _FIRST_CONTACT_PATIENCE)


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
        with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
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
    return retrying(url, lambda: remote.download(url, start, end, etag))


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
        return retrying(url, lambda: open(absolute(url), "rb"))  # noqa: PTH123
    return io.BufferedReader(remote.Reader(url, etag, functools.partial(retrying, url)))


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
                retrying(url, lambda: remote.upload(str(draft), url))
    except OSError as error:
        if isinstance(error, MorphtokError):
            raise
        raise failures.explain(url if is_local(url) else tempfile.gettempdir(), error) from error


def write_bytes(url: Location, data: bytes | bytearray) -> None:
    """Create or replace a file in one step."""
    with open_writer(url) as file:
        file.write(data)


def create_bytes(url: Location, data: bytes) -> bool:
    """Write a file unless it exists. Of any number of racing callers, one gets True.

    `data` must be unique to the caller: it is how a retried request recognises its own success.
    """

    def create() -> bool:
        try:
            (_create_on_disk if is_local(url) else remote.create)(url, data)
        except FileExistsError:
            return read_bytes(url) == data
        return True

    if is_local(url):
        retrying(url, lambda: Path(absolute(url)).parent.mkdir(parents=True, exist_ok=True))
    try:
        return retrying(url, create)
    except NotFoundError:  # the rival's file came and went
        return False


def _create_on_disk(url: Location, data: bytes) -> None:
    """fsspec would look first and then write, which is a race."""
    path = Path(absolute(url))
    try:
        with path.open("xb") as file:
            file.write(data)
    except OSError as error:
        if error.errno in failures.NO_ROOM:
            path.unlink(missing_ok=True)
        raise
