"""`count`, `vocab` and `rebuild`."""

import contextlib
import json
import logging

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.tokenizer.folder import LATEST
from morphtok_core.tokenizer.header import HEADER
from morphtok_jobs.count.counts import Counts
from morphtok_jobs.count.job import count_corpus, warn_of_skipped
from morphtok_jobs.duplicates.job import working_on
from morphtok_jobs.output.folder import Output, is_finished
from morphtok_jobs.output.guard import Guard
from morphtok_jobs.output.names import COUNTS, FINISHED, LEARNT, TOKENIZER, WORK
from morphtok_jobs.rebuild.job import NewVersion, Unchanged, rebuild_store
from morphtok_jobs.rebuild.settings import RebuildSettings
from morphtok_jobs.rebuild.store import HISTORY
from morphtok_jobs.settings import Settings
from morphtok_jobs.vocab.built import Built, read_built
from morphtok_jobs.vocab.job import Learnt, build_vocabulary
from morphtok_jobs.vocab.plan import VocabularyPlan
from morphtok_jobs.vocab.settings import VocabularySettings

_log = logging.getLogger(__name__)


def count_pipeline(settings: Settings) -> Counts:
    """Bring `OUT/counts/` up to date. Shards that were there go once that has worked."""
    guard = Guard(settings, [COUNTS, *_outdated(settings.out)])
    guard.prepare()
    corpus, blueprint = guard.plan(), VocabularyPlan.of(settings.only(VocabularySettings))
    with guard.claim() as output:
        guard.refuse_finished()
        with working_on(settings.master, output, corpus) as (context, corpus):
            counts = count_corpus(context, output, corpus, blueprint.counting)
        if outdated := _outdated(output.url):
            output.publish(outdated, [], spent=WORK)
    warn_of_skipped(counts)
    return counts


def vocab_pipeline(settings: Settings) -> Learnt:
    """Bring `OUT/tokenizer/` up to date. Shards that were there go with the old tokenizer."""
    guard = Guard(settings, [COUNTS, TOKENIZER, *_outdated(settings.out)])
    guard.prepare()
    refuse_store(settings.out)
    corpus, blueprint = guard.plan(), VocabularyPlan.of(settings.only(VocabularySettings))
    with guard.claim() as output:
        guard.refuse_finished()
        if not read_learnt(output.url):  # Repeating the command is how its own is replaced.
            guard.refuse_new_vocabulary()
        with working_on(settings.master, output, corpus) as (context, corpus):
            counts = count_corpus(context, output, corpus, blueprint.counting)
            learnt = build_vocabulary(context, output, corpus, blueprint, counts)
        publish_tokenizer(output, learnt)
    warn_of_skipped(counts)
    return learnt


def rebuild_pipeline(settings: Settings) -> Unchanged | NewVersion:
    if settings.keep_ids and settings.kind == "bpe":
        raise MorphtokError("--keep-ids needs --kind morph or word: SentencePiece picks its IDs.")
    guard = Guard(settings, [COUNTS, HISTORY, LATEST])
    guard.prepare()
    if storage.exists(storage.join(settings.out, TOKENIZER)):  # It would be loaded before `latest`.
        name = storage.redact(settings.out)
        raise MorphtokError(f"{name} is the output of a run. Give the store its own --out.")
    corpus, blueprint = guard.plan(), VocabularyPlan.of(settings.only(VocabularySettings))
    with guard.claim() as output:
        rebuilding = settings.only(RebuildSettings)
        return rebuild_store(settings.master, output, corpus, blueprint, rebuilding)


def publish_tokenizer(output: Output, learnt: Learnt) -> None:
    if (old := read_learnt(output.url)) and old.assessment.tokenizer != learnt.tokenizer.hash:
        _log.warning(
            "the new vocabulary replaces morphtok-%s in %s, and most IDs change.",
            *(old.assessment.tokenizer, storage.redact(output.url)),
        )
    outdated, moves = _outdated(output.url), output.stage(learnt.save, last=HEADER)
    output.publish([*outdated, TOKENIZER], moves, spent=WORK if outdated else LEARNT)


def read_learnt(out: str) -> Built | None:
    """Return how the folder's tokenizer was learnt, if that was in this folder."""
    with contextlib.suppress(storage.NotFoundError, ValueError, KeyError, TypeError):
        header = json.loads(storage.read_bytes(storage.join(out, TOKENIZER, HEADER)))
        if (built := read_built(out)) and built.assessment.tokenizer == header["hash"]:
            return built
    return None


def refuse_store(out: str) -> None:
    if storage.exists(storage.join(out, LATEST)):
        raise MorphtokError(
            f"{storage.redact(out)} is a rebuild store. Give it as --tokenizer, and choose "
            "another --out."
        )


def _outdated(out: str) -> tuple[str, ...]:
    """Return what new counts or a new tokenizer would leave behind in `out`."""
    return FINISHED if is_finished(out) else ()
