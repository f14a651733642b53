"""One writer at a time for a folder, on a disk or on S3.

A lease is a numbered file in `_lease/`, taken with a create-only write. Its holder rewrites it
every few seconds with a new expiry, so a rival can tell a live run from a dead one by watching.
"""

import contextlib
import json
import os
import socket
import sys
import threading
import time
import uuid
from pathlib import Path
from typing import Any, Self

from morphtok_core import storage
from morphtok_core.errors import MorphtokError

FOLDER = "_lease"
EXPIRY = 30.0  # seconds without a heartbeat after which the holder counts as dead


class BusyError(MorphtokError):
    """Another run holds the folder, or has taken it over."""


class Lease:
    """Holds `folder` for the length of a `with` block.

    Call `check` just before publishing anything: a run that stalls for long enough is replaced.
    """

    def __init__(self, folder: storage.Location, expiry: float = EXPIRY) -> None:
        self._name = storage.redact(folder)
        self._folder = storage.join(folder, FOLDER)
        self._expiry = expiry
        self._owner = uuid.uuid4().hex
        self._number = 0
        self._released = threading.Event()
        self._heart = threading.Thread(target=self._beat, daemon=True)

    def __enter__(self) -> Self:
        stale = self._numbers()
        if stale:
            self._wait_out(stale[-1])
        self._number = max(stale, default=0) + 1
        if not storage.create_bytes(self._url(self._number), self._record()):
            raise self._busy({})
        # Numbers start again after a release, so a slow rival may have come in under another.
        if set(self._numbers()) - {*stale, self._number}:
            storage.remove(self._url(self._number))
            raise self._busy({})
        for number in stale:
            storage.remove(self._url(number))
        self._heart.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._released.set()
        self._heart.join(self._expiry)
        # A lease that cannot be removed expires by itself.
        with contextlib.suppress(MorphtokError, OSError):
            if not self._heart.is_alive() and self._is_mine():
                storage.remove(self._url(self._number))
                if storage.is_local(self._folder):
                    Path(storage.absolute(self._folder)).rmdir()

    def check(self) -> None:
        if not self._is_mine():
            raise BusyError(
                f"{self._name}: another run took this folder over while this one was stalled. "
                "Let that run finish."
            )

    def _is_mine(self) -> bool:
        return (
            self._numbers()[-1:] == [self._number]
            and (self._read(self._number) or {}).get("owner") == self._owner
        )

    def _beat(self) -> None:
        while not self._released.wait(self._expiry / 15):
            with contextlib.suppress(storage.StorageError):  # the run itself will report it
                if self._is_mine():
                    storage.write_bytes(self._url(self._number), self._record())

    def _wait_out(self, number: int) -> None:
        """Return once the lease is released or its holder is dead. Raise if the holder lives."""
        seen = self._read(number)
        if seen is None or (seen.get("machine") == _machine() and not _is_running(seen["pid"])):
            return
        wait = min(seen.get("expires", float("inf")) - time.time(), self._expiry)
        deadline = time.monotonic() + wait
        if wait > 0:
            print(
                f"{self._name} is leased to another run. Waiting up to {wait:.0f} s, "
                "until the lease expires, in case that run is dead.",
                file=sys.stderr,
            )
        while time.monotonic() < deadline:
            time.sleep(self._expiry / 100)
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
        record = {"owner": self._owner, "expires": time.time() + self._expiry}
        process = {"host": socket.gethostname(), "machine": _machine(), "pid": os.getpid()}
        return json.dumps(record | process).encode()

    def _read(self, number: int) -> dict[str, Any] | None:
        try:
            return dict(json.loads(storage.read_bytes(self._url(number))))
        except storage.NotFoundError:
            return None
        except ValueError:  # its holder is writing it, or died doing so
            return {}

    def _numbers(self) -> list[int]:
        return sorted(int(name) for name in storage.list_files(self._folder) if name.isdecimal())

    def _url(self, number: int) -> str:
        return storage.join(self._folder, str(number))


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
