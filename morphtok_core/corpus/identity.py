"""What identifies an input file or a split of it, and how a change is noticed.

From one command to the next, a file is known by its size and its *stamp*: the modification time, or
its store's version. Stored work is named after these, so what they are made of must never change.

Within a command a time cannot tell, because each node of a cluster may hold its own copy of a file.
There a file is known by its *fingerprint*: a hash of its content, or its store's version.
"""

import os
import socket
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, Protocol

import xxhash

from morphtok_core import storage
from morphtok_core.corpus import streams
from morphtok_core.corpus.faults import file_changed
from morphtok_core.corpus.splits import Fingerprint, InputFile, Split
from morphtok_core.errors import MorphtokError

_VERSION_KEYS = ("ETag", "etag", "blob_id", "mtime", "LastModified", "Last-Modified", "created")
# The driver cannot read a large corpus through, so there it hashes parts of each file.
HASHED_WHOLE_BYTES = 256 << 20
_PARTS = 16
_PART_BYTES = 64 << 10


class Stamped(Protocol):
    """A file, as a plan or a manifest lists it."""

    @property
    def source(self) -> int: ...
    @property
    def path(self) -> str: ...
    @property
    def url(self) -> str: ...
    @property
    def size(self) -> int: ...
    @property
    def stamp(self) -> str: ...


def file_info(url: str) -> dict[str, Any] | None:
    filesystem, path = storage.locate(url)
    try:
        info: dict[str, Any] = storage.retrying(url, lambda: filesystem.info(path))
    except storage.NotFoundError:
        return None
    return info


def identify(source: int, path: str, url: str, info: Mapping[str, Any]) -> InputFile:
    """Return the file with its size and stamp. `info` is what a listing said of it."""
    if storage.is_local(url):
        status = storage.retrying(url, lambda: os.stat(url))  # noqa: PTH116
        if not stat.S_ISREG(status.st_mode):
            raise MorphtokError(f"{url}: is a pipe or a device. Save its content to a file first.")
        return InputFile(source, path, url, status.st_size, str(status.st_mtime_ns))
    if info.get("size") is None:  # A web server's index page has names only.
        info = file_info(url) or {}
    if info.get("size") is None:
        raise MorphtokError(f"{storage.redact(url)}: the server gives no size. Download it first.")
    key = next((key for key in _VERSION_KEYS if info.get(key)), None)
    if key is None:
        return InputFile(source, path, url, info["size"], "")
    fingerprint = Fingerprint(key, _version(info[key]))
    return InputFile(source, path, url, info["size"], _stamp(info[key]), fingerprint=fingerprint)


def stamps(files: Iterable[Stamped]) -> dict[str, Any]:
    """Return what must stay the same for an input to count as unchanged, wherever it is moved."""
    return {f"{file.path} of input {file.source + 1}": [file.size, file.stamp] for file in files}


def split_identity(split: Split) -> tuple[object, ...]:
    """Return all that decides a split's records, apart from the options for reading them."""
    file = split.file
    return file.name, file.size, file.stamp, repr(file.layout), split.start, split.end


def content_identity(file: InputFile) -> str | None:
    """Return what shows a change that has left the size and the stamp alone, if anything does."""
    return file.fingerprint.value if file.fingerprint else None


def has_its_stamp(file: Stamped) -> bool:
    """Whether a file is still as an earlier command listed it. When in doubt, it is not."""
    if not (info := _info_if_any(file.url)):
        return False
    if storage.is_local(file.url):
        status = Path(file.url).stat()
        return (file.size, file.stamp) == (status.st_size, str(status.st_mtime_ns))
    # A listing may have given another of the store's versions than a look-up puts first.
    return file.size == info["size"] and file.stamp in map(_stamp, info.values())


def modified_at(url: str) -> float:
    """Return NaN, which is before nothing, if the time is unknown."""
    return _modified(_info_if_any(url))


def changed_at(url: str) -> float:
    """Unlike the modification time, this moves when an older file is renamed into place."""
    info = _info_if_any(url)
    if info and storage.is_local(url):
        return max(Path(url).stat().st_ctime, Path(url).lstat().st_ctime)
    return _modified(info)


def modification_times(source: str) -> dict[str, float]:
    """Folders are listed too: on a disk, their times show a file that came with an old one."""
    filesystem, path = storage.locate(source)
    listed = storage.retrying(
        source,
        lambda: (
            filesystem.find(path, withdirs=True, detail=True) or filesystem.glob(path, detail=True)
        ),
    )
    return {name: _modified(info) for name, info in dict(listed).items()}


