"""Small text files that people edit: settings, word lists, lexicon tables."""

import codecs

from morphtok_core import storage
from morphtok_core.errors import MorphtokError


def read_text(url: storage.Location) -> str:
    """Return the file's text with `\\n` line ends, however an editor saved it."""
    try:
        data = storage.read_bytes(url)
    except OSError as error:
        raise MorphtokError(f"{url}: cannot be read: {error.strerror or error}") from error
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = data.decode("utf-16" if utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise MorphtokError(f"{url}: is not UTF-8 text. Save it as UTF-8.") from error
    return text.replace("\r\n", "\n").replace("\r", "\n")
