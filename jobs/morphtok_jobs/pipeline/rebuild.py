"""`rebuild`."""

import logging

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.tokenizer.folder import LATEST
from morphtok_jobs.count.job import count_corpus, warn_of_skipped
from morphtok_jobs.duplicates.job import deduplicated
from morphtok_jobs.keys import RebuildSettings
from morphtok_jobs.output.names import COUNTS, TOKENIZER
from morphtok_jobs.pipeline.guard import Guard
from morphtok_jobs.pipeline.languages import plan_vocabulary, recorded_languages
from morphtok_jobs.rebuild.job import (
    NewVersion,
    Unchanged,
    add_version,
    find_unchanged,
    rebuild_fingerprint,
)
from morphtok_jobs.rebuild.store import HISTORY, StoreWriter
from morphtok_jobs.settings import Settings
from morphtok_jobs.spark.session import spark_context
from morphtok_jobs.vocab.job import learn

_log = logging.getLogger(__name__)


def rebuild_pipeline(settings: Settings) -> Unchanged | NewVersion:
    """Bring the store up to date with the corpus. Spark starts only if something has changed."""
    if settings.keep_ids and settings.kind == "bpe":
        raise MorphtokError("--keep-ids needs --kind morph or word: SentencePiece picks its IDs.")
    guard = Guard(settings, [COUNTS, HISTORY, LATEST])
    guard.prepare()
    if storage.exists(storage.join(settings.out, TOKENIZER)):  # It would be loaded before `latest`.
        name = storage.redact(settings.out)
        raise MorphtokError(f"{name} is the output of a run. Give the store its own --out.")
    corpus = guard.plan()
    plan = plan_vocabulary(settings, corpus)
    with guard.claim() as output:
        store = StoreWriter(output)
        latest = store.load(pointer.version) if (pointer := store.pointer()) else None
        fingerprint = rebuild_fingerprint(corpus, plan, settings.only(RebuildSettings))
        if unchanged := find_unchanged(store, fingerprint, plan):
            return unchanged
        if latest and latest.encoding.chat_template and not settings.chat_template:
            _log.warning("the version in use has a --chat-template, which this command lacks.")
        with (
            recorded_languages(output, settings, corpus, plan),
            spark_context(settings.master) as context,
            deduplicated(context, output, corpus) as corpus,
        ):
            counts = count_corpus(context, output, corpus, plan.counting)
            plan, kept = plan.following(latest), latest if settings.keep_ids else None
            tokenizer, assessment = learn(context, output, corpus, plan, counts, kept)
        warn_of_skipped(counts, corpus)
        return add_version(
            store, latest, tokenizer, assessment, counts, plan, fingerprint, settings.max_drift
        )
