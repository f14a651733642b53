"""`run` and `shards`."""

import logging

from morphtok_core import Tokenizer, storage
from morphtok_core.errors import MorphtokError
from morphtok_core.shards.manifest import Manifest, write_manifest
from morphtok_core.shards.verification import check_files
from morphtok_core.tokenizer.opening import is_hub_name, open_tokenizer
from morphtok_jobs.output.folder import Output, is_finished
from morphtok_jobs.output.guard import Guard
from morphtok_jobs.output.names import COUNTS, FINISHED, MANIFEST, SHARDS, TOKENIZER, WORK
from morphtok_jobs.output.publication import Move
from morphtok_jobs.pipeline.repeating import DifferentOutputError, confirm_finished
from morphtok_jobs.settings import Settings
from morphtok_jobs.shards.job import StagedShards, describe_tokenizer, stage_shards
from morphtok_jobs.shards.settings import ShardSettings
from morphtok_jobs.spark.session import spark_context
from morphtok_jobs.vocab.settings import VocabularySettings

_log = logging.getLogger(__name__)


def run_pipeline(settings: Settings, *, shards_only: bool = False) -> Manifest:
    """Make `settings.out` a finished output, doing only what is left to do."""
    learns = not (shards_only or settings.tokenizer)
    if learns and settings.eos_token is not None:
        raise MorphtokError("--eos-token is for a Hugging Face --tokenizer. Give one, or drop it.")
    guard = Guard(settings, [*FINISHED, TOKENIZER, COUNTS] if learns else FINISHED)
    just_published = guard.prepare()
    given = None if learns else _given_tokenizer(settings, guard)
    if is_finished(settings.out) and (just_published or not settings.overwrite):
        try:
            with guard.claim() as output:
                return confirm_finished(guard, output, settings, given)
        except DifferentOutputError:
            if not settings.overwrite:
                raise
    if given is None:
        return _learn_and_encode(guard, settings)
    return _encode(guard, settings, given, report=not shards_only)


def _encode(guard: Guard, settings: Settings, tokenizer: Tokenizer, *, report: bool) -> Manifest:
    corpus = guard.plan()
    with guard.claim() as output:
        if is_finished(output.url) and not settings.overwrite:  # while we waited for the lease
            return confirm_finished(guard, output, settings, tokenizer)
        with spark_context(settings.master) as context:
            staged = stage_shards(context, output, corpus, settings.only(ShardSettings), tokenizer)
        copy, reports = [], []
        if not _holds(output.url, tokenizer):
            copy = output.stage(lambda url: tokenizer.save(storage.join(url, TOKENIZER)))
        if report:
            # Imported late, like the vocab job, because `shards` has no use for it.
            from morphtok_jobs.pipeline.report import stage_report
            from morphtok_jobs.vocab.built import read_built

            built = read_built(output.url)
            reports = stage_report(output, tokenizer, _readable(output, staged), built)
        return _publish(output, staged, copy, reports)


def _learn_and_encode(guard: Guard, settings: Settings) -> Manifest:
    from morphtok_jobs.count.job import count_corpus
    from morphtok_jobs.pipeline.report import stage_report
    from morphtok_jobs.pipeline.vocabulary import publish_tokenizer, refuse_store
    from morphtok_jobs.vocab.blueprint import Blueprint, digest_files
    from morphtok_jobs.vocab.job import build_vocabulary

    refuse_store(settings.out)
    vocabulary = settings.only(VocabularySettings)
    described = vocabulary.stored() | {"vocabulary_files": digest_files(vocabulary)}
    corpus, blueprint = guard.plan(), Blueprint.of(vocabulary)
    with guard.claim() as output:
        replacing = is_finished(output.url)
        if replacing and not settings.overwrite:  # It was finished while we waited for the lease.
            return confirm_finished(guard, output, settings, None)
        with spark_context(settings.master) as context:
            counts = count_corpus(context, output, corpus, blueprint.counting)
            learnt = build_vocabulary(context, output, corpus, blueprint, counts)
            if not replacing:  # No shards need the old tokenizer, so the new one need not wait.
                publish_tokenizer(output, learnt)
            sharding = settings.only(ShardSettings)
            staged = stage_shards(context, output, corpus, sharding, learnt.tokenizer)
        staged.manifest.settings |= described
        reports = stage_report(output, learnt.tokenizer, _readable(output, staged), learnt.built)
        return _publish(output, staged, output.stage(learnt.save) if replacing else [], reports)


def _given_tokenizer(settings: Settings, guard: Guard) -> Tokenizer:
    source = settings.tokenizer or storage.join(settings.out, TOKENIZER)
    if settings.tokenizer:
        if ignored := sorted(settings.only(VocabularySettings).model_fields_set):
            _log.warning("--tokenizer overrides %s.", ", ".join(ignored))
    elif not storage.exists(source):
        raise MorphtokError(
            f"{storage.redact(source)} does not exist. Give --tokenizer, or build one with "
            "`morphtok vocab`; `morphtok run` does both steps."
        )
    reads = {"--tokenizer": [None if is_hub_name(source) else source]}
    guard.protect(reads)
    tokenizer = open_tokenizer(source, settings.eos_token)
    if not _holds(settings.out, tokenizer):  # The folder's own tokenizer is left as it is.
        guard.also_replace(TOKENIZER, reads)
    return tokenizer


def _holds(out: str, tokenizer: Tokenizer) -> bool:
    return not check_files(out, describe_tokenizer(tokenizer).checksums.items())


def _readable(output: Output, staged: StagedShards) -> Manifest:
    urls = {move.name: output.fence.url(move.staged) for move in staged.moves}
    return staged.manifest.read_from(urls.__getitem__)


def _publish(
    output: Output, staged: StagedShards, tokenizer: list[Move], reports: list[Move]
) -> Manifest:
    withdrawn = [*FINISHED] if is_finished(output.url) else [MANIFEST, SHARDS]
    withdrawn += [TOKENIZER] if tokenizer else []
    manifest = output.stage(lambda url: write_manifest(url, staged.manifest))
    output.publish(withdrawn, [*staged.moves, *tokenizer, *reports, *manifest], spent=WORK)
    return staged.manifest
