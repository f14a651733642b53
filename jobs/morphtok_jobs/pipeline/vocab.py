"""`vocab`."""

import contextlib
import json
import logging

from morphtok_core import storage
from morphtok_core.tokenizer.header import HEADER
from morphtok_jobs.count.job import count_corpus, warn_of_skipped
from morphtok_jobs.duplicates.job import deduplicated
from morphtok_jobs.output.folder import Output, outdated_by_counts
from morphtok_jobs.output.names import COUNTS, LEARNT, TOKENIZER, WORK
from morphtok_jobs.pipeline.guard import Guard
from morphtok_jobs.pipeline.languages import plan_vocabulary, recorded_languages
from morphtok_jobs.settings import Settings
from morphtok_jobs.spark.session import spark_context
from morphtok_jobs.vocab.built import Built, read_built
from morphtok_jobs.vocab.job import Learnt, build_vocabulary

_log = logging.getLogger(__name__)


def vocab_pipeline(settings: Settings) -> Learnt:
    """Bring `OUT/tokenizer/` up to date. Shards that were there go with the old tokenizer."""
    guard = Guard(settings, [COUNTS, TOKENIZER, *outdated_by_counts(settings.out)])
    guard.prepare()
    guard.refuse_store()
    corpus = guard.plan()
    plan = plan_vocabulary(settings, corpus)
    with guard.claim() as output:
        guard.refuse_finished()
        if not read_learnt(output.url):  # Repeating the command is how its own is replaced.
            guard.refuse_new_vocabulary()
        with (
            recorded_languages(output, settings, corpus, plan),
            spark_context(settings.master) as context,
            deduplicated(context, output, corpus) as corpus,
        ):
            counts = count_corpus(context, output, corpus, plan.counting)
            learnt = build_vocabulary(context, output, corpus, plan, counts)
        publish_tokenizer(output, learnt)
    warn_of_skipped(counts, corpus)
    return learnt


def publish_tokenizer(output: Output, learnt: Learnt) -> None:
    if (old := read_learnt(output.url)) and old.assessment.tokenizer != learnt.tokenizer.hash:
        _log.warning(
            "the new vocabulary replaces morphtok-%s in %s, and most IDs change.",
            *(old.assessment.tokenizer, storage.redact(output.url)),
        )
    outdated, moves = outdated_by_counts(output.url), output.stage(learnt.save, last=HEADER)
    output.publish([*outdated, TOKENIZER], moves, spent=WORK if outdated else LEARNT)


def read_learnt(out: str) -> Built | None:
    """Return how the folder's tokenizer was learnt, if that was in this folder."""
    with contextlib.suppress(storage.NotFoundError, ValueError, KeyError, TypeError):
        header = json.loads(storage.read_bytes(storage.join(out, TOKENIZER, HEADER)))
        if (built := read_built(out)) and built.assessment.tokenizer == header["hash"]:
            return built
    return None
