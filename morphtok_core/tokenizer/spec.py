"""What a vocabulary is built from: its settings, and the tops of the count tables."""

from dataclasses import dataclass
from typing import Literal

import pyarrow as pa

from morphtok_core.errors import MorphtokError
from morphtok_core.tokenizer.marked.vocabulary import FIXED_TOKENS, special_names

# How much of each table the driver collects. Rarer rows cannot earn an entry.
TOP_PIECES = 1_000_000
TOP_CHUNKS = 2_000_000
TOP_BYTES = 40 << 20  # Of text. Only rows far longer than words reach it first.


@dataclass(frozen=True)
class VocabularySpec:
    kind: Literal["morph", "word", "bpe"]
    size: int | None  # None keeps every piece.
    dictionary_share: float = 0.1  # morph: the dictionary's commonest among the rest.
    word_share: float = 0.0  # morph: whole words that it cannot analyse.
    seed_words: tuple[str, ...] = ()  # word
    compact: bool = False
    special_tokens: tuple[str, ...] = ()
    bpe_model: Literal["bpe", "unigram"] = "bpe"
    portable: bool = False  # It learns best from the tables of `ChunkCounter(verbatim=True)`.


@dataclass
class CountTables:
    """Training counts, each table sorted by falling count and then by text."""

    pieces: pa.Table
    unknown_words: pa.Table
    chunks: pa.Table


def check_spec(spec: VocabularySpec) -> None:
    special_names(spec.special_tokens)
    if spec.compact and spec.portable:
        raise MorphtokError("--compact and --portable are two kinds of vocabulary. Give one.")
    learner = "--compact" if spec.compact else "--portable" if spec.portable else ""
    if learner and spec.kind == "bpe":
        raise MorphtokError(f"{learner} is for --kind morph and word, not bpe.")
    if spec.size is None and (learner or spec.kind == "bpe"):
        raise MorphtokError(
            f"{learner or '--kind bpe'} needs a number for --vocab-size, not `all`."
        )
    if spec.seed_words and spec.kind != "word":
        raise MorphtokError(f"A seed list is for --kind word, not {spec.kind}.")
    if spec.dictionary_share + spec.word_share > 1:
        raise MorphtokError("dictionary_share and word_share add up to more than 1.")
    seeds = len(set(spec.seed_words))
    if spec.size is not None and spec.size < FIXED_TOKENS + seeds:
        raise MorphtokError(
            f"--vocab-size {spec.size} is too small for the {FIXED_TOKENS} fixed tokens (special "
            f"tokens, markers and bytes){f' and {seeds} seed words' if seeds else ''}. "
            f"Use {FIXED_TOKENS + seeds} or more."
        )
