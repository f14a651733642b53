"""Bounded samples of an output's shards, and their passages as the report shows them."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from morphtok_core import storage
from morphtok_core.evaluation.cuts import token_spans
from morphtok_core.shards.manifest import Manifest, Shard
from morphtok_core.shards.reader import ShardReader
from morphtok_core.tokenizer.encoding import Role
from morphtok_core.tokenizer.tokenizer import Tokenizer

T = TypeVar("T")

_SHARDS_PER_SOURCE = 4
_SHARDS_FOR_LENGTHS = 32
_DOCUMENT_TOKENS = 20_000
_LISTED_DOCUMENTS = 50_000  # of a shard, to choose parts from
_PART_TOKENS = 1000
_MOST_PARTS = 2000  # Each is a request, if the shards are remote.


class Excerpts(NamedTuple):
    held_out: bool
    texts: list[str]


class CrossSection(NamedTuple):
    held_out: bool
    sampled: bool
    texts: list[str]  # documents, or parts of long ones if it is a sample
    ends: int  # how many of them end a document
    documents: list[int]  # for each text, a number that the parts of one document share


class _Part(NamedTuple):
    reader: ShardReader
    start: int
    end: int
    closes: bool  # Whether its last token is the end-of-text.
    document: int


def read_excerpts(
    out: storage.Location, manifest: Manifest, tokenizer: Tokenizer, source: int, documents: int
) -> Excerpts:
    """Decode the starts of up to `documents` of a source: held-out ones, if it has any."""
    held_out, shards = _find_shards(manifest, source)
    shards = spread(shards, min(documents, _SHARDS_PER_SOURCE))
    texts = []
    for shard in shards:
        reader = ShardReader(out, manifest, shard)
        for start, end in spread(
            _find_documents(reader, manifest, source), documents // len(shards)
        ):
            texts.append(_decode(reader, tokenizer, start, min(end - 1, start + _DOCUMENT_TOKENS)))
    return Excerpts(held_out, texts)


def read_cross_section(
    out: storage.Location, manifest: Manifest, tokenizer: Tokenizer, source: int, tokens: int
) -> CrossSection:
    """Decode about `tokens` of a source, held-out ones if it has any, or all if they are fewer.

    Every token is as likely to be taken as any other, so a book weighs what it does in training.
    """
    held_out, shards = _find_shards(manifest, source)
    total = sum(shard.source_tokens[source] for shard in shards)
    longest = total if total <= tokens else _PART_TOKENS
    readers = (ShardReader(out, manifest, shard) for shard in spread(shards, _SHARDS_PER_SOURCE))
    documents = (
        (reader, first, end)
        for reader in readers
        for first, end in spread(_find_documents(reader, manifest, source), _LISTED_DOCUMENTS)
    )
    parts = [
        _Part(reader, start, min(start + longest, end), start + longest >= end, number)
        for number, (reader, first, end) in enumerate(documents)
        for start in range(first, end, longest)
    ]
    at_hand = max(1, sum(part.end - part.start for part in parts))
    parts = spread(parts, min(_MOST_PARTS, max(1, len(parts) * tokens // at_hand)))
    texts = [_decode(part.reader, tokenizer, part.start, part.end - part.closes) for part in parts]
    sampled = sum(part.end - part.start for part in parts) < total
    ends = sum(part.closes for part in parts)
    return CrossSection(held_out, sampled, texts, ends, [part.document for part in parts])


def _find_shards(manifest: Manifest, source: int) -> tuple[bool, list[Shard]]:
    """Return whether a source has validation shards, and those or else its training shards."""
    val, train = (
        [shard for shard in part.shards if shard.source_tokens[source]]
        for part in (manifest.val, manifest.train)
    )
    return bool(val), val or train


def _find_documents(reader: ShardReader, manifest: Manifest, source: int) -> list[list[int]]:
    """Return the start and end of each of a source's documents in a shard."""
    source_of_file = np.array([entry.source for entry in manifest.inputs])
    bounds = np.column_stack([np.append(0, reader.ends[:-1]), reader.ends])
    return list(bounds[source_of_file[reader.origins["file"]] == source].tolist())


def _decode(reader: ShardReader, tokenizer: Tokenizer, start: int, end: int) -> str:
    return tokenizer.decode_bytes(reader.ids(start, end)).decode(errors="ignore")


def read_lengths(out: storage.Location, manifest: Manifest) -> NDArray[np.int64]:
    """The tokens in each document of some of the shards: all of them, unless they are many."""
    readers = (ShardReader(out, manifest, s) for s in spread(manifest.shards, _SHARDS_FOR_LENGTHS))
    return np.concatenate([np.diff(reader.ends, prepend=0) for reader in readers])


def spread(items: Sequence[T], most: int) -> list[T]:
    """Pick at most `most` items, evenly spaced."""
    count = min(most, len(items))
    return [items[n * len(items) // count] for n in range(count)]


def opening_of(text: str, characters: int) -> str:
    start = text[:characters]
    if len(start) < len(text):  # half a word would be cut differently from the whole
        start = re.sub(r"\s+\S{0,40}\Z", "", start) or start
    return start


def describe_tokens(tokenizer: Tokenizer, text: str) -> list[dict[str, str]]:
    names, roles = tokenizer.token_names, tokenizer.encoding.roles
    spans = [
        {"text": span, "token": names[token], "role": Role(roles[token]).name.lower()}
        for token, span in token_spans(tokenizer, text)
    ]
    for later, span in pairwise(reversed(spans)):  # show a marker beside its word, after the space
        if span["role"] == "marker" and later["text"].startswith(" "):
            span["text"], later["text"] = " ", later["text"][1:]
    return spans
