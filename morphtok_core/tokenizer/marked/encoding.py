"""A `morph` or `word` model as an encoding."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from morphtok_core.tokenizer.encoding import Encoded, Encoding, Lookup
from morphtok_core.tokenizer.marked.model import Model
from morphtok_core.tokenizer.marked.vocabulary import BOS_ID, EOS_ID, PAD_ID
from morphtok_core.tokenizer.strings import Texts

if TYPE_CHECKING:
    from morphtok_core.tokenizer.marked.compiled import CompiledCodec


class MarkedEncoding(Encoding):
    eos_id, pad_id, bos_id = EOS_ID, PAD_ID, BOS_ID

    def __init__(self, model: Model) -> None:
        self.model, self.kind, self.index = model, model.kind, model.index
        self.lookup = Lookup(model.whole_words, model.compact)
        self.notice = "" if model.index is None else model.index.notice

    @classmethod
    def from_files(cls, header: Mapping[str, Any], files: Mapping[str, bytes]) -> Self:
        return cls(Model.from_files(header, files))

    def to_files(self) -> tuple[dict[str, Any], dict[str, bytes]]:
        return self.model.to_files()

    def __len__(self) -> int:
        return len(self.model.vocabulary)

    @property
    def type(self) -> str:
        return f"compact {self.kind}" if self.model.compact else self.kind

    @property
    def names(self) -> list[str]:
        return self.model.vocabulary.names

    @property
    def roles(self) -> NDArray[np.uint8]:
        return self.model.vocabulary.roles

    def encode(self, text: str) -> list[int]:
        return self._codec.encode(text)

    def encode_batch(self, texts: Texts, add_eos: bool) -> Encoded:
        return self._codec.encode_batch(texts, add_eos)

    def encode_chunks(self, chunks: Texts) -> Encoded:
        return self._codec.encode_chunks(chunks)

    def decode(self, ids: NDArray[np.uint32]) -> bytes:
        return self._codec.decode(ids)

    @cached_property
    def _codec(self) -> "CompiledCodec":
        # Importing Numba takes a while.
        from morphtok_core.tokenizer.marked.compiled import CompiledCodec

        return CompiledCodec(self.model)
