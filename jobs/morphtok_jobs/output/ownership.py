"""Which files in an output folder morphtok wrote. No other is ever removed or replaced.

The marker proves nothing, since a user's files may lie beside it. A file is ours if it is named
after a digest, if its content says so, or if a manifest, a header or a journal lists it.
"""

import contextlib
import json
import os
import re
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from morphtok_core import Tokenizer, storage
from morphtok_core.corpus.identity import file_info
from morphtok_core.errors import MorphtokError
from morphtok_core.shards.checksums import checksum_bytes
from morphtok_core.shards.manifest import read_manifest
from morphtok_core.tokenizer.header import HEADER
from morphtok_jobs.output.names import (
    ABANDONED,
    COUNTS,
    COVERAGE,
    JOURNAL,
    LANGUAGES,
    MANIFEST,
    SHARDS,
    TERMS,
    TOKENIZER,
    WORK,
)

_HEADER, _LISTING = f"{TOKENIZER}/{HEADER}", f"{COUNTS}/counts.json"
_DIGEST = "[0-9a-f]{16}([0-9a-f]{16})?"
DRAFT = re.compile(rf"(.*/)?\.{_DIGEST}\.tmp")  # what a kill leaves of a write
_DIGESTED = re.compile(
    rf"{DRAFT.pattern}|_lease/(\d+|run-{_DIGEST}.*)|_work/(publishing|abandoned)\.json"
    rf"|_work/(drafts/run-|(counts|duplicates|learnt|progress)/)?{_DIGEST}(/.*)?"
    rf"|(_work/counts/splits|_work/hashes|counts/splits|counts/hashes)/{_DIGEST}\.parquet"
    rf"|(hashes|left_out)/\d{{6,}}-{_DIGEST}\.parquet"
    rf"|history/{_DIGEST}\.(json|parquet)|versions/{_DIGEST}/.*|latest|\.morphtok"
)
_TABLE = re.compile(r"counts/(chunks|held_out|morphemes|unknown_words|words)/part-\d{5}\.parquet")
_SHARD = re.compile(r"(shards/(train|val)/\d{6,}(-\d{4,})?)\.(ds(\.\w+)?|bin(\.origin)?|idx)")
_TOKENIZER_FILE = re.compile(
    r"tokenizer/(NOTICE|vocab\.tsv|alphabet\.json|entries\.bin|index\.(json|\w+\.npy)"
    r"|sentencepiece\.model|tokenizer\.json)"
)
# What every release has written in these files. It shows in a damaged one too.
_SIGNS = {
    MANIFEST: rb'"format_version": \d+,.*"shard_format"',
    "report.json": rb'"format_version": \d+,\s*"tokenizer": \{\s*"name": "morphtok-',
    "report.html": rb"<title>morphtok-\w+: report</title>",
    _HEADER: rb'"format_version"',
    _LISTING: rb'^\{"format_version"',
    COVERAGE: rb'^\{"format_version"',
    LANGUAGES: rb'^\{"format_version"',
    TERMS: rb'"morphtok": "',
}
# The chat template and the settings of a portable tokenizer, as release 0.2.0 wrote them.
_RELEASED_COMPANIONS = {"9283d16a5d8db410", "b6b0ec40c632ba10"}
# Here a user's file is in the way: it has a name that we write, or would be taken for ours.
_RESERVED = re.compile(
    r"(shards|tokenizer|latest|_lease|_work/progress)(/.*)?|counts|_work|history|versions"
    "|hashes|left_out"
    rf"|{_TABLE.pattern}|({'|'.join(map(re.escape, _SIGNS))})(/.*)?"
)
_SYSTEM = re.compile(r".*/(\.DS_Store|\.nfs\w+|lost\+found/.*)")
# Trainers and other outputs may share what any other link leads to.
_FOLLOWED_LINKS = (WORK, COUNTS, "history", "versions")


