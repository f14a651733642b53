"""The shard job: plan tasks, encode, merge, and describe the result."""

import logging
from collections.abc import Sequence
from importlib.metadata import version
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from pyspark import SparkContext

from morphtok_core.corpus import Plan, Tally
from morphtok_core.errors import MorphtokError
from morphtok_core.shards import manifest
from morphtok_core.shards.checksums import checksum_bytes
from morphtok_core.shards.formats import find_format
from morphtok_core.shards.manifest import Manifest, Part, Shard
from morphtok_core.shards.writer import ShardWriter
from morphtok_core.storage import redact
from morphtok_jobs.inputs import Corpus, stamps
from morphtok_jobs.output.folder import Output
from morphtok_jobs.output.publication import Move
from morphtok_jobs.shards.encode import Group, encode_group
from morphtok_jobs.shards.grouping import plan_groups
from morphtok_jobs.shards.merge import Merger
from morphtok_jobs.shards.settings import ShardSettings
from morphtok_jobs.shards.work import Receipt, Work
from morphtok_jobs.spark.broadcast import share_tokenizer
from morphtok_jobs.spark.tasks import map_tasks

if TYPE_CHECKING:
    from morphtok_core import Tokenizer

_log = logging.getLogger(__name__)


class StagedShards(NamedTuple):
    manifest: Manifest
    moves: list[Move]


def stage_shards(
    context: SparkContext,
    output: Output,
    corpus: Corpus,
    settings: ShardSettings,
    tokenizer: "Tokenizer",
) -> StagedShards:
    """Write the shards under `_work/`, keeping finished work. Nothing is published."""
    inputs, values = corpus.entries, corpus.reading.stored() | settings.stored()
    terms = {"morphtok": version("morphtok"), "tokenizer": tokenizer.hash, "input": stamps(inputs)}
    work = Work.resume(output, terms | values)
    width = np.dtype(tokenizer.dtype).itemsize
    first_files = np.searchsorted([file.source for file in inputs], range(len(corpus.sources)))
    shard_format = find_format(settings.shard_format, tokenizer.name, width)
    writer = ShardWriter(output.url, work.folder, shard_format, first_files)

    receipts = _encode(context, corpus, settings, tokenizer, work, writer)
    tally = Tally()
    for receipt in receipts:
        tally.merge(Tally.from_json(receipt.facts["tally"]))
    tally.check_thresholds(corpus.max_bad_fraction)

    merger, ranges = Merger(context, work, writer, settings.shard_tokens), []
    for part, budget in (("train", settings.token_budget), ("val", None)):
        ranges += merger.plan(part, [spill for r in receipts for spill in r.spills[part]], budget)
    shards = [shard for receipt in receipts for shard in receipt.shards] + merger.write(ranges)

    repeated = sum(receipt.facts["repeated"] for receipt in receipts)
    written = sum(shard.documents for shard in shards)
    if settings.token_budget and (unused := tally.kept + repeated - written):
        tally.filtered["token budget"] = unused
    for warning in tally.warnings():
        _log.warning(warning)
    train, val = (_part(shards, name) for name in ("train", "val"))
    _check_yield(settings, corpus.reading.val_fraction, tally, train, val)
    described = Manifest(
        shard_format=settings.shard_format,
        token_bytes=width,
        tokenizer=describe_tokenizer(tokenizer),
        settings=values,
        sources=corpus.source_names,
        inputs=inputs,
        records=_describe_records(tally, corpus.plan, written, repeated),
        train=train,
        val=val,
    )
    return StagedShards(described, work.moves(shards))


def _encode(
    context: SparkContext,
    corpus: Corpus,
    settings: ShardSettings,
    tokenizer: "Tokenizer",
    work: Work,
    writer: ShardWriter,
) -> list[Receipt]:
    groups = plan_groups(context, corpus, settings, work)
    reading, shared = corpus.reading, share_tokenizer(context, tokenizer)

    def task(group: Group) -> Receipt:
        return work.once(
            f"encode-{group.number:06}",
            lambda: encode_group(group, reading, settings, shared.get(), work, writer),
        )

    # The largest first, so that a huge compressed file is not left to be read alone at the end.
    groups.sort(key=lambda group: -sum(split.size for _, split in group.splits))
    done = zip(groups, map_tasks(context, task, groups, "Encoding"), strict=True)
    receipts = [receipt for _, receipt in sorted(done, key=lambda pair: pair[0].number)]
    if reused := sum(receipt.reused for receipt in receipts):
        _log.info("Resumed: %d of %d tasks were already encoded.", reused, len(groups))
    if engines := sorted({receipt.facts["engine"] for receipt in receipts} - {""}):
        _log.info("Encoded with %s.", " and ".join(engines))
    return receipts


def _part(shards: Sequence[Shard], name: str) -> Part:
    return Part.of([shard for shard in shards if shard.path.startswith(f"shards/{name}/")])


def _check_yield(
    settings: ShardSettings, val_fraction: float, tally: Tally, train: Part, val: Part
) -> None:
    if train.documents == 0:
        reasons = dict(tally.filtered + tally.skipped) | {"held out": val.documents}
        listed = "".join(f"; {reason}: {count:,}" for reason, count in reasons.items() if count)
        raise MorphtokError(
            f"No document is left to train on (records read: {tally.read:,}{listed}). "
            "Check the input and the settings named there."
        )
    if settings.token_budget and "token budget" not in tally.filtered:
        shortfall = f"only {train.tokens:,} of the {settings.token_budget:,} tokens budgeted"
        if train.tokens < settings.token_budget:
            _log.warning("the input has %s.", shortfall)
    if val_fraction and val.documents == 0:
        _log.warning("no document was held out. Raise --val-fraction.")


def describe_tokenizer(tokenizer: "Tokenizer") -> manifest.TokenizerEntry:
    files = sorted(tokenizer.to_files().items())
    return manifest.TokenizerEntry(
        name=tokenizer.name,
        hash=tokenizer.hash,
        kind=tokenizer.kind,
        vocab_size=tokenizer.vocab_size,
        eos_id=tokenizer.eos_id,
        checksums={f"tokenizer/{name}": checksum_bytes(data) for name, data in files},
    )


def _describe_records(tally: Tally, plan: Plan, written: int, repeated: int) -> manifest.Records:
    counts = tally.to_json()
    return manifest.Records(
        read=tally.read,
        written=written,
        filtered=counts["filtered"],
        skipped=counts["skipped"],
        repeated=repeated,
        repaired=tally.repaired,
        skipped_records=counts["listed"],
        damaged_files=counts["damaged"],
        passed_over={redact(url): reason for url, reason in plan.passed_over},
    )
