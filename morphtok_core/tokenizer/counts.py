"""Counting chunks, and turning chunk counts into word and morpheme counts."""

from collections.abc import Iterator
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from morphtok_core.morphology import kernel
from morphtok_core.morphology.index import Index
from morphtok_core.morphology.profiles import UNCLAIMED, choose_languages
from morphtok_core.native.jit import Array
from morphtok_core.tokenizer.alphabet import default_alphabet
from morphtok_core.tokenizer.chunks import Kind
from morphtok_core.tokenizer.kernels.count import count_documents, drain_chunks, new_counts
from morphtok_core.tokenizer.kernels.spans import new_block
from morphtok_core.tokenizer.kernels.spelling import new_speller, spell_all
from morphtok_core.tokenizer.spelling import MARKERS, OPEN, Edge
from morphtok_core.tokenizer.strings import Texts, arrow_strings, flatten
from morphtok_core.tokenizer.sums import sum_by

COUNTER_SLOTS = 1 << 21  # A million distinct spans in about 100 MB.


class Source(IntEnum):
    """What answered for a word."""

    INDEX = kernel.BY_INDEX
    RULE = kernel.BY_RULE
    FALLBACK = kernel.UNKNOWN


class ChunkCounter:
    """Counts chunks in bounded memory, provided that it is drained whenever it is `full`.

    A chunk is counted as it would stand mid-line, so `Casa` at the start of a line is ` Casa`.
    With `verbatim` it is counted as it is written, and marks stay with the marks and line ends
    after them, as in `).\\n`. A portable vocabulary learns from those.
    """

    def __init__(self, slots: int = COUNTER_SLOTS, *, verbatim: bool = False) -> None:
        self._counts, self._block = new_counts(slots, verbatim), new_block()
        self._alphabet = default_alphabet().table
        self._spilt: list[pa.RecordBatch] = []

    @property
    def full(self) -> bool:
        return bool(self._spilt)

    def add(self, texts: Texts) -> None:
        text, offsets = flatten(texts)
        document, position = 0, int(offsets[0])
        while True:
            document, position = count_documents(
                self._counts, self._block, self._alphabet, text, offsets, document, position
            )
            if document == len(offsets) - 1:
                return
            self._spilt.append(self._empty_table())

    def drain(self) -> pa.RecordBatch:
        """Return the (chunk, count) rows so far, and start again."""
        batches, self._spilt = [*self._spilt, self._empty_table()], []
        return sum_by("chunk", pa.Table.from_batches(batches))

    def _empty_table(self) -> pa.RecordBatch:
        size = 2 * int(self._counts.used[1])
        text, counts = np.empty(size, np.uint8), np.empty(size, np.int64)
        offsets = np.zeros(size + 1, np.int32)
        rows = drain_chunks(self._counts, self._alphabet, text, offsets[1:], counts)
        chunks = pa.StringArray.from_buffers(rows, pa.py_buffer(offsets), pa.py_buffer(text))
        return pa.record_batch({"chunk": chunks, "count": counts[:rows]})


class Spelt(NamedTuple):
    """The spellings of many chunks, back to back."""

    spelling: Array
    edges: Array
    offsets: Array
    kinds: Array
    sources: Array

    def cut(self, starts: Array) -> tuple[pa.Array, Array]:
        """Return the parts of the spellings that begin at `starts`, and the row of each."""
        offsets = np.append(starts, len(self.spelling))
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(self.spelling)]
        parts = pa.Array.from_buffers(pa.large_binary(), len(starts), buffers)
        in_each_row = np.diff(np.searchsorted(starts, self.offsets))
        return parts, np.repeat(np.arange(len(in_each_row)), in_each_row)


def spell(index: Index | None, rows: Texts, unknown_edge: Edge, *, words: bool = False) -> Spelt:
    """Spell the chunks of a count table, or with `words`, folded words without their space."""
    text, offsets = flatten(rows)
    # A writable copy has the type of the encoder's block, so both share their compiled steps.
    text, offsets = text[offsets[0] : offsets[-1]].copy(), offsets - offsets[0]
    spelling, edges = np.empty((2, 4 * len(text)), np.uint8)
    ends = np.zeros(len(offsets), np.int64)
    kinds = np.full(len(offsets) - 1, Kind.MARK, np.uint8)
    sources = np.full(len(offsets) - 1, Source.FALLBACK, np.uint8)
    speller = new_speller(default_alphabet().table, kernel.compile_lexicon(index), unknown_edge)
    spell_all(speller, text, offsets, words, spelling, edges, ends[1:], kinds, sources)
    spelt = Spelt(spelling[: ends[-1]], edges[: ends[-1]], ends, kinds, sources)
    if index is not None and index.members:
        _ask_members(index, arrow_strings(rows), spelt, unknown_edge, words)
    return spelt


