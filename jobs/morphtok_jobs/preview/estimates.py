"""From a sample and a tokenizer to the size and cost of the whole job."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from morphtok_core import Tokenizer
from morphtok_core.corpus.formats.rows import text_size
from morphtok_core.shards.documents import ROW
from morphtok_core.tokenizer.counts import ChunkCounter
from morphtok_jobs.keys import ReadSettings, ShardSettings
from morphtok_jobs.preview.sampling import SourceSample
from morphtok_jobs.shards.mixing import plan_epochs

_SIDECAR_BYTES = 24  # for each document: its end and its origin
# Spark, the shuffle, checksums and writing, as a multiple of the passes that are timed here.
_OVERHEAD = 1.5


@dataclass(frozen=True)
class SourceEstimate:
    """All that a source holds, before it is mixed or any of it held out."""

    records: float
    left_out: dict[str, float]  # by reason
    documents: float
    tokens: float
    lossy: int  # documents of the sample that the tokenizer cannot carry whole
    read_seconds: float
    count_seconds: float
    encode_seconds: float


@dataclass(frozen=True)
class Estimate:
    sources: list[SourceEstimate]
    documents: float
    train_tokens: list[float]  # by source
    val_tokens: float
    shard_bytes: float
    peak_bytes: float
    core_seconds: float


def estimate_source(sample: SourceSample, tokenizer: Tokenizer, counts: bool) -> SourceEstimate:
    heads, left_out = sample.heads, dict[str, float]()
    reasons = [{**head.tally.filtered, **head.tally.skipped} for head in heads]
    for reason in sorted({reason for own in reasons for reason in own}):
        left_out[reason] = sample.estimate([own.get(reason, 0) for own in reasons])
    tokens, lossy = [], []

    def encode(texts: pa.Array) -> None:
        account = tokenizer.encoding.account_for(texts, add_eos=True)
        tokens.append(len(account.ids))
        lossy.append(len(account.lossy) + len(account.failed))

    tokenizer.encoding.encode_sample(["Loading the encoder is not timed."])
    encode_seconds = _seconds(sample, encode)
    records = [head.tally.read for head in heads]
    unheld = [head.kept_bytes / max(text_size(head.texts), 1) for head in heads]
    return SourceEstimate(
        records=sample.estimate(records),
        left_out=left_out,
        documents=sample.estimate([head.tally.kept for head in heads]),
        tokens=sample.estimate(np.multiply(tokens, unheld).tolist()),
        lossy=sum(lossy),
        read_seconds=_rate([head.seconds for head in heads], records) * sample.estimate(records),
        count_seconds=_seconds(sample, ChunkCounter().add) if counts else 0,
        encode_seconds=encode_seconds,
    )


def estimate_job(
    sources: list[SourceEstimate],
    reading: ReadSettings,
    settings: ShardSettings,
    width: int,
    hashes: bool,
) -> Estimate:
    """`width` is the bytes of an ID, and `hashes` says whether there is a pass to find copies."""
    held = reading.val_fraction
    tokens, documents = (
        np.array([getattr(s, n) for s in sources]) for n in ("tokens", "documents")
    )
    epochs = np.array(settings.weights or [1.0] * len(sources))
    if reading.share:
        epochs = np.array(plan_epochs(reading.share, [*tokens * (1 - held)], settings.token_budget))
    train, val = epochs * (1 - held), np.minimum(epochs, 1) * held
    encoded = (train + val) @ tokens * width + (train + val) @ documents * ROW.itemsize
    if settings.token_budget:
        train *= min(1, settings.token_budget / max(train @ tokens, 1))
    shard_bytes = (train + val) @ tokens * width + (train + val) @ documents * _SIDECAR_BYTES
    seconds = 0.0
    for source, times in zip(sources, epochs, strict=True):
        passes = 1 + bool(source.count_seconds) + hashes + bool(reading.share)
        passes *= 1 + reading.skip_damaged
        encodings = min(times, 1) + bool(reading.share)
        seconds += passes * source.read_seconds + encodings * source.encode_seconds
        seconds += source.count_seconds
    return Estimate(
        sources=sources,
        documents=(train + val) @ documents,
        train_tokens=(train * tokens).tolist(),
        val_tokens=val @ tokens,
        shard_bytes=shard_bytes,
        peak_bytes=shard_bytes + (0 if settings.needs_one_pass else encoded),
        core_seconds=_OVERHEAD * seconds,
    )


def _seconds(sample: SourceSample, work: Callable[[pa.Array], None]) -> float:
    seconds = []
    for head in sample.heads:
        started = time.process_time()
        work(head.texts)
        seconds.append(time.process_time() - started)
    rate = _rate(seconds, [text_size(head.texts) for head in sample.heads])
    return rate * sample.estimate([head.kept_bytes for head in sample.heads])


def _rate(seconds: Sequence[float], amounts: Sequence[int]) -> float:
    """Go by the median, since a first call also loads or compiles its code."""
    rates = [taken / amount for taken, amount in zip(seconds, amounts, strict=True) if amount]
    return float(np.median(rates or [0]))
