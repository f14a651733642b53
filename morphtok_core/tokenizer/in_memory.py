"""Learning a vocabulary in this process, without Spark: for `morphtok.learn` and a dry run."""

import logging
from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Literal

import pyarrow as pa

from morphtok_core.errors import MorphtokError
from morphtok_core.languages import NO_LANGUAGE
from morphtok_core.languages.detection import (
    AUTO,
    Excerpts,
    choosable,
    describe_shares,
    main_languages,
    measure_shares,
)
from morphtok_core.languages.indexes import choose_index, parse_languages
from morphtok_core.morphology.index import Index
from morphtok_core.tokenizer.counts import ChunkCounter, derive_tables
from morphtok_core.tokenizer.learners import build_tokenizer, train_sentencepiece
from morphtok_core.tokenizer.marked.vocabulary import FIXED_TOKENS
from morphtok_core.tokenizer.ranking import ranked
from morphtok_core.tokenizer.spec import (
    TOP_CHUNKS,
    CountTables,
    VocabularySpec,
    VocabularyType,
)
from morphtok_core.tokenizer.strings import Texts, arrow_strings, flatten
from morphtok_core.tokenizer.sums import sum_by
from morphtok_core.tokenizer.tokenizer import Tokenizer

_BATCH_CHARACTERS = 2 << 20
_TEXT_COST = 64  # A string takes this much memory beside its characters.
_log = logging.getLogger(__name__)


def learn(
    texts: Iterable[str],
    vocab_size: int = 31_000,
    language: str = "auto",
    *,
    numbers: Literal["digits", "learnt"] = "digits",
) -> Tokenizer:
    """Learn a portable tokenizer from texts, which are read once and not kept.

    `language` is a code such as `de`, several as in `es,en`, `none` for no morphemes, or `auto` for
    those of the texts, which are found in a few thousand short excerpts. With `numbers="learnt"`,
    a common number can be one token.

    >>> learn(open("corpus.txt", encoding="utf-8"), vocab_size=8000).save("tokenizer")
    """
    if not isinstance(vocab_size, Integral) or vocab_size < FIXED_TOKENS:
        raise MorphtokError(f"vocab_size must be a whole number from {FIXED_TOKENS} up.")
    if numbers not in ("digits", "learnt"):
        raise MorphtokError(f"numbers must be digits or learnt, not {numbers!r}.")
    try:
        codes = None if language == AUTO else parse_languages(str(language))
    except MorphtokError:
        raise MorphtokError(
            "language must be a code that `morphtok languages` lists, several as in es,en, "
            f"{NO_LANGUAGE} or {AUTO}, not {language!r}."
        ) from None
    batches, excerpts = _batches(texts), Excerpts()
    chunks = _count(_sampled(batches, excerpts) if codes is None else batches, verbatim=True)
    if not len(chunks):
        raise MorphtokError("There is no text to learn from.")
    if codes is None:
        found = main_languages(measure_shares(excerpts.texts))
        _log.info("Found the languages: %s.", describe_shares(found))
        codes = choosable(found)
    index = choose_index(",".join(codes), (), None) if codes else None
    vocabulary = VocabularyType.PORTABLE_MORPH if codes else VocabularyType.PORTABLE_WORD
    spec = VocabularySpec(vocabulary, int(vocab_size), numbers=numbers)
    return build_tokenizer(spec, _tables(chunks, index, vocabulary), index)


def learn_in_memory(spec: VocabularySpec, index: Index | None, texts: pa.Array) -> Tokenizer:
    """Learn any type of vocabulary from a few texts."""
    if spec.type is VocabularyType.BPE:
        return train_sentencepiece(spec, texts.to_pylist())
    chunks = _count([texts], spec.type.counts_verbatim)
    return build_tokenizer(spec, _tables(chunks, index, spec.type), index)


def _batches(texts: Iterable[str]) -> Iterator[list[str]]:
    if isinstance(texts, pa.Array | pa.ChunkedArray):
        texts = (text.as_py() for text in texts)
    # A string, a dict and a table can be iterated too, but give letters or names.
    is_table = hasattr(texts, "columns") or isinstance(texts, dict)
    if is_table or isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
        raise MorphtokError(f"texts must be an iterable of strings, not {type(texts).__name__}.")
    batch, size = [], 0
    for number, text in enumerate(texts):
        if not isinstance(text, str):
            raise MorphtokError(f"texts: item {number} is {type(text).__name__}, not str.")
        batch.append(text)
        size += len(text) + _TEXT_COST
        if size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    yield batch


def _sampled(batches: Iterable[Texts], excerpts: Excerpts) -> Iterator[Texts]:
    for batch in map(arrow_strings, batches):
        excerpts.add(*flatten(batch))
        yield batch


def _count(batches: Iterable[Texts], verbatim: bool) -> pa.Table:
    """Only the commonest chunks are kept, so memory is bounded however many texts there are."""
    counter = ChunkCounter(verbatim=verbatim)

    def add_to(kept: pa.Table) -> pa.Table:
        summed = sum_by("chunk", pa.concat_tables([kept, pa.table(counter.drain())]))
        return ranked(summed)[:TOP_CHUNKS]

    chunks = pa.table(counter.drain())
    for batch in batches:
        counter.add(batch)
        if counter.full:
            chunks = add_to(chunks)
    return add_to(chunks)


def _tables(chunks: pa.Table, index: Index | None, vocabulary: VocabularyType) -> CountTables:
    if not vocabulary.needs_pieces:
        return CountTables(chunks[:0], chunks[:0], chunks)
    batch = pa.record_batch({name: chunks[name].combine_chunks() for name in chunks.column_names})
    tables = {name: ranked(rows) for name, rows in derive_tables(batch, index)}
    unknown_words = tables.get("unknown_words", tables["words"][:0])
    return CountTables(tables["morphemes"], unknown_words, chunks)
