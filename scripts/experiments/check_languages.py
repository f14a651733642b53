"""Build each language twice from nothing, and round-trip its words through a saved tokenizer.

It prints a row for each of CODES, or for every built-in language, and stops at the first fault.
The seconds are those of the second build, as a whole process.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import pyarrow as pa

from morphtok_core import Tokenizer
from morphtok_core.languages.catalogue import catalogue
from morphtok_core.morphology.dictionary import Dictionary
from morphtok_core.tokenizer.in_memory import learn_in_memory
from morphtok_core.tokenizer.spec import VocabularySpec, VocabularyType

_EVERY, _ENTRIES = 40, 2000


def build(code: str, folder: Path, hash_seed: int) -> float:
    """Return the seconds that it took."""
    variables = {"XDG_CACHE_HOME": str(folder / "cache"), "PYTHONHASHSEED": str(hash_seed)}
    command = [sys.executable, "-m", "morphtok_jobs", "index", "--language", code, "--out"]
    start = time.perf_counter()
    done = subprocess.run(
        [*command, folder / "index"], env=os.environ | variables, capture_output=True, text=True
    )
    if done.returncode:
        raise click.ClickException(f"{code} does not build: {done.stderr}")
    return time.perf_counter() - start


def files_of(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in (folder / "index").iterdir()}


def round_trips(folder: Path) -> bool:
    """Each vocabulary learns from some words, and must give back those and others, in any case."""
    dictionary = Dictionary.read(folder / "index")
    words = dictionary.sample_words()
    seen, unseen = " ".join(words[::_EVERY]), " ".join(words[1::_EVERY])
    text = "\n".join([seen, unseen, unseen.title(), unseen.upper()])
    for kind in (VocabularyType.MORPH, VocabularyType.PORTABLE_MORPH):
        spec = VocabularySpec(kind, _ENTRIES)
        learn_in_memory(spec, dictionary.index, pa.array([seen])).save(folder / kind.name)
        tokenizer = Tokenizer.load(folder / kind.name)
        if tokenizer.decode(tokenizer.encode(text)) != text:
            return False
    return True


@click.command(help=__doc__)
@click.argument("codes", nargs=-1)
def main(codes: tuple[str, ...]) -> None:
    for code in codes or catalogue():
        with tempfile.TemporaryDirectory() as scratch:
            first, second = Path(scratch, "1"), Path(scratch, "2")
            build(code, first, 1)
            seconds = build(code, second, 2)
            if files_of(first) != files_of(second):
                raise click.ClickException(f"{code} gives other bytes the second time.")
            if not round_trips(first):
                raise click.ClickException(f"{code} does not give its words back.")
        click.echo(f"{code:4}{seconds:6.1f} s")


if __name__ == "__main__":
    main()
