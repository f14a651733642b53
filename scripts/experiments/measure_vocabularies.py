"""Compare each kind of vocabulary with a byte-level BPE, on the same held-out documents.

It takes the flags of `morphtok vocab`, and prints Markdown:

    python scripts/experiments/measure_vocabularies.py --input CORPUS_ES --kind morph \\
        --vocab-size 31000 --val-fraction 0.05 --out /tmp/es
"""

from itertools import accumulate
from typing import Any

import click
import pyarrow as pa
import tokenizers

from morphtok_core import Tokenizer, storage
from morphtok_core.corpus import Tally, read_split
from morphtok_core.errors import MorphtokError
from morphtok_core.evaluation.coverage import CountedText, Usage, count_chunks
from morphtok_core.evaluation.cuts import token_spans
from morphtok_core.morphology.index import Index
from morphtok_core.shards.sampling import is_validation
from morphtok_core.textio.layout import format_table
from morphtok_core.tokenizer.counts import word_pieces
from morphtok_core.tokenizer.sources import open_tokenizer
from morphtok_jobs.cli.flags import VOCABULARY, with_settings
from morphtok_jobs.keys import VocabularySettings
from morphtok_jobs.pipeline.guard import Guard
from morphtok_jobs.pipeline.vocab import vocab_pipeline
from morphtok_jobs.settings import Settings
from morphtok_jobs.spark.session import spark_context
from morphtok_jobs.vocab.plan import VocabularyPlan

# By whether they learn numbers. Each tokenizer is set against the one that treats them alike.
REFERENCES = {True: "byte-level BPE", False: "byte-level BPE with digits"}
VARIANTS: dict[str, dict[str, Any]] = {
    "portable": {"portable": True},
    "compact": {"compact": True},
    "plain": {},
    "sentencepiece": {"kind": "bpe", "seed_words": None},
}


@click.command(help=__doc__)
@with_settings(VOCABULARY)
@click.option("--only", multiple=True, type=click.Choice(list(VARIANTS)), help="Build just these.")
def main(settings: Settings, only: tuple[str, ...]) -> None:
    """Each tokenizer is also saved under OUT/compared/, for `morphtok evaluate`."""
    train, held_out = split_documents(settings)
    if not held_out:
        raise MorphtokError("No document is held out. Raise --val-fraction.")
    built, curve = {}, dict[int, Usage]()
    with spark_context(settings.master):
        for name in only or VARIANTS:
            changes = {"portable": False, "compact": False} | VARIANTS[name]
            built[name], facts = vocab_pipeline(settings.model_copy(update=changes))
            built[name].save(storage.join(settings.out, "compared", name))
            curve = facts.assessment.curve or curve
    size = max(tokenizer.vocab_size for tokenizer in built.values())
    for numbers in sorted({tokenizer.encoding.has_numbers for tokenizer in built.values()}):
        url = storage.join(settings.out, "compared", "bpe.json" if numbers else "bpe-digits.json")
        built[REFERENCES[numbers]] = train_reference(train, size, numbers, url)
    print_comparison(built, held_out, VocabularyPlan.of(settings.only(VocabularySettings)).index)
    if curve:
        rows = [{"Entries": f"{size:,}"} | describe(usage) for size, usage in curve.items()]
        print(f"\n{format_table(rows, markdown=True)}")


def split_documents(settings: Settings) -> tuple[list[str], list[str]]:
    train, held_out = list[str](), list[str]()
    for split in Guard(settings, []).plan().plan.splits:
        for batch in read_split(split, settings.read_options, Tally()):
            mask = is_validation(batch.texts, settings.val_fraction)
            train += batch.texts.filter(~mask).tolist()
            held_out += batch.texts.filter(mask).tolist()
    return train, held_out


def train_reference(texts: list[str], size: int, numbers: bool, url: str) -> Tokenizer:
    """GPT-2's recipe or, without `numbers`, SmolLM2's, through the `tokenizers` library."""
    byte_level = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    model = tokenizers.Tokenizer(tokenizers.models.BPE())
    model.pre_tokenizer, model.decoder = byte_level, tokenizers.decoders.ByteLevel()
    if not numbers:
        digits = tokenizers.pre_tokenizers.Digits(individual_digits=True)
        model.pre_tokenizer = tokenizers.pre_tokenizers.Sequence([digits, byte_level])
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=size,
        show_progress=False,
        special_tokens=["<|endoftext|>"],
        initial_alphabet=byte_level.alphabet(),
    )
    model.train_from_iterator(texts, trainer)
    storage.write_bytes(url, model.to_str().encode())
    return open_tokenizer(url, "<|endoftext|>")


def print_comparison(built: dict[str, Tokenizer], texts: list[str], index: Index | None) -> None:
    chunks = count_chunks(texts, verbatim=True)
    usages = {
        name: CountedText(one.encoding.index, chunks).usage(one, one.encode_batch(texts)[0])
        for name, one in built.items()
    }
    rivals = {name: REFERENCES[one.encoding.has_numbers] for name, one in built.items()}
    rivals |= {name: name for name in REFERENCES.values()}
    rows = [
        {"Tokenizer": name, "Entries": f"{built[name].vocab_size:,}"}
        | describe(usage)
        | {"Times BPE": f"{usage.tokens / usages[rivals[name]].tokens:.3f}"}
        | ({"At boundaries": f"{boundary_share(built[name], index, chunks):.1%}"} if index else {})
        for name, usage in usages.items()
    ]
    print(f"{len(texts):,} held-out documents, {next(iter(usages.values())).words:,} words.\n")
    print(format_table(rows, markdown=True))


def describe(usage: Usage) -> dict[str, str]:
    return {
        "Word coverage": f"{usage.word_coverage:.2%}",
        "Tokens a word": f"{usage.tokens_per_word:.3f}",
        "Byte tokens": f"{usage.byte_tokens / usage.tokens:.2%}",
    }


def boundary_share(tokenizer: Tokenizer, index: Index, chunks: pa.Table) -> float:
    """Of the cuts inside running words that the segmenter knows, the share that it makes too."""
    rows = [row for row in chunks.to_pylist() if row["chunk"].removeprefix(" ").isalpha()]
    words = [row["chunk"].removeprefix(" ").lower() for row in rows]
    cuts = agreed = 0
    for row, word, pieces in zip(rows, words, word_pieces(index, words).to_pylist(), strict=True):
        if not pieces:
            continue
        boundaries = set(accumulate(len(piece.removeprefix("##")) for piece in pieces))
        text = ("," if row["chunk"].startswith(" ") else "\n") + row["chunk"]
        lengths = (len(span) for _, span in token_spans(tokenizer, text))
        inside = set(accumulate(lengths, initial=len(word) - len(text))) & set(range(1, len(word)))
        cuts += row["count"] * len(inside)
        agreed += row["count"] * len(inside & boundaries)
    return agreed / cuts if cuts else 1.0


if __name__ == "__main__":
    try:
        main()
    except MorphtokError as error:
        raise SystemExit(f"error: {error}") from error
