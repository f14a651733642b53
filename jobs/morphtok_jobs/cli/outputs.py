"""The commands that read a finished output."""

import json
from itertools import islice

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
    files = len(manifest.checksums) + len(manifest.hashes) + len(manifest.left_out)
    click.echo(labelled("Verified", f"complete and intact ({files:,} files)"))


@click.command()
@click.argument("path")
@click.option("--document", "first", type=click.IntRange(0), default=0, help="The first to show.")
@click.option("--count", type=click.IntRange(1), help="How many to show. [3, or all left out]")
@click.option("--left-out", is_flag=True, help="List the records that were left out, and why.")
@click.option("--json", "as_json", is_flag=True, help="One JSON object a document.")
def inspect(path: str, first: int, count: int | None, left_out: bool, as_json: bool) -> None:
    """Decode documents and say where each came from.

    PATH is a shard, a folder of shards, or an output folder, which stands for its training
    shards. Documents and records are numbered from 0.

    \b
    Examples:
      morphtok inspect out/es
      morphtok inspect out/es/shards/val/000000.ds --document 17 --count 1
      morphtok inspect out/es --left-out
    """
    if left_out:
        _list_left_out(storage.absolute(path), first, count, as_json)
        return
    from morphtok_core.shards.reader import read_documents

    for document in read_documents(path, first, count or 3):
        if as_json:
            click.echo(json.dumps(document._asdict()))
            continue
        page = (
            f"== {document.shard}, document {document.document}: {document.tokens:,} tokens, "
            f"from {document.file}, record {document.record}\n{document.text}\n"
        )
        click.echo(page, color=True)


def _list_left_out(out: str, first: int, count: int | None, as_json: bool) -> None:
    from morphtok_core.shards.left_out import count_unlisted, read_left_out
    from morphtok_core.shards.manifest import read_manifest

    manifest = read_manifest(out)
    for record in islice(read_left_out(out, manifest), first, count and first + count):
        click.echo(json.dumps(record._asdict()) if as_json else record)
    if unlisted := count_unlisted(manifest):
        reasons = "; ".join(f"{reason}: {count:,}" for reason, count in unlisted.items())
        click.echo(f"Also left out, and only counted: {reasons}.", err=True)
    elif not manifest.left_out:
        click.echo("No record was left out.", err=True)
