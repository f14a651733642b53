"""The shard job: plan tasks, encode, merge, and describe the result."""

import math
import sys
from collections.abc import Sequence
from importlib.metadata import version
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
from pyspark import SparkContext

from morphtok_core.corpus import Plan, Split, Tally, count_records, number_splits
from morphtok_core.errors import MorphtokError
from morphtok_core.shards import manifest
from morphtok_core.shards.checksums import checksum_bytes
from morphtok_core.shards.formats import find_format
from morphtok_core.shards.manifest import Manifest, Part, Shard
from morphtok_core.shards.writer import ShardWriter
from morphtok_core.storage import redact
from morphtok_jobs.settings import ReadSettings, Settings, ShardSettings
from morphtok_jobs.shards.encode import Group, encode_group, writes_shards_directly
from morphtok_jobs.shards.merge import Merger
from morphtok_jobs.shards.work import Receipt, Work
from morphtok_jobs.spark.tasks import run_tasks, share_tokenizer

if TYPE_CHECKING:
    from morphtok_core import Tokenizer

_BYTES_A_TOKEN = 4  # roughly, for sizing tasks before any text is encoded
# Tasks that write runs: enough to spread a small corpus, each large enough to repay its start.
_TASKS, _SMALLEST_TASK, _LARGEST_TASK = 16, 8 << 20, 256 << 20


def write_shards(
    context: SparkContext, settings: Settings, plan: Plan, tokenizer: "Tokenizer"
) -> Manifest:
    """Write the shards, keeping finished work, and return the manifest that they deserve."""
    inputs, values = describe_inputs(plan), settings.values(ReadSettings, ShardSettings)
    recipe = {"morphtok": version("morphtok"), "tokenizer": tokenizer.hash, "input": stamps(inputs)}
    work = Work.resume(settings.out, recipe | values)
    width = np.dtype(tokenizer.dtype).itemsize
    first_files = np.searchsorted([file.source for file in plan.files], range(len(settings.input)))
    shard_format = find_format(settings.shard_format, tokenizer.name, width)
    writer = ShardWriter(settings.out, shard_format, first_files)

    receipts = _encode(context, settings, plan, tokenizer, work, writer)
    tally = Tally()
    for receipt in receipts:
        tally.merge(Tally.from_json(receipt.facts["tally"]))
    tally.check_thresholds(settings.max_bad_fraction)

    merger, ranges = Merger(context, work, writer, settings.shard_tokens), []
    for part, budget in (("train", settings.token_budget), ("val", None)):
        ranges += merger.plan(part, [run for r in receipts for run in r.runs[part]], budget)
    shards = [shard for receipt in receipts for shard in receipt.shards] + merger.write(ranges)

    repeated = sum(receipt.facts["repeated"] for receipt in receipts)
    written = sum(shard.documents for shard in shards)
    if settings.token_budget and (unused := tally.kept + repeated - written):
        tally.filtered["token budget"] = unused
    for warning in tally.warnings():
        print(f"Warning: {warning}", file=sys.stderr)
    train, val = (_part(shards, name) for name in ("train", "val"))
    _check_yield(settings, tally, train, val)
    return Manifest(
        shard_format=settings.shard_format,
        token_bytes=width,
        tokenizer=_describe_tokenizer(tokenizer),
        settings=values,
        sources=[redact(source) for source in settings.input],
        inputs=inputs,
        records=_describe_records(tally, plan, written, repeated),
        train=train,
        val=val,
    )


def describe_inputs(plan: Plan) -> list[manifest.InputEntry]:
    return [
        manifest.InputEntry(source=f.source, path=f.path, url=f.name, size=f.size, stamp=f.stamp)
        for f in plan.files
    ]


def stamps(inputs: Sequence[manifest.InputEntry]) -> dict[str, Any]:
    """Return what must stay the same for the input to count as unchanged."""
    return {f"{file.path} of input {file.source + 1}": [file.size, file.stamp] for file in inputs}


def _encode(
    context: SparkContext,
    settings: Settings,
    plan: Plan,
    tokenizer: "Tokenizer",
    work: Work,
    writer: ShardWriter,
) -> list[Receipt]:
    groups = _group(_numbered(context, settings, plan.splits, work), plan, settings)
    shared = share_tokenizer(context, tokenizer)

    def task(group: Group) -> Receipt:
        return work.once(
            f"encode-{group.number:06}",
            lambda: encode_group(group, settings, shared.get(), work, writer),
        )

    # The largest first, so that a huge compressed file does not run alone at the end.
    groups.sort(key=lambda group: -sum(split.size for _, split in group.splits))
    done = zip(groups, run_tasks(context, task, groups, "Encoding"), strict=True)
    receipts = [receipt for _, receipt in sorted(done, key=lambda pair: pair[0].number)]
    if reused := sum(receipt.reused for receipt in receipts):
        print(f"Resumed: {reused} of {len(groups)} tasks were already encoded.", file=sys.stderr)
    return receipts


def _numbered(
    context: SparkContext, settings: Settings, splits: Sequence[Split], work: Work
) -> list[Split]:
    """A byte range's records are numbered by counting those of the ranges before it."""

    def task(split: Split) -> list[int]:
        receipt = work.once(
            f"number-{checksum_bytes(ascii(split.key).encode())}",
            lambda: Receipt(facts={"counts": count_records(split, settings.read_options)}),
        )
        return list(receipt.facts["counts"])

    ranges = [split for split in splits if split.needs_numbering]
    counts = run_tasks(context, task, ranges, "Numbering records")
    return number_splits(splits, {split.key: n for split, n in zip(ranges, counts, strict=True)})


def _group(splits: Sequence[Split], plan: Plan, settings: Settings) -> list[Group]:
    """Deal consecutive splits into tasks of equal size, from the input and settings alone."""
    sizes = np.array([max(split.size, 1) for split in splits], np.int64)
    total, size = int(sizes.sum()), settings.shard_tokens * _BYTES_A_TOKEN
    if not writes_shards_directly(settings):
        size = min(size, max(_SMALLEST_TASK, total // _TASKS), _LARGEST_TASK)
    places = (sizes.cumsum() - sizes // 2 - 1) * math.ceil(total / size) // max(total, 1)
    files = {(file.source, file.path): number for number, file in enumerate(plan.files)}
    dealt = groupby(zip(places.tolist(), splits, strict=True), lambda pair: pair[0])
    return [
        Group(number, [(files[split.file.source, split.file.path], split) for _, split in pairs])
        for number, (_, pairs) in enumerate(dealt)
    ]


def _part(shards: Sequence[Shard], name: str) -> Part:
    return Part.of([shard for shard in shards if shard.path.startswith(f"shards/{name}/")])


def _check_yield(settings: Settings, tally: Tally, train: Part, val: Part) -> None:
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
            print(f"Warning: the input has {shortfall}.", file=sys.stderr)
    if settings.val_fraction and val.documents == 0:
        print("Warning: no document was held out. Raise --val-fraction.", file=sys.stderr)


def _describe_tokenizer(tokenizer: "Tokenizer") -> manifest.TokenizerEntry:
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
