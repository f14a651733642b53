"""A `tokenizer.json`, with the IDs that the `tokenizers` library gives."""

import json
import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
import tokenizers
from numpy.typing import NDArray

from morphtok_core.errors import MorphtokError
from morphtok_core.tokenizer.encoding import Encoded, Encoding, Role, byte_role
from morphtok_core.tokenizer.header import MODEL
from morphtok_core.tokenizer.huggingface.accelerator import Accelerator
from morphtok_core.tokenizer.strings import Texts, utf8

CONFIG = "tokenizer_config.json"
_BYTE_TOKEN = re.compile(r"<0x([0-9A-F]{2})>")


def open_model(source: bytes) -> tokenizers.Tokenizer:
    """Parse a `tokenizer.json`, and set it to encode a corpus: whole, and alike every time."""
    model = tokenizers.Tokenizer.from_buffer(source)
    model.no_padding()
    model.no_truncation()
    model.encode_special_tokens = True
    if isinstance(model.model, tokenizers.models.BPE):
        model.model.dropout = None
    return model


class HuggingFaceEncoding(Encoding):
    kind = "huggingface"
    stock = True
    notice = f"{MODEL} is another author's work, and keeps its own licence.\n"

    def __init__(self, files: Mapping[str, bytes]) -> None:
        """The configuration names the end-of-text token, which stands in for any it lacks.

        A tokenizer that is only measured may have None for it, and then those IDs mean nothing.
        """
        self._files = {name: files[name] for name in (MODEL, CONFIG)}
        self._model, config = open_model(files[MODEL]), json.loads(files[CONFIG])
        self._ids: dict[str, int] = self._model.get_vocab()
        self._has_eos = config["eos_token"] is not None
        self.eos_id, self.pad_id, self.bos_id = (
            self._ids[config.get(f"{role}_token", config["eos_token"])] if self._has_eos else 0
            for role in ("eos", "pad", "bos")
        )

    @classmethod
    def from_files(cls, header: Mapping[str, Any], files: Mapping[str, bytes]) -> Self:
        return cls(files)

    def to_files(self) -> tuple[dict[str, Any], dict[str, bytes]]:
        return {"format_version": 2, "kind": self.kind}, self._files

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def names(self) -> list[str]:
        by_id = {token: name for name, token in self._ids.items()}
        return [by_id.get(token, f"<unused {token}>") for token in range(max(by_id) + 1)]

    @cached_property
    def roles(self) -> NDArray[np.uint8]:
        roles = np.full(len(self), Role.PIECE, np.uint8)
        for name, token in self._ids.items():
            if byte := _BYTE_TOKEN.fullmatch(name):
                roles[token] = byte_role(int(byte[1], 16))
        added = self._model.get_added_tokens_decoder()
        special = [token for token in added if added[token].special]
        roles[special + [self.eos_id] * self._has_eos] = Role.SPECIAL
        return roles

    @property
    def engine(self) -> str:
        return "gigatoken" if self._accelerator else "tokenizers"

    def encode(self, text: str) -> list[int]:
        texts = [utf8(text).decode()]  # A batch of one skips the offsets, and stays on one core.
        try:
            return list(self._model.encode_batch_fast(texts, add_special_tokens=False)[0].ids)
        except Exception as error:  # The library raises nothing narrower.
            raise MorphtokError(f"{MODEL} cannot encode {text[:60]!r}: {error}.") from error

    def encode_batch(self, texts: Texts, add_eos: bool) -> Encoded:
        if self._accelerator is None:
            return super().encode_batch(texts, add_eos)
        ids, offsets = self._accelerator.encode_batch(texts)
        if add_eos:
            return np.insert(ids, offsets[1:], self.eos_id), offsets + np.arange(len(offsets))
        return ids, offsets

    def decode(self, ids: NDArray[np.uint32]) -> bytes:
        return str(self._model.decode(ids.tolist(), skip_special_tokens=False)).encode()

    @cached_property
    def _accelerator(self) -> Accelerator | None:
        return Accelerator.find(self._model, len(self), self.encode)
