"""The fence on a disk: every change is a rename whose path leads through the holder's own folder.

The kernel follows `_lease/<owner>/../../manifest.json` only while `_lease/<owner>` exists. Once the
next holder has removed that folder, the rename fails, however long ago the lease was checked.
"""

import contextlib
import errno
import os
import shutil
import uuid
from collections.abc import Container
from pathlib import Path

from morphtok_core import storage
from morphtok_core.storage.lease.fence import FOLDER, Fence


class DiskFence(Fence):
    def write(self, name: str, data: bytes) -> None:
        draft = f"{FOLDER}/{self.owner}/{uuid.uuid4().hex}"
        # Not `storage.write_bytes`, which would make the holder's folder again.
        self._change(name, lambda: Path(self.url(draft)).write_bytes(data))
        self.place(draft, name)

    def place(self, staged: str, name: str) -> None:
        def rename() -> None:
            Path(self.url(name)).parent.mkdir(parents=True, exist_ok=True)
            source, target = Path(self.url(staged)), self._through_gate(name)
            try:
                source.replace(target)
            except OSError as error:
                if error.errno != errno.EXDEV:
                    raise
                # A folder such as `counts/` may be a link to another disk.
                draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
                Path(shutil.copyfile(source, draft)).replace(target)

        self._change(name, rename)

    def remove(self, name: str, successors: Container[str] = ()) -> None:
        discarded = self._gate / uuid.uuid4().hex

        def rename() -> None:
            path = self._through_gate(name)
            if path.is_dir() and not path.is_symlink():
                path.replace(discarded)  # Emptying it in place would take many steps.
            else:
                path.unlink()

        with contextlib.suppress(storage.NotFoundError):
            self._change(name, rename)
        storage.remove(discarded)

    def entries(self) -> list[str]:
        try:
            paths = storage.retrying(self.url(FOLDER), lambda: list(self._gate.parent.iterdir()))
        except storage.NotFoundError:
            return []
        return [path.name for path in paths]

    def open(self) -> None:
        storage.retrying(self.url(FOLDER), lambda: self._gate.mkdir(parents=True))

    def give_up_number(self) -> None:
        self._through_gate(f"{FOLDER}/{self.number}").unlink()

    def close(self) -> None:
        storage.remove(self._gate)
        self._gate.parent.rmdir()

    @property
    def _gate(self) -> Path:
        return Path(self.folder, FOLDER, self.owner)

    def _through_gate(self, name: str) -> Path:
        back = os.path.relpath(Path(self.folder).resolve(), self._gate.resolve())
        return self._gate / back / name
