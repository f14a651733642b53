"""The fence on S3: a file appears by a copy, from an object that the next holder removes.

A delete cannot be made to depend on another object. It names the ETag that was listed, so a late
one can only remove a file with the very bytes that it was meant for.
"""

import contextlib
import logging
from collections.abc import Container
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from morphtok_core import storage
from morphtok_core.storage.lease.fence import FOLDER, Fence

_log = logging.getLogger(__name__)


class RemoteFence(Fence):
    def write(self, name: str, data: bytes) -> None:
        draft = f"{self._drafts}/{name}"
        storage.write_bytes(self.url(draft), data)
        self.place(draft, name)

    def place(self, staged: str, name: str) -> None:
        self._change(name, lambda: storage.copy(self.url(staged), self.url(name), self.check))

    def remove(self, name: str, successors: Container[str] = ()) -> None:
        def delete(file: str, etag: str | None) -> None:
            with contextlib.suppress(storage.NotFoundError):
                self._change(file, lambda: self._delete(file, etag))

        listed = self._etags(name)
        etags = {file: listed[file] for file in listed if file == name or file not in successors}
        with ThreadPoolExecutor(storage.PARALLEL_REQUESTS) as pool:
            list(pool.map(delete, etags, etags.values()))

    def entries(self) -> list[str]:
        return sorted({name.partition("/")[0] for name in storage.list_files(self.url(FOLDER))})

    def open(self) -> None:
        url = self.url(f"{FOLDER}/{self.owner}")
        storage.write_bytes(url, b"held\n")
        # Some S3 servers ignore the condition, and only trying it shows that.
        if not storage.has_exclusive_create(url) or storage.create_bytes(url, b"held twice\n"):
            _log.warning(
                "%s is on a store with no exclusive create, so two runs that start together could "
                "both write to it. Start only one at a time.",
                storage.redact(self.folder),
            )

    def give_up_number(self) -> None:
        for file, etag in self._etags(f"{FOLDER}/{self.number}").items():
            if self.owner in self.entries():
                self._delete(file, etag)

    def close(self) -> None:
        for name in (f"{FOLDER}/{self.owner}", self._drafts):
            storage.remove(self.url(name))

    @property
    def _drafts(self) -> str:
        return f"{FOLDER}/{self.owner}.drafts"

    def _etags(self, name: str) -> dict[str, str | None]:
        """List the file `name`, or the files below it."""
        filesystem, root = storage.locate(self.folder)
        found: dict[str, dict[str, Any]] = storage.retrying(
            self.url(name), lambda: filesystem.find(f"{root}/{name}", detail=True)
        )
        return {
            path.removeprefix(f"{root}/"): entry.get("ETag")
            for path, entry in found.items()
            if entry.get("type", "file") == "file" and not path.endswith("/")
        }

    def _delete(self, name: str, etag: str | None) -> None:
        filesystem, path = storage.locate(self.url(name))
        if etag and hasattr(filesystem, "call_s3"):
            bucket, key, _ = filesystem.split_path(path)
            try:
                filesystem.call_s3("delete_object", Bucket=bucket, Key=key, IfMatch=etag)
                return
            except OSError:
                self.check()  # If the lease stands, this server does not know the condition.
        filesystem.rm_file(path)
