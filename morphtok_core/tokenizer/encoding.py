"""What every encoding offers. Only the code that loads or builds one knows which it is."""

import re
from collections.abc import Sequence
from enum import IntEnum
from itertools import chain
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from morphtok_core.errors import MorphtokError
from morphtok_core.morphology.index import Index
from morphtok_core.tokenizer.strings import Texts, arrow_strings

Encoded = tuple[NDArray[Any], NDArray[np.int64]]  # IDs back to back, and each text's offset.
SPARES = 16  # Special tokens that the user may name.
_NUMBER = re.compile("[ ▁][0-9]+|(##)?[0-9]{2,}")
_BYTE_NAME = re.compile("<0x..>")  # Decoders take it for a byte.


class Role(IntEnum):
    SPECIAL = 0
    MARKER = 1
    BYTE = 2  # Byte fallback: a letter or part of a character that has no entry.
    SYMBOL = 3  # An ASCII mark, digit or whitespace character.
    PIECE = 4
    MERGE = 5  # A marker merged with what follows it.


class Lookup(NamedTuple):
    """How an encoding that has entries for words or morphemes treats a word that has none."""

    whole_words: bool  # Whether a word without an analysis is looked up before it is spelt out.
    compact: bool  # Whether it is cut into learnt pieces.


class Account(NamedTuple):
    """Texts' IDs, and the rows that did not come through whole."""

    ids: NDArray[Any]
    offsets: NDArray[np.int64]
    lossy: set[int]  # Some of the text was dropped, or became the unknown token.
    failed: dict[int, Exception]  # These are encoded as empty texts.
    too_long: list[int]  # So are these.


class Encoding(Protocol):
    """A vocabulary and the way to use it. Subclass it to take the defaults."""

    kind: str
    eos_id: int
    pad_id: int
    bos_id: int
    index: Index | None = None  # The morphemes that it needs in order to encode.
    lookup: Lookup | None = None  # None if it cuts every word into learnt pieces.
    stock: bool = False  # Whether transformers loads its folder with none of our code.
    notice: str = ""  # Credits for what it was made from.
    chat_template: str = ""  # The user's own, if it was learnt with one.

    def __len__(self) -> int: ...

    @property
    def names(self) -> list[str]: ...

    @property
    def roles(self) -> NDArray[np.uint8]: ...

    @property
    def type(self) -> str:
        """What to call it: a `VocabularyType`'s value, if morphtok learnt it."""
        return self.kind

    @property
    def has_numbers(self) -> bool:
        """Whether it has learnt numbers, and does not give each digit a token of its own."""
        learnt = (
            name for name, role in zip(self.names, self.roles, strict=True) if role != Role.SPECIAL
        )
        return any(map(_NUMBER.fullmatch, learnt))

    @property
    def engine(self) -> str:
        """The library that encodes, where there is a choice."""
        return ""

    def to_files(self) -> tuple[dict[str, Any], dict[str, bytes]]:
        """Return the settings for the folder's header, and the files that decide the IDs."""
        ...

    def companions(self) -> dict[str, str]:
        """Return the files that only other programs read."""
        return {}

    def encode(self, text: str) -> list[int]: ...

    def encode_batch(self, texts: Texts, add_eos: bool) -> Encoded:
        end = [self.eos_id] * add_eos
        rows = [self.encode(text) + end for text in arrow_strings(texts).to_pylist()]
        offsets = np.cumsum([0, *map(len, rows)], dtype=np.int64)
        return np.fromiter(chain.from_iterable(rows), np.uint32, offsets[-1]), offsets

    def account_for(self, texts: Texts, add_eos: bool, longest: float = float("inf")) -> Account:
        """Encode what can be, giving a library no more than `longest` bytes at once.

        morphtok's own encodings take any text in little memory, and lose none.
        """
        return Account(*self.encode_batch(texts, add_eos), set(), {}, [])

    def encode_sample(self, texts: Texts) -> Encoded:
        """Encode texts that are only measured. One that cannot be encoded has no IDs."""
        return self.account_for(texts, False)[:2]

    def encode_chunks(self, chunks: Texts) -> Encoded:
        """Encode the rows of a count table."""
        return self.encode_batch(chunks, False)

    def decode(self, ids: NDArray[np.uint32]) -> bytes: ...


def id_type(size: int) -> type[np.uint16] | type[np.uint32]:
    return np.uint16 if size <= 1 << 16 else np.uint32


def byte_role(byte: int) -> Role:
    return Role.SYMBOL if byte < 0x80 and not chr(byte).isalpha() else Role.BYTE


def with_spares(reserved: Sequence[str], named: Sequence[str]) -> list[str]:
    """Return `reserved` and then the spares, the first of them called as the user asked."""
    names = [*reserved, *named, *(f"<|spare_{number}|>" for number in range(len(named), SPARES))]
    if len(named) > SPARES:
        raise MorphtokError(f"special_tokens takes at most {SPARES} names, not {len(named)}.")
    for name in named:
        if names.count(name) > 1:
            raise MorphtokError(f"special_tokens must be all new, but {name!r} is taken.")
        if not name.strip() or not name.isprintable() or _BYTE_NAME.fullmatch(name):
            raise MorphtokError(
                f"special_tokens: {name!r} cannot be a name. Use printable text, other than a "
                "byte's name such as <0x41>."
            )
    return names
