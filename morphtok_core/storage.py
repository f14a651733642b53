"""Local paths and fsspec URLs behind the same few calls."""

import os
import uuid
from pathlib import Path
from typing import Any

Location = str | os.PathLike[str]


def is_local(url: Location) -> bool:
    text = os.fspath(url)
    return "://" not in text or text.startswith("file://")


def join(url: Location, *names: str) -> str:
    return "/".join([os.fspath(url).rstrip("/"), *names])


def filesystem(url: Location) -> tuple[Any, str]:
    """Return the fsspec file system of `url` and the path inside it."""
    import fsspec  # Deferred: loading a local tokenizer should not pay for it.

    text = os.fspath(url)
    # Cached listings would hide keys that other processes have just written.
    options = {} if is_local(text) else {"use_listings_cache": False}
    fs, path = fsspec.core.url_to_fs(text, **options)
    return fs, path


def _local_path(url: Location) -> Path:
    return Path(os.fspath(url).removeprefix("file://")).expanduser()


def exists(url: Location) -> bool:
    if is_local(url):
        return _local_path(url).exists()
    fs, path = filesystem(url)
    return bool(fs.exists(path))


def read_bytes(url: Location) -> bytes:
    if is_local(url):
        return _local_path(url).read_bytes()
    fs, path = filesystem(url)
    return bytes(fs.cat_file(path))


def write_bytes(url: Location, data: bytes) -> None:
    """Write a whole file, so that readers see all of it or none."""
    if not is_local(url):
        fs, path = filesystem(url)
        fs.pipe_file(path, data)
        return
    target = _local_path(url)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.{uuid.uuid4().hex}.tmp")
    try:
        partial.write_bytes(data)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
