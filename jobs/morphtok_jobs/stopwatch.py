"""How long each stage of a command took, for its closing summary."""

import contextlib
import time
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field

_current: ContextVar["Stopwatch"] = ContextVar("stopwatch")


@dataclass
class Stopwatch:
    stages: dict[str, float] = field(default_factory=dict)  # seconds, in the order of their starts
    started: float = field(default_factory=time.monotonic)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started


def current() -> Stopwatch:
    """Outside `recording`, this is one that nobody reads."""
    return _current.get(Stopwatch())


@contextlib.contextmanager
def recording() -> Iterator[None]:
    token = _current.set(Stopwatch())
    try:
        yield
    finally:
        _current.reset(token)


@contextlib.contextmanager
def stage(name: str) -> Iterator[None]:
    """Time the block. A stage within it is counted under its own name alone."""
    stages, started = current().stages, time.monotonic()
    stages.setdefault(name, 0)
    before = sum(stages.values())
    yield
    stages[name] += time.monotonic() - started - (sum(stages.values()) - before)
