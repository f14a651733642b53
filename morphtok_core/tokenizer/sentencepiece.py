"""The `bpe` kind: plain SentencePiece, the baseline of the word-level paper."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from morphtok_core.errors import MorphtokError
from morphtok_core.tokenizer.encoding import Encoding, Role, byte_role
from morphtok_core.tokenizer.marked.vocabulary import (
    BOS_ID,
    EOS_ID,
    PAD_ID,
    SPECIAL_TOKENS,
    special_names,
)
from morphtok_core.tokenizer.strings import utf8

_SPACE = "▁"  # How SentencePiece writes a space.
_LONGEST_LINE = 4000  # Characters. Its BPE trainer keeps positions in 16 bits.


class SentencePieceEncoding(Encoding):
    kind = "bpe"
    eos_id, pad_id, bos_id = EOS_ID, PAD_ID, BOS_ID

    def __init__(self, proto: bytes) -> None:
        import sentencepiece

        self._proto = proto
        self._processor = sentencepiece.SentencePieceProcessor(model_proto=proto)
        self._literal_space = [self._processor.piece_to_id(f"<0x{b:02X}>") for b in _SPACE.encode()]

    @classmethod
    def train(
        cls,
        texts: Iterable[str],
        size: int,
        algorithm: str,
        spares: Sequence[str],
        split_digits: bool = False,
    ) -> Self:
        import sentencepiece

        eos, pad, bos, *names = special_names(spares)
        proto = io.BytesIO()
        lines = list(_lines(texts))  # An error raised inside the trainer would lose its type.
        if not lines:
            raise MorphtokError("There is no training text for SentencePiece to learn from.")
        # The model records each setting that is given, so even the default would change its hash.
        digits: dict[str, Any] = {"split_digits": True} if split_digits else {}
        try:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=iter(lines),
                model_writer=proto,
                model_type=algorithm,
                vocab_size=size,
                hard_vocab_limit=False,
                byte_fallback=True,
                normalization_rule_name="identity",
                remove_extra_whitespaces=False,
                add_dummy_prefix=False,
                max_sentence_length=4 * _LONGEST_LINE,
                eos_id=EOS_ID,
                pad_id=PAD_ID,
                bos_id=BOS_ID,
                unk_id=SPECIAL_TOKENS,  # Required, but never produced.
                eos_piece=eos,
                pad_piece=pad,
                bos_piece=bos,
                control_symbols=names,
                required_chars=_SPACE,  # Or a corpus without spaces would spell one as U+2581.
                num_threads=1,  # Unigram's sums depend on how threads share the text.
                minloglevel=2,
                **digits,
            )
        except (RuntimeError, ValueError) as error:
            reason = str(error).rpartition("] ")[2]
            raise MorphtokError(f"SentencePiece could not learn {size} tokens: {reason}") from error
        return cls(proto.getvalue())

    def to_files(self) -> tuple[dict[str, Any], dict[str, bytes]]:
        return {"format_version": 1, "kind": self.kind}, {"sentencepiece.model": self._proto}

    @classmethod
    def from_files(cls, settings: Mapping[str, Any], files: Mapping[str, bytes]) -> Self:
        return cls(files["sentencepiece.model"])

    def __len__(self) -> int:
        return int(self._processor.get_piece_size())

    @cached_property
    def names(self) -> list[str]:
        return [self._processor.id_to_piece(token) for token in range(len(self))]

    @cached_property
    def roles(self) -> NDArray[np.uint8]:
        roles = np.full(len(self), Role.PIECE, np.uint8)
        roles[: SPECIAL_TOKENS + 1] = Role.SPECIAL
        for token, text in enumerate(self._texts):
            if self._processor.is_byte(token):
                roles[token] = byte_role(text[0])
        return roles

    @cached_property
    def _texts(self) -> list[bytes]:
        return [
            bytes([int(name[3:5], 16)])
            if self._processor.is_byte(token)
            else name.replace(_SPACE, " ").encode()
            for token, name in enumerate(self.names)
        ]

    def encode(self, text: str) -> list[int]:
        # A literal U+2581 would come back as a space, so it goes round the library as bytes.
        first, *rest = utf8(text).decode().split(_SPACE)
        ids: list[int] = self._processor.encode(first)
        for part in rest:
            ids += self._literal_space + self._processor.encode(part)
        return ids

    def decode(self, ids: NDArray[np.uint32]) -> bytes:
        return b"".join(map(self._texts.__getitem__, ids.tolist()))


def _lines(texts: Iterable[str]) -> Iterator[str]:
    for text in texts:
        for line in text.replace(_SPACE, " ").split("\n"):
            for start in range(0, len(line), _LONGEST_LINE):
                yield line[start : start + _LONGEST_LINE]
