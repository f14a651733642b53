"""The share of a corpus's running words that the index, the rules and the fallback answer."""

from collections import Counter
from collections.abc import Iterator, Sequence

import pyarrow as pa

from morphtok_core.corpus import ReadOptions, Tally, plan_corpus, read_split
from morphtok_core.errors import MorphtokError
from morphtok_core.morphology.index import Index
from morphtok_core.morphology.runtime import WordClass
from morphtok_core.tokenizer.counts import ChunkCounter, Source, count_words, word_sources


def answered(index: Index, sources: Sequence[str]) -> dict[str, float]:
    """Names that the index holds whole are counted apart, since no morphology answers for them."""
    apart = _counted_apart(index)
    totals = Counter({"index": 0, "rule": 0, "name": 0, "fallback": 0})
    for batch in map(count_words, _chunk_counts(sources)):
        found = word_sources(index, batch["word"]).tolist()
        for row, source in zip(batch.to_pylist(), found, strict=True):
            word = row["word"].replace("’", "'")
            totals[apart.get(word) or Source(source).name.lower()] += row["count"]
    if not (words := totals.total()):
        raise MorphtokError("The input holds no words.")
    return {"words": words} | {source: count / words for source, count in totals.items()}


def _counted_apart(index: Index) -> dict[str, str]:
    """The names, and the endings like `'s` that the index knows, which are chunks of their own."""
    words = index.words()
    # Of a word's entries in several languages, the first answers.
    classes = dict(
        zip(reversed(words), (index.classes[::-1] & sum(WordClass)).tolist(), strict=True)
    )
    apart = {word: "name" for word, bits in classes.items() if bits == WordClass.NAME}
    for source, texts in (("index", words), ("rule", [rule.letters for rule in index.rules])):
        apart |= {"'" + text.rpartition("'")[2]: source for text in texts if "'" in text}
    return apart


def _chunk_counts(sources: Sequence[str]) -> Iterator[pa.RecordBatch]:
    options, tally, counter = ReadOptions(), Tally(), ChunkCounter()
    for split in plan_corpus(sources, options).splits:
        for batch in read_split(split, options, tally):
            counter.add(batch.texts)
            if counter.full:
                yield counter.drain()
    tally.check_thresholds()
    yield counter.drain()
