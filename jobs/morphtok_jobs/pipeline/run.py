"""`run`, and `shards`, which is `run` with a given tokenizer and no report.

The report is imported where it is used, since that takes half a second, which `shards` is spared.
"""

import logging
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

from pyspark import SparkContext

from morphtok_core import Tokenizer, storage
from morphtok_core.errors import MorphtokError
from morphtok_core.shards.manifest import Manifest, write_manifest
from morphtok_core.shards.verification import check_tokenizer
from morphtok_core.tokenizer.sources import is_hub_name, open_tokenizer
from morphtok_jobs.count.job import count_corpus
from morphtok_jobs.duplicates.job import deduplicated
from morphtok_jobs.keys import FOUND, ShardSettings, VocabularySettings
from morphtok_jobs.output.folder import Output, is_finished
from morphtok_jobs.output.names import (
    COUNTS,
    FINISHED,
    KEPT_HASHES,
    LEFT_OUT,
    MANIFEST,
    SHARDS,
    TERMS,
    TOKENIZER,
    WORK,
)
from morphtok_jobs.output.publication import Move
from morphtok_jobs.pipeline.finished import DifferentOutputError, confirm_finished
from morphtok_jobs.pipeline.guard import Guard
from morphtok_jobs.pipeline.languages import plan_vocabulary, recorded_languages
from morphtok_jobs.pipeline.vocab import publish_tokenizer, read_learnt
from morphtok_jobs.settings import Settings
from morphtok_jobs.shards.job import StagedShards, describe_tokenizer, stage_shards
from morphtok_jobs.spark.session import spark_context
from morphtok_jobs.stopwatch import stage
from morphtok_jobs.tasks.corpus import Corpus
from morphtok_jobs.tasks.earlier import check_same_tokenizer
from morphtok_jobs.vocab.built import Built, read_built
from morphtok_jobs.vocab.job import Learnt, build_vocabulary
from morphtok_jobs.vocab.plan import VocabularyPlan, digest_files

if TYPE_CHECKING:
    from morphtok_jobs.pipeline.report import Baselines

_log = logging.getLogger(__name__)


def run_pipeline(settings: Settings, *, shards_only: bool = False) -> Manifest:
    """Make `settings.out` a finished output, doing only what is left to do."""
    guard, learns = guard_output(settings, shards_only)
    just_published = guard.prepare()
    given = None if learns else open_given_tokenizer(settings, guard)
    baselines = None if shards_only else open_given_baselines(settings, guard, given)

    if is_finished(settings.out) and (just_published or not settings.overwrite):
        try:
            with guard.claim() as output:
                return _confirm(guard, output, settings, given, baselines)
        except DifferentOutputError:
            if not settings.overwrite:
                raise

    if learns:
        guard.refuse_store()
    files = digest_files(settings.only(VocabularySettings)) if learns else ""
    corpus = guard.plan()
    vocabulary = plan_vocabulary(settings, corpus) if given is None else given

    with guard.claim() as output:
        if is_finished(output.url) and not settings.overwrite:  # while we waited for the lease
            return _confirm(guard, output, settings, given, baselines)
        if replaces_vocabulary(output.url, vocabulary, corpus):
            guard.refuse_new_vocabulary()

        plan = vocabulary if isinstance(vocabulary, VocabularyPlan) else None
        with (
            recorded_languages(output, settings, corpus, plan) if plan else nullcontext(),
            spark_context(settings.master) as context,
            deduplicated(context, output, corpus, given) as corpus,
        ):
            tokenizer, built = _learn_unless_given(context, output, corpus, vocabulary)
            shards = stage_shards(context, output, corpus, settings.only(ShardSettings), tokenizer)
        if plan:
            shards.manifest.settings |= _vocabulary_keys(plan, files)

        report = [] if shards_only else _stage_report(output, shards, tokenizer, built, baselines)
        _publish(output, shards, _stage_tokenizer(output, tokenizer, built), report)
        return shards.manifest


def guard_output(settings: Settings, shards_only: bool) -> tuple[Guard, bool]:
    """Return the command's guard, and whether the command learns its tokenizer."""
    learns = not (shards_only or settings.tokenizer_flag)
    if learns and settings.eos_token is not None:
        raise MorphtokError("--eos-token is for a Hugging Face --tokenizer. Give one, or drop it.")
    replaces = [*FINISHED, TOKENIZER, COUNTS] if learns else FINISHED
    return Guard(settings, replaces, reports=not shards_only, follows=True), learns


