"""Telling a file that has changed from one that a later release only reads otherwise.

`finished` is the manifest's modification time. When in doubt, a file counts as changed.
"""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from morphtok_core import storage
from morphtok_core.shards.manifest import InputEntry, Manifest
from morphtok_jobs.settings import Settings
from morphtok_jobs.tasks.corpus import Corpus


def is_only_reread(manifest: Manifest, corpus: Corpus, finished: float) -> bool:
    """Whether each file that is read only now, or no longer, is as it was back then."""
    before, now = ({e.url: e for e in entries} for entries in (manifest.inputs, corpus.entries))
    dropped = [entry for url, entry in before.items() if now.get(url) != entry]
    added = now.keys() - before.keys()
    return (
        corpus.source_names == manifest.sources
        and _have_their_stamps(dropped)
        and added <= manifest.records.passed_over.keys()
        and all(modified_at(url) <= finished for url in added)
    )


def is_untouched(manifest: Manifest, settings: Settings, finished: float) -> bool:
    """Whether nothing in the sources has changed, judged without a plan."""
    if [storage.redact(source) for source in settings.input] != manifest.sources:
        return False
    if not _have_their_stamps(manifest.inputs):
        return False
    out = storage.locate(settings.out)[1] + "/"
    listed = (entry for source in settings.input for entry in _listing(source).items())
    return all(
        _modified(info) <= finished for path, info in listed if not f"{path}/".startswith(out)
    )


def modified_at(url: str) -> float:
    return _modified(_info(url))


def _have_their_stamps(entries: Sequence[InputEntry]) -> bool:
    def is_same(entry: InputEntry) -> bool:
        if not (info := _info(entry.url)):
            return False
        if storage.is_local(entry.url):
            status = Path(entry.url).stat()
            return (entry.size, entry.stamp) == (status.st_size, str(status.st_mtime_ns))
        values = {str(value).strip('"') for value in info.values()}
        return entry.size == info["size"] and entry.stamp in values

    return all(map(is_same, entries))


def _listing(source: str) -> dict[str, dict[str, Any]]:
    """Folders are listed too: on a disk, their times show a file that came with an old one."""
    filesystem, path = storage.locate(source)
    return storage.retrying(
        source,
        lambda: dict(
            filesystem.find(path, withdirs=True, detail=True) or filesystem.glob(path, detail=True)
        ),
    )


def _info(url: str) -> dict[str, Any]:
    filesystem, path = storage.locate(url)
    try:
        return dict(storage.retrying(url, lambda: filesystem.info(path)))
    except storage.StorageError:
        return {}


def _modified(info: dict[str, Any]) -> float:
    """Return NaN, which is before nothing, if a file's time is unknown."""
    time = info.get("mtime", info.get("LastModified"))
    if isinstance(time, datetime | int | float):
        return time.timestamp() if isinstance(time, datetime) else time
    return 0 if info.get("type") == "directory" else float("nan")


def last_change(url: str) -> float:
    """Unlike the modification time, this moves when an older file is renamed into place."""
    info = _info(url)
    if info and storage.is_local(url):
        return max(Path(url).stat().st_ctime, Path(url).lstat().st_ctime)
    return _modified(info)
