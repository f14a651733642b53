"""A portable vocabulary as an encoding."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from morphtok_core.tokenizer.encoding import Encoded, Encoding, Role, byte_role
from morphtok_core.tokenizer.header import MODEL
from morphtok_core.tokenizer.portable.files import (
    read_model,
    transformers_files,
    write_model,
)
from morphtok_core.tokenizer.portable.vocabulary import (
    EOS,
    FIRST_BYTE_ID,
    FIRST_ENTRY_ID,
    PAD,
    PortableVocabulary,
)
from morphtok_core.tokenizer.strings import Texts

if TYPE_CHECKING:
    from morphtok_core.tokenizer.portable.compiled import CompiledUnigram


class PortableEncoding(Encoding):
    stock = True

    def __init__(
        self, vocabulary: PortableVocabulary, kind: str, notice: str = "", chat_template: str = ""
    ) -> None:
        """`kind` and `notice` say what it was learnt with. `chat_template` replaces ours."""
        self.vocabulary, self.kind, self.notice = vocabulary, kind, notice
        self.chat_template = chat_template
        self.eos_id = self.bos_id = vocabulary.specials.index(EOS)
        self.pad_id = vocabulary.specials.index(PAD)

    @classmethod
    def from_files(cls, header: Mapping[str, Any], files: Mapping[str, bytes]) -> Self:
        template = header.get("chat_template", "")
        return cls(read_model(files[MODEL]), header["kind"], header["notice"], template)

    def to_files(self) -> tuple[dict[str, Any], dict[str, bytes]]:
        version = 4 if self.vocabulary.tags else 2
        settings = {"format_version": version, "encoding": "portable", "kind": self.kind}
        own = {"chat_template": self.chat_template} if self.chat_template else {}
        return settings | {"notice": self.notice} | own, {MODEL: write_model(self.vocabulary)}

    def companions(self) -> dict[str, str]:
        return transformers_files(self.chat_template)

    def __len__(self) -> int:
        return len(self.names)

    @property
    def type(self) -> str:
        return f"portable {self.kind}"

    @property
    def names(self) -> list[str]:
        return self.vocabulary.names

    @cached_property
    def roles(self) -> NDArray[np.uint8]:
        roles = np.full(len(self), Role.PIECE, np.uint8)
        roles[:FIRST_BYTE_ID] = Role.SPECIAL
        roles[FIRST_BYTE_ID:FIRST_ENTRY_ID] = list(map(byte_role, range(256)))
        return roles

    def encode(self, text: str) -> list[int]:
        return self._encoder.encode(text)

    def encode_batch(self, texts: Texts, add_eos: bool) -> Encoded:
        return self._encoder.encode_batch(texts, self.eos_id if add_eos else -1)

    def decode(self, ids: NDArray[np.uint32]) -> bytes:
        return self._encoder.decode(ids)

    @cached_property
    def _encoder(self) -> "CompiledUnigram":
        # Importing Numba takes a while.
        from morphtok_core.tokenizer.portable.compiled import CompiledUnigram

        return CompiledUnigram(self.vocabulary)
