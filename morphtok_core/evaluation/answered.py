"""The share of a corpus's running words that the index, the rules and the fallback answer."""

from collections import Counter
from collections.abc import Iterator, Sequence

import pyarrow as pa

from morphtok_core.corpus import ReadOptions, Tally, plan_corpus, read_split
from morphtok_core.errors import MorphtokError
from morphtok_core.morphology.index import Index
from morphtok_core.morphology.runtime import WordClass
from morphtok_core.tokenizer.counting import ChunkCounter, Source, count_words, word_sources


def answered(index: Index, sources: Sequence[str]) -> dict[str, float]:
    """Names that the index holds whole are counted apart, since no morphology answers for them."""
    names = {index[row].word for row in (index.classes == WordClass.NAME).nonzero()[0]}
    totals = Counter({"index": 0, "rule": 0, "name": 0, "fallback": 0})
    for batch in map(count_words, _chunk_counts(sources)):
        found = word_sources(index, batch["word"]).tolist()
        for row, source in zip(batch.to_pylist(), found, strict=True):
            totals["name" if row["word"] in names else Source(source).name.lower()] += row["count"]
    if not (words := totals.total()):
        raise MorphtokError("The input holds no words.")
    return {"words": words} | {source: count / words for source, count in totals.items()}


def _chunk_counts(sources: Sequence[str]) -> Iterator[pa.RecordBatch]:
    options, tally, counter = ReadOptions(), Tally(), ChunkCounter()
    for split in plan_corpus(sources, options).splits:
        for batch in read_split(split, options, tally):
            counter.add(batch.texts)
            if counter.full:
                yield counter.drain()
    tally.check_thresholds()
    yield counter.drain()
