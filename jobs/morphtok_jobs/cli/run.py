"""The commands that write shards."""

from typing import TYPE_CHECKING

import click

from morphtok_jobs import stopwatch
from morphtok_jobs.cli.flags import REPORT, SHARDS, VOCABULARY, with_settings

if TYPE_CHECKING:
    from morphtok_jobs.settings import Settings


@click.command()
@with_settings(VOCABULARY, SHARDS, REPORT)
def run(settings: "Settings") -> None:
    """Build a vocabulary, shards and a report from a corpus.

    If it is interrupted, repeat the command: finished work is kept.

    \b
    Examples:
      morphtok run --input oscar/es_meta --input fineweb-edu --portable --out out
      morphtok run --input s3://data/fineweb-edu --kind word --vocab-size 35000 --out s3://data/en
    """
    _run(settings, shards_only=False)


@click.command()
@with_settings(SHARDS)
def shards(settings: "Settings") -> None:
    """Encode a corpus into shards with an existing tokenizer.

    It uses --tokenizer, or else the one that `morphtok vocab` left in --out.

    \b
    Examples:
      morphtok shards --input oscar/es_meta --tokenizer out/es/tokenizer --out out/more
      morphtok shards --input fineweb-edu --tokenizer openai-community/gpt2 --out out/gpt2
      morphtok shards --input crawl/week2 --after out/week1 --out out/week2
    """
    _run(settings, shards_only=True)


def _run(settings: "Settings", shards_only: bool) -> None:
    if settings.dry_run:
        from morphtok_jobs.cli.preview import describe_preview
        from morphtok_jobs.pipeline.dry_run import preview_pipeline

        click.echo(describe_preview(preview_pipeline(settings, shards_only=shards_only)))
        return
    with stopwatch.stage("starting"):
        from morphtok_core import storage
        from morphtok_core.tokenizer.spec import VocabularyType
        from morphtok_jobs.cli.summary import (
            labelled,
            recommend_portable,
            summarize,
            summarize_times,
        )
        from morphtok_jobs.pipeline import run_pipeline

    manifest = run_pipeline(settings, shards_only=shards_only)
    click.echo(summarize(settings.out, manifest))
    if not shards_only:
        from morphtok_jobs.pipeline.report import read_verdicts
        from morphtok_jobs.vocab.built import read_built

        if not settings.tokenizer_flag and (built := read_built(settings.out)):
            click.echo(labelled("Coverage", built.assessment.summary()))
        for verdict in read_verdicts(settings.out):
            click.echo(labelled("Baseline", verdict))
        if storage.exists(report := storage.join(settings.out, "report.html")):
            click.echo(labelled("Report", storage.redact(report)))
        if not (settings.tokenizer_flag or settings.portable):
            asked = VocabularyType.of(settings.kind, settings.compact)
            built_type = VocabularyType(manifest.tokenizer.type or asked)
            click.echo(labelled("Note", recommend_portable(built_type)))
    click.echo(summarize_times(stopwatch.current()))
