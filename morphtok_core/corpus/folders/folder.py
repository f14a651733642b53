"""What a rule can ask about a folder, on any kind of storage."""

import json
import os
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from morphtok_core import storage
from morphtok_core.errors import MorphtokError

Reasons = Iterator[tuple[str, str]]
"""Files that are not to be read, relative to the folder, each with the reason."""


class Tree:
    """A source's folders, named by their paths on its file system."""

    def __init__(self, source: str, root: str, pattern: str, found: Iterable[str]) -> None:
        self.source, self.root = source, root.rstrip("/")
        self.pattern = pattern
        """What follows the root in a glob, or nothing."""
        # A remote folder has been listed whole, which spares a request for each folder in it.
        self._names: dict[str, set[str]] = defaultdict(set)
        for path in () if pattern or storage.is_local(source) else found:
            while len(path) > len(self.root):
                path, _, name = path.rpartition("/")
                self._names[path].add(name)

    def url(self, path: str) -> str:
        if storage.is_local(self.source):
            return path
        outer, chain, inner = self.source.partition("::")
        scheme, _, rest = outer.partition("://")
        host = rest.partition("/")[0]
        first, slash, others = path.partition("/")
        if "://" in path:  # HTTP's paths are whole URLs.
            return path + chain + inner
        # SFTP's paths leave out the host, and Azure's the account that follows the container.
        if host.startswith(f"{first}@") or (not first and scheme != "memory"):
            first = host
        return f"{scheme}://{first}{slash}{others}{chain}{inner}"

    def names(self, path: str) -> set[str]:
        """Return what a folder holds, read or not. One that cannot be listed holds nothing."""
        if path not in self._names:
            try:
                self._names[path] = set(storage.retrying(self.url(path), lambda: self._list(path)))
            except storage.StorageError:
                if path.startswith(f"{self.root}/") and storage.exists(self.url(path)):
                    raise
        return self._names[path]

    def _list(self, path: str) -> list[str]:
        if storage.is_local(self.source):
            return os.listdir(path or "/")  # noqa: PTH208
        entries = storage.locate(self.source)[0].ls(path, detail=False)
        return [posixpath.basename(entry.rstrip("/")) for entry in entries]


@dataclass
class Folder:
    tree: Tree
    path: str
    files: list[str]
    """The files at any depth below it that are about to be read."""

    @cached_property
    def names(self) -> set[str]:
        return self.tree.names(self.path)

    def names_in(self, child: str) -> set[str]:
        parent, _, name = child.rpartition("/")
        siblings = self.names_in(parent) if parent else self.names
        return self.tree.names(f"{self.path}/{child}") if name in siblings else set()

    def holds(self, file: str) -> bool:
        parent, _, name = file.rpartition("/")
        return name in (self.names_in(parent) if parent else self.names)

    def url(self, file: str) -> str:
        return self.tree.url(f"{self.path}/{file}")

    def read_json(self, file: str) -> dict[str, Any]:
        """Return a file's JSON object, or nothing if it is absent or is not one."""
        try:
            value = json.loads(storage.read_bytes(self.url(file))) if self.holds(file) else {}
        except (ValueError, RecursionError):
            return {}
        return value if isinstance(value, dict) else {}

    def under(self, children: Iterable[str], reason: str) -> Reasons:
        """Pass over these files and folders of this one."""
        names = set(children)
        return ((file, reason) for file in self.files if file.partition("/")[0] in names)

    def refusal(self, problem: str) -> MorphtokError:
        return MorphtokError(f"{storage.redact(self.tree.url(self.path))}: {problem}")
