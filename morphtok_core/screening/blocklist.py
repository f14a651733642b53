"""The URLs and domains of `--exclude`. Entries are held as hashes, so millions take little room."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest as _hash
from xxhash import xxh3_128

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.textio.files import read_text

_URL = re.compile(
    r"(?:(?:[a-z][a-z0-9+.-]*:)?//)?(?:[^/?#\s@]*+@)*"
    r"(?P<host>\[[0-9a-f:.]+\]|[a-z0-9_.\-\x80-\U0010ffff]++)(?::\d+)?(?P<page>[/?][^#]*)?(?:#.*)?",
    re.DOTALL,
)
_LINE = re.compile(r"^[^\S\n]*([^\s#].*)", re.MULTILINE)
_COMMENT = re.compile(r"\s+#.*")
_NO_SITE = re.compile("[@#]")
_LONGEST_HOST = 254
_SHOWN = 60  # characters of a bad line


class Blocklist(NamedTuple):
    keys: NDArray[np.uint64]  # in order, each once

    @property
    def digest(self) -> str:
        return xxh3_128(self.keys.data).hexdigest()

    def match(self, urls: Sequence[str | None]) -> tuple[NDArray[np.int64], list[int], int]:
        """Return the places of the listed URLs, their entries, and how many URLs are missing."""
        own = [_keys(url) if url else [] for url in urls]
        keys = np.array([key for keys in own for key in keys], np.uint64)
        rows = np.repeat(np.arange(len(own)), [len(keys) for keys in own])
        entries = np.searchsorted(self.keys, keys)
        is_listed = entries < len(self.keys)
        is_listed[is_listed] = self.keys[entries[is_listed]] == keys[is_listed]
        return np.unique(rows[is_listed]), entries[is_listed].tolist(), own.count([])


def read_blocklist(urls: Sequence[str]) -> Blocklist:
    keys = np.sort(np.fromiter((key for url in urls for _, key in _entries(url)), np.uint64))
    return Blocklist(keys[np.diff(keys, prepend=~keys[:1]) != 0])


def name_entries(urls: Sequence[str], keys: NDArray[np.uint64], most: int) -> list[str]:
    """Return the first entries of the files that are among `keys`, which are in order."""

    def listed() -> Iterator[str]:
        for entry, key in (pair for url in urls for pair in _entries(url)):
            if keys[min(int(keys.searchsorted(np.uint64(key))), len(keys) - 1)] == key:
                yield entry

    return list(dict.fromkeys(islice(listed(), min(most, len(keys)))))


def _entries(url: str) -> Iterator[tuple[str, int]]:
    if not storage.exists(url):
        raise MorphtokError(
            f"--exclude {storage.redact(url)}: no such file. Give a file that lists URLs and "
            "domains, one a line."
        )
    text = read_text(url)
    for line in _LINE.finditer(text):
        entry = (_COMMENT.sub("", line[1]) if "#" in line[1] else line[1]).strip().strip('"')
        host, page = _parse(entry.removeprefix("*."))
        # A mail address or `a.org/#!/post` would take a whole site, and `a.org/posts/*` nothing.
        if not host or "\t" in entry or (page.endswith("*") if page else _NO_SITE.search(entry)):
            number = text.count("\n", 0, line.start(1)) + 1
            raise MorphtokError(
                f"--exclude {storage.redact(url)}, line {number}: {entry[:_SHOWN]!r} is not a URL "
                "or a domain. Give one a line: a whole site such as example.com, or one page such "
                "as https://example.com/page."
            )
        yield entry, _hash((host + page).encode())


def _keys(url: str) -> list[int]:
    """Return the entries that would list a URL: its page, its host and each domain above that."""
    host, page = _parse(url.strip().strip("<>"))  # WARC 1.0 puts it in angle brackets.
    keys, domain = [_hash((host + page).encode())] if page else [], host.encode()
    while domain:
        keys.append(_hash(domain))
        domain = domain.partition(b".")[2]
    return keys


def _parse(url: str) -> tuple[str, str]:
    """Return the host and the page, each in one spelling. What is not a URL has no host."""
    if not (parts := _URL.fullmatch(url.lower())) or len(parts["host"]) > _LONGEST_HOST:
        return "", ""
    host, page = parts["host"].strip("."), parts["page"]
    if not host.isascii():
        labels = unicodedata.normalize("NFKC", host).split(".")
        is_name = all(label and label.isprintable() and " " not in label for label in labels)
        host = ".".join(map(_ascii_label, labels)) * is_name
    if not (host and page):
        return host, ""
    path, mark, query = unquote(page).lower().partition("?")
    return host, path.rstrip("/") + mark * bool(query) + query


def _ascii_label(label: str) -> str:
    """Python's `idna` codec follows the rules of 2003, which make `ß` another domain's `ss`."""
    return label if label.isascii() else f"xn--{label.encode('punycode').decode()}"
