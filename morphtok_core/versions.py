"""The one check that every stored format makes before it is read."""

import json
from typing import Any

from morphtok_core.errors import MorphtokError


class NewerFormatError(MorphtokError):
    """The file is not damaged, but comes from a later release."""


def parse_versioned(content: bytes, name: object, supported: int) -> dict[str, Any]:
    """Parse a JSON object that has a `format_version`. Raises ValueError if it is not one."""
    try:
        document: dict[str, Any] = json.loads(content)
        newer = document["format_version"] > supported
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{name} is not JSON with a format_version") from error
    if newer:
        raise NewerFormatError(
            f"{name} has format version {document['format_version']}, and this morphtok reads up "
            f"to {supported}. Upgrade morphtok."
        )
    return document
