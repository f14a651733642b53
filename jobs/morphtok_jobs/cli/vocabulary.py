"""`count`, `vocab` and `report`: the steps of `run` around the shard job."""

from typing import TYPE_CHECKING

import click

from morphtok_jobs.cli.flags import VOCABULARY, with_settings

if TYPE_CHECKING:
    from morphtok_jobs.settings import Settings


@click.command()
@with_settings(VOCABULARY)
def count(settings: "Settings") -> None:
    """Count a corpus's words and morphemes into OUT/counts/.

    Repeat it after a failure or a change of input: only files that are not yet counted are read.

    \b
    Example:
      morphtok count --input oscar/es_meta --kind morph --out out
    """
    from morphtok_core import storage
    from morphtok_jobs.count.job import count_corpus, warn_of_skipped
    from morphtok_jobs.output import claim_output, plan_input, reopen
    from morphtok_jobs.spark.session import spark_context
    from morphtok_jobs.vocab.job import Recipe

    plan, recipe = plan_input(settings), Recipe.of(settings)
    with claim_output(settings):
        reopen(settings)
        with spark_context(settings.master) as context:
            counts = count_corpus(context, settings, plan, recipe.index)
    warn_of_skipped(settings.out)
    total = counts.total
    print(
        f"Counted {total.train_documents:,} training and {total.val_documents:,} validation "
        f"documents into {storage.redact(settings.out)}/counts: "
        f"{counts.tables.size('words'):,} distinct words, "
        f"{counts.tables.size('morphemes'):,} candidates for the vocabulary."
    )


@click.command()
@with_settings(VOCABULARY)
def vocab(settings: "Settings") -> None:
    """Build a tokenizer into OUT/tokenizer/, and measure its coverage.

    It counts first if need be. Repeat it with another size or --compact: the counts are kept.

    \b
    Example:
      morphtok vocab --input fineweb-edu --kind word --target-coverage 0.95 --out out
    """
    from morphtok_core import storage
    from morphtok_jobs.count.job import warn_of_skipped
    from morphtok_jobs.output import claim_output, plan_input, reopen
    from morphtok_jobs.spark.session import spark_context
    from morphtok_jobs.vocab.job import build_vocabulary, check_vocabulary, read_built

    check_vocabulary(settings)
    plan = plan_input(settings)
    with claim_output(settings):
        reopen(settings)
        with spark_context(settings.master) as context:
            tokenizer = build_vocabulary(context, settings, plan)
        built = read_built(settings.out)
    warn_of_skipped(settings.out)
    print(
        f"Built {tokenizer.name} ({tokenizer.kind}, {tokenizer.vocab_size:,} entries) "
        f"in {storage.redact(settings.out)}/tokenizer."
    )
    if built:
        print(built.assessment.summary(tokenizer.kind))


@click.command()
@click.argument("folder", metavar="[DIR]", required=False)
@click.option("--out", metavar="DIR", help="The same as DIR, as `run` spells it.")
def report(folder: str | None, out: str | None) -> None:
    """Write a finished output's report.html and report.json again.

    \b
    Example:
      morphtok report out
    """
    from morphtok_core import Tokenizer, storage
    from morphtok_core.lease import Lease
    from morphtok_core.shards.manifest import read_manifest
    from morphtok_jobs.report import write_report

    if not (url := folder or out):
        raise click.UsageError("Name the output folder of `morphtok run`.")
    manifest = read_manifest(url)
    with Lease(url):
        write_report(url, Tokenizer.load(storage.join(url, "tokenizer")), manifest)
    print(f"Wrote {storage.redact(storage.join(url, 'report.html'))} and report.json.")