@stage("loading")
def open_given_tokenizer(settings: Settings, guard: Guard) -> Tokenizer:
    owner = guard.earlier[0].url if guard.earlier else settings.out
    source = settings.tokenizer or storage.join(owner, TOKENIZER)
    if settings.tokenizer_flag:
        if ignored := sorted(settings.only(VocabularySettings).model_fields_set):
            _log.warning("%s overrides %s.", settings.tokenizer_flag, ", ".join(ignored))
    elif not storage.exists(source):
        raise MorphtokError(
            f"{storage.redact(source)} does not exist. Give --tokenizer, or build one with "
            "`morphtok vocab`; `morphtok run` does both steps."
        )
    reads = {"--tokenizer": [None if is_hub_name(source) else source]}
    guard.protect(reads)
    tokenizer = open_tokenizer(source, settings.eos_token)
    if guard.earlier:
        check_same_tokenizer(guard.earlier[0], tokenizer.hash, storage.redact(source))
    if not _holds(settings.out, tokenizer):  # The folder's own tokenizer is left as it is.
        guard.also_replace(TOKENIZER, reads)
        guard.refuse_new_vocabulary()
    return tokenizer


def open_given_baselines(
    settings: Settings, guard: Guard, given: Tokenizer | None
) -> "Baselines | None":
    if not settings.baseline:
        return None
    from morphtok_jobs.pipeline.report import counts_behind, open_baselines

    baselines = open_baselines(settings.baseline)
    guard.protect(baselines.files)
    if baselines.bpe and given:
        counts_behind(settings.out, given, read_built(settings.out))
    return baselines


def replaces_vocabulary(out: str, vocabulary: Tokenizer | VocabularyPlan, corpus: Corpus) -> bool:
    """Whether any tokenizer in `out` is other than the command's, or an interrupted run's."""
    if isinstance(vocabulary, Tokenizer):
        return not _holds(out, vocabulary)
    if not (built := read_learnt(out)):
        return True
    was_interrupted = storage.exists(storage.join(out, TERMS))
    return not was_interrupted and built.fingerprint != vocabulary.fingerprint(corpus)


def _confirm(
    guard: Guard,
    output: Output,
    settings: Settings,
    given: Tokenizer | None,
    baselines: "Baselines | None",
) -> Manifest:
    manifest, changed = confirm_finished(guard, output, settings, given), "nothing was changed"
    if baselines:
        from morphtok_jobs.pipeline.report import update_report

        if update_report(output, baselines):
            changed = "only its report was changed"
    _log.info("%s is already finished: %s.", storage.redact(output.url), changed)
    return manifest


def _vocabulary_keys(plan: VocabularyPlan, files: str) -> dict[str, Any]:
    """Return what the manifest says of how its tokenizer was learnt."""
    found = {} if plan.found is None else {FOUND: plan.found}
    return plan.settings.stored() | {"vocabulary_files": files} | found


def _learn_unless_given(
    context: SparkContext, output: Output, corpus: Corpus, vocabulary: Tokenizer | VocabularyPlan
) -> tuple[Tokenizer, Built | None]:
    if isinstance(vocabulary, Tokenizer):
        return vocabulary, None
    counts = count_corpus(context, output, corpus, vocabulary.counting)
    learnt = build_vocabulary(context, output, corpus, vocabulary, counts)
    if not is_finished(output.url):  # No shards need the old tokenizer, so this need not wait.
        publish_tokenizer(output, learnt)
    return learnt


@stage("reporting")
def _stage_report(
    output: Output,
    shards: StagedShards,
    tokenizer: Tokenizer,
    built: Built | None,
    baselines: "Baselines | None",
) -> list[Move]:
    from morphtok_jobs.pipeline.report import Baselines, stage_report

    urls = {move.name: output.fence.url(move.staged) for move in shards.moves}
    manifest = shards.manifest.read_from(urls.__getitem__)
    built = built or read_built(output.url)
    return stage_report(output, tokenizer, manifest, built, baselines or Baselines())


def _stage_tokenizer(output: Output, tokenizer: Tokenizer, built: Built | None) -> list[Move]:
    """Return nothing if it is already in its place."""
    if built:
        return output.stage(Learnt(tokenizer, built).save) if is_finished(output.url) else []
    if _holds(output.url, tokenizer):
        return []
    return output.stage(lambda url: tokenizer.save(storage.join(url, TOKENIZER)))


def _publish(
    output: Output, shards: StagedShards, tokenizer: list[Move], report: list[Move]
) -> None:
    withdrawn = (
        [*FINISHED] if is_finished(output.url) else [MANIFEST, SHARDS, KEPT_HASHES, LEFT_OUT]
    )
    withdrawn += [TOKENIZER] if tokenizer else []
    manifest = output.stage(lambda url: write_manifest(url, shards.manifest))
    output.publish(withdrawn, [*shards.moves, *tokenizer, *report, *manifest], spent=WORK)


def _holds(out: str, tokenizer: Tokenizer) -> bool:
    return not check_tokenizer(out, describe_tokenizer(tokenizer))
