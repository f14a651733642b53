"""A file's bytes in bounded pieces: fetched, decompressed, and turned into UTF-8."""

import bz2
import codecs
import io
import lzma
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from isal import igzip_lib

from morphtok_core import storage
from morphtok_core.corpus.faults import DamagedFileError, file_changed
from morphtok_core.corpus.formats.rows import BATCH_BYTES
from morphtok_core.corpus.splits import Bookmark, InputFile

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# Reads grow from the first size, which is all that planning needs, to the last.
FIRST_READ = 256 << 10
_REMOTE_READ = 16 << 20
# Python's decompressors copy what they leave of their input, and any output longer than this.
_UNPACKED_PIECE = 32 << 10
_PACKED_PIECE = 128 << 10

_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",  # A frame, or a skippable one.
    "bzip2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
    "xz": rb"\xfd7zXZ\x00",
}
# All four share one interface, which bounds the output and tells whether the stream ended.
_DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "gzip": lambda: igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP),
    "zstd": lambda: zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: 31}),
    "bzip2": bz2.BZ2Decompressor,
    "xz": lzma.LZMADecompressor,
}
_CORRUPTION: Any = (igzip_lib.IsalError, zstd.ZstdError, lzma.LZMAError, OSError)


def read_range(file: InputFile, start: int, end: int) -> bytes:
    end = min(end, file.size)
    if start >= end:
        return b""
    if end <= len(file.head):
        return file.head[start:end]
    data = storage.read_bytes(file.url, start, end, file.etag)
    if len(data) == file.size:  # Some web servers ignore ranges.
        return data[start:end]
    if len(data) != end - start:
        raise file_changed(file.name)
    return data


class SeekableFile(io.RawIOBase):
    """An input file for pyarrow, whose storage failures cannot be mistaken for damage."""

    def __init__(self, file: InputFile) -> None:
        self._file = file
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        self._position = offset + (0, self._position, self._file.size)[whence]
        return self._position

    def read(self, size: int = -1, /) -> bytes:
        end = self._file.size if size < 0 else self._position + size
        data = read_range(self._file, self._position, end)
        self._position += len(data)
        return data


def is_small(file: InputFile) -> bool:
    """Whether a file is fetched whole in one read, whatever its format."""
    return file.size <= FIRST_READ


def read_size(file: InputFile) -> int:
    return BATCH_BYTES if storage.is_local(file.url) else _REMOTE_READ


def find_compression(head: bytes) -> str | None:
    return next((name for name, magic in _SIGNATURES.items() if re.match(magic, head)), None)


def unpacked(file: InputFile, start: int = 0, end: int | None = None) -> Iterator[bytes]:
    """Yield the bytes from `start` to `end`, decompressed."""
    pieces = _stored(file, start, file.size if end is None else end)
    if file.layout.compression:
        pieces = _marked(file, start, _PACKED_PIECE, pieces)
        return _decompress(pieces, file.layout.compression, file.name)
    return _marked(file, start, BATCH_BYTES, pieces)


def utf8(file: InputFile, start: int = 0, end: int | None = None) -> Iterator[bytes]:
    """Yield a text file as UTF-8 without a byte-order mark. Invalid bytes stay invalid."""
    pieces = unpacked(file, start, end)
    if file.layout.encoding != "utf-8":
        pieces = _transcode(pieces, file.layout.encoding, file.name)
    at_start = start == 0
    for piece in pieces:
        if at_start:
            piece, at_start = piece.removeprefix(codecs.BOM_UTF8), False
        yield piece.replace(b"\r", b"\n") if file.layout.mac_line_ends else piece


def _stored(file: InputFile, start: int, end: int) -> Iterator[bytes]:
    size = FIRST_READ
    while start < end:
        yield read_range(file, start, min(start + size, end))
        start, size = start + size, min(4 * size, read_size(file))


def _marked(file: InputFile, start: int, most: int, pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Cut the pieces to at most `most` bytes, and keep the file's bookmark after the last."""
    bookmark = file.bookmark or Bookmark()
    size = bookmark.step or most
    for piece in pieces:
        for at in range(0, len(piece), size):
            bookmark.place = start + min(at + size, len(piece))
            yield piece[at : at + size]
        start += len(piece)


def _decompress(pieces: Iterable[bytes], compression: str, name: str) -> Iterator[bytes]:
    frame = None
    for piece in pieces:
        # Files may hold many frames, with zeros as padding between them.
        while frame is not None or (piece := piece.lstrip(b"\0")):
            frame = frame or _DECOMPRESSORS[compression]()
            try:
                output = frame.decompress(piece, _UNPACKED_PIECE)
            except _CORRUPTION as error:
                raise DamagedFileError(name, f"bad {compression} data ({error})") from error
            if output:
                yield output
            if frame.eof:
                piece, frame = frame.unused_data, None
            elif frame.needs_input and not output:
                break
            else:
                piece = b""
    if frame is not None:
        raise DamagedFileError(name, f"its {compression} stream is cut short")


def _transcode(pieces: Iterable[bytes], encoding: str, name: str) -> Iterator[bytes]:
    errors = "surrogatepass" if encoding.startswith(("utf-16", "utf-32")) else "surrogateescape"
    try:
        for text in codecs.iterdecode(pieces, encoding, errors):
            yield text.encode("utf-8", errors)
    except UnicodeError as error:
        raise DamagedFileError(name, f"it is not {encoding} throughout ({error})") from error
