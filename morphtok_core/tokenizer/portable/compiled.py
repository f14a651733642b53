"""The compiled encoder and decoder of a portable vocabulary."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from morphtok_core.native.strings import join_texts, pack, spelt_size
from morphtok_core.native.trie import compile_nodes
from morphtok_core.tokenizer.encoding import Encoded, id_type
from morphtok_core.tokenizer.kernels.cache import CACHE_SLOTS, Cache, Pool, encode_cached, new_cache
from morphtok_core.tokenizer.kernels.spans import BLOCK, Block, new_block
from morphtok_core.tokenizer.portable.kernels.encode import (
    BLOCK_ROOM,
    Unigram,
    encode_texts,
    new_ring,
)
from morphtok_core.tokenizer.portable.tags import encode_around_tags
from morphtok_core.tokenizer.portable.vocabulary import FIRST_ENTRY_ID, TAG, PortableVocabulary
from morphtok_core.tokenizer.strings import Texts, flatten, read_only, utf8


class _Workspace(NamedTuple):
    model: Unigram
    block: Block
    cache: Cache
    ids: NDArray[Any]  # Room for a short text's.

    def encode(self, text: NDArray[np.uint8], offsets: NDArray[np.int64], eos_id: int) -> Encoded:
        ends = np.zeros(len(offsets), np.int64)
        # A byte gives at most one ID, and pages that are never written cost nothing.
        ids = np.empty(offsets[-1] - offsets[0] + len(offsets) + BLOCK_ROOM, self.ids.dtype)
        encode_texts(*self[:3], text, offsets, eos_id, ids, ends[1:])
        ids.resize(ends[-1], refcheck=False)
        return ids, ends


class CompiledUnigram:
    def __init__(self, vocabulary: PortableVocabulary, cache_slots: int = CACHE_SLOTS) -> None:
        self._vocabulary, self._cache_slots = vocabulary, cache_slots
        spellings = vocabulary.spellings
        self._nodes = compile_nodes(spellings, range(FIRST_ENTRY_ID, len(spellings)))
        self._costs = np.array([*[0] * FIRST_ENTRY_ID, *vocabulary.costs], np.int32)
        self._lengths = np.array(list(map(len, spellings))).astype(np.uint8)
        self._pool = Pool[_Workspace]()

    def encode(self, text: str) -> list[int]:
        data = utf8(text)
        if "<" in text and TAG.search(text):
            return self.encode_batch([text], -1)[0].tolist()  # type: ignore[no-any-return]
        _, block, cache, ids = workspace = self._pool.take(self._new_workspace)
        size = encode_cached(data, True, ids, *cache, *block) if 0 < len(data) <= BLOCK else -1
        if size < 0:
            ids, (_, size) = workspace.encode(read_only(data), np.array((0, len(data))), -1)
        result: list[int] = ids[:size].tolist()
        self._pool.put(workspace)
        return result

    def encode_batch(self, texts: Texts, eos_id: int) -> Encoded:
        """`eos_id` follows each text, unless it is -1."""
        workspace = self._pool.take(self._new_workspace)
        result = encode_around_tags(
            workspace.encode, self._vocabulary.tags, *flatten(texts), eos_id
        )
        self._pool.put(workspace)
        return result

    def decode(self, ids: NDArray[np.uint32]) -> bytes:
        spellings, offsets = self._packed
        joined = np.empty((size := spelt_size(ids, offsets)) + 8, np.uint8)
        join_texts(ids, spellings, offsets, joined)
        return joined[:size].tobytes()

    @cached_property
    def _packed(self) -> tuple[NDArray[Any], NDArray[Any]]:
        return pack([*self._vocabulary.spellings, bytes(8)])

    def _new_workspace(self) -> _Workspace:
        model = Unigram(self._nodes, self._costs, self._lengths, new_ring())
        ids = np.empty(BLOCK_ROOM, id_type(len(self._costs)))
        workspace = _Workspace(model, new_block(), new_cache(self._cache_slots), ids)
        # The vocabulary's words are the likeliest, so they get the cache's first slots.
        seeds = "".join(entry for entry in self._vocabulary.entries if entry[0] == " ").encode()
        workspace.encode(read_only(seeds), np.array((0, len(seeds))), -1)
        return workspace
