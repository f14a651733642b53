"""A sample of each source: the first documents of splits that are spread evenly over it."""

import statistics
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from morphtok_core.corpus import ReadOptions, Tally, plan_corpus, read_split
from morphtok_core.corpus.arrays import text_size
from morphtok_core.corpus.faults import DamagedFileError
from morphtok_jobs.inputs import Corpus
from morphtok_jobs.portions import Portion, portions_of

_SAMPLE_BYTES = 32 << 20  # of text, for all the sources
_HEAD_BYTES = 2 << 20  # Reading a split stops at the batch that passes this.
_UNKEPT_BYTES = 8 << 20  # It also stops after this much of the file, whatever the filters keep.
_FEWEST_SPLITS, _MOST_SPLITS = 8, 1000
_WORTH_DIVIDING = 100  # A corpus of fewer splits is planned again, in smaller ones.


@dataclass
class Head:
    """The start of one split."""

    texts: pa.LargeStringArray
    tally: Tally
    seconds: float
    scale: float  # how many times as much of the source it stands for


@dataclass
class SourceSample:
    heads: list[Head] = field(default_factory=list)

    def estimate(self, amounts: Sequence[float]) -> float:
        """Return the whole source's amount of something, given that of each head."""
        return sum(head.scale * amount for head, amount in zip(self.heads, amounts, strict=True))


def sample_sources(corpus: Corpus, out: str) -> list[SourceSample]:
    options, splits = corpus.reading.read_options, corpus.plan.splits
    if len(splits) < _WORTH_DIVIDING:
        size = max(_HEAD_BYTES // 4, sum(split.size for split in splits) // _MOST_SPLITS)
        splits = plan_corpus(corpus.sources, options, out, size).splits
    portions, samples = portions_of(splits), []
    for source in range(len(corpus.sources)):
        own = [portion for portion in portions if portion.split.file.source == source]
        chosen = _choose(own, _SAMPLE_BYTES // len(corpus.sources)) if own else []
        samples.append(SourceSample([_read_head(*each, options) for each in chosen]))
    return samples


def _choose(portions: Sequence[Portion], budget: int) -> list[tuple[Portion, float]]:
    """Return portions, each with how many like it the source is taken to hold."""
    read = statistics.fmean([min(portion.split.size, _HEAD_BYTES) for portion in portions])
    wanted = int(np.clip(budget // max(read, 1), _FEWEST_SPLITS, _MOST_SPLITS))
    if len(portions) <= wanted:
        return [(portion, 1) for portion in portions]
    sizes = np.array([max(portion.stored, 1) for portion in portions])
    step = sizes.sum() / wanted
    hits = Counter(np.searchsorted(sizes.cumsum(), (np.arange(wanted) + 0.5) * step).tolist())
    chosen = [(portions[number], times * step / sizes[number]) for number, times in hits.items()]
    return chosen if 0 in hits else [(portions[0], 0), *chosen]  # Its documents are shown.


def _read_head(portion: Portion, like_it: float, options: ReadOptions) -> Head:
    tally, started, size, done = Tally(), time.process_time(), 0, 1.0
    parts = [pa.array([], pa.large_string())]
    # Skipping a damaged file takes a pass over the whole of it, which a sample must not cost.
    batches = read_split(portion.split, replace(options, skip_damaged=False), tally, sampling=True)
    try:
        for batch in batches:
            parts.append(batch.texts)
            size += text_size(batch.texts)
            if size >= _HEAD_BYTES or batch.done * portion.stored >= _UNKEPT_BYTES:
                done = batch.done
                break
    except DamagedFileError as error:
        if not options.skip_damaged:
            raise
        tally, parts = Tally(), parts[:1]
        tally.damaged[portion.split.file.name] = error.why
    finally:
        batches.close()
    return Head(pa.concat_arrays(parts), tally, time.process_time() - started, like_it / done)
