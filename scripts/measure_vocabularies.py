"""Compare a plain vocabulary, a compact one and SentencePiece on the same held-out documents.

It takes the flags of `morphtok vocab`, and prints Markdown:

    python scripts/measure_vocabularies.py --input CORPUS_ES --kind morph --vocab-size 31000 \\
        --val-fraction 0.05 --out /tmp/es
"""

from itertools import accumulate

import click
import pyarrow as pa

from morphtok_core import Tokenizer
from morphtok_core.corpus import Plan, Tally, read_split
from morphtok_core.errors import MorphtokError
from morphtok_core.evaluation.coverage import CountedText, count_chunks
from morphtok_core.evaluation.cuts import token_spans
from morphtok_core.morphology.index import Index
from morphtok_core.shards.validation import is_validation
from morphtok_core.tokenizer.counting import word_pieces
from morphtok_jobs.cli.flags import VOCABULARY, with_settings
from morphtok_jobs.output.guard import Guard
from morphtok_jobs.pipeline.vocabulary import vocab_pipeline
from morphtok_jobs.settings import Settings
from morphtok_jobs.spark.session import spark_context
from morphtok_jobs.vocab.built import read_built


@click.command(help=__doc__)
@with_settings(VOCABULARY)
def main(settings: Settings) -> None:
    plan = Guard(settings, []).plan().plan
    if not (texts := held_out_documents(settings, plan)):
        raise MorphtokError("No document is held out. Raise --val-fraction.")
    variants: dict[str, dict[str, object]] = {
        "bpe": {"kind": "bpe", "compact": False, "seed_words": None, "word_share": 0.0},
        f"{settings.kind} --compact": {"compact": True},
        settings.kind: {"compact": False},
    }
    with spark_context(settings.master):
        tokenizers = {
            name: vocab_pipeline(settings.model_copy(update=changes)).tokenizer
            for name, changes in variants.items()
        }
    print_comparison(tokenizers, texts, tokenizers[settings.kind].encoding.index)
    print("\n| Entries | Word coverage | Tokens a word | Byte tokens |\n|---|---|---|---|")
    built = read_built(settings.out)
    for size, usage in built.assessment.curve.items() if built else ():
        print(
            f"| {size:,} | {usage.word_coverage:.2%} | {usage.tokens_per_word:.3f} | "
            f"{usage.byte_tokens / usage.tokens:.2%} |"
        )


def held_out_documents(settings: Settings, plan: Plan) -> list[str]:
    return [
        text
        for split in plan.splits
        for batch in read_split(split, settings.read_options, Tally())
        for text in batch.texts.filter(is_validation(batch.texts, settings.val_fraction)).tolist()
    ]


def print_comparison(
    tokenizers: dict[str, Tokenizer], texts: list[str], index: Index | None
) -> None:
    chunks = count_chunks(texts)
    usages = {
        name: CountedText(tokenizer.encoding.index, chunks).usage(
            tokenizer, tokenizer.encode_batch(texts)[0]
        )
        for name, tokenizer in tokenizers.items()
    }
    print(f"{len(texts):,} held-out documents, {usages['bpe'].words:,} words.\n")
    print("| Tokenizer | Entries | Tokens a word | Times BPE | Byte tokens | Cuts at boundaries |")
    print("|---|---|---|---|---|---|")
    for name, tokenizer in reversed(tokenizers.items()):
        usage = usages[name]
        cuts = "" if index is None else f"{boundary_share(tokenizer, index, chunks):.1%}"
        print(
            f"| `{name}` | {tokenizer.vocab_size:,} | {usage.tokens_per_word:.3f} | "
            f"{usage.tokens / usages['bpe'].tokens:.3f} | "
            f"{usage.byte_tokens / usage.tokens:.2%} | {cuts} |"
        )


def boundary_share(tokenizer: Tokenizer, index: Index, chunks: pa.Table) -> float:
    """Of the cuts inside running words that the segmenter knows, the share that it makes too."""
    rows = [row for row in chunks.to_pylist() if row["chunk"].removeprefix(" ").isalpha()]
    words = [row["chunk"].removeprefix(" ").lower() for row in rows]
    cuts = agreed = 0
    for row, word, pieces in zip(rows, words, word_pieces(index, words).to_pylist(), strict=True):
        if not pieces:
            continue
        boundaries = set(accumulate(len(piece.removeprefix("##")) for piece in pieces))
        # After a mark, the chunk stands mid-line as it was counted.
        text = ("," if row["chunk"].startswith(" ") else "(") + row["chunk"]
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
