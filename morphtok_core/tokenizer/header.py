"""A saved tokenizer's header, which names and hashes every file that decides an ID."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from morphtok_core.errors import MorphtokError

FORMAT_VERSION = 1
HEADER = "morphtok.json"


class NewerFormatError(MorphtokError):
    """The folder is not damaged, but comes from a later release."""


def seal(settings: Mapping[str, Any], files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return `files` and their header. The header comes last, and is to be written last."""
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in sorted(files.items())}
    header = {"format_version": FORMAT_VERSION, **settings, "files": digests}
    header["hash"] = _hash(header)
    return {**files, HEADER: json.dumps(header, indent=2).encode() + b"\n"}


def unseal(files: Mapping[str, bytes]) -> dict[str, Any]:
    """Return the header, having checked every file against it. Raises ValueError if one differs."""
    header = parse_versioned(files[HEADER], HEADER)
    if header["hash"] != _hash(header):
        raise ValueError(f"{HEADER} has been altered")
    for name, digest in header["files"].items():
        if hashlib.sha256(files[name]).hexdigest() != digest:
            raise ValueError(f"{name} does not match its checksum")
    return header


def parse_versioned(content: bytes, name: str) -> dict[str, Any]:
    try:
        header: dict[str, Any] = json.loads(content)
    except ValueError as error:
        raise ValueError(f"{name} is not JSON") from error
    if header["format_version"] > FORMAT_VERSION:
        raise NewerFormatError(
            f"{name} has format version {header['format_version']}, and this morphtok reads up to "
            f"{FORMAT_VERSION}. Upgrade morphtok."
        )
    return header


def _hash(header: Mapping[str, Any]) -> str:
    content = {key: value for key, value in header.items() if key != "hash"}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]
