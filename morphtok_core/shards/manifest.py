"""`manifest.json`: what an output holds and where it came from. No manifest, no output."""

import json
from collections.abc import Callable
from typing import Any, Literal, Self

from pydantic import BaseModel, PrivateAttr

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.shards.checksums import checksum_bytes
from morphtok_core.versions import parse_versioned

FILE = "manifest.json"
FORMAT_VERSION = 1
BANDS, BANDS_VERSION = 15, 1  # of the MinHash that an output keeps of each document
ShardFormat = Literal["datatrove", "megatron"]


class TokenizerEntry(BaseModel):
    name: str
    hash: str
    kind: str
    type: str | None = None  # As in `portable morph`. Release 0.2.0 and earlier did not record it.
    vocab_size: int
    eos_id: int
    eos_token: str | None = None  # Release 0.2.0 and earlier did not record it.
    checksums: dict[str, str]  # by path within the output


class InputEntry(BaseModel):
    source: int
    path: str  # relative to the source
    url: str
    size: int
    stamp: str


class Shard(BaseModel):
    path: str  # of the IDs, within the output
    documents: int
    tokens: int  # end-of-text tokens included
    text_bytes: int
    source_tokens: list[int]
    checksums: dict[str, str]  # of the IDs and each sidecar, by path within the output
    _urls: dict[str, str] = PrivateAttr(default_factory=dict)

    def url(self, out: storage.Location, path: str) -> str:
        """Return where one of this shard's files is to be read."""
        return self._urls.get(path) or storage.join(out, path)


class Part(BaseModel):
    """The training or the validation shards, in order."""

    documents: int
    tokens: int
    text_bytes: int
    shards: list[Shard]

    @classmethod
    def of(cls, shards: list[Shard]) -> Self:
        return cls(
            documents=sum(shard.documents for shard in shards),
            tokens=sum(shard.tokens for shard in shards),
            text_bytes=sum(shard.text_bytes for shard in shards),
            shards=shards,
        )


class SkippedRecord(BaseModel):
    file: str
    line: int
    reason: str


class Records(BaseModel):
    """What became of the input: read + repeated = written + filtered + skipped."""

    read: int
    written: int
    filtered: dict[str, int]
    skipped: dict[str, int]
    repeated: int  # the further copies made by weights above 1, or for a share
    repaired: int
    lossy: int = 0  # documents with text that the tokenizer dropped, or made unknown tokens of
    skipped_records: list[SkippedRecord]
    damaged_files: dict[str, str]
    passed_over: dict[str, str]


class Share(BaseModel):
    """One source's part of the training tokens, in an output written with `--share`."""

    asked: float
    reached: float
    epochs: float  # how often its tokens are written: below 1 for a sample, above 1 for repeats


class Table(BaseModel):
    """A Parquet file beside the shards, which training does without."""

    path: str
    rows: int
    checksum: str


class Followed(BaseModel):
    """An earlier output, whose documents this one leaves out."""

    url: str
    checksum: str  # its `shards_checksum`


class Exclusion(BaseModel):
    entries: int
    unmatched: int
    first_unmatched: list[str]
    without_url: int  # documents, which stayed


class Decontamination(BaseModel):
    files: list[str]
    texts: int
    too_short: int  # to be found on their own


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    shard_format: ShardFormat
    token_bytes: int
    tokenizer: TokenizerEntry
    settings: dict[str, Any]
    sources: list[str]
    inputs: list[InputEntry]
    records: Records
    train: Part
    val: Part
    shares: list[Share] | None = None  # by source
    follows: list[Followed] = []
    exclusion: Exclusion | None = None
    decontamination: Decontamination | None = None
    hashes: list[Table] = []  # of all the documents that it holds, or else there are none
    bands_version: int | None = None  # if they include MinHash bands
    left_out: list[Table] = []

    @property
    def shards(self) -> list[Shard]:
        return self.train.shards + self.val.shards

    @property
    def checksums(self) -> dict[str, str]:
        """Every file that the output must hold."""
        owners: list[Shard | TokenizerEntry] = [*self.shards, self.tokenizer]
        return {path: value for owner in owners for path, value in owner.checksums.items()}

    @property
    def shards_checksum(self) -> str:
        """What tells these shards from any others, wherever they are."""
        return _checksum({shard.path: shard.checksums for shard in self.shards})

    def read_from(self, locate: Callable[[str], str]) -> Self:
        """Return a copy whose shards' files are read at `locate(path)`, as before publishing."""
        copy = self.model_copy(deep=True)
        for shard in copy.shards:
            shard._urls = {path: locate(path) for path in shard.checksums}
        return copy


def write_manifest(out: storage.Location, manifest: Manifest) -> None:
    # A key that says nothing is not written, so a new one changes no manifest until it is used.
    content = {key: value for key, value in manifest.model_dump(mode="json").items() if value}
    text = json.dumps(content | {"checksum": _checksum(content)}, indent=1)
    storage.write_bytes(storage.join(out, FILE), text.encode() + b"\n")


def read_manifest(out: storage.Location) -> Manifest:
    url = storage.join(out, FILE)
    storage.check_reachable(out)
    if not storage.exists(url):
        raise MorphtokError(
            f"{storage.redact(out)} has no {FILE}, so it is not a finished output. Give the folder "
            "that was --out; if that run was interrupted, repeat its command to finish it."
        )
    try:
        content = parse_versioned(storage.read_bytes(url), storage.redact(url), FORMAT_VERSION)
        if content.pop("checksum") != _checksum(content):
            raise ValueError("wrong checksum")
        return Manifest.model_validate(content)
    except (ValueError, KeyError, TypeError) as error:
        raise MorphtokError(
            f"{storage.redact(url)} is damaged, edited or not morphtok's. Restore it, or write "
            "the output again with --overwrite."
        ) from error


def _checksum(content: dict[str, Any]) -> str:
    return checksum_bytes(json.dumps(content, sort_keys=True).encode())
