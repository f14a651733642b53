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
      morphtok count --input oscar/es_meta --portable --out out
    """
    from morphtok_core import storage
    from morphtok_jobs.pipeline.count import count_pipeline

    counts = count_pipeline(settings)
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
    Examples:
      morphtok vocab --input oscar/es_meta --portable --vocab-size 16000 --out out
      morphtok vocab --input fineweb-edu --kind word --target-coverage 0.95 --out out
    """
    from morphtok_core import storage
    from morphtok_jobs.pipeline.vocab import vocab_pipeline

    tokenizer, built = vocab_pipeline(settings)
    print(
        f"Built {tokenizer.name} ({tokenizer.encoding.type}, {tokenizer.vocab_size:,} entries) "
        f"in {storage.redact(settings.out)}/tokenizer."
    )
    print(built.assessment.summary())


@click.command()
@click.argument("folder", metavar="[DIR]", required=False)
@click.option("--out", metavar="DIR", help="The same as DIR, as `run` spells it.")
@click.option(
    "--baseline",
    multiple=True,
    metavar="bpe|NAME_OR_PATH",
    help="A tokenizer to compare with; bpe learns one from the same counts. Repeatable.",
)
def report(folder: str | None, out: str | None, baseline: tuple[str, ...]) -> None:
    """Write a finished output's report.html and report.json again.

    \b
    Examples:
      morphtok report out
      morphtok report out --baseline bpe --baseline openai-community/gpt2
    """
    from morphtok_core import storage
    from morphtok_jobs.pipeline.report import open_baselines, read_verdicts, rewrite_report
    from morphtok_jobs.spark.session import submitted_context

    if not (url := folder or out):
        raise click.UsageError("Name the output folder of `morphtok run`.")
    with submitted_context():
        rewrite_report(storage.absolute(url), open_baselines(baseline))
    for verdict in read_verdicts(storage.absolute(url)):
        print(verdict)
    print(f"Wrote {storage.redact(storage.join(url, 'report.html'))} and report.json.")