def _ask_members(index: Index, rows: pa.Array, spelt: Spelt, edge: Edge, words: bool) -> None:
    """Let each open word's language mark its edges. The spelling is the same in all of them."""
    unanswered = np.flatnonzero((spelt.kinds == Kind.WORD) & (spelt.sources == Source.FALLBACK))
    languages = np.full(len(rows), UNCLAIMED)
    texts = pc.utf8_ltrim(rows.take(unanswered), " ").to_pylist()
    languages[unanswered] = choose_languages(index.profiles, texts)
    by_byte = np.repeat(languages, np.diff(spelt.offsets))
    for number in np.unique(languages[languages != UNCLAIMED]).tolist():
        theirs = spell(index.members[number], rows.filter(languages == number), edge, words=words)
        spelt.edges[by_byte == number] = theirs.edges
        spelt.sources[languages == number] = theirs.sources


def count_words(chunks: pa.RecordBatch) -> pa.RecordBatch:
    """From (chunk, count) to (word, count): ` Casa` and `casa` are both `casa`."""
    return sum_by("word", _words(chunks)[0])


def _words(chunks: pa.RecordBatch) -> tuple[pa.Table, Array]:
    """Return each word of each chunk with the chunk's count, and the chunk's row."""
    spelt = spell(None, chunks["chunk"], Edge.LETTER)
    pieces, rows = _pieces(spelt, spelt.kinds <= Kind.SUFFIX)
    words = pc.replace_substring(pieces, bytes([OPEN]), b"").cast(pa.string())
    return pa.table({"word": words, "count": chunks["count"].take(rows)}), rows


def _count_pieces(spelt: Spelt, counts: pa.Array) -> pa.RecordBatch:
    """Return (piece, count), for all that could be an entry of the vocabulary."""
    # ASCII marks, digits and whitespace are fixed tokens already.
    last_bytes = spelt.spelling[spelt.offsets[1:] - 1]
    pieces, rows = _pieces(spelt, (spelt.kinds <= Kind.SUFFIX) | (last_bytes >= 0x80))
    # Summed before they are named, since text without spaces has a piece for each letter.
    summed = sum_by("piece", pa.table({"piece": pieces, "count": counts.take(rows)}))
    table = pa.table({"piece": _names(summed["piece"]), "count": summed["count"]})
    return sum_by("piece", table.filter(pc.not_equal(table["piece"], "##'")))


def word_sources(index: Index, words: Texts) -> Array:
    """Return the `Source` of each folded word."""
    return spell(index, words, Edge.LETTER, words=True).sources


def word_pieces(index: Index | None, words: Texts) -> pa.ListArray:
    """Return the entries that each folded word needs: none if the index cannot analyse it."""
    spelt = spell(index, words, Edge.LETTER, words=True)
    pieces, rows = _pieces(spelt, (spelt.sources != Source.FALLBACK) | (index is None))
    offsets = np.searchsorted(rows, np.arange(len(spelt.offsets))).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, _names(pieces))


def _pieces(spelt: Spelt, wanted: Array) -> tuple[pa.Array, Array]:
    """Return the spellings of the wanted rows' pieces, markers left out, and the row of each."""
    starts = np.flatnonzero(spelt.edges == Edge.CUT)
    pieces, rows = spelt.cut(starts)
    keep = wanted[rows] & ~np.isin(spelt.spelling[starts], list(MARKERS))
    return pieces.filter(keep).cast(pa.binary()), rows[keep]


def _names(spellings: pa.Array) -> Any:
    """OPEN + `carg` is `carg`, and `carg` is `##carg`."""
    marked = pc.binary_replace_slice(spellings, 0, 0, b"##")
    return pc.replace_substring(marked, b"##" + bytes([OPEN]), b"").cast(pa.string())


def derive_tables(
    chunks: pa.RecordBatch, index: Index | None
) -> Iterator[tuple[str, pa.RecordBatch]]:
    """Yield the name and the rows of each table that follows from chunk counts."""
    words, rows = _words(chunks)
    yield "words", sum_by("word", words)
    spelt = spell(index, chunks["chunk"], Edge.LETTER if index is None else Edge.CUT)
    yield "morphemes", _count_pieces(spelt, chunks["count"])
    if index is not None:
        # Only a chunk of several words, as `iPhone` is, has to be segmented again.
        sources, several = spelt.sources[rows], np.bincount(rows)[rows] > 1
        sources[several] = word_sources(index, words["word"].filter(several))
        yield "unknown_words", sum_by("word", words.filter(sources == Source.FALLBACK))
