"""What the user sees: the library's log, and text that cannot drive a terminal.

Names of files and fields come from other people's corpora. While a command runs, both standard
streams spell out control characters, so no command has to think of them. Bytes written to
`sys.stdout.buffer` pass untouched.
"""

import contextlib
import io
import logging
import re
import sys
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # all but the tab and the line feed
# tqdm starts a write with a carriage return, and moves up between bars with a write of its own.
_BAR_MOVE = re.compile(r"\r|(\x1b\[A)+\Z")
_LOGGERS = ("morphtok_core", "morphtok_jobs")


def escape(text: str) -> str:
    r"""Spell out control characters as Python does: an escape becomes `\x1b`."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


@contextlib.contextmanager
def escaping_streams() -> Iterator[None]:
    """Escape all text on both streams. A log or a pipe may end on a terminal too."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Schedulers often run under an ASCII locale.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    with (
        contextlib.redirect_stdout(_Escaping(sys.stdout, shows_bars=False)),
        contextlib.redirect_stderr(_Escaping(sys.stderr, shows_bars=True)),
    ):
        yield


def printing_data() -> contextlib.AbstractContextManager[object]:
    """Leave standard output as it is written, unless it is a terminal."""
    stream: object = sys.stdout
    if isinstance(stream, _Escaping) and not stream.plain.isatty():
        return contextlib.redirect_stdout(stream.plain)
    return contextlib.nullcontext()


@contextlib.contextmanager
def showing_logs() -> Iterator[None]:
    """Print the library's progress and warnings on standard error."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter())
    with contextlib.ExitStack() as undo:
        for logger in map(logging.getLogger, _LOGGERS):
            undo.callback(logger.removeHandler, handler)
            undo.callback(logger.setLevel, logger.level)
            undo.callback(setattr, logger, "propagate", logger.propagate)
            logger.addHandler(handler)
            logger.setLevel(logging.INFO)
            logger.propagate = False  # A handler that a library gives the root would repeat us.
        yield


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        # Escaped here too, or a name that starts the message could pass for a bar's move.
        return prefix + escape(super().format(record))


class _Escaping:
    def __init__(self, plain: TextIO, *, shows_bars: bool) -> None:
        self.plain = plain
        self._shows_bars = shows_bars

    def write(self, text: str) -> int:
        move = _BAR_MOVE.match(text) if self._shows_bars else None
        kept = move.end() if move else 0
        self.plain.write(text[:kept] + escape(text[kept:]))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def flush(self) -> None:
        self.plain.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.plain, name)