def with_fingerprint(file: InputFile, whole: bool) -> InputFile:
    """Give a file on a disk the hash of all its content, or of parts of it."""
    if not storage.is_local(file.url):
        return file
    if streams.is_small(file):  # One read serves the hash and all the rest of planning.
        head = streams.read_range(file, 0, file.size)
        fingerprint = Fingerprint("whole", xxhash.xxh3_128_hexdigest(head), socket.gethostname())
        return replace(file, fingerprint=fingerprint, head=head)
    kind = "whole" if whole or file.size <= _PARTS * _PART_BYTES else "parts"
    return replace(file, fingerprint=Fingerprint(kind, _hash(file, kind), socket.gethostname()))


def fetched(file: InputFile) -> InputFile:
    """Return a small file with all its bytes in hand, or refuse it if it is not the planned one."""
    if len(file.head) == file.size:
        return file
    end = file.size + storage.is_local(file.url)  # One byte more shows that it has grown.
    try:
        data = storage.read_bytes(file.url, 0, end, file.etag)
    except (storage.NotFoundError, storage.ChangedError):
        raise file_changed(file.name) from None
    if len(data) != file.size:
        raise file_changed(file.name)
    if file.fingerprint and file.fingerprint.kind == "whole":
        if xxhash.xxh3_128_hexdigest(data) != file.fingerprint.value:
            raise file_changed(file.name)
    elif not file.etag:
        _check(file)
    return replace(file, head=data)


@contextmanager
def unchanged(split: Split) -> Iterator[Split]:
    """Give the split to read. Refuse a file that is not the planned one, before or afterwards."""
    file = split.file
    if streams.is_small(file):
        yield replace(split, file=fetched(file))
        return
    # On S3 every read asks for the planned ETag.
    before = None if file.etag else _check(file)
    try:
        yield split
    except MorphtokError:
        _check(file, before)  # A file that is being replaced looks damaged.
        raise
    _check(file, before)


def _check(file: InputFile, before: tuple[int, ...] | None = None) -> tuple[int, ...] | None:
    """Return the status of a file on a disk. `before` is what an earlier check returned."""
    planned = file.fingerprint
    if not storage.is_local(file.url):
        info = file_info(file.url)
        version = info and planned and info.get(planned.kind)
        replaced = planned and version and _version(version) != planned.value
        if not info or info.get("size") != file.size or replaced:
            raise file_changed(file.name)
        return None
    try:
        now = storage.retrying(file.url, lambda: os.stat(file.url))  # noqa: PTH116
    except storage.NotFoundError:
        raise file_changed(file.name) from None
    status = (now.st_mtime_ns, now.st_ctime_ns, now.st_ino)
    if now.st_size != file.size:
        raise file_changed(file.name)
    if planned is None or status == before:
        return status
    if planned.kind == "parts":
        # The hash may miss a change, so the time must hold wherever it can be compared.
        times = [before[0]] if before else []
        times += [int(file.stamp)] if planned.host == socket.gethostname() else []
        if any(time != now.st_mtime_ns for time in times):
            raise file_changed(file.name)
    if _hash(file, planned.kind) != planned.value:
        raise file_changed(file.name)
    return status


def _hash(file: InputFile, kind: str) -> str:
    last, digest = file.size - _PART_BYTES, xxhash.xxh3_128()
    spread = (last * part // (_PARTS - 1) for part in range(_PARTS))

    def read() -> None:
        with open(file.url, "rb") as reader:  # noqa: PTH123
            for start in range(0, file.size, _PART_BYTES) if kind == "whole" else spread:
                reader.seek(start)
                digest.update(reader.read(_PART_BYTES))

    storage.retrying(file.url, read)
    return digest.hexdigest()


def _info_if_any(url: str) -> dict[str, Any]:
    try:
        return file_info(url) or {}
    except storage.StorageError:
        return {}


def _modified(info: Mapping[str, Any]) -> float:
    time = info.get("mtime", info.get("LastModified"))
    if isinstance(time, datetime | int | float):
        return time.timestamp() if isinstance(time, datetime) else time
    return 0 if info.get("type") == "directory" else float("nan")


def _stamp(version: object) -> str:
    return str(version).strip('"')


def _version(value: object) -> str:
    """Return a version in one spelling, since a listing and a look-up may give different ones."""
    if isinstance(value, datetime | float):
        return f"{value.timestamp() if isinstance(value, datetime) else value:.6f}"
    return str(value).removeprefix("W/").strip('"')
