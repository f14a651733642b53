"""A saved tokenizer's header, which names and hashes every file that decides an ID."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from morphtok_core.versions import parse_versioned

FORMAT_VERSION = 4  # The newest. A tokenizer is saved as the lowest version that describes it.
HEADER = "morphtok.json"
MODEL = "tokenizer.json"  # What stock libraries read, where they can run the tokenizer.


def seal(settings: Mapping[str, Any], files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return `files` and their header. The header comes last, and is to be written last."""
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in sorted(files.items())}
    header = {**settings, "files": digests}
    header["hash"] = _hash(header)
    return {**files, HEADER: json.dumps(header, indent=2).encode() + b"\n"}


def unseal(files: Mapping[str, bytes]) -> dict[str, Any]:
    """Return the header, having checked every file against it. Raises ValueError if one differs."""
    header = parse_versioned(files[HEADER], HEADER, FORMAT_VERSION)
    if header["hash"] != _hash(header):
        raise ValueError(f"{HEADER} has been altered")
    for name, digest in header["files"].items():
        if hashlib.sha256(files[name]).hexdigest() != digest:
            raise ValueError(f"{name} does not match its checksum")
    return header


def _hash(header: Mapping[str, Any]) -> str:
    content = {key: value for key, value in header.items() if key != "hash"}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]
