"""The papers' rules for choosing a vocabulary from counts."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Literal, TypeVar

import pyarrow as pa

from morphtok_core.errors import MorphtokError
from morphtok_core.morphology.index import Index
from morphtok_core.tokenizer.alphabet import default_alphabet
from morphtok_core.tokenizer.marked.encoding import MarkedEncoding
from morphtok_core.tokenizer.marked.model import Model
from morphtok_core.tokenizer.marked.vocabulary import (
    FIXED_TOKENS,
    Vocabulary,
    special_names,
    spelling_of,
)
from morphtok_core.tokenizer.sentencepiece import SentencePieceEncoding
from morphtok_core.tokenizer.tokenizer import Tokenizer

# How much of each table the driver collects. Rarer rows cannot earn an entry.
TOP_PIECES = 1_000_000
TOP_CHUNKS = 2_000_000

# A `morph` vocabulary starts with the Spanish letters, so that what falls back becomes characters.
_LETTERS = [
    f"{mark}{letter}" for letter in "abcdefghijklmnopqrstuvwxyzáéíñóúü" for mark in ("", "##")
]

T = TypeVar("T")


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


@dataclass
class CountTables:
    """Training counts, each table sorted by falling count and then by text."""

    pieces: pa.Table
    unknown_words: pa.Table
    chunks: pa.Table


def check_spec(spec: VocabularySpec) -> None:
    special_names(spec.special_tokens)
    if spec.size is None and (spec.compact or spec.kind == "bpe"):
        raise MorphtokError("--compact and --kind bpe need a number for --vocab-size, not `all`.")
    if spec.compact and spec.kind == "bpe":
        raise MorphtokError("--compact is for --kind morph and word, not bpe.")
    if spec.seed_words and spec.kind != "word":
        raise MorphtokError(f"A seed list is for --kind word, not {spec.kind}.")
    if spec.dictionary_share + spec.word_share > 1:
        raise MorphtokError("dictionary_share and word_share add up to more than 1.")
    seeds = len(_seed_pieces(spec))
    if spec.size is not None and spec.size < FIXED_TOKENS + seeds:
        raise MorphtokError(
            f"--vocab-size {spec.size} is too small for the {FIXED_TOKENS} fixed tokens (special "
            f"tokens, markers and bytes){f' and {seeds} seed words' if seeds else ''}. "
            f"Use {FIXED_TOKENS + seeds} or more."
        )


def choose_pieces(spec: VocabularySpec, tables: CountTables, index: Index | None) -> list[str]:
    """Return the entries that follow the fixed tokens in one of the papers' vocabularies."""
    if index is None:
        return _extend([], chain(_seed_pieces(spec), _column(tables.pieces, "piece")), _room(spec))
    corpus = chain(_LETTERS, _column(tables.pieces, "piece"))
    words = (_word_piece(word) for word in _column(tables.unknown_words, "word"))
    if spec.size is None:
        pieces = _extend([], chain(corpus, index.morphemes), None)
        more = int(len(pieces) * spec.word_share / max(1 - spec.word_share, 0.01))
        return _extend(pieces, words, len(pieces) + more)
    room = spec.size - FIXED_TOKENS
    for_words, for_dictionary = (
        int(spec.size * s) for s in (spec.word_share, spec.dictionary_share)
    )
    pieces = _extend([], corpus, room - for_words - for_dictionary)
    pieces = _extend(pieces, words, min(room, len(pieces) + for_words))
    if for_dictionary:
        # It may take places that the corpus leaves empty, but not so many as to outweigh it.
        more = max(for_dictionary, len(pieces))
        pieces = _extend(pieces, index.morphemes, min(room, len(pieces) + more))
    return _extend(pieces, _column(tables.pieces, "piece"), room)


def build_tokenizer(
    spec: VocabularySpec,
    tables: CountTables,
    index: Index | None,
    previous: Tokenizer | None = None,
) -> Tokenizer:
    """Build a `morph` or `word` tokenizer. Tokens that `previous` has too keep their IDs."""
    check_spec(spec)
    index = index if spec.kind == "morph" else None
    if spec.compact:
        entries = _compact_entries(spec, tables, index)
    else:
        entries = [spelling_of(piece) for piece in choose_pieces(spec, tables, index)]
    if previous is not None:
        entries = _keep_ids(entries, previous, spec)
    whole_words = index is None or spec.compact or spec.word_share > 0
    vocabulary = Vocabulary(entries, spec.special_tokens)
    model = Model(vocabulary, default_alphabet(), index, whole_words, spec.compact)
    return Tokenizer(MarkedEncoding(model))


def train_sentencepiece(spec: VocabularySpec, texts: Iterable[str]) -> Tokenizer:
    check_spec(spec)
    size = spec.size or 0
    return Tokenizer(SentencePieceEncoding.train(texts, size, spec.bpe_model, spec.special_tokens))


def _compact_entries(spec: VocabularySpec, tables: CountTables, index: Index | None) -> list[bytes]:
    from morphtok_core.tokenizer.marked.compact import (
        learn_entries,  # Importing Numba takes a while.
    )

    size = spec.size or 0
    room = size - FIXED_TOKENS
    if index is None:
        seeds = [spelling_of(piece) for piece in _seed_pieces(spec)]
        return learn_entries(tables.chunks, None, room, seeds)
    reserved = min(room, int(size * spec.dictionary_share), len(index.morphemes))
    entries = learn_entries(tables.chunks, index, room - reserved, [])
    return _extend(entries, map(spelling_of, index.morphemes), len(entries) + reserved)


def _keep_ids(entries: list[bytes], previous: Tokenizer, spec: VocabularySpec) -> list[bytes]:
    """Put newcomers in the places of the tokens that left. Any left over keep their places."""
    if not isinstance(previous.encoding, MarkedEncoding) or previous.kind != spec.kind:
        raise MorphtokError(f"A {spec.kind} vocabulary cannot keep the IDs of a {previous.kind}.")
    old = previous.encoding.model.vocabulary.entries
    if spec.size is not None and previous.vocab_size > spec.size:
        raise MorphtokError(
            f"IDs cannot be kept while the vocabulary shrinks from {previous.vocab_size} to "
            f"{spec.size}. Keep the size, or rebuild without keeping IDs."
        )
    survivors = set(entries) & set(old)
    newcomers = (entry for entry in entries if entry not in survivors)
    return [*(entry if entry in survivors else next(newcomers, entry) for entry in old), *newcomers]


def _room(spec: VocabularySpec) -> int | None:
    return None if spec.size is None else spec.size - FIXED_TOKENS


def _extend(chosen: list[T], candidates: Iterable[T], size: int | None) -> list[T]:
    """Add new candidates, in order, until there are `size` in all."""
    result = dict.fromkeys(chosen)
    for candidate in candidates:
        if size is not None and len(result) >= size:
            break
        result[candidate] = None
    return list(result)


def _column(table: pa.Table, name: str) -> Iterable[str]:
    for batch in table.select([name]).to_batches(max_chunksize=8192):
        yield from batch[name].to_pylist()


def _word_piece(word: str) -> str:
    return word if default_alphabet().is_letter(word[0]) else f"##{word}"


def _seed_pieces(spec: VocabularySpec) -> list[str]:
    return list(dict.fromkeys(map(_word_piece, spec.seed_words)))
