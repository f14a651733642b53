"""`run` and `shards` from start to finish: guard the folder, run the jobs, publish the manifest."""

import sys
from typing import Any

from morphtok_core import Tokenizer, storage
from morphtok_core.corpus import Plan
from morphtok_core.errors import MorphtokError
from morphtok_core.lease import Lease
from morphtok_core.shards.manifest import Manifest, read_manifest, write_manifest
from morphtok_core.shards.verification import check_listing, missing_files, stray_files
from morphtok_jobs.output import claim_output, is_finished, plan_input, reopen
from morphtok_jobs.settings import ReadSettings, Settings, ShardSettings, VocabularySettings
from morphtok_jobs.shards import work
from morphtok_jobs.shards.job import describe_inputs, stamps, write_shards
from morphtok_jobs.spark.session import spark_context


def run_pipeline(settings: Settings, *, shards_only: bool = False) -> Manifest:
    """Make `settings.out` a finished output, doing only what is left to do."""
    plan = plan_input(settings)
    tokenizer = _given_tokenizer(settings, shards_only)
    vocabulary: dict[str, Any] = {}
    if tokenizer is None:
        # Imported late, like the report, because `shards` has no use for it.
        from morphtok_jobs.vocab.job import build_vocabulary, check_vocabulary

        vocabulary = settings.values(VocabularySettings)
        vocabulary["vocabulary_files"] = check_vocabulary(settings)

    with claim_output(settings) as lease:
        if is_finished(settings.out) and not settings.overwrite:
            return _unchanged_output(settings, plan, tokenizer, vocabulary)
        reopen(settings)
        with spark_context(settings.master) as context:
            if tokenizer is None:
                tokenizer = build_vocabulary(context, settings, plan)
            manifest = write_shards(context, settings, plan, tokenizer)
        manifest.settings |= vocabulary
        _publish(settings.out, manifest, tokenizer, lease, report=not shards_only)
        return manifest


def _given_tokenizer(settings: Settings, required: bool) -> Tokenizer | None:
    if settings.tokenizer:
        if ignored := sorted(settings.model_fields_set & VocabularySettings.model_fields.keys()):
            print(f"Warning: --tokenizer overrides {', '.join(ignored)}.", file=sys.stderr)
        storage.check_reachable(settings.tokenizer)
        return Tokenizer.load(settings.tokenizer)
    if not required:
        return None
    url = storage.join(settings.out, "tokenizer")
    if not storage.exists(url):
        raise MorphtokError(
            f"{storage.redact(url)} does not exist. Give --tokenizer, or build one with "
            "`morphtok vocab`; `morphtok run` does both steps."
        )
    return Tokenizer.load(url)


def _unchanged_output(
    settings: Settings, plan: Plan, tokenizer: Tokenizer | None, vocabulary: dict[str, Any]
) -> Manifest:
    """Repeating a command that has finished succeeds. Any other command is refused."""
    out, manifest = settings.out, read_manifest(settings.out)
    before = {"input": stamps(manifest.inputs), "tokenizer": manifest.tokenizer.hash}
    now = {"input": stamps(describe_inputs(plan))} | settings.values(ReadSettings, ShardSettings)
    now |= {"tokenizer": tokenizer.hash} if tokenizer else vocabulary
    advice = "Choose another --out, or add --overwrite to replace it."
    if changed := work.differences(before | manifest.settings, now):
        raise MorphtokError(
            f"{storage.redact(out)} holds a finished output that differs in: {changed}. {advice}"
        )
    if problems := check_listing(out, manifest):
        raise MorphtokError(f"{storage.redact(out)} was finished, but {problems[0]}. {advice}")
    storage.remove(storage.join(out, work.FOLDER))
    print(f"{storage.redact(out)} is already finished: nothing was changed.", file=sys.stderr)
    return manifest


def _publish(
    out: str, manifest: Manifest, tokenizer: Tokenizer, lease: Lease, *, report: bool
) -> None:
    lease.check()
    tokenizer.save(storage.join(out, "tokenizer"))
    if missing := missing_files(out, manifest):
        raise MorphtokError(
            f"{storage.redact(storage.join(out, missing[0]))} was written, but the driver cannot "
            "see it. On a cluster, --out must be on S3 or on a disk that all machines share."
        )
    for path in stray_files(out, manifest):  # the drafts of killed tasks
        storage.remove(storage.join(out, path))
    if report:
        from morphtok_jobs.report import write_report

        write_report(out, tokenizer, manifest)
    lease.check()
    write_manifest(out, manifest)
    storage.remove(storage.join(out, work.FOLDER))
