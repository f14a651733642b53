"""The one class that users hold."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.tokenizer import folder
from morphtok_core.tokenizer.encoding import Encoding, Role, id_type
from morphtok_core.tokenizer.folder import load_encoding, recover_files
from morphtok_core.tokenizer.header import HEADER, MODEL, seal, unseal
from morphtok_core.tokenizer.listing import list_tokens
from morphtok_core.tokenizer.strings import Texts
from morphtok_core.versions import NewerFormatError

Ids = Iterable[int] | NDArray[np.integer[Any]]


class Tokenizer:
    """A tokenizer of any kind. Threads may share one.

    >>> tok = Tokenizer.load("out/tokenizer")
    >>> tok.tokenize("Una casita")
    ['<cap>', 'un', '##a', 'cas', '##it', '##a']
    >>> tok.decode(tok.encode("Una casita"))
    'Una casita'
    """

    # Those of `morph`, `word` and `bpe`. An instance has its encoding's.
    eos_id, pad_id, bos_id = 0, 1, 2

    def __init__(self, encoding: Encoding, files: Mapping[str, bytes] | None = None) -> None:
        self.encoding = encoding
        self._files = dict(files or seal(*encoding.to_files()))
        self.kind = encoding.kind
        self.hash: str = json.loads(self._files[HEADER])["hash"]
        self.name = f"morphtok-{self.hash}"
        self.vocab_size = len(encoding)
        self.dtype = id_type(self.vocab_size)
        self.eos_id, self.pad_id, self.bos_id = encoding.eos_id, encoding.pad_id, encoding.bos_id

    @classmethod
    def load(cls, url: storage.Location) -> Self:
        """Open a tokenizer folder, a run's output or a rebuild store, by path or fsspec URL."""
        with _refusing_damage(storage.redact(url)):
            files = folder.read_files(place := folder.resolve(url))
            if MODEL in files and folder.was_saved_again(place):
                files = recover_files(place, files)
            tokenizer = cls._from_files(files)
            folder.warn_of_added_tokens(storage.join(url), tokenizer.vocab_size)
            return tokenizer

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> Self:
        """Open what `to_files` gave. The code in every exported folder calls this."""
        with _refusing_damage("tokenizer"):
            return cls._from_files(files)

    @classmethod
    def _from_files(cls, files: Mapping[str, bytes]) -> Self:
        return cls(load_encoding(unseal(files), files), files)

    def to_files(self) -> dict[str, bytes]:
        """The files that decide the IDs, by name: what a Spark job broadcasts."""
        return dict(self._files)

    def save(self, url: storage.Location) -> None:
        notice = "The morphtok library, under the Apache License 2.0, wrote this folder.\n"
        notice += self.encoding.notice and f"\n{self.encoding.notice}"
        others = {"vocab.tsv": list_tokens(self.encoding), "NOTICE": notice}
        others |= self.encoding.companions()
        files = {name: text.encode() for name, text in others.items()} | self._files
        for name in sorted(files, key=lambda name: name == HEADER):
            storage.write_bytes(storage.join(url, name), files[name])

    def encode(self, text: str) -> list[int]:
        """Return the IDs of `text`, with no end-of-text. A lone surrogate becomes U+FFFD."""
        return self.encoding.encode(text)

    def encode_batch(
        self, texts: Texts, *, add_eos: bool = False
    ) -> tuple[NDArray[Any], NDArray[np.int64]]:
        """Encode a list or Arrow array of strings. Text `i` is `ids[offsets[i]:offsets[i+1]]`."""
        ids, offsets = self.encoding.encode_batch(texts, add_eos)
        return ids.astype(self.dtype, copy=False), offsets

    def decode(self, ids: Ids, *, skip_special: bool = False) -> str:
        """Return the text of any valid IDs. Bytes that are not UTF-8 become U+FFFD."""
        return self.decode_bytes(ids, skip_special=skip_special).decode(errors="replace")

    def decode_bytes(self, ids: Ids, *, skip_special: bool = False) -> bytes:
        """Like `decode`, for IDs that may end inside a character."""
        array = self._checked(ids)
        if not skip_special:
            return self.encoding.decode(array)
        # What follows a special token starts a text, so decode each stretch alone.
        specials = np.flatnonzero(self.encoding.roles[array] == Role.SPECIAL)
        first, *rest = np.split(array, specials)
        return b"".join(map(self.encoding.decode, [first, *(stretch[1:] for stretch in rest)]))

    def tokenize(self, text: str) -> list[str]:
        """Return the tokens' names, for people."""
        return [self.token_names[token] for token in self.encode(text)]

    @property
    def token_names(self) -> list[str]:
        """Every token's name, by ID."""
        return self.encoding.names

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_files, (self._files,)

    def __repr__(self) -> str:
        return f"<Tokenizer {self.name}: {self.kind}, {self.vocab_size} tokens>"

    def _checked(self, ids: Ids) -> NDArray[np.uint32]:
        array = np.asarray(ids if hasattr(ids, "__array__") else list(ids))
        if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
            raise InvalidIdError("IDs must be a flat sequence of whole numbers.")
        signed = array.dtype.kind == "i"
        if array.size and ((signed and array.min() < 0) or array.max() >= self.vocab_size):
            wrong = array[(array < 0) | (array >= self.vocab_size)][0]
            raise InvalidIdError(f"{wrong} is not an ID: they go from 0 to {self.vocab_size - 1}.")
        return array.astype(np.uint32)


class InvalidIdError(MorphtokError, ValueError):
    pass


@contextmanager
def _refusing_damage(place: str) -> Iterator[None]:
    try:
        yield
    except NewerFormatError as error:
        raise MorphtokError(f"{place}: {error}") from error
    except FileNotFoundError as error:
        raise MorphtokError(f"{place}: the tokenizer is damaged: {error}") from error
    except (ValueError, LookupError, TypeError, AttributeError, RuntimeError, EOFError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        message = f"{place}: the tokenizer is damaged: {cause}. Copy or build it again."
        raise MorphtokError(message) from error
