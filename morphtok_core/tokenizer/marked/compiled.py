"""The compiled encoder and decoder of a `morph` or `word` model."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from morphtok_core.morphology.kernel import compile_lexicon
from morphtok_core.native.strings import pack, spelt_size
from morphtok_core.tokenizer.encoding import id_type
from morphtok_core.tokenizer.kernels.cache import CACHE_SLOTS, Cache, Pool, encode_cached, new_cache
from morphtok_core.tokenizer.kernels.spans import BLOCK, Block, new_block
from morphtok_core.tokenizer.kernels.spelling import MAX_SPELLING, new_speller
from morphtok_core.tokenizer.marked.kernels.decode import (
    join_spellings,
    obey_controls,
    token_endings,
)
from morphtok_core.tokenizer.marked.kernels.encode import BLOCK_ROOM, Encoder, encode_documents
from morphtok_core.tokenizer.marked.kernels.pieces import compile_trie, new_path
from morphtok_core.tokenizer.marked.model import Model
from morphtok_core.tokenizer.spelling import OPEN
from morphtok_core.tokenizer.strings import Texts, flatten, read_only, utf8


class _Workspace(NamedTuple):
    encoder: Encoder
    block: Block
    cache: Cache
    ids: NDArray[Any]  # Room for a short text's.

    def encode(
        self, text: NDArray[np.uint8], offsets: NDArray[np.int64], at_start: bool, add_eos: bool
    ) -> tuple[NDArray[Any], NDArray[np.int64]]:
        ends = np.zeros(len(offsets), np.int64)
        # Pages that are never written cost nothing, so guess generously.
        ids = np.empty((offsets[-1] - offsets[0]) // 2 + len(offsets) + BLOCK_ROOM, self.ids.dtype)
        document, position, size = 0, int(offsets[0]), 0
        while True:
            document, position, size = encode_documents(
                *self[:3], text, offsets, at_start, add_eos, ids, ends[1:], document, position, size
            )
            if document == len(offsets) - 1:
                break
            ids.resize(2 * len(ids), refcheck=False)
        ids.resize(size, refcheck=False)
        return ids, ends


class CompiledCodec:
    def __init__(self, model: Model, cache_slots: int = CACHE_SLOTS) -> None:
        self._model, self._cache_slots = model, cache_slots
        self._lexicon = compile_lexicon(model.index)
        self._trie = compile_trie(model.vocabulary)
        self._pool = Pool[_Workspace]()

    def encode(self, text: str) -> list[int]:
        data = utf8(text)
        result: list[int] | None = None
        if 0 < len(data) <= BLOCK:
            _, block, cache, ids = workspace = self._pool.take(self._new_workspace)
            size = encode_cached(data, False, ids, *cache, *block)
            result = ids[:size].tolist() if size >= 0 else None
            self._pool.put(workspace)
        offsets = (0, len(data))
        return result or self._encode(read_only(data), np.array(offsets), True, False)[0].tolist()

    def encode_batch(self, texts: Texts, add_eos: bool) -> tuple[NDArray[Any], NDArray[np.int64]]:
        return self._encode(*flatten(texts), at_start=True, add_eos=add_eos)

    def encode_chunks(self, chunks: Texts) -> tuple[NDArray[Any], NDArray[np.int64]]:
        return self._encode(*flatten(chunks), at_start=False, add_eos=False)

    def decode(self, ids: NDArray[np.uint32]) -> bytes:
        spellings, offsets, endings = self._tokens
        end = spelt_size(ids, offsets)
        joined = np.empty(end + 16, np.uint8)
        join_spellings(ids, spellings, offsets, endings, joined)
        out = np.empty(2 * len(joined), np.uint8)
        return out[: obey_controls(joined, end, self._model.alphabet.table, out)].tobytes()

    @cached_property
    def _tokens(self) -> tuple[NDArray[Any], ...]:
        spellings = self._model.vocabulary.spellings
        return *pack([*spellings, bytes(16)]), token_endings(spellings)

    def _encode(
        self, text: NDArray[np.uint8], offsets: NDArray[np.int64], at_start: bool, add_eos: bool
    ) -> tuple[NDArray[Any], NDArray[np.int64]]:
        workspace = self._pool.take(self._new_workspace)
        result = workspace.encode(text, offsets, at_start, add_eos)
        self._pool.put(workspace)
        return result

    def _new_workspace(self) -> _Workspace:
        model = self._model
        encoder = Encoder(
            new_speller(model.alphabet.table, self._lexicon, model.unknown_edge),
            self._trie,
            model.compact,
            model.index is not None,
            np.zeros(MAX_SPELLING, np.uint8),
            np.zeros(MAX_SPELLING, np.uint8),
            new_path(),
        )
        ids = np.empty(BLOCK_ROOM, id_type(len(model.vocabulary)))
        workspace = _Workspace(encoder, new_block(), new_cache(self._cache_slots), ids)
        # The vocabulary's words are the likeliest, so they get the cache's first slots.
        words = b"".join(entry for entry in model.vocabulary.entries if entry[0] == OPEN)
        seeds = read_only(words.replace(bytes([OPEN]), b" "))
        workspace.encode(seeds, np.array((0, len(seeds))), at_start=False, add_eos=False)
        return workspace
