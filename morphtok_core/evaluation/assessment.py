"""What is known about a tokenizer on a corpus: `counts/coverage.json`, and the report's core."""

from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from morphtok_core.evaluation.coverage import (
    CountedText,
    Usage,
    Words,
    count_chunks,
    sum_counts,
    written_words,
)
from morphtok_core.tokenizer.tokenizer import Tokenizer

# Beyond this share of words spelt out, a source is probably in another language than the
# vocabulary, and training on it wastes most of its tokens.
FALLBACK_WARNING = 0.2
_LISTED = 30


class SourceUsage(BaseModel):
    name: str
    held_out: bool  # False if it had no validation documents, and training text stood in
    usage: Usage


class Commonest(BaseModel):
    """Texts with their counts."""

    morphemes: list[tuple[str, int]]
    unknown_words: list[tuple[str, int]]
    subwords: bool = False  # Whether a word counts as known only if it is one token.


class Assessment(BaseModel):
    tokenizer: str  # its hash
    sources: list[SourceUsage]
    commonest: Commonest
    curve: dict[int, Usage] = {}  # plain vocabularies, by size
    sampled: bool = False

    @property
    def held_out(self) -> bool:
        return any(source.held_out for source in self.sources)

    @property
    def overall(self) -> Usage:
        return overall([s.usage for s in self.sources], [s.held_out for s in self.sources])

    def summary(self) -> str:
        usage, text = self.overall, "held-out" if self.held_out else "training"
        covered = "are one token" if self.commonest.subwords else "are covered"
        return (
            f"On {usage.words:,} words of {text} text: {usage.tokens_per_word:.2f} tokens a word; "
            f"{usage.word_coverage:.1%} of words {covered}."
        )

    def warnings(self, tokenizer: Tokenizer) -> list[str]:
        if (lookup := tokenizer.encoding.lookup) is None:  # it cuts words up by design
            return []
        if lookup.compact:
            fix = "They are cut into learnt pieces."
        elif tokenizer.encoding.index is not None:
            fix = "If it is in another language, set --language. Or raise --vocab-size."
        else:
            fix = "Count more text, raise --vocab-size or add --compact."
        return [
            f"{1 - source.usage.word_coverage:.0%} of the words in {source.name} fall back: the "
            f"vocabulary has no entries for them. {fix}"
            for source in self.sources
            if 1 - source.usage.word_coverage > FALLBACK_WARNING
        ]


def overall(usages: Iterable[Usage], held_out: Sequence[bool]) -> Usage:
    """Add up the sources. Training text flatters, so it counts only if there is nothing else."""
    pairs = zip(usages, held_out, strict=True)
    return sum((usage for usage, held in pairs if held or not any(held_out)), Usage())


def find_commonest(tokenizer: Tokenizer, words: pa.Table, chunks: pa.Table) -> Commonest:
    """List the top of a text's tables of (word, count) and (chunk, count), sorted by count."""
    if tokenizer.encoding.lookup is None:
        rows, whole = written_words(tokenizer, chunks)
        written = pa.table({"word": pc.utf8_ltrim(rows["chunk"], " "), "count": rows["count"]})
        kept, cut = (_head(sum_counts(written.filter(mask))) for mask in (whole, ~whole))
        return Commonest(morphemes=kept, unknown_words=cut, subwords=True)
    counted = Words(tokenizer.encoding.index, words)
    covered = counted.covered(tokenizer)
    pieces = counted.pieces.filter(covered)
    counts = counted.counts[covered][pc.list_parent_indices(pieces).to_numpy()]
    morphemes = sum_counts(pa.table({"morpheme": pieces.flatten(), "count": counts}))
    return Commonest(morphemes=_head(morphemes), unknown_words=_head(words.filter(~covered)))


def _head(table: pa.Table) -> list[tuple[str, int]]:
    return list(zip(*table.slice(0, _LISTED).to_pydict().values(), strict=True))


def assess_sample(
    tokenizer: Tokenizer, names: Sequence[str], held_out: Sequence[bool], texts: Sequence[list[str]]
) -> Assessment:
    """Assess any kind of tokenizer on some documents of each source."""
    sources, words, chunks = [], [], []
    for name, held, documents in zip(names, held_out, texts, strict=True):
        text = CountedText(tokenizer.encoding.index, count_chunks(documents))
        usage = text.usage(tokenizer, tokenizer.encoding.encode_sample(documents)[0])
        sources.append(SourceUsage(name=name, held_out=held, usage=usage))
        words.append(pa.table({"word": text.words.words, "count": text.words.counts}))
        chunks.append(pa.table(text.chunks))
    commonest = find_commonest(
        tokenizer, *(sum_counts(pa.concat_tables(t)) for t in (words, chunks))
    )
    return Assessment(tokenizer=tokenizer.hash, sources=sources, commonest=commonest, sampled=True)
