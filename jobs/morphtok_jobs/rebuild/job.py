"""Rebuilding a vocabulary as its corpus changes."""

import logging
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import IntEnum
from typing import Any

import pyarrow as pa

from morphtok_core import storage
from morphtok_core.evaluation.assessment import Assessment
from morphtok_core.evaluation.drift import Drift, measure_drift
from morphtok_core.tokenizer.tokenizer import Tokenizer
from morphtok_jobs.count.counts import Counts
from morphtok_jobs.keys import RebuildSettings
from morphtok_jobs.output.names import COUNTS
from morphtok_jobs.rebuild.store import Pointer, Record, Store, StoreWriter
from morphtok_jobs.tasks.corpus import Corpus
from morphtok_jobs.tasks.identity import digest
from morphtok_jobs.vocab.plan import VocabularyPlan

_COMPARED_CHUNKS = 1_000_000
_log = logging.getLogger(__name__)


class Outcome(IntEnum):
    """The exit codes. 1 is an error, and 2 a wrong command line."""

    PROMOTED = 0
    UNCHANGED = 3
    REFUSED = 4
    BUSY = 5


@dataclass(frozen=True)
class Unchanged:
    version: str  # what the input gives: `latest`, or one that was rolled back
    latest: str
    outcome = Outcome.UNCHANGED


@dataclass(frozen=True)
class NewVersion:
    record: Record
    assessment: Assessment

    @property
    def outcome(self) -> Outcome:
        return Outcome.REFUSED if self.record.refused else Outcome.PROMOTED


def rebuild_fingerprint(corpus: Corpus, plan: VocabularyPlan, settings: RebuildSettings) -> str:
    return digest(plan.fingerprint(corpus), settings.keep_ids)


def find_unchanged(store: StoreWriter, fingerprint: str, plan: VocabularyPlan) -> Unchanged | None:
    """Return the version that this input and these settings have already given, if any.

    If `auto` has just found the languages that it was built with, its record learns that.
    """
    settled = store.settled()
    for record in filter(None, map(store.record, settled)):
        if record.fingerprint == fingerprint:
            if plan.found is not None and record.languages_found is None:
                store.write_record(record.model_copy(update=_languages(plan)))
            return Unchanged(record.version, settled[0])
    return None


def add_version(
    store: StoreWriter,
    before: Tokenizer | None,
    tokenizer: Tokenizer,
    assessment: Assessment,
    counts: Counts,
    plan: VocabularyPlan,
    fingerprint: str,
    max_drift: float,
) -> Unchanged | NewVersion:
    """Store a new tokenizer, and make it `latest` unless it has drifted too far from `before`."""
    settled = store.settled()
    if tokenizer.hash in settled:
        if known := store.record(tokenizer.hash):  # so that the next rebuild need not look
            news = {"fingerprint": fingerprint, **_languages(plan)}
            store.write_record(known.model_copy(update=news))
        return Unchanged(tokenizer.hash, settled[0])

    chunks = _measured_chunks(store, counts, assessment)
    drift = _drift(store, before, tokenizer, chunks, assessment.held_out) if before else None
    record = Record(
        version=tokenizer.hash,
        built=datetime.now(UTC).isoformat(timespec="milliseconds"),
        fingerprint=fingerprint,
        kind=tokenizer.kind,
        type=tokenizer.encoding.type,
        vocab_size=tokenizer.vocab_size,
        held_out=assessment.held_out,
        usage=assessment.overall,
        previous=before.hash if before else None,
        drift=drift,
        refused=drift is not None and drift.loss > max_drift,
        **_languages(plan),
    )
    store.add(tokenizer, record, chunks if assessment.held_out else None)
    if not record.refused:
        store.point(Pointer(version=tokenizer.hash, rolled_back=settled[1:]))
    return NewVersion(record, assessment)


def _languages(plan: VocabularyPlan) -> dict[str, Any]:
    """Return what a version's record says of its languages."""
    is_built_in = plan.settings.kind == "morph" and not plan.settings.index
    language = plan.settings.language if is_built_in else None
    return {"language": language, "languages_found": plan.found}


def _measured_chunks(store: Store, counts: Counts, assessment: Assessment) -> pa.Table:
    """The top of the text that the assessment's overall figures come from."""
    rows = counts.tables.top(storage.join(store.url, COUNTS), "held_out", _COMPARED_CHUNKS)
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
        _log.warning(
            "%s had no held-out text, so a corpus that has lost much of its content would pass. "
            "Raise --val-fraction.",
            before.hash,
        )
    return measure_drift(before, after, texts)
