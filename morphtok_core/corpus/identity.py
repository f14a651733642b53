"""Noticing that an input file is no longer the one that was planned.

A modification time cannot tell, because each node of a cluster may hold its own copy of a file.
So a file on a disk is known by a hash of its content, and a remote one by its store's version.
"""

import os
import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from typing import Any

import xxhash

from morphtok_core import storage
from morphtok_core.corpus import streams
from morphtok_core.corpus.faults import file_changed
from morphtok_core.corpus.splits import Fingerprint, InputFile, Split
from morphtok_core.errors import MorphtokError

VERSION_KEYS = ("ETag", "etag", "blob_id", "mtime", "LastModified", "Last-Modified", "created")
# The driver cannot read a large corpus through, so there it hashes parts of each file.
HASHED_WHOLE_BYTES = 256 << 20
_PARTS = 16
_PART_BYTES = 64 << 10


def file_info(url: str) -> dict[str, Any] | None:
    filesystem, path = storage.locate(url)
    try:
        info: dict[str, Any] = storage.retrying(url, lambda: filesystem.info(path))
    except storage.NotFoundError:
        return None
    return info


def remote_fingerprint(info: Mapping[str, Any]) -> Fingerprint | None:
    key = next((key for key in VERSION_KEYS if info.get(key)), None)
    return Fingerprint(key, _version(info[key])) if key else None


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


def _version(value: object) -> str:
    """Return a version in one spelling, since a listing and a look-up may give different ones."""
    if isinstance(value, datetime | float):
        return f"{value.timestamp() if isinstance(value, datetime) else value:.6f}"
    return str(value).removeprefix("W/").strip('"')
