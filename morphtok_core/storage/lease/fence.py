"""Changes to a folder that fail once its lease has passed to another holder.

Checking the lease is not enough, since a process can stall between the check and the change. So
each change also depends on something that the next holder removes before it does anything else.
"""

import abc
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass

from morphtok_core import storage
from morphtok_core.errors import MorphtokError

FOLDER = "_lease"


class BusyError(MorphtokError):
    """Another run holds the folder, or has taken it over."""


@dataclass
class Fence(abc.ABC):
    """One holder's access to `folder`. Names are relative to it. Tasks may be sent a copy."""

    folder: str
    owner: str  # `_lease/<owner>` is made once, and exists for as long as the lease is held
    number: int = 0

    def url(self, name: str) -> str:
        return storage.join(self.folder, name)

    def check(self) -> None:
        entries = self.entries()
        if self.owner not in entries or lease_numbers(entries)[-1:] != [self.number]:
            raise BusyError(
                f"{storage.redact(self.folder)}: another run took this folder over while this one "
                "was stalled. Let that run finish."
            )

    @abc.abstractmethod
    def write(self, name: str, data: bytes) -> None:
        """Create or replace a file in one step."""

    @abc.abstractmethod
    def place(self, staged: str, name: str) -> None:
        """Make a staged file appear as `name` in one step. The staged one may remain."""

    @abc.abstractmethod
    def remove(self, name: str, successors: Container[str] = ()) -> None:
        """Remove a file, a link or a folder, if it exists.

        Files in the folder that are among `successors`, and so about to be replaced, may remain.
        """

    @abc.abstractmethod
    def entries(self) -> list[str]:
        """Return the names directly in `_lease/`."""

    @abc.abstractmethod
    def open(self) -> None:
        """Make `_lease/<owner>`."""

    @abc.abstractmethod
    def give_up_number(self) -> None:
        """Remove this holder's numbered file, even if it is not the highest."""

    @abc.abstractmethod
    def close(self) -> None:
        """Remove what `open` and `write` left in `_lease/`."""

    def _change(self, name: str, change: Callable[[], object]) -> None:
        def attempt() -> None:
            self.check()  # in each attempt, since an outage can outlast the lease
            change()

        try:
            storage.retrying(self.url(name), attempt)
        except storage.NotFoundError:
            self.check()  # this is how a shut fence shows
            raise


def lease_numbers(entries: Iterable[str]) -> list[int]:
    return sorted(int(entry) for entry in entries if entry.isdecimal())
