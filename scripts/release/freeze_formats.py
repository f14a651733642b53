"""Write one of everything that users store, for tests/released/ to open in every later release.

\b
python scripts/release/freeze_formats.py tests/released/VERSION

It is all made from the bundled sample, with a lexicon of a few words.
"""

import json
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path
from typing import Any

import click
import tokenizers

from morphtok_core import Tokenizer
from morphtok_core.languages.spanish.build import build_dictionary
from morphtok_core.languages.spanish.lexicon import Lemma
from morphtok_core.lm.pretraining import pretrain
from morphtok_core.lm.recipe import Recipe
from morphtok_core.lm.training_log import read_log
from morphtok_core.sample import documents, write_sample
from morphtok_core.shards.manifest import read_manifest
from morphtok_jobs import cli
from morphtok_jobs.spark.session import spark_context

LEMMAS = {
    "noun": "casa agua año ciudad día luz país",
    "gendered-adjective": "bonito guapo poco",
    "verb": "comprar explicar hacer ser tener vivir",
}
TEXTS = [
    "Me compré una casita en 1999.",
    "¿REQUETEBONITAS?  «Explicándoselas»\r\n\tpoquito a poco, sin luces...",
    "The water isn’t here (it's on an iPhone): e-mail <|endoftext|>\n\n",
    "İstanbul ẞ 中文 😀 ▁ e\u0301 \x00 " + "x" * 60,
    "Книги, книга.",
]
MODEL: dict[str, Any] = {"layers": 1, "width": 8, "mlp_width": 8, "heads": 2, "kv_heads": 1}
TRAINING: dict[str, Any] = {"context": 32, "batch_size": 2, "tokens": 256, "checkpoint_every": 2}


TABLE = "word\tsegmentation\nкнига\tкниг-а\nкниги\tкниг-и\n"  # Its index has letters of its own.
KINDS = "morph morph-compact word word-compact bpe store portable hugging-face table"


def morphtok(command: str) -> None:
    size = ["--vocab-size", "700"] * (not command.startswith("shards"))
    try:
        cli.morphtok([*command.split(), *size, "--val-fraction", "0.15"])
    except SystemExit as ending:
        if ending.code:
            raise


def write_stored_files() -> None:
    write_sample("sample")
    lemmas = [Lemma(word, category) for category in LEMMAS for word in LEMMAS[category].split()]
    build_dictionary(lemmas, {}).save("index")
    es, en = "--input sample/oscar --index index", "--input sample/fineweb-edu"
    Path("sample/table.tsv").write_text(TABLE, "utf-8")
    stock = tokenizers.ByteLevelBPETokenizer()
    stock.train_from_iterator(documents("en"), 400, show_progress=False, special_tokens=["</s>"])
    stock.save("sample/stock.json")
    with spark_context("local[2]"):
        morphtok(f"run {es} --out morph")
        morphtok(f"run {en} --out word --kind word --shard-format megatron")
        morphtok(f"vocab {es} --out morph-compact --compact")
        morphtok(f"vocab {en} --out word-compact --kind word --compact")
        morphtok(f"vocab {en} --out bpe --kind bpe")
        morphtok(f"rebuild {en} --out store --kind word")
        morphtok(f"rebuild {en} --out store --kind word --compact --max-drift 1")
        morphtok(f"run {es} {en} --out portable --portable --share 3 --share 7 --deduplicate")
        morphtok(f"shards {en} --out hugging-face --tokenizer sample/stock.json --eos-token </s>")
        morphtok(f"vocab {en} --out table --language none --lexicon sample/table.tsv")
    pretrain(Recipe(data="portable", out="training-portable", **MODEL, **TRAINING))
    pretrain(Recipe(data="word", out="training", **MODEL, **TRAINING))


@click.command(help=__doc__)
@click.argument("destination", type=click.Path(resolve_path=True, path_type=Path))
def main(destination: Path) -> None:
    if destination.exists():
        raise click.ClickException(f"{destination} exists. Released files are never written again.")
    with tempfile.TemporaryDirectory(prefix="morphtok-") as scratch, chdir(scratch):
        write_stored_files()
        kinds, outputs = KINDS.split(), ("morph", "word", "portable", "hugging-face")
        expected = {
            "texts": TEXTS,
            "ids": {kind: list(map(Tokenizer.load(kind).encode, TEXTS)) for kind in kinds},
            "text_bytes": {out: read_manifest(out).train.text_bytes for out in outputs},
            "recipe": MODEL | TRAINING,
            "losses": [entry["loss"] for entry in read_log(Path("training"))],
            "portable_losses": [entry["loss"] for entry in read_log(Path("training-portable"))],
        }
        Path("expected.json").write_text(json.dumps(expected) + "\n")
        spare_counts = [
            f"{kind}/counts" for kind in ("morph-compact", "word-compact", "bpe", "table")
        ]
        for unneeded in ("sample", "training/final", "training-portable/final", *spare_counts):
            shutil.rmtree(unneeded)
        for_people = shutil.ignore_patterns("report.*", "vocab.tsv", "*.png", ".lock")
        shutil.copytree(".", destination, ignore=for_people)


if __name__ == "__main__":
    main()
