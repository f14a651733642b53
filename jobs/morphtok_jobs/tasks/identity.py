"""Telling whether stored work still applies, and saying what has changed if it does not."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]


def differences(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """Name, for a message, the entries of `now` that were otherwise before."""
    changes = []
    for key, value in now.items():
        old = before.get(key)
        if old == value:
            continue
        if isinstance(value, dict) and isinstance(old, dict):
            names = sorted(name for name in old | value if old.get(name) != value.get(name))
            more = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
            changes.append(f"{key} ({names[0]}{more})")
        else:
            changes.append(f"{key} (was {json.dumps(old)}, now {json.dumps(value)})")
    return changes
