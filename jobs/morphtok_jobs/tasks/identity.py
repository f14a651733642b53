"""The names of stored work, and saying what has changed when it no longer applies.

A name is a digest of all that decides the work. Users keep these files, so no name may change.
What identifies a file or a split is in `morphtok_core.corpus.identity`.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any

from morphtok_core.corpus import Split
from morphtok_core.corpus.identity import Stamped, content_identity, split_identity, stamps
from morphtok_jobs.keys import CONTENTS, ReadSettings
from morphtok_jobs.tasks.chain import Chain

_SPLIT_VERSION = 1  # of the files that hold a split's counts or hashes


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]


def corpus_digest(files: Sequence[Stamped], settings: Mapping[str, Any]) -> str:
    keys = (*ReadSettings.model_fields, *CONTENTS)
    return digest(stamps(files), [settings[key] for key in keys if key in settings])


def split_digests(splits: Sequence[Split], chain: Chain, verbatim: bool) -> list[str]:
    """`verbatim` says how their chunks are counted."""
    settings = chain.stored() | ({"verbatim": True} if verbatim else {})
    # The first three act on what has been read, and a list is known by its content.
    for key in ("share", "deduplicate", "near_duplicates", "exclude", "decontaminate"):
        settings.pop(key, None)
    digests = []
    for split in splits:
        layout = split.file.layout
        # Release 0.1.0 misread some of these files, so its counts of them are made again.
        reader = ["second reader"] * bool(layout.format == "csv" or layout.filters)
        digests.append(digest(_SPLIT_VERSION, split_identity(split), settings, *reader))
    return digests


def counts_name(splits: Sequence[Split], chain: Chain, verbatim: bool) -> str:
    """Return the path within `counts/` of the file that has these splits' chunks."""
    parts: list[object] = [*split_digests(splits, chain, verbatim)]
    parts += [(split.key, split.duplicates.effect) for split in splits if split.duplicates]
    return f"splits/{digest(parts) if parts[1:] else parts[0]}.parquet"


def hashes_name(splits: Sequence[Split], chain: Chain, bands: int) -> str:
    """Stale hashes would lose documents, so a file's content is asked as well as its stamp.

    `bands` is their version, or 0 for none.
    """
    contents = [content_identity(split.file) for split in splits]
    digests = split_digests(splits, chain, verbatim=False)
    return f"{digest(digests, contents, *[bands] * bool(bands))}.parquet"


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
