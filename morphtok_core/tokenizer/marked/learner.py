"""The papers' rules for choosing a `morph` or `word` vocabulary from counts."""

from collections.abc import Iterable
from itertools import chain

import pyarrow as pa

from morphtok_core.morphology.index import Index
from morphtok_core.tokenizer.alphabet import default_alphabet
from morphtok_core.tokenizer.marked.encoding import MarkedEncoding
from morphtok_core.tokenizer.marked.model import Model
from morphtok_core.tokenizer.marked.vocabulary import (
    FIXED_TOKENS,
    Vocabulary,
    fixed_spellings,
    spelling_of,
)
from morphtok_core.tokenizer.spec import CountTables, VocabularySpec
from morphtok_core.tokenizer.stable_ids import keep_places

_SPANISH_LETTERS = "abcdefghijklmnopqrstuvwxyzáéíñóúü"


def learn_plain(
    spec: VocabularySpec, tables: CountTables, index: Index | None, previous: MarkedEncoding | None
) -> MarkedEncoding:
    vocabulary = _vocabulary(_plain_entries(spec, tables, index), spec, previous)
    whole_words = index is None or spec.word_share > 0
    return MarkedEncoding(Model(vocabulary, default_alphabet(), index, whole_words, compact=False))


def learn_compact(
    spec: VocabularySpec, tables: CountTables, index: Index | None, previous: MarkedEncoding | None
) -> MarkedEncoding:
    vocabulary = _vocabulary(_compact_entries(spec, tables, index), spec, previous)
    return MarkedEncoding(Model(vocabulary, default_alphabet(), index, True, compact=True))


def _vocabulary(
    entries: list[bytes], spec: VocabularySpec, previous: MarkedEncoding | None
) -> Vocabulary:
    if previous is not None:
        entries = keep_places(entries, previous.model.vocabulary.entries)
    return Vocabulary(entries, spec.special_tokens)


def _plain_entries(spec: VocabularySpec, tables: CountTables, index: Index | None) -> list[bytes]:
    """Return the entries that follow the fixed tokens in one of the papers' vocabularies."""
    if index is None:
        return _extend([], chain(_seed_pieces(spec), _column(tables.pieces, "piece")), _room(spec))
    # The vocabulary starts with letters, so that what falls back becomes characters.
    letters = index.table.letters if index.tagger else _SPANISH_LETTERS
    singles = (mark + letter for letter in letters if letter != "'" for mark in ("", "##"))
    corpus = chain(singles, _column(tables.pieces, "piece"))
    words = (_word_piece(word) for word in _column(tables.unknown_words, "word"))
    if spec.size is None:
        entries = _extend([], chain(corpus, index.morphemes), None)
        more = int(len(entries) * spec.word_share / max(1 - spec.word_share, 0.01))
        return _extend(entries, words, len(entries) + more)
    room = spec.size - FIXED_TOKENS
    for_words, for_dictionary = (
        int(spec.size * s) for s in (spec.word_share, spec.dictionary_share)
    )
    entries = _extend([], corpus, room - for_words - for_dictionary)
    entries = _extend(entries, words, min(room, len(entries) + for_words))
    if for_dictionary:
        # It may take places that the corpus leaves empty, but not so many as to outweigh it.
        more = max(for_dictionary, len(entries))
        entries = _extend(entries, index.morphemes, min(room, len(entries) + more))
    return _extend(entries, _column(tables.pieces, "piece"), room)


def _compact_entries(spec: VocabularySpec, tables: CountTables, index: Index | None) -> list[bytes]:
    from morphtok_core.tokenizer.marked.compact import (
        learn_entries,  # Importing Numba takes a while.
    )

    size = spec.size or 0
    room = size - FIXED_TOKENS
    if index is None:
        return learn_entries(tables.chunks, None, room, _extend([], _seed_pieces(spec), None))
    reserved = min(room, int(size * spec.dictionary_share), len(index.morphemes))
    entries = learn_entries(tables.chunks, index, room - reserved, [])
    return _extend(entries, index.morphemes, len(entries) + reserved)


def _room(spec: VocabularySpec) -> int | None:
    return None if spec.size is None else spec.size - FIXED_TOKENS


def _extend(chosen: list[bytes], pieces: Iterable[str], size: int | None) -> list[bytes]:
    """Add the pieces that have no token yet, in order, until there are `size` entries."""
    result = dict.fromkeys(chosen)
    for spelling in map(spelling_of, pieces):
        if size is not None and len(result) >= size:
            break
        if spelling not in fixed_spellings():
            result[spelling] = None
    return list(result)


def _column(table: pa.Table, name: str) -> Iterable[str]:
    for batch in table.select([name]).to_batches(max_chunksize=8192):
        yield from batch[name].to_pylist()


def _word_piece(word: str) -> str:
    return word if default_alphabet().is_letter(word[0]) else f"##{word}"


def _seed_pieces(spec: VocabularySpec) -> list[str]:
    return list(dict.fromkeys(map(_word_piece, spec.seed_words)))
