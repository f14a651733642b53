"""`run --dry-run` and `shards --dry-run`."""

import dataclasses
import logging
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from morphtok_core import Tokenizer, storage
from morphtok_core.corpus import Tally
from morphtok_core.errors import MorphtokError
from morphtok_core.textio.layout import format_count, format_size
from morphtok_core.tokenizer.in_memory import learn_in_memory
from morphtok_jobs.keys import DEFAULT_SIZE, ReadSettings, ShardSettings
from morphtok_jobs.output.folder import is_finished
from morphtok_jobs.output.publication import read_journal
from morphtok_jobs.pipeline.languages import check_languages, plan_vocabulary
from morphtok_jobs.pipeline.run import (
    guard_output,
    open_given_baselines,
    open_given_tokenizer,
    replaces_vocabulary,
)
from morphtok_jobs.preview.estimates import Estimate, estimate_job, estimate_source
from morphtok_jobs.preview.sampling import SourceSample, sample_sources
from morphtok_jobs.settings import Settings
from morphtok_jobs.spark.masters import check_master, local_cores
from morphtok_jobs.tasks.corpus import Corpus
from morphtok_jobs.vocab.plan import VocabularyPlan

_CLUSTER_CORES = 32  # assumed
_WORTH_A_CORE = 16 << 20  # of text
_log = logging.getLogger(__name__)


class Preview(NamedTuple):
    corpus: Corpus
    samples: list[SourceSample]
    tokenizer: Tokenizer
    learnt: bool  # whether the tokenizer is a stand-in, learnt from the sample
    estimate: Estimate
    languages: dict[str, float] | None  # their shares, if `auto` found them


def preview_pipeline(settings: Settings, *, shards_only: bool = False) -> Preview:
    guard, learns = guard_output(settings, shards_only)
    guard.check()
    check_master(settings.master)
    if learns:
        guard.refuse_store()
    given = None if learns else open_given_tokenizer(settings, guard)
    if not shards_only:
        open_given_baselines(settings, guard, given)
    if is_finished(settings.out) and not settings.overwrite:
        out = storage.redact(settings.out)
        _log.warning("%s is already finished, so the job would write no shards.", out)
    corpus = guard.plan()
    vocabulary = plan_vocabulary(settings, corpus) if given is None else given
    # The job would first finish an interrupted publication, which may bring another tokenizer.
    if not read_journal(settings.out) and replaces_vocabulary(settings.out, vocabulary, corpus):
        guard.refuse_new_vocabulary()
    _warn_of_idle_cores(corpus, settings.master)
    samples = sample_sources(corpus)
    _check_sample(samples, settings)
    found = None
    if isinstance(vocabulary, VocabularyPlan):
        check_languages(corpus, vocabulary)
        found = vocabulary.found
    tokenizer = vocabulary if isinstance(vocabulary, Tokenizer) else _stand_in(vocabulary, samples)
    sources = [estimate_source(sample, tokenizer, counts=learns) for sample in samples]
    if lossy := sum(source.lossy for source in sources):
        documents = format_count(lossy, "document")
        _log.warning("the tokenizer loses text of %s in the sample.", documents)
    width = np.dtype(tokenizer.dtype).itemsize
    reading, sharding = settings.only(ReadSettings), settings.only(ShardSettings)
    estimate = estimate_job(sources, reading, sharding, width, corpus.drops_copies)
    return Preview(corpus, samples, tokenizer, learns, estimate, found)


def _check_sample(samples: list[SourceSample], settings: Settings) -> None:
    tally = Tally()
    for head in (head for sample in samples for head in sample.heads):
        tally.merge(head.tally)
    for warning in tally.warnings():
        _log.warning("in the sample: %s", warning)
    try:
        tally.check_thresholds(settings.max_bad_fraction)
    except MorphtokError as refusal:
        _log.warning("the job will fail if the rest is like the sample, in which %s", refusal)
    if not tally.kept:
        reasons = "; ".join(f"{why}: {n:,}" for why, n in (tally.filtered + tally.skipped).items())
        advice = "Check --input and --filter."
        if any(head.scale != 1 for sample in samples for head in sample.heads):
            advice += " The sample is only part of the input, so the job may still find documents."
        raise MorphtokError(
            f"None of the sample's {tally.read:,} records is kept ({reasons}). {advice}"
        )
    for number, sample in enumerate(samples, 1):
        if settings.share and not any(len(head.texts) for head in sample.heads):
            raise MorphtokError(
                f"--share: the sample has no document from source {number}, so the mix cannot be "
                "estimated. Check --input and --filter."
            )


def _stand_in(plan: VocabularyPlan, samples: list[SourceSample]) -> Tokenizer:
    """Learn from every other document: a vocabulary suits the text that it was learnt from."""
    spec = plan.spec
    if plan.settings.target_coverage:  # Only the whole corpus can say what size that takes.
        spec = dataclasses.replace(spec, size=DEFAULT_SIZE)
    _log.info("Learning a vocabulary from the sample...")
    texts = pa.concat_arrays([head.texts for sample in samples for head in sample.heads])
    return learn_in_memory(spec, plan.index, texts[::2])


def _warn_of_idle_cores(corpus: Corpus, master: str | None) -> None:
    cores, splits = local_cores(master) or _CLUSTER_CORES, corpus.plan.splits
    largest = max(splits, key=lambda split: split.size)
    busy = max(1, sum(split.size for split in splits) // max(largest.size, 1))
    if largest.file.layout.compression and largest.size >= _WORTH_A_CORE and busy <= 0.75 * cores:
        _log.warning(
            f"a compressed file is read by one core, and {largest.file.name} has "
            f"{format_size(largest.file.size)}. So this input keeps only about "
            f"{format_count(busy, 'core')} busy, and leaves any others idle. Cut it into more "
            "files, or unpack it."
        )
