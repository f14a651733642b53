"""The shard job: plan tasks, encode, merge, and describe the result."""

import logging
from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from pyspark import SparkContext

from morphtok_core.corpus import Plan, Tally
from morphtok_core.corpus.identity import stamps
from morphtok_core.errors import MorphtokError
from morphtok_core.shards import manifest
from morphtok_core.shards.checksums import checksum_bytes
from morphtok_core.shards.formats import find_format
from morphtok_core.shards.manifest import Manifest, Part, Shard
from morphtok_core.shards.writer import ShardWriter
from morphtok_core.storage import redact
from morphtok_core.textio.layout import format_count
from morphtok_jobs.keys import ReadSettings, ShardSettings
from morphtok_jobs.output.folder import Output
from morphtok_jobs.output.names import KEPT_HASHES, LEFT_OUT
from morphtok_jobs.output.publication import Move
from morphtok_jobs.shards.encode import encode_task
from morphtok_jobs.shards.merge import Merger
from morphtok_jobs.shards.mixing import measure_task, plan_mix
from morphtok_jobs.shards.plan import plan_tasks
from morphtok_jobs.shards.receipts import Receipt, resume_work, shard_moves
from morphtok_jobs.shards.tables import split_starts, tables_of
from morphtok_jobs.spark.broadcast import share_tokenizer
from morphtok_jobs.tasks.corpus import Corpus
from morphtok_jobs.tasks.identity import digest
from morphtok_jobs.tasks.lists import account_for_exclusion, account_for_quotations
from morphtok_jobs.tasks.once import Done
from morphtok_jobs.tasks.task import Task, run_tasks

if TYPE_CHECKING:
    from morphtok_core import Tokenizer

_NOTABLE_SHORTFALL = 0.01  # of a budget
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
    inputs, values = corpus.entries, corpus.chain.stored() | settings.stored()
    terms = {"morphtok": version("morphtok"), "tokenizer": tokenizer.hash, "input": stamps(inputs)}
    if lists := [split.duplicates.checksum for split in corpus.splits if split.duplicates]:
        terms["duplicates"] = digest(lists)
    if benchmarks := corpus.chain.benchmarks:  # The lists of what was left out point into them.
        terms["evaluation texts"] = checksum_bytes(
            benchmarks.places[benchmarks.quotations.owners].tobytes()
        )
    work = resume_work(output, terms | values)
    width = np.dtype(tokenizer.dtype).itemsize
    first_files = np.searchsorted([file.source for file in inputs], range(len(corpus.sources)))
    shard_format = find_format(settings.shard_format, tokenizer.name, width)
    writer = ShardWriter(output.url, work.folder, shard_format, first_files)

    shared, reading, mix = share_tokenizer(context, tokenizer), corpus.reading, None
    chain, tasks = corpus.chain, plan_tasks(context, corpus, settings, work)
    starts = split_starts(tasks)

    def run_pass(name: str, label: str, do: Callable[[Task], Receipt]) -> list[Done[Receipt]]:
        def do_once(task: Task) -> Done[Receipt]:
            return work.once(f"{name}-{task.name}.json", lambda url: do(task).save(url))

        return run_tasks(context, output, do_once, tasks, label, packed=False)

    if reading.share:
        measured = run_pass(
            "measure",
            "Measuring shares",
            lambda task: measure_task(task, chain, settings.seed, shared.get()),
        )
        _account(measured, corpus)
        mix = plan_mix([done.receipt for done in measured], reading.share, settings.token_budget)
    weighted = settings.model_copy(update={"weights": mix.weights}) if mix else settings
    encoded = run_pass(
        "encode",
        "Encoding",
        lambda task: encode_task(task, chain, weighted, shared.get(), work, writer, starts),
    )
    tally, receipts = _account(encoded, corpus), [done.receipt for done in encoded]
    _announce(encoded)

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
    lossy = _warn_of_lost_text(receipts)
    train, val = (_part(shards, name) for name in ("train", "val"))
    _check_yield(weighted, reading, tally, train, val)
    hashes, left_out = tables_of(receipts, KEPT_HASHES), tables_of(receipts, LEFT_OUT)
    if sum(table.rows for table in hashes) != tally.kept or "token budget" in tally.filtered:
        hashes = []  # They are not those of the documents that were written.
    described = Manifest(
        shard_format=settings.shard_format,
        token_bytes=width,
        tokenizer=describe_tokenizer(tokenizer),
        settings=values,
        sources=corpus.source_names,
        inputs=inputs,
        records=_describe_records(tally, corpus.plan, written, repeated, lossy),
        train=train,
        val=val,
        shares=mix.describe(train) if mix else None,
        follows=[earlier.entry for earlier in corpus.earlier],
        exclusion=account_for_exclusion(chain, tally),
        decontamination=account_for_quotations(chain, tally),
        hashes=hashes,
        bands_version=manifest.BANDS_VERSION if hashes and reading.near_duplicates else None,
        left_out=left_out,
    )
    return StagedShards(described, shard_moves(work.folder, shards, hashes + left_out))


