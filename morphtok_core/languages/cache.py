"""Building an index once, and finding it again while nothing that decides it has changed."""

import hashlib
import json
import logging
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.morphology.dictionary import Dictionary
from morphtok_core.native.garbage import uncollected

logger = logging.getLogger(__name__)

_LIBRARY = Path(__file__).parent.parent
_ENGINE = ("morphology", "textio/files.py", "textio/tables.py")


def fingerprint(sources: Iterable[Path], word_lists: Iterable[str], *settings: str) -> str:
    """Hash the engine, these files and folders, the word lists' versions and the settings."""
    digests = [
        (file.name, hashlib.sha256(file.read_bytes()).hexdigest())
        for source in (*(_LIBRARY / name for name in _ENGINE), *sources)
        for file in (sorted(source.rglob("*")) if source.is_dir() else [source])
        if file.is_file() and "__pycache__" not in file.parts
    ]
    parts = [digests, [version(name) for name in word_lists], settings]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def cached(name: str, key: str, build: Callable[[], Dictionary]) -> Dictionary:
    # Builders that race write the same bytes, each file atomically, so none needs a lock.
    cache = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    folder = storage.join(cache, "morphtok", f"index-{key}")
    with suppress(MorphtokError):
        return Dictionary.read(folder)
    logger.info("Building the %s index (once; it is then cached)...", name)
    with uncollected():
        dictionary = build()
    try:
        dictionary.save(folder)
    except MorphtokError as error:
        logger.warning("the index is not cached: %s Set XDG_CACHE_HOME.", error)
    return dictionary
