"""A saved tokenizer without Numba, Arrow or fsspec, for folders that carry their own code."""

from collections.abc import Iterable, Mapping

import numpy as np

from morphtok_core.tokenizer.header import unseal
from morphtok_core.tokenizer.marked.model import Model
from morphtok_core.tokenizer.marked.readable import ReadableEncoder
from morphtok_core.tokenizer.sentencepiece import SentencePieceEncoding


class StandaloneTokenizer:
    """The same IDs as `Tokenizer`, at the speed of Python."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        header = unseal(files)
        self._codec: ReadableEncoder | SentencePieceEncoding
        if header["kind"] == "bpe":
            self._codec = SentencePieceEncoding.from_files(header, files)
            self.token_names = self._codec.names
        else:
            model = Model.from_files(header, files)
            self._codec, self.token_names = ReadableEncoder(model), model.vocabulary.names

    def encode(self, text: str) -> list[int]:
        return self._codec.encode(text)

    def decode(self, ids: Iterable[int]) -> str:
        if isinstance(self._codec, ReadableEncoder):
            return self._codec.decode(ids)
        return self._codec.decode(np.fromiter(ids, np.uint32)).decode(errors="replace")
