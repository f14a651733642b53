"""Checking an output against its manifest."""

import contextlib
from collections.abc import Iterable

from morphtok_core import Tokenizer, storage
from morphtok_core.errors import MorphtokError
from morphtok_core.shards.checksums import checksum_file
from morphtok_core.shards.manifest import Manifest, TokenizerEntry


def _missing_files(out: storage.Location, manifest: Manifest) -> list[str]:
    present = {*_files(out, "shards"), *_files(out, "tokenizer")}
    return [path for path in manifest.checksums if path not in present]


def _stray_files(out: storage.Location, manifest: Manifest) -> list[str]:
    """Trainers find shards by listing folders, so anything extra there may get trained on."""
    expected = manifest.checksums
    return [path for path in _files(out, "shards") if path not in expected]


def check_listing(out: storage.Location, manifest: Manifest) -> list[str]:
    """Return one line for each problem that shows without reading the files."""
    records = manifest.records
    left_out = sum(records.filtered.values()) + sum(records.skipped.values())
    written = sum(shard.documents for shard in manifest.shards)
    problems = [f"{path} is missing" for path in _missing_files(out, manifest)]
    problems += [
        f"{path} is not in the manifest"
        for path in _stray_files(out, manifest)
        if not path.endswith("/.DS_Store")
    ]
    if not records.read + records.repeated - left_out == records.written == written:
        problems.append("the shards do not hold the records that were read")
    return problems


def check_files(out: storage.Location, checksums: Iterable[tuple[str, str]]) -> list[str]:
    """Return one line for each file that is not as it was written."""
    problems = []
    for path, expected in checksums:
        try:
            if checksum_file(storage.join(out, path)) != expected:
                problems.append(f"{path} is damaged: its checksum is wrong")
        except storage.NotFoundError:
            problems.append(f"{path} is missing")
    return problems


def check_tokenizer(out: storage.Location, entry: TokenizerEntry) -> list[str]:
    """Files that transformers has saved again will do, if they still give the same tokenizer."""
    if problems := check_files(out, entry.checksums.items()):
        with contextlib.suppress(MorphtokError):
            if Tokenizer.load(storage.join(out, "tokenizer")).hash == entry.hash:
                return []
    return problems


def _files(out: storage.Location, folder: str) -> list[str]:
    return [f"{folder}/{name}" for name in storage.list_files(storage.join(out, folder))]
