"""Text files however they were saved: settings, word lists, lexicon tables, a corpus's head."""

import codecs
import re

from morphtok_core import storage
from morphtok_core.errors import MorphtokError

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKED = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8")
# Text in a Latin script has zeros in most high bytes of UTF-16, and hardly any elsewhere.
_ZERO_SHARE = 0.3
# Windows-1252 reads any bytes, so it is believed only where they look like Western text: known
# letters and marks, and never four in a row, as Cyrillic, Greek or East Asian pages would give.
_NOT_WESTERN = re.compile(
    r"[^\x00-\x7fáéíóúüñçàèòïëâêîôûäöÁÉÍÓÚÜÑÇ¿¡«»ºª°·€‘’“”–—…•©®\xa0]|[^\x00-\x7f]{4}"
    # Spanish in Mac Roman or a DOS code page, which put marks or capitals where letters belong.
    r"|[a-z][¿¡‘“–—\xa0ÁÉÍÓÚÜÑÇ][a-z]|[a-z][¡–—](?![^\t\r\n,;])"
)


def find_encoding(data: bytes) -> str | None:
    """Return the encoding that a file, or its start, shows itself to be in. ASCII shows none.

    charset_normalizer will not do, even if limited to these encodings. It reads a Windows-1252
    `señor` as UTF-16 and a Mac Roman `comió` as `comi—`, and gives up on UTF-8 with one bad byte.
    """
    for encoding in _MARKED:
        if data.startswith("\ufeff".encode(encoding)):
            return encoding
    head = data[:4096]
    even, odd = (head[i::2].count(0) / max(1, len(head) // 2) for i in (0, 1))
    if max(even, odd) > _ZERO_SHARE and min(even, odd) < max(even, odd) / 10:
        return "utf-16-le" if odd > even else "utf-16-be"
    if data.isascii():  # This spares a long list of domains two copies.
        return None
    text, size = codecs.utf_8_decode(data, "ignore")
    valid = len(text.encode())
    if not text.isascii():  # UTF-8 may have a few bad bytes, and others make a few good ones.
        return "utf-8" if valid - len(text.encode("ascii", "ignore")) > 2 * (size - valid) else None
    is_western = not _NOT_WESTERN.search(data.decode("cp1252", "replace"))
    return "cp1252" if is_western else None


def read_text(url: storage.Location) -> str:
    """Return a small file's text with `\\n` line ends and no byte-order mark."""
    return decode_text(storage.read_bytes(url), storage.redact(url))


def decode_text(data: bytes, name: str) -> str:
    """As `read_text`, for bytes in hand. `name` is what an error calls them."""
    encoding = find_encoding(data) or "utf-8"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise MorphtokError(
            f"{name}, line {line}: is not {encoding.upper()} text. Save the file as UTF-8."
        ) from error
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
