"""Doing a piece of work once, however often Spark retries it or its command is repeated.

A piece of work ends by writing one file, whole, that holds its receipt: what it wrote and found.
Its path is made of all that decides the result, so a file that is there applies.
"""

import contextlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from morphtok_jobs.output.folder import Output
from morphtok_jobs.output.publication import Move

R = TypeVar("R")


class Done(NamedTuple, Generic[R]):
    key: str
    folder: str  # where its file is
    receipt: R
    reused: bool

    @property
    def path(self) -> str:
        return f"{self.folder}/{self.key}"


@dataclass(frozen=True)
class Work(Generic[R]):
    """The pieces of one job. Folders are named from the top of `output`."""

    output: Output
    folder: str  # where new files are written
    earlier: Sequence[str]  # where finished ones are looked for
    # From a file's URL to its receipt. `OSError` or `ValueError` means that it is of no use.
    read: Callable[[str], R]

    def once(self, key: str, work: Callable[[str], R]) -> Done[R]:
        """Take up the file named `key`, or else give `work` the URL at which to write it."""
        url = self.output.fence.url
        for folder in self.earlier:
            with contextlib.suppress(OSError, ValueError):
                return Done(key, folder, self.read(url(f"{folder}/{key}")), reused=True)
        self.output.check_in_task()
        return Done(key, self.folder, work(url(f"{self.folder}/{key}")), reused=False)


def moves_into(folder: str, pieces: Iterable[Done[R]]) -> list[Move]:
    """Return what publishes the files that are not in `folder` yet."""
    return [
        Move(staged=done.path, name=f"{folder}/{done.key}")
        for done in pieces
        if done.folder != folder
    ]
