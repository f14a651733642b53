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
from morphtok_core.languages.indexes import choose_dictionary
from morphtok_core.languages.mixture import build_mixture
from morphtok_core.languages.spanish.build import build_dictionary
from morphtok_core.languages.spanish.lexicon import Lemma
from morphtok_core.lm.pretraining import pretrain
from morphtok_core.lm.recipe import Recipe
from morphtok_core.lm.training_log import read_log
from morphtok_core.morphology.dictionary import Dictionary
from morphtok_core.morphology.segmenter import segment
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
STEMS = "ev el göz dil gün köy şehir deniz"
ENDINGS = "ler de den ler-de ler-den im-iz im-iz-de"  # With the stems, enough to teach a tagger.
WORDS = ["casitas", "evlerde", "denizlerimizden", "gözlerim", "книга"]
KINDS = "morph morph-compact word word-compact bpe store portable hugging-face table tagged"
KINDS += " first-crawl"
OUTPUTS = "morph word portable hugging-face first-crawl second-crawl"


def morphtok(command: str) -> None:
    size = ["--vocab-size", "700"] * (not command.startswith("shards"))
    try:
        cli.morphtok([*command.split(), *size, "--val-fraction", "0.15"])
    except SystemExit as ending:
        if ending.code:
            raise


def write_taught_files(corpus: str) -> None:
    """A tokenizer that carries a tagger, and an index of two languages."""
    analyses = [f"{stem}-{ending}" for stem in STEMS.split() for ending in ENDINGS.split()]
    rows = [f"{analysis.replace('-', '')}\t{analysis}\n" for analysis in analyses]
    Path("sample/taught.tsv").write_text("".join(["word\tsegmentation\n", *rows]), "utf-8")
    taught = choose_dictionary("none", ["sample/taught.tsv"], None, portable=True)
    taught.save("sample/taught")
    morphtok(f"vocab {corpus} --out tagged --index sample/taught")
    build_mixture([Dictionary.read("index"), taught], []).save("mixture")


def write_crawls() -> None:
    """An output that found its language, and one that follows it and leaves documents out."""
    old, *new = documents("en")[19:25]
    texts = [old, f"{old} Read more.", *new, new[-1]]
    pages = [{"text": text, "url": f"https://site{n}.example/"} for n, text in enumerate(texts)]
    for name, rows in ("first", [{"text": text} for text in documents("en")[:20]]), ("next", pages):
        Path(f"sample/{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    Path("sample/sites.txt").write_text("site2.example\n")
    Path("sample/questions.txt").write_text(" ".join(new[1].split()[:20]), "utf-8")
    Path("sample/own.jinja").write_text("{% for m in messages %}{{ m.content }}{% endfor %}")
    first = "--portable --chat-template sample/own.jinja --near-duplicates --out first-crawl"
    morphtok(f"run --input sample/first.jsonl {first}")
    lists = "--exclude sample/sites.txt --decontaminate sample/questions.txt --near-duplicates"
    morphtok(f"shards --input sample/next.jsonl --after first-crawl {lists} --out second-crawl")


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
        write_taught_files(en)
        write_crawls()
    crawls = "first-crawl", "second-crawl"
    pretrain(Recipe(data=crawls, out="training-composed", compose=True, **MODEL, **TRAINING))
    pretrain(Recipe(data="portable", out="training-portable", **MODEL, **TRAINING))
    pretrain(Recipe(data="word", out="training", **MODEL, **TRAINING))


@click.command(help=__doc__)
@click.argument("destination", type=click.Path(resolve_path=True, path_type=Path))
def main(destination: Path) -> None:
    if destination.exists():
        raise click.ClickException(f"{destination} exists. Released files are never written again.")
    with tempfile.TemporaryDirectory(prefix="morphtok-") as scratch, chdir(scratch):
        write_stored_files()
        kinds, outputs, mixture = KINDS.split(), OUTPUTS.split(), Dictionary.read("mixture").index
        expected = {
            "texts": TEXTS,
            "ids": {kind: list(map(Tokenizer.load(kind).encode, TEXTS)) for kind in kinds},
            "text_bytes": {out: read_manifest(out).train.text_bytes for out in outputs},
            "recipe": MODEL | TRAINING,
            "losses": [entry["loss"] for entry in read_log(Path("training"))],
            "portable_losses": [entry["loss"] for entry in read_log(Path("training-portable"))],
            "composed_losses": [entry["loss"] for entry in read_log(Path("training-composed"))],
            "mixture": {word: segment(mixture, word).pieces for word in WORDS},
        }
        Path("expected.json").write_text(json.dumps(expected) + "\n")
        uncounted = "morph-compact", "word-compact", "bpe", "table", "tagged"
        spare_counts = [f"{kind}/counts" for kind in uncounted]
        for unneeded in ("sample", *map(str, Path().glob("training*/final")), *spare_counts):
            shutil.rmtree(unneeded)
        for_people = shutil.ignore_patterns("report.*", "vocab.tsv", "*.png", ".lock")
        shutil.copytree(".", destination, ignore=for_people)


if __name__ == "__main__":
    main()
