"""`demo`: the whole job on the bundled sample."""

import hashlib
import logging
import re
import shlex
from pathlib import Path

import click

from morphtok_core import storage
from morphtok_core.errors import MorphtokError

_SETTINGS = b"""\
portable = true
language = "es,en"
vocab_size = 8000  # a limit that this sample does not reach, so no morpheme is crowded out
val_fraction = 0.1
"""
# The SHA-256 of the settings that release 0.2.0 wrote. A folder with those is a demo's too.
_EARLIER_SETTINGS = "366e53647ab613330d73ae0455c409956fbee69bff4eee1f2c197fa62f6a9f14"
_SENTENCES = ("Los trabajadores cantaban lentamente.", "The farmers were working quietly.")


@click.command()
@click.option("--out", metavar="DIR", default="demo-out", help="Where to write. [demo-out]")
@click.pass_context
def demo(context: click.Context, out: str) -> None:
    """Run the whole job on a small bundled sample, on local Spark.

    It builds the recommended tokenizer, a portable one for Spanish and English, writes the shards
    and the report, and verifies them. Running it again replaces its own output.

    \b
    Example:
      morphtok demo --out demo-out
    """
    from morphtok_core import Tokenizer
    from morphtok_core.sample import write_sample
    from morphtok_core.shards.manifest import read_manifest
    from morphtok_core.tokenizer.listing import in_a_line
    from morphtok_jobs.cli.run import run
    from morphtok_jobs.pipeline.verify import find_problems

    folder = _own_folder(out)
    config = folder / "sample" / "demo.toml"
    storage.write_bytes(config, _SETTINGS)  # First, since it shows whose the folder is.
    inputs = [f"--input={source}" for source in write_sample(folder / "sample").values()]
    arguments = [f"--config={config}", *inputs, f"--out={folder}", "--overwrite"]
    click.echo(shlex.join(["morphtok", "run", *arguments]), err=True)
    log = logging.getLogger("morphtok_jobs.vocab.job")
    log.addFilter(_is_news)
    context.call_on_close(lambda: log.removeFilter(_is_news))
    with run.make_context("run", arguments, context) as run_context:
        run.invoke(run_context)

    if problems := find_problems(str(folder), read_manifest(folder)):
        raise MorphtokError(f"{folder} is not intact: {problems[0]}")
    click.echo("Verified    complete and intact\n")
    tokenizer = Tokenizer.load(folder)
    for sentence in _SENTENCES:
        click.echo(f"{sentence}\n  {in_a_line(tokenizer.tokenize(sentence))}")
    click.echo(f"\nNext, open the report in a browser, or try: morphtok inspect {shlex.quote(out)}")


def _is_news(record: logging.LogRecord) -> bool:
    """The demo leaves room in its vocabulary on purpose, and the summary gives the size."""
    return "too small to fill" not in record.getMessage()


def _own_folder(out: str) -> Path:
    """Return the folder if the demo may overwrite it: it is new, empty, or an earlier demo's."""
    if not storage.is_local(out):
        raise MorphtokError(f"--out {storage.redact(out)}: the demo writes to a local folder.")
    folder = Path(storage.absolute(out))
    in_use = folder.is_file() or any(folder.glob("[!.]*"))
    if in_use and not _is_demo(folder):
        raise MorphtokError(
            f"{folder} holds files that the demo did not write. Give another --out."
        )
    return folder


def _is_demo(folder: Path) -> bool:
    """Whether the settings, the sample and any vocabulary are still the demo's own."""
    import pyarrow as pa

    from morphtok_core.shards.manifest import read_manifest
    from morphtok_jobs.count.counts import read_counts

    try:
        for path in (folder / "sample").rglob("*"):
            # The sample's files have the names of the real corpora's.
            if path.suffix in (".zst", ".parquet"):
                with pa.input_stream(path) as file:
                    if b"<urn:sample:" not in file.read(1 << 20):
                        return False
        settings = (folder / "sample" / "demo.toml").read_bytes()
        if settings != _SETTINGS and hashlib.sha256(settings).hexdigest() != _EARLIER_SETTINGS:
            return False
    except OSError:
        return False
    if (folder / "manifest.json").exists():
        urls = [entry.url for entry in read_manifest(folder).inputs]
    elif counts := read_counts(str(folder / "counts")):
        urls = [file.url for file in counts.files]
    else:
        return not (folder / "tokenizer").exists()
    return all(re.search("/sample/(oscar|fineweb-edu)/", url) for url in urls)