def _account(done: Sequence[Done[Receipt]], corpus: Corpus) -> Tally:
    """Sum what a pass over the corpus made of its records, and refuse too many bad ones."""
    tally = Tally()
    for task in done:
        tally.merge(Tally.from_json(task.receipt.facts["tally"]))
    tally.check_thresholds(corpus.max_bad_fraction)
    return tally


def _announce(encoded: Sequence[Done[Receipt]]) -> None:
    if reused := sum(done.reused for done in encoded):
        _log.info("Resumed: %d of %d tasks were already encoded.", reused, len(encoded))
    if engines := sorted({done.receipt.facts["engine"] for done in encoded} - {""}):
        _log.info("Encoded with %s.", " and ".join(engines))


def _warn_of_lost_text(receipts: Sequence[Receipt]) -> int:
    """Return in how many documents the tokenizer lost some."""
    if lossy := sum(receipt.facts.get("lossy", 0) for receipt in receipts):
        first = next(filter(None, (receipt.facts.get("first_lossy") for receipt in receipts)))
        _log.warning(
            f"the tokenizer dropped text, or made unknown tokens of it, in "
            f"{format_count(lossy, 'document')}, first at {first}. The shards hold only what it "
            "kept. To keep all of the text, use a tokenizer that has a token for every byte."
        )
    return lossy


def _part(shards: Sequence[Shard], name: str) -> Part:
    return Part.of([shard for shard in shards if shard.path.startswith(f"shards/{name}/")])


def _check_yield(
    settings: ShardSettings, reading: ReadSettings, tally: Tally, train: Part, val: Part
) -> None:
    if train.documents == 0:
        reasons = dict(tally.filtered + tally.skipped) | {"held out": val.documents}
        listed = "".join(f"; {reason}: {count:,}" for reason, count in reasons.items() if count)
        raise MorphtokError(
            f"No document is left to train on (records read: {tally.read:,}{listed}). "
            "Check the input and the settings named there."
        )
    if (budget := settings.token_budget) and train.tokens < budget:
        shortfall = f"only {train.tokens:,} of the {budget:,} tokens budgeted"
        is_notable = budget - train.tokens > _NOTABLE_SHORTFALL * budget
        if "token budget" in tally.filtered:
            if is_notable:
                _log.warning(
                    f"the shards have {shortfall}: documents are written whole and in order, and "
                    f"the next has more than the {budget - train.tokens:,} that are left. Split "
                    "the long documents, or change --token-budget or the order (--seed)."
                )
        elif not reading.share:
            _log.warning("the input has %s.", shortfall)
        elif is_notable:
            _log.warning(
                f"the shards have {shortfall}: documents are sampled whole, and these are large "
                "for so small a budget. Split the long documents, or change --seed."
            )
    if settings.weights:
        flag = "--share" if reading.share else "--weight"
        for source in np.flatnonzero(np.sum([s.source_tokens for s in train.shards], axis=0) == 0):
            _log.warning(f"source {source + 1} has no training document. Check its {flag}.")
    if reading.val_fraction and val.documents == 0:
        _log.warning("no document was held out. Raise --val-fraction.")


def describe_tokenizer(tokenizer: "Tokenizer") -> manifest.TokenizerEntry:
    files = sorted(tokenizer.to_files().items())
    return manifest.TokenizerEntry(
        name=tokenizer.name,
        hash=tokenizer.hash,
        kind=tokenizer.kind,
        type=tokenizer.encoding.type,
        vocab_size=tokenizer.vocab_size,
        eos_id=tokenizer.eos_id,
        eos_token=tokenizer.token_names[tokenizer.eos_id],
        checksums={f"tokenizer/{name}": checksum_bytes(data) for name, data in files},
    )


def _describe_records(
    tally: Tally, plan: Plan, written: int, repeated: int, lossy: int
) -> manifest.Records:
    counts = tally.to_json()
    return manifest.Records(
        read=tally.read,
        written=written,
        filtered=counts["filtered"],
        skipped=counts["skipped"],
        repeated=repeated,
        repaired=tally.repaired,
        lossy=lossy,
        skipped_records=counts["listed"],
        damaged_files=counts["damaged"],
        passed_over={redact(url): reason for url, reason in plan.passed_over},
    )
