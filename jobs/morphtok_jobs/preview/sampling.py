"""A sample of each source: the first documents of splits that are spread evenly over it.

Records are often sorted by the field that a filter tests, so with a filter more of them are read
than are held, to count what passes. They are often sorted by language too, so excerpts come from
all that is read.
"""

import statistics
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from morphtok_core.corpus import Batch, Tally
from morphtok_core.corpus.faults import DamagedFileError
from morphtok_core.corpus.formats.rows import text_lengths, text_size
from morphtok_core.corpus.splits import Split, locate_splits
from morphtok_core.languages.detection import Excerpts
from morphtok_core.tokenizer.strings import flatten
from morphtok_jobs.tasks.chain import Chain, read_chain
from morphtok_jobs.tasks.corpus import Corpus

_SAMPLE_BYTES = 32 << 20  # of text, for all the sources
_HEAD_BYTES = 2 << 20  # Reading a split stops at the batch that passes this.
_UNKEPT_BYTES = 8 << 20  # It also stops after this much of the file, if little of it is text.
_FILTERED_BYTES = 256 << 20  # read for all the sources, if they are filtered
_FEWEST_SPLITS, _MOST_SPLITS = 8, 1000
_WORTH_DIVIDING = 100  # A corpus of fewer splits is planned again, in smaller ones.
_MOST_FILTERED_SPLITS = 20_000  # to choose from
_MOST_PARTS = 8  # Among more sources than this, each still has an eighth of an `Effort`.
_GOLDEN_RATIO = 0.618034
_NO_TEXTS = pa.array([], pa.large_string())


@dataclass
class Head:
    """The start of one split."""

    texts: pa.LargeStringArray  # the first of those kept, or excerpts of them all
    kept_bytes: int
    tally: Tally
    seconds: float
    scale: float  # how many times as much of the source it stands for


@dataclass
class SourceSample:
    heads: list[Head] = field(default_factory=list)

    def estimate(self, amounts: Sequence[float]) -> float:
        """Return the whole source's amount of something, given that of each head."""
        return sum(head.scale * amount for head, amount in zip(self.heads, amounts, strict=True))


class Effort(NamedTuple):
    """The most to hold and to read, for all the sources."""

    excerpts: int
    splits: int
    read_bytes: int


