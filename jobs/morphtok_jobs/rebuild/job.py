"""Rebuilding a vocabulary as its corpus changes, and going back to an earlier one."""

import sys
from datetime import UTC, datetime
from enum import IntEnum

import pyarrow as pa

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.evaluation.assessment import Assessment
from morphtok_core.evaluation.drift import Drift, measure_drift
from morphtok_core.lease import Lease
from morphtok_core.tokenizer.tokenizer import Tokenizer
from morphtok_jobs.count.job import Counts, count_corpus, digest, warn_of_skipped
from morphtok_jobs.output import claim_output, plan_input
from morphtok_jobs.rebuild.store import Pointer, Record, Store
from morphtok_jobs.settings import Settings
from morphtok_jobs.spark.session import spark_context
from morphtok_jobs.vocab.job import Recipe, learn

_COMPARED_CHUNKS = 1_000_000


class Outcome(IntEnum):
    """The exit codes. 1 is an error, and 2 a wrong command line."""

    PROMOTED = 0
    UNCHANGED = 3
    REFUSED = 4
    BUSY = 5


def rebuild_store(settings: Settings) -> Outcome:
    """Bring the store at `settings.out` up to date with the input, and say what happened."""
    if settings.keep_ids and settings.kind == "bpe":
        raise MorphtokError("--keep-ids needs --kind morph or word: SentencePiece picks its IDs.")
    store = Store(settings.out)
    plan, recipe = plan_input(settings), Recipe.of(settings)
    if storage.exists(storage.join(store.url, "tokenizer")):  # it would be loaded before `latest`
        raise MorphtokError(f"{store.name} is the output of a run. Give the store its own --out.")
    fingerprint = digest(recipe.fingerprint(settings, plan), settings.keep_ids)
    with claim_output(settings) as lease:
        pointer = store.pointer()
        settled = [pointer.version, *pointer.rolled_back] if pointer else []
        before = store.load(pointer.version) if pointer else None
        for record in filter(None, map(store.record, settled)):
            if record.fingerprint == fingerprint:
                return _unchanged(record.version, settled[0])

        with spark_context(settings.master) as context:
            counts = count_corpus(context, settings, plan, recipe.index)
            kept = before if settings.keep_ids else None
            tokenizer, assessment = learn(context, settings, plan, recipe, counts, kept)
        warn_of_skipped(store.url)
        if tokenizer.hash in settled:
            if known := store.record(tokenizer.hash):  # so that the next rebuild need not look
                store.write_record(known.model_copy(update={"fingerprint": fingerprint}))
            return _unchanged(tokenizer.hash, settled[0])

        chunks = _measured_chunks(store, counts, assessment)
        drift = _drift(store, before, tokenizer, chunks, assessment.held_out) if before else None
        record = Record(
            version=tokenizer.hash,
            built=datetime.now(UTC).isoformat(timespec="milliseconds"),
            fingerprint=fingerprint,
            kind=tokenizer.kind,
            vocab_size=tokenizer.vocab_size,
            held_out=assessment.held_out,
            usage=assessment.overall,
            previous=before.hash if before else None,
            drift=drift,
            refused=drift is not None and drift.loss > settings.max_drift,
        )
        lease.check()
        store.add(tokenizer, record, chunks if assessment.held_out else None)
        if not record.refused:
            lease.check()
            store.move(Pointer(version=tokenizer.hash, rolled_back=settled[1:]))
    print(f"Built {record.version} ({record.kind}, {record.vocab_size:,} entries).")
    print(assessment.summary(record.kind))
    return _announce(record, settings.max_drift)


def roll_back(url: str, version: str | None) -> None:
    """Point `latest` at `version`, or else at the one that the current version replaced."""
    store = Store(url)
    versions = [record.version for record in _records(store)]
    with Lease(url) as lease:
        pointer = store.pointer()
        current = store.record(pointer.version) if pointer else None
        wanted = (version or "").removeprefix("morphtok-") or (current and current.previous)
        if not wanted:
            raise MorphtokError(f"{store.name} has no version before the latest to roll back to.")
        if wanted not in versions:
            raise MorphtokError(f"{store.name} has no version {wanted}. See `rebuild --list`.")
        store.load(wanted)  # never point at a damaged one
        left = pointer.rolled_back if pointer else []
        if current and versions.index(current.version) > versions.index(wanted):
            left = [current.version, *left]
        lease.check()
        store.move(Pointer(version=wanted, rolled_back=[v for v in left if v != wanted]))
    print(f"latest is now {wanted}.")


def list_versions(url: str) -> None:
    store = Store(url)
    records, pointer = _records(store), store.pointer()
    states = {record.version: "refused" for record in records if record.refused}
    if pointer:
        states |= dict.fromkeys(pointer.rolled_back, "rolled back") | {pointer.version: "latest"}
    print(f"{'version':16}  {'built (UTC)':19}  kind   entries  coverage  tokens/word  state")
    for record in records:
        print(
            f"{record.version}  {record.built[:19]}  {record.kind:5}  {record.vocab_size:7}  "
            f"{record.usage.word_coverage:8.2%}  {record.usage.tokens_per_word:11.3f}  "
            f"{states.get(record.version, '')}".rstrip()
        )


def _records(store: Store) -> list[Record]:
    storage.check_reachable(store.url)
    if not (records := store.records()):
        raise MorphtokError(f"{store.name} holds no versions. Give the --out of a rebuild.")
    return records


def _measured_chunks(store: Store, counts: Counts, assessment: Assessment) -> pa.Table:
    """The top of the text that the assessment's overall figures come from."""
    rows = counts.tables.top(storage.join(store.url, "counts"), "held_out", _COMPARED_CHUNKS)
    counted = pa.array([s.held_out or not assessment.held_out for s in assessment.sources])
    return rows.filter(counted.take(rows["source"])).select(["chunk", "count"])


def _drift(
    store: Store, before: Tokenizer, after: Tokenizer, chunks: pa.Table, held_out: bool
) -> Drift:
    """Compare on the earlier text too: a vocabulary of a ruined corpus suits that corpus well."""
    texts = {"the held-out text" if held_out else "the training text": chunks}
    if earlier := store.held_out_chunks(before.hash):
        texts[f"the held-out text of {before.hash}"] = earlier
    else:
        print(
            f"Warning: {before.hash} had no held-out text, so a corpus that has lost much of its "
            "content would pass. Raise --val-fraction.",
            file=sys.stderr,
        )
    return measure_drift(before, after, texts)


def _unchanged(version: str, latest: str) -> Outcome:
    why = "" if version == latest else f" The input still gives {version}, which was rolled back."
    print(f"Nothing to publish: latest stays at {latest}.{why}")
    return Outcome.UNCHANGED


def _announce(record: Record, max_drift: float) -> Outcome:
    if record.drift:
        print(f"Drift from {record.previous}:", *record.drift.lines(), sep="\n  ")
    if record.drift and record.refused:
        print(
            f"Refused: {record.version} is {record.drift.loss:.2%} worse, and --max-drift is "
            f"{max_drift:g}. latest stays at {record.previous}. To use it anyway, raise "
            f"--max-drift or run `morphtok rebuild --out STORE --roll-back {record.version}`."
        )
        return Outcome.REFUSED
    print(f"latest is now {record.version}.")
    return Outcome.PROMOTED
