"""What reports and jobs ask of a `Tokenizer` beyond its public members."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from morphtok_core.morphology.index import Index
from morphtok_core.tokenizer.marked.model import Model
from morphtok_core.tokenizer.sentencepiece import SentencePieceModel
from morphtok_core.tokenizer.strings import Texts
from morphtok_core.tokenizer.tokenizer import Tokenizer


def model_of(tokenizer: Tokenizer) -> Model | None:
    """The model of a `morph` or `word` tokenizer. SentencePiece has none of ours."""
    return tokenizer._model if isinstance(tokenizer._model, Model) else None


def index_of(tokenizer: Tokenizer) -> Index | None:
    return model.index if (model := model_of(tokenizer)) else None


def token_roles(tokenizer: Tokenizer) -> NDArray[np.uint8]:
    return tokenizer._model.vocabulary.roles


def encode_chunks(tokenizer: Tokenizer, chunks: Texts) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """Like `encode_batch`, for the chunks of a count table, which stand mid-line."""
    if isinstance(tokenizer._codec, SentencePieceModel):
        return tokenizer.encode_batch(chunks)
    return tokenizer._codec.encode_chunks(chunks)


def token_spans(tokenizer: Tokenizer, text: str) -> list[tuple[int, str]]:
    """Pair each ID with the text that it adds. For samples: time is quadratic."""
    ids = np.array(tokenizer.encode(text), np.uint32)
    whole, decode = tokenizer.decode(ids), tokenizer._codec.decode
    ends = [len(decode(ids[:n]).decode(errors="ignore")) for n in range(len(ids) + 1)]
    return [(token, whole[ends[n] : ends[n + 1]]) for n, token in enumerate(ids.tolist())]