def sample_sources(corpus: Corpus) -> list[SourceSample]:
    chain, options, splits = corpus.chain, corpus.reading.read_options, corpus.plan.splits
    size, sources = sum(split.size for split in splits), len(corpus.sources)
    if any(file.layout.filters for file in corpus.plan.files):
        splits = corpus.plan.divided(max(_HEAD_BYTES, size // _MOST_FILTERED_SPLITS), options)
    elif len(splits) < _WORTH_DIVIDING:
        splits = corpus.plan.divided(max(_HEAD_BYTES // 4, size // _MOST_SPLITS), options)
    splits, samples = locate_splits(splits, corpus.plan.files), []
    for source in range(sources):
        own = [split for split in splits if split.file.source == source]
        if any(split.file.layout.filters for split in own):
            chosen = _choose(own, _FILTERED_BYTES // sources, filtered=True)
            held, read = (n // sources // len(chosen) for n in (_SAMPLE_BYTES, _FILTERED_BYTES))
            heads = [_read_head(*each, chain, min(held, _HEAD_BYTES), read) for each in chosen]
        else:
            chosen = _choose(own, _SAMPLE_BYTES // sources, filtered=False) if own else []
            heads = [_read_head(*each, chain, _HEAD_BYTES) for each in chosen]
        samples.append(SourceSample(heads))
    return samples


def sample_excerpts(corpus: Corpus, effort: Effort) -> list[SourceSample]:
    """Return short excerpts from all over each source, the same ones every time."""
    plan, sources, samples = corpus.plan, len(corpus.sources), []
    most, wanted, read = (limit // min(sources, _MOST_PARTS) for limit in effort)
    for source in range(sources):
        files = [file for file in plan.files if file.source == source]
        size = sum(split.size for split in plan.splits if split.file.source == source)
        part = max(_HEAD_BYTES // 4, size // wanted)
        own = replace(plan, files=files).divided(part, corpus.reading.read_options)
        chosen = _spread(locate_splits(own, files), wanted, scattered=True)
        # A large split gets more of the effort than a small one.
        sizes = np.array([max(split.size, 1) * like_it for split, like_it in chosen], float)
        heads = [
            _read_excerpts(*each, corpus.chain, int(share * most), int(share * read))
            for each, share in zip(chosen, sizes / sizes.sum(), strict=True)
            if share
        ]
        samples.append(SourceSample(heads))
    return samples


def _choose(splits: Sequence[Split], budget: int, filtered: bool) -> list[tuple[Split, float]]:
    most = budget if filtered else _HEAD_BYTES
    read = statistics.fmean([min(split.size, most) for split in splits])
    wanted = int(np.clip(budget // max(read, 1), _FEWEST_SPLITS, _MOST_SPLITS))
    return _spread(splits, wanted, scattered=filtered)


def _spread(splits: Sequence[Split], wanted: int, scattered: bool) -> list[tuple[Split, float]]:
    """Return splits, each with how many like it the source is taken to hold."""
    if len(splits) <= wanted:
        return [(split, 1) for split in splits]
    sizes = np.array([max(split.stored, 1) for split in splits])
    step = sizes.sum() / wanted
    # Even steps could meet each of many sorted files at the same place.
    offsets = (0.5 + scattered * _GOLDEN_RATIO * np.arange(wanted)) % 1
    hits = Counter(np.searchsorted(sizes.cumsum(), (np.arange(wanted) + offsets) * step).tolist())
    chosen = [(splits[number], times * step / sizes[number]) for number, times in hits.items()]
    return chosen if 0 in hits else [(splits[0], 0), *chosen]  # Its documents are shown.


def _read_head(split: Split, like_it: float, chain: Chain, held: int, read: int = 0) -> Head:
    """Hold about `held` bytes of text. With `read`, count on through that much of the split."""
    parts = [_NO_TEXTS]
    is_parquet = split.file.layout.format == "parquet"

    def take(batch: Batch, before: int, size: int) -> bool:
        if before < held:
            fitting = int(np.searchsorted(text_lengths(batch.texts).cumsum(), held - before))
            parts.append(batch.texts[: fitting + 1] if read else batch.texts)
        if read:  # Parquet is quick to read, and a whole file is often one row group.
            return not is_parquet and batch.done * split.size >= read
        return size >= held or batch.done * split.stored >= _UNKEPT_BYTES

    head = _read(split, like_it, chain, take)
    return replace(head, texts=pa.concat_arrays(parts)) if head.kept_bytes else head


def _read_excerpts(split: Split, like_it: float, chain: Chain, most: int, read: int) -> Head:
    excerpts = Excerpts(max(most, 2), seed=split.key)

    def take(batch: Batch, before: int, size: int) -> bool:
        excerpts.add(*flatten(batch.texts))
        return batch.done > 0 and max(size, batch.done * split.size) >= read

    head = _read(split, like_it, chain, take)
    texts = pa.array(excerpts.texts, pa.large_string())
    return replace(head, texts=texts) if head.kept_bytes else head


def _read(
    split: Split, like_it: float, chain: Chain, take: Callable[[Batch, int, int], bool]
) -> Head:
    """Give `take` each batch, with the bytes of text before and after it, until it has enough."""
    tally, started, size, done = Tally(), time.process_time(), 0, 1.0
    # Hashing a file, or skipping a damaged one, takes a pass over it, which a sample must not cost.
    split = replace(split, file=replace(split.file, fingerprint=None))
    unrehearsed = replace(chain, reading=chain.reading.model_copy(update={"skip_damaged": False}))
    batches = read_chain(split, unrehearsed, tally, sampling=True)
    try:
        for batch in batches:
            before, size = size, size + text_size(batch.texts)
            if take(batch, before, size):
                done = batch.done
                break
    except DamagedFileError as error:
        if not chain.reading.skip_damaged:
            raise
        tally, size = Tally(), 0
        tally.damaged[split.file.name] = error.why
    finally:
        batches.close()
    return Head(_NO_TEXTS, size, tally, time.process_time() - started, like_it / done)
