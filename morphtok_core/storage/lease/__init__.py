"""One writer at a time for a folder, on a disk or on S3.

A lease is a numbered file in `_lease/`, taken with a create-only write. Its holder rewrites it
every few seconds, so a rival tells a live holder from a dead one by watching it. No clocks are
compared. A holder that was only stalled is kept from doing harm by its `Fence`.
"""

import contextlib
import json
import logging
import os
import socket
import threading
import time
import uuid
from pathlib import Path
from typing import Any, Self

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.storage.lease.disk import DiskFence
from morphtok_core.storage.lease.fence import FOLDER as FOLDER
from morphtok_core.storage.lease.fence import BusyError as BusyError
from morphtok_core.storage.lease.fence import Fence as Fence
from morphtok_core.storage.lease.fence import lease_numbers
from morphtok_core.storage.lease.remote import RemoteFence

EXPIRY = 30.0  # seconds without a heartbeat after which the holder counts as dead
_log = logging.getLogger(__name__)


class Lease:
    """Holds `folder` for the length of a `with` block. Make every change through `fence`.

    >>> with Lease("out") as lease:
    ...     lease.fence.write("latest", b"...")
    """

    def __init__(self, folder: storage.Location, expiry: float | None = None) -> None:
        kind = DiskFence if storage.is_local(folder) else RemoteFence
        self.fence: Fence = kind(storage.absolute(folder), f"run-{uuid.uuid4().hex}")
        self._name = storage.redact(folder)
        self._expiry = expiry or EXPIRY
        self._beats = 0
        self._released = threading.Event()
        self._heart = threading.Thread(target=self._beat, daemon=True)

    def __enter__(self) -> Self:
        stale = lease_numbers(self.fence.entries())
        if stale:
            self._wait_out(stale[-1])
        try:
            self._take(stale)
        except BaseException:
            self._leave()
            raise
        self._heart.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._released.set()
        self._heart.join(self._expiry)
        self._leave()

    def _take(self, stale: list[int]) -> None:
        fence = self.fence
        fence.number = max(stale, default=0) + 1
        fence.open()
        if not storage.create_bytes(fence.url(f"{FOLDER}/{fence.number}"), self._record()):
            raise self._busy({})
        entries = fence.entries()
        # Numbers start again after a release, so a slow rival may have come in under another.
        if set(lease_numbers(entries)) - {*stale, fence.number}:
            raise self._busy({})
        for entry in entries:  # This shuts the fences of earlier holders.
            if entry != str(fence.number) and not entry.startswith(fence.owner):
                fence.remove(f"{FOLDER}/{entry}")

    def _leave(self) -> None:
        # A lease that cannot be removed expires by itself.
        with contextlib.suppress(MorphtokError, OSError):
            if (self._read(self.fence.number) or {}).get("owner") == self.fence.owner:
                self.fence.give_up_number()
        with contextlib.suppress(MorphtokError, OSError):
            self.fence.close()

    def _beat(self) -> None:
        while not self._released.wait(self._expiry / 15):
            self._beats += 1
            with contextlib.suppress(MorphtokError):  # the holder's next change will report it
                self.fence.write(f"{FOLDER}/{self.fence.number}", self._record())

    def _wait_out(self, number: int) -> None:
        """Return once the lease is released or its holder is dead. Raise if the holder lives."""
        seen = self._read(number)
        if seen is None or (seen.get("machine") == _machine() and not _is_running(seen["pid"])):
            return
        _log.info(
            "%s is leased to another run. Watching it for up to %.0f s, until the lease expires, "
            "in case that run is dead.",
            *(self._name, self._expiry),
        )
        started, watched = time.monotonic(), 0.0
        while watched < self._expiry:
            time.sleep(self._expiry / 100)
            watched = time.monotonic() - started  # before the read: we may stall too
            now = self._read(number)
            if now is None:
                return
            if now != seen:
                raise self._busy(now)

    def _busy(self, holder: dict[str, Any]) -> BusyError:
        who = f" (process {holder['pid']} on {holder['host']})" if holder else ""
        return BusyError(
            f"{self._name} is in use by another run{who}. Wait for it, or choose another --out."
        )

    def _record(self) -> bytes:
        record = {"owner": self.fence.owner, "beat": self._beats}
        process = {"host": socket.gethostname(), "machine": _machine(), "pid": os.getpid()}
        return json.dumps(record | process).encode()

    def _read(self, number: int) -> dict[str, Any] | None:
        try:
            return dict(json.loads(storage.read_bytes(self.fence.url(f"{FOLDER}/{number}"))))
        except storage.NotFoundError:
            return None
        except ValueError:  # its holder is writing it, or died doing so
            return {}


def _machine() -> str:
    """Name the space in which process IDs are unique: containers may share a host name."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot} {Path('/proc/self/ns/pid').readlink()}"
    except OSError:
        return socket.gethostname()


def _is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True
