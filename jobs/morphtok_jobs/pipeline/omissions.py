"""Warnings that a command lacks a test that earlier work had, so that documents would come back."""

import contextlib
import logging
from collections.abc import Iterator, Sequence

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.shards.left_out import Reason
from morphtok_core.shards.manifest import Manifest, read_manifest
from morphtok_jobs.count.counts import read_counts
from morphtok_jobs.output.folder import is_finished
from morphtok_jobs.output.names import COUNTS
from morphtok_jobs.settings import Settings
from morphtok_jobs.tasks.earlier import Earlier

_KEYS = {
    Reason.EXCLUDED: "exclude",
    Reason.QUOTATION: "decontaminate",
    Reason.NEAR_DUPLICATE: "near_duplicates",
    Reason.DUPLICATE: "deduplicate",
}
_log = logging.getLogger(__name__)


def warn_of_omissions(settings: Settings, earlier: Sequence[Earlier]) -> None:
    said: set[str] = set()
    for subject, keys in _precedents(settings, earlier):
        lacking = [key for key in keys if not getattr(settings, key) and key not in said]
        said.update(lacking)
        if "near_duplicates" in lacking and "deduplicate" in lacking:  # The one implies the other.
            lacking.remove("deduplicate")
        if flags := ["--" + key.replace("filters", "filter").replace("_", "-") for key in lacking]:
            _log.warning("%s with %s, which this command lacks.", subject, ", ".join(flags))


def _precedents(settings: Settings, earlier: Sequence[Earlier]) -> Iterator[tuple[str, list[str]]]:
    """Yield what was made before, and the keys with which it left documents out."""
    name = storage.redact(settings.out)
    if settings.overwrite and is_finished(settings.out):
        with contextlib.suppress(MorphtokError):  # A damaged output may be replaced.
            replaced = read_manifest(settings.out)
            yield f"{name} was written", _keys_of(replaced) + ["after"] * bool(replaced.follows)
            if (fraction := replaced.settings["val_fraction"]) > settings.val_fraction:
                _log.warning(
                    f"{name} was written with --val-fraction {fraction}, so text that it held out "
                    "will now be trained on."
                )
    for output in earlier:
        yield f"{storage.redact(output.url)} was written", _keys_of(output.manifest)
    if counts := read_counts(storage.join(settings.out, COUNTS)):
        sources, counted = range(len(counts.sources)), counts.records["filtered"]
        keys = [key for why, key in _KEYS.items() if any(why.label(n) in counted for n in sources)]
        yield f"{name} was counted", keys


def _keys_of(manifest: Manifest) -> list[str]:
    return [key for key in ("filters", *_KEYS.values()) if manifest.settings.get(key)]
