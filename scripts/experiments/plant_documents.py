"""Plant altered copies and questions in a corpus, and count those that `shards` leaves out.

\b
python scripts/experiments/plant_documents.py CORPUS_ES ARC-Easy-Test.jsonl --tokenizer out/es

Similarity is measured here, apart from morphtok's own words. Of disguised texts, a quarter each are
left as they are, change their case and spacing, lose their marks, and have spaces for them.
"""

import json
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import click

from morphtok_core.corpus import ReadOptions, Tally, plan_corpus, read_split
from morphtok_core.lm.questions import read_questions
from morphtok_core.shards.left_out import read_left_out
from morphtok_core.shards.manifest import read_manifest

DISGUISES: list[Callable[[str], str]] = [
    str,
    lambda text: text.upper().replace(" ", " \n"),
    lambda text: re.sub(r"[^\w\s]", "", text.lower()),
    lambda text: re.sub(r"[^\w\s]", " ", text.title()),
]
SIMILARITIES = [(0.9, 1), (0.35, 0.4)]
FEWEST_WORDS, QUESTION_WORDS = 50, 13


def similarity(first: str, second: str) -> float:
    words = (re.findall(r"\w+", text.lower()) for text in (first, second))
    ours, theirs = ({tuple(own[n : n + 5]) for n in range(len(own) - 4)} for own in words)
    return len(ours & theirs) / max(len(ours | theirs), 1)


def disguised(texts: Sequence[str]) -> list[str]:
    return [DISGUISES[number % len(DISGUISES)](text) for number, text in enumerate(texts)]


def altered(text: str, share: float, chance: random.Random) -> str:
    """Return it with that share of its words replaced, here and there."""
    words = text.split()
    for place in chance.sample(range(len(words)), max(1, round(share * len(words)))):
        words[place] = str(chance.getrandbits(30))
    return " ".join(words)


def left_out(planted: Sequence[str], *flags: str) -> list[bool]:
    """Run `shards` with the planted texts as its last input, and say which it left out."""
    with tempfile.TemporaryDirectory() as scratch:
        file, out = Path(scratch, "planted.jsonl"), f"{scratch}/out"
        file.write_text("".join(json.dumps({"text": text}) + "\n" for text in planted))
        command = [sys.executable, "-m", "morphtok_jobs", "shards", *flags]
        subprocess.run([*command, "--input", file, "--out", out], check=True, stdout=sys.stderr)
        gone = {
            row.record for row in read_left_out(out, read_manifest(out)) if row.file == str(file)
        }
    return [record in gone for record in range(len(planted))]


@click.command(help=__doc__)
@click.argument("corpus")
@click.argument("questions", nargs=-1, required=True)
@click.option("--tokenizer", required=True, help="Any will do.")
def main(corpus: str, questions: tuple[str, ...], tokenizer: str) -> None:
    options, chance = ReadOptions(), random.Random(0)
    batches = (
        b for s in plan_corpus([corpus], options).splits for b in read_split(s, options, Tally())
    )
    texts = [
        t for batch in batches for t in batch.texts.to_pylist() if len(t.split()) >= FEWEST_WORDS
    ]
    flags = ["--tokenizer", tokenizer, "--input", corpus]

    copies = [altered(text, chance.choice([0.004, 0.009, 0.115]), chance) for text in texts]
    alike = list(map(similarity, texts, copies))
    for name, planted in ("Altered", copies), ("Altered and disguised", disguised(copies)):
        gone = left_out(planted, *flags, "--near-duplicates")
        for low, high in SIMILARITIES:
            found = [is_gone for s, is_gone in zip(alike, gone, strict=True) if low <= s <= high]
            click.echo(f"{name}, similarity {low} to {high}: {sum(found):,} of {len(found):,}")
    found = left_out(disguised(texts), *flags, "--near-duplicates")
    click.echo(f"Only disguised: {sum(found):,} of {len(found):,}")

    stems = [question.stem for file in questions for question in read_questions(file)]
    long = [stem for stem in stems if len(stem.split()) >= QUESTION_WORDS for _ in DISGUISES]
    pages = [f"{chance.choice(texts)[:300]} {stem} {chance.choice(texts)[:300]}" for stem in long]
    found = left_out(disguised(pages), *flags, *(f"--decontaminate={file}" for file in questions))
    click.echo(f"Questions of {QUESTION_WORDS} words or more: {sum(found):,} of {len(found):,}")


if __name__ == "__main__":
    main()
