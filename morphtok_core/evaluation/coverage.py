"""How well a vocabulary covers a text, measured on the text's chunk counts."""

from dataclasses import asdict, astuple, dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from morphtok_core.morphology.index import Index
from morphtok_core.tokenizer.chunks import Kind
from morphtok_core.tokenizer.counts import (
    ChunkCounter,
    Source,
    count_words,
    spell,
    word_pieces,
    word_sources,
)
from morphtok_core.tokenizer.encoding import Role
from morphtok_core.tokenizer.ranking import ranked
from morphtok_core.tokenizer.spelling import Edge
from morphtok_core.tokenizer.strings import Texts
from morphtok_core.tokenizer.sums import sum_by
from morphtok_core.tokenizer.tokenizer import Tokenizer


@dataclass(frozen=True)
class Usage:
    """What a tokenizer makes of a text. Usages of parts add up to that of the whole."""

    words: int = 0
    covered_words: int = 0
    index_words: int = 0
    rule_words: int = 0
    tokens: int = 0
    byte_tokens: int = 0
    marker_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def word_coverage(self) -> float:
        return self.covered_words / self.words if self.words else 1.0

    @property
    def tokens_per_word(self) -> float:
        return self.tokens / max(self.words, 1)

    def figures(self) -> dict[str, Any]:
        """The totals and the ratios between them, as reports store them."""
        words = max(self.words, 1)
        return asdict(self) | {
            "word_coverage": self.word_coverage,
            "tokens_per_word": self.tokens_per_word,
            "byte_fallback_share": self.byte_tokens / max(self.tokens, 1),
            "marker_share": self.marker_tokens / max(self.tokens, 1),
            "index_share": self.index_words / words,
            "rule_share": self.rule_words / words,
            "unanalysed_share": (self.words - self.index_words - self.rule_words) / words,
        }


def sum_counts(rows: pa.Table | pa.RecordBatch) -> pa.Table:
    """Sum a table of (text, count) by text: the commonest first, equals in code point order."""
    return ranked(sum_by(rows.column_names[0], pa.table(rows)))


def count_chunks(texts: Texts, *, verbatim: bool = False) -> pa.Table:
    """Count a sample that is small enough for its table to fit in memory."""
    counter = ChunkCounter(verbatim=verbatim)
    counter.add(texts)
    return sum_counts(counter.drain())


class Words:
    """Counted words, segmented once for any number of vocabularies over the same index."""

    def __init__(self, index: Index | None, words: pa.Table) -> None:
        self.words = words["word"].combine_chunks()
        self.counts: NDArray[np.int64] = words["count"].to_numpy()
        self.pieces = word_pieces(index, self.words)

    def covered(self, tokenizer: Tokenizer) -> NDArray[np.bool_]:
        """Whether each word is an entry, or is cut into morphemes that all are."""
        lookup = tokenizer.encoding.lookup
        entries = pa.array(tokenizer.token_names)
        covered = _all_in(self.pieces, entries)
        if lookup and lookup.whole_words and tokenizer.encoding.index is not None:
            covered |= _all_in(word_pieces(None, self.words), entries)
        return covered


def written_words(tokenizer: Tokenizer, chunks: pa.Table) -> tuple[pa.Table, NDArray[np.bool_]]:
    """Return the rows of `chunks` that are words, and which of them are one token in mid-line.

    This is coverage for an encoding that has no notion of a word. Its tokens have capitals, so
    ` España` may be one where ` españa` is not.
    """
    kinds = spell(None, chunks["chunk"], Edge.LETTER).kinds
    words, kinds = chunks.filter(kinds <= Kind.SUFFIX), kinds[kinds <= Kind.SUFFIX]
    spaces = pa.array(np.where(kinds == Kind.WORD, " ", ""), pa.string())
    texts = pc.binary_join_element_wise(spaces, pc.utf8_ltrim(words["chunk"], " "), "")
    return words, np.diff(tokenizer.encoding.encode_sample(texts)[1]) == 1


def _all_in(lists: pa.ListArray, entries: pa.Array) -> NDArray[np.bool_]:
    """Which lists hold something, and nothing but entries."""
    found = np.asarray(pc.is_in(lists.flatten(), value_set=entries))
    hits = np.bincount(np.asarray(pc.list_parent_indices(lists))[found], minlength=len(lists))
    return np.asarray((hits > 0) & (hits == np.asarray(pc.list_value_length(lists))))


class CountedText:
    """A text reduced to its chunk counts, on which vocabularies over `index` can be measured."""

    def __init__(self, index: Index | None, chunks: pa.Table) -> None:
        self.chunks = pa.record_batch({c: chunks[c].combine_chunks() for c in ("chunk", "count")})
        self.words = Words(index, sum_counts(count_words(self.chunks)))
        self.analysed = Usage(words=int(self.words.counts.sum()))
        if index is not None:
            sources = word_sources(index, self.words.words)
            self.analysed += Usage(
                index_words=int(self.words.counts[sources == Source.INDEX].sum()),
                rule_words=int(self.words.counts[sources == Source.RULE].sum()),
            )

    def measure(self, tokenizer: Tokenizer) -> Usage:
        """Exact for marked tokenizers, and close for those whose tokens can join chunks."""
        ids, offsets = tokenizer.encoding.encode_chunks(self.chunks["chunk"])
        return self.usage(tokenizer, ids, np.repeat(self.chunks["count"], np.diff(offsets)))

    def usage(
        self, tokenizer: Tokenizer, ids: NDArray[Any], repeats: NDArray[np.int64] | None = None
    ) -> Usage:
        """The usage of this text, given its IDs and how often each occurs."""
        by_role = np.bincount(tokenizer.encoding.roles[ids], repeats, minlength=len(Role))
        return self.analysed + Usage(
            covered_words=self._covered_words(tokenizer),
            tokens=int(by_role.sum()),
            byte_tokens=int(by_role[Role.BYTE]),
            marker_tokens=int(by_role[Role.MARKER]),
        )

    def _covered_words(self, tokenizer: Tokenizer) -> int:
        if tokenizer.encoding.lookup:
            return int(self.words.counts[self.words.covered(tokenizer)].sum())
        words, whole = written_words(tokenizer, pa.table(self.chunks))
        rows = pa.record_batch(
            {name: words[name].filter(whole).combine_chunks() for name in words.column_names}
        )
        return int(count_words(rows)["count"].to_numpy().sum())
