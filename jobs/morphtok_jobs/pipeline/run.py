"""`run` and `shards`."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from morphtok_core import Tokenizer, storage
from morphtok_core.errors import MorphtokError
from morphtok_core.shards.manifest import Manifest, write_manifest
from morphtok_core.shards.verification import check_files
from morphtok_core.tokenizer.sources import is_hub_name, open_tokenizer
from morphtok_jobs.duplicates.job import working_on
from morphtok_jobs.output.folder import Output, is_finished
from morphtok_jobs.output.guard import Guard
from morphtok_jobs.output.names import COUNTS, FINISHED, MANIFEST, SHARDS, TERMS, TOKENIZER, WORK
from morphtok_jobs.output.publication import Move
from morphtok_jobs.pipeline.repeating import DifferentOutputError, confirm_finished
from morphtok_jobs.settings import Settings
from morphtok_jobs.shards.job import StagedShards, describe_tokenizer, stage_shards
from morphtok_jobs.shards.settings import ShardSettings
from morphtok_jobs.stopwatch import stage
from morphtok_jobs.vocab.settings import VocabularySettings

if TYPE_CHECKING:
    from morphtok_core.evaluation.baselines import Baseline
    from morphtok_jobs.vocab.built import Built

_log = logging.getLogger(__name__)


def run_pipeline(settings: Settings, *, shards_only: bool = False) -> Manifest:
    """Make `settings.out` a finished output, doing only what is left to do."""
    guard, learns = guard_output(settings, shards_only)
    just_published = guard.prepare()
    given = None if learns else open_given_tokenizer(settings, guard)
    baselines = None if shards_only else open_given_baselines(settings, guard)
    command = _Command(guard, settings, given, baselines)
    if is_finished(settings.out) and (just_published or not settings.overwrite):
        try:
            with guard.claim() as output:
                return command.confirm(output)
        except DifferentOutputError:
            if not settings.overwrite:
                raise
    return command.learn_and_encode() if given is None else command.encode(given)


def guard_output(settings: Settings, shards_only: bool) -> tuple[Guard, bool]:
    """Return the command's guard, and whether the command learns its tokenizer."""
    learns = not (shards_only or settings.tokenizer)
    if learns and settings.eos_token is not None:
        raise MorphtokError("--eos-token is for a Hugging Face --tokenizer. Give one, or drop it.")
    replaces = [*FINISHED, TOKENIZER, COUNTS] if learns else FINISHED
    return Guard(settings, replaces, reports=not shards_only), learns


@dataclass(frozen=True)
class _Command:
    """It imports the report and the vocab job late, because `shards` has no use for them."""

    guard: Guard
    settings: Settings
    given: Tokenizer | None
    baselines: "Sequence[Baseline] | None"  # None if it writes no report.

    def confirm(self, output: Output) -> Manifest:
        manifest = confirm_finished(self.guard, output, self.settings, self.given)
        changed = "nothing was changed"
        if self.baselines:
            from morphtok_jobs.pipeline.report import update_report

            if update_report(output, self.baselines):
                changed = "only its report was changed"
        _log.info("%s is already finished: %s.", storage.redact(output.url), changed)
        return manifest

    def encode(self, tokenizer: Tokenizer) -> Manifest:
        settings, corpus = self.settings, self.guard.plan()
        with self.guard.claim() as output:
            if is_finished(output.url) and not settings.overwrite:  # while we waited for the lease
                return self.confirm(output)
            if not _holds(output.url, tokenizer):
                self.guard.refuse_new_vocabulary()
            with working_on(settings.master, output, corpus, keep_hashes=False) as (
                context,
                corpus,
            ):
                sharding = settings.only(ShardSettings)
                staged = stage_shards(context, output, corpus, sharding, tokenizer)
            copy = []
            if not _holds(output.url, tokenizer):
                copy = output.stage(lambda url: tokenizer.save(storage.join(url, TOKENIZER)))
            return _publish(output, staged, copy, self._report(output, staged, tokenizer, None))

    def learn_and_encode(self) -> Manifest:
        from morphtok_jobs.count.job import count_corpus
        from morphtok_jobs.pipeline.vocabulary import publish_tokenizer, read_learnt, refuse_store
        from morphtok_jobs.vocab.job import build_vocabulary
        from morphtok_jobs.vocab.plan import VocabularyPlan, digest_files

        settings = self.settings
        refuse_store(settings.out)
        vocabulary = settings.only(VocabularySettings)
        described = vocabulary.stored() | {"vocabulary_files": digest_files(vocabulary)}
        corpus = self.guard.plan()
        with stage("loading"):
            blueprint = VocabularyPlan.of(vocabulary)
        with self.guard.claim() as output:
            if is_finished(output.url) and not settings.overwrite:  # while we waited for the lease
                return self.confirm(output)
            built, was_interrupted = (
                read_learnt(output.url),
                storage.exists(output.fence.url(TERMS)),
            )
            if not (
                built and (was_interrupted or built.fingerprint == blueprint.fingerprint(corpus))
            ):
                self.guard.refuse_new_vocabulary()
            replacing = is_finished(output.url)
            with working_on(settings.master, output, corpus) as (context, corpus):
                counts = count_corpus(context, output, corpus, blueprint.counting)
                learnt = build_vocabulary(context, output, corpus, blueprint, counts)
                if not replacing:  # No shards need the old tokenizer, so the new one need not wait.
                    publish_tokenizer(output, learnt)
                sharding = settings.only(ShardSettings)
                staged = stage_shards(context, output, corpus, sharding, learnt.tokenizer)
            staged.manifest.settings |= described
            reports = self._report(output, staged, learnt.tokenizer, learnt.built)
            return _publish(output, staged, output.stage(learnt.save) if replacing else [], reports)

    def _report(
        self, output: Output, staged: StagedShards, tokenizer: Tokenizer, built: "Built | None"
    ) -> list[Move]:
        if self.baselines is None:
            return []
        with stage("reporting"):
            from morphtok_jobs.pipeline.report import stage_report
            from morphtok_jobs.vocab.built import read_built

            urls = {move.name: output.fence.url(move.staged) for move in staged.moves}
            manifest = staged.manifest.read_from(urls.__getitem__)
            built = built or read_built(output.url)
            return stage_report(output, tokenizer, manifest, built, self.baselines)


def open_given_baselines(settings: Settings, guard: Guard) -> "Sequence[Baseline]":
    if not settings.baseline:
        return []
    from morphtok_jobs.pipeline.report import baseline_files, open_baselines

    baselines = open_baselines(settings.baseline)
    guard.protect(baseline_files(baselines))
    return baselines


@stage("loading")
def open_given_tokenizer(settings: Settings, guard: Guard) -> Tokenizer:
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
        guard.refuse_new_vocabulary()
    return tokenizer


def _holds(out: str, tokenizer: Tokenizer) -> bool:
    return not check_files(out, describe_tokenizer(tokenizer).checksums.items())


def _publish(
    output: Output, staged: StagedShards, tokenizer: list[Move], reports: list[Move]
) -> Manifest:
    withdrawn = [*FINISHED] if is_finished(output.url) else [MANIFEST, SHARDS]
    withdrawn += [TOKENIZER] if tokenizer else []
    manifest = output.stage(lambda url: write_manifest(url, staged.manifest))
    output.publish(withdrawn, [*staged.moves, *tokenizer, *reports, *manifest], spent=WORK)
    return staged.manifest
