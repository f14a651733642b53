"""The commands that read a finished output."""

import json

import click

from morphtok_core import storage
from morphtok_core.errors import MorphtokError

_SHOWN_PROBLEMS = 20


@click.command()
@click.argument("folder", metavar="DIR")
@click.option("--master", metavar="URL", help="Read on this Spark cluster, not in local threads.")
def verify(folder: str, master: str | None) -> None:
    """Check that an output is complete and intact. Exits 0 only if it is.

    \b
    Example:
      morphtok verify out/es
    """
    from morphtok_core.shards.manifest import read_manifest
    from morphtok_jobs.cli.summary import labelled, summarize
    from morphtok_jobs.pipeline.verify import find_problems

    out = storage.absolute(folder)
    manifest = read_manifest(out)
    if problems := find_problems(out, manifest, master):
        hidden = len(problems) - _SHOWN_PROBLEMS
        shown = problems[:_SHOWN_PROBLEMS] + [f"and {hidden:,} more"] * (hidden > 0)
        raise MorphtokError(
            f"{storage.redact(out)} is not intact:\n  " + "\n  ".join(shown) + "\n"
            "Restore it from a copy, or move any files of your own away and repeat its run with "
            "--overwrite."
        )
    click.echo(summarize(out, manifest))
    click.echo(labelled("Verified", f"complete and intact ({len(manifest.checksums):,} files)"))


@click.command()
@click.argument("path")
@click.option("--document", "first", type=click.IntRange(0), default=0, help="The first to show.")
@click.option("--count", type=click.IntRange(1), default=3, help="How many to show. [3]")
@click.option("--json", "as_json", is_flag=True, help="One JSON object a document.")
def inspect(path: str, first: int, count: int, as_json: bool) -> None:
    """Decode documents and say where each came from.

    PATH is a shard, a folder of shards, or an output folder, which stands for its training
    shards. Documents and records are numbered from 0.

    \b
    Examples:
      morphtok inspect out/es
      morphtok inspect out/es/shards/val/000000.ds --document 17 --count 1
    """
    from morphtok_core.shards.reader import read_documents

    for document in read_documents(path, first, count):
        if as_json:
            click.echo(json.dumps(document._asdict()))
            continue
        page = (
            f"== {document.shard}, document {document.document}: {document.tokens:,} tokens, "
            f"from {document.file}, record {document.record}\n{document.text}\n"
        )
        click.echo(page, color=True)