class Inventory:
    """The files of `out` at one moment. A name stands for a file, or for those in a folder."""

    def __init__(self, out: str) -> None:
        self._out = storage.absolute(out)
        self._listed: dict[str, set[str]] = {}
        self._parents: dict[str, set[str]] = {}

    def own(self, names: Iterable[str]) -> list[str]:
        return [file for file in self._files(names) if self._is_own(file)]

    def foreign(self, names: Iterable[str]) -> list[str]:
        return [file for file in self._files(names) if not self._is_own(file)]

    def refuse_foreign(self, names: Collection[str]) -> None:
        """Raise if a file that is not ours is in the way of writing `names`."""
        tops = {name.partition("/")[0] for name in names}
        not_folders = [top for top in tops if top in self._listing(top)]
        foreign = self.foreign([*names, *not_folders])
        if found := [f for f in foreign if _RESERVED.fullmatch(f) and not _SYSTEM.fullmatch(f)]:
            kind = "link" if self._is_link(found[0]) else "file"
            more = f" (and {len(found) - 1:,} more)" if found[1:] else ""
            raise MorphtokError(
                f"{storage.redact(storage.join(self._out, found[0]))}{more} is in the way: "
                f"morphtok did not write this {kind}, or it has been changed since. Even "
                "--overwrite leaves such files alone. Move it, or choose another --out."
            )

    @cached_property
    def is_unfinished_in_place(self) -> bool:
        """Whether release 0.1.0, which staged nothing, was interrupted while writing shards."""
        return b'"morphtok": "0.1.' in self._read(TERMS) and not self._listing(MANIFEST)

    def _is_own(self, file: str) -> bool:
        if self._is_link(file):
            return False
        if _DIGESTED.fullmatch(file):
            return True
        if sign := _SIGNS.get(file):
            return bool(re.search(sign, self._read(file), re.DOTALL)) or self._is_ruined(file)
        if _TABLE.fullmatch(file):
            return self._has_counts
        if file.startswith(f"{SHARDS}/"):
            return file in self._in_manifest or file in self._in_journal or self._is_shard(file)
        return file.startswith(f"{TOKENIZER}/") and self._is_of_tokenizer(file)

    def _is_ruined(self, file: str) -> bool:
        """Whether a file that has lost its sign lies among the files that it described."""
        if file == MANIFEST:
            return any(f.endswith(".origin") and _SHARD.fullmatch(f) for f in self._listing(SHARDS))
        if file in (_LISTING, COVERAGE, LANGUAGES):
            return bool(self.own([f"{COUNTS}/splits"]))
        # A loss of power may leave nothing but zeros.
        return file in self._in_manifest or not self._read(file).strip(b"\0")

    def _is_shard(self, file: str) -> bool:
        """With no manifest to go by, a shard shows by its `.origin`, which nobody else writes."""
        if self._in_manifest or not (match := _SHARD.fullmatch(file)):
            return False
        origins = {f"{match[1]}.{suffix}.origin" for suffix in ("ds", "bin")}
        is_loose = self.is_unfinished_in_place or self._is_half_removed(SHARDS)
        return is_loose or not origins.isdisjoint(self._listing(SHARDS))

    def _is_of_tokenizer(self, file: str) -> bool:
        name = file.removeprefix(f"{TOKENIZER}/")
        if file in self._in_manifest or file in self._in_journal or name in self._in_header:
            return True
        has_lost_list = not self._in_header and self.own([_HEADER])
        if _TOKENIZER_FILE.fullmatch(file) and (has_lost_list or self._is_half_removed(TOKENIZER)):
            return True
        if name == "NOTICE" and self._tokenizer:  # Its first line is the release's own.
            credits = self._read(file).partition(b"\n")[2]
            return credits.strip() == self._tokenizer.encoding.notice.encode().strip()
        if name in ("NOTICE", "vocab.tsv"):
            return bool(self._in_header or self._in_manifest)
        if name not in ("chat_template.jinja", "tokenizer_config.json"):
            return False
        data = self._read(file)  # Users edit these two, and no header covers them.
        if checksum_bytes(data) in _RELEASED_COMPANIONS:
            return True
        written = self._tokenizer.encoding.companions() if self._tokenizer else {}
        return name in written and data == written[name].encode()

    @cached_property
    def _tokenizer(self) -> Tokenizer | None:
        with contextlib.suppress(MorphtokError):
            return Tokenizer.load(storage.join(self._out, TOKENIZER))
        return None

    def _is_half_removed(self, folder: str) -> bool:
        """Release 0.2.0 withdrew whole folders, which took one step only on a disk."""
        return folder in self._in_journal and not storage.is_local(self._out)

    @cached_property
    def _has_counts(self) -> bool:
        vouching = (_LISTING, f"{COUNTS}/splits")
        return _LISTING in self._in_journal or bool(self.own(vouching))

    @cached_property
    def _in_manifest(self) -> set[str]:
        try:
            return set(read_manifest(self._out).checksums)
        except storage.StorageError:
            raise
        except MorphtokError:
            return set()

    @cached_property
    def _in_header(self) -> set[str]:
        return set(self._parse(_HEADER).get("files", ()))

    @cached_property
    def _in_journal(self) -> set[str]:
        names = set()
        for journal in map(self._parse, (JOURNAL, ABANDONED)):
            names |= {*journal.get("withdrawn", ())}
            if journal.get("step") != "withdraw":
                names |= {move["name"] for move in journal.get("moves", ())}
        return names

    def _parse(self, file: str) -> dict[str, Any]:
        try:
            return dict(json.loads(self._read(file)))
        except (ValueError, TypeError):
            return {}

    def _read(self, file: str) -> bytes:
        try:
            return storage.read_bytes(storage.join(self._out, file))
        except storage.NotFoundError:
            return b""

    def _is_link(self, file: str) -> bool:
        return storage.is_local(self._out) and Path(self._out, file).is_symlink()

    def _files(self, names: Iterable[str]) -> list[str]:
        """Return them in the order of `names`, with a tokenizer's header before its other files."""
        files = []
        for name in names:
            listing = self._listing(name.partition("/")[0])
            if name in listing:
                files.append(name)
            elif name in self._folders(name.partition("/")[0]):
                below = (file for file in listing if file.startswith(f"{name}/"))
                files += sorted(below, key=lambda file: (file != _HEADER, file))
        return list(dict.fromkeys(files))

    def _folders(self, top: str) -> set[str]:
        if top not in self._parents:
            direct = {PurePosixPath(file).parent for file in self._listing(top)}
            self._parents[top] = {str(p) for folder in direct for p in (folder, *folder.parents)}
        return self._parents[top]

    def _listing(self, top: str) -> set[str]:
        if top not in self._listed:
            find = _find_on_disk if storage.is_local(self._out) else _find_in_store
            self._listed[top] = {f"{top}{tail}" for tail in find(storage.join(self._out, top))}
        return self._listed[top]


def _find_in_store(url: str) -> list[str]:
    """Return what follows `url` in the name of each file there: nothing, if it is one itself."""
    if below := storage.list_files(url):
        return [f"/{name}" for name in below]
    return [""] if (file_info(url) or {}).get("type") == "file" else []


def _find_on_disk(top: str) -> list[str]:
    """The same on a disk, where a link counts as a file."""
    path = Path(top)
    if not path.is_dir() or (path.is_symlink() and path.name not in _FOLLOWED_LINKS):
        return [""] if os.path.lexists(top) else []
    return [
        f"{folder.removeprefix(top)}/{name}"
        for folder, folders, files in os.walk(top)
        for name in (*files, *(name for name in folders if Path(folder, name).is_symlink()))
    ]
