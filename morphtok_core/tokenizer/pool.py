"""An encoder's workspaces. A call takes one and puts it back, so threads never share a cache."""

from collections.abc import Callable
from typing import Generic, TypeVar

W = TypeVar("W")


class Pool(Generic[W]):
    """It keeps no reference to its owner, so a dropped encoder frees its caches at once."""

    def __init__(self) -> None:
        self._idle: list[W] = []
        self.put = self._idle.append

    def take(self, new: Callable[[], W]) -> W:
        try:
            return self._idle.pop()
        except IndexError:
            return new()
