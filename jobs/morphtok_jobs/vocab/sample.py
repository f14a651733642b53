"""A sample of a corpus, small enough for the driver. SentencePiece learns from it."""

from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa
from pyspark import SparkContext
from xxhash import xxh3_64_intdigest

from morphtok_core.corpus import Tally
from morphtok_jobs.count.counts import Counts, mix_scales
from morphtok_jobs.output.folder import Output
from morphtok_jobs.tasks.chain import Chain, read_task
from morphtok_jobs.tasks.corpus import Corpus
from morphtok_jobs.tasks.task import Task, run_tasks, stable_tasks

TRAIN_BYTES = 64 << 20  # SentencePiece needs many times its input in memory
MEASURED_BYTES = 16 << 20
_PASSAGE_BYTES = 256 << 10  # longer documents are sampled in parts, so that none fills the sample
_TRAIN = -1  # in place of a source number


class Sample(NamedTuple):
    train: list[str]
    measured: list[list[str]]  # by source: validation documents, or training ones if it has none


def sample_corpus(context: SparkContext, output: Output, corpus: Corpus, counts: Counts) -> Sample:
    """Take the distinct passages that hash lowest, so that files and clusters do not matter."""
    scales = mix_scales(corpus.reading.share, counts.sources)
    mixed_bytes = sum(x * s.train_bytes for x, s in zip(scales, counts.sources, strict=True))
    train_rates = [scale * min(TRAIN_BYTES / mixed_bytes, 1 / max(scales)) for scale in scales]
    measured_rate = MEASURED_BYTES / sum(s.val_bytes or s.train_bytes for s in counts.sources)
    unvalidated = [not source.val_documents for source in counts.sources]
    chain = corpus.chain

    def choose(task: Task) -> dict[tuple[int, float], str]:
        chosen = {}
        for source, passage, held_out in _passages(task, chain):
            lot = xxh3_64_intdigest(passage, seed=1) / 2**64  # not the validation split's hash
            if not held_out and lot < train_rates[source]:
                chosen[_TRAIN, lot] = passage.to_pybytes().decode(errors="ignore")
            if (held_out or unvalidated[source]) and lot < measured_rate:
                chosen[source, lot] = passage.to_pybytes().decode(errors="ignore")
        return chosen

    tasks = stable_tasks(corpus.splits, lambda splits: splits[0].key)
    results = run_tasks(context, output, choose, tasks, "Sampling documents")
    chosen = {key: text for result in results for key, text in result.items()}
    sample = Sample([], [[] for _ in counts.sources])
    for (source, _), text in sorted(chosen.items()):
        (sample.train if source == _TRAIN else sample.measured[source]).append(text)
    return sample


def _passages(task: Task, chain: Chain) -> Iterator[tuple[int, pa.Buffer, bool]]:
    for batch in read_task(task, chain, Tally()):
        source = batch.split.file.source
        for text, held in zip(batch.texts, batch.held_out.tolist(), strict=True):
            data = text.as_buffer()
            for start in range(0, len(data), _PASSAGE_BYTES):
                yield source, data[start : start + _PASSAGE_BYTES], held
