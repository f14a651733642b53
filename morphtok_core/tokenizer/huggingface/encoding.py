"""A `tokenizer.json`, with the IDs that the `tokenizers` library gives."""

import json
import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from morphtok_core.errors import MorphtokError
from morphtok_core.tokenizer.encoding import Account, Encoded, Encoding, Role, byte_role
from morphtok_core.tokenizer.header import MODEL
from morphtok_core.tokenizer.huggingface.accelerator import Accelerator
from morphtok_core.tokenizer.huggingface.library import (
    Library,
    UncuttableError,
    UnencodableError,
)
from morphtok_core.tokenizer.strings import Texts, arrow_strings, utf8

CONFIG = "tokenizer_config.json"
_BYTE_TOKEN = re.compile(r"<0x([0-9A-F]{2})>")


class HuggingFaceEncoding(Encoding):
    kind = "huggingface"
    stock = True
    notice = f"{MODEL} is another author's work, and keeps its own licence.\n"

    def __init__(self, files: Mapping[str, bytes]) -> None:
        """The configuration names the end-of-text token, which stands in for any it lacks.

        A tokenizer that is only measured may have None for it, and then those IDs mean nothing.
        """
        self._files = {name: files[name] for name in (MODEL, CONFIG)}
        self._library, config = Library(files[MODEL]), json.loads(files[CONFIG])
        self._model = self._library.model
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
        try:
            return list(self._library.encode(utf8(text).decode()).ids.tolist())
        except UnencodableError as error:
            raise _refusal(text, error) from error

    def encode_batch(self, texts: Texts, add_eos: bool) -> Encoded:
        strings = arrow_strings(texts)
        account = self.account_for(strings, add_eos)
        for row, error in account.failed.items():
            raise _refusal(strings[row].as_py(), error) from error
        return account.ids, account.offsets

    def account_for(self, texts: Texts, add_eos: bool, longest: float = float("inf")) -> Account:
        strings = arrow_strings(texts)
        ids, offsets = np.empty(0, np.uint32), np.zeros(len(strings) + 1, np.int64)
        left, lossy = list(range(len(strings))), set[int]()
        failed, too_long = dict[int, Exception](), list[int]()
        if left and self._accelerator:
            ids, offsets, left = self._accelerator.encode_batch(strings)
        if left:
            parts = np.split(ids, offsets[1:-1])
            for row in left:
                parts[row], dropped = ids[:0], False
                try:
                    parts[row], dropped = self._library.encode(strings[row].as_py(), longest)
                except UnencodableError as error:
                    failed[row] = error
                except UncuttableError:
                    too_long.append(row)
                if dropped:
                    lossy.add(row)
            ids, offsets = np.concatenate(parts), np.cumsum([0, *map(len, parts)], dtype=np.int64)
        if self._unknown is not None:
            places = np.flatnonzero(ids == self._unknown)
            lossy.update((np.unique(np.searchsorted(offsets, places, "right")) - 1).tolist())
        if add_eos:
            ids = np.insert(ids, offsets[1:], self.eos_id)
            offsets = offsets + np.arange(len(offsets))
        return Account(ids, offsets, lossy, failed, too_long)

    def decode(self, ids: NDArray[np.uint32]) -> bytes:
        return str(self._model.decode(ids.tolist(), skip_special_tokens=False)).encode()

    @cached_property
    def _accelerator(self) -> Accelerator | None:
        return Accelerator.find(self._library, len(self))

    @cached_property
    def _unknown(self) -> int | None:
        if hasattr(model := self._model.model, "unk_token"):
            return self._ids.get(model.unk_token)
        number: int | None = json.loads(self._files[MODEL])["model"].get("unk_id")  # A Unigram's.
        return number


def _refusal(text: str, error: Exception) -> MorphtokError:
    return MorphtokError(f"{MODEL} cannot encode {text[:60]!r}: {error}.")
