"""Train the statistical tokenizers that `morphtok evaluate` is compared with.

\b
python scripts/experiments/train_baselines.py CORPUS OUT

writes wordpiece.json, bpe.json and unigram.json, each of 31,000 entries as in the Spanish paper.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from morphtok_core.corpus import ReadOptions, Tally, plan_corpus, read_split

SIZE = 31_000


def documents(corpus: str) -> Iterator[str]:
    options = ReadOptions()
    for split in plan_corpus([corpus], options).splits:
        for batch in read_split(split, options, Tally()):
            yield from batch.texts.to_pylist()


@click.command(help=__doc__)
@click.argument("corpus")
@click.argument("out", type=click.Path(path_type=Path))
def main(corpus: str, out: Path) -> None:
    words = pre_tokenizers.BertPreTokenizer()
    marked_words = pre_tokenizers.Sequence([words, pre_tokenizers.Metaspace()])
    common: dict[str, Any] = {
        "vocab_size": SIZE,
        "special_tokens": ["[UNK]"],
        "show_progress": False,
    }
    recipes = {
        "wordpiece": (models.WordPiece(), words, trainers.WordPieceTrainer(**common)),
        "bpe": (models.BPE(unk_token="[UNK]"), marked_words, trainers.BpeTrainer(**common)),
        "unigram": (
            models.Unigram(),
            marked_words,
            trainers.UnigramTrainer(unk_token="[UNK]", **common),
        ),
    }
    out.mkdir(parents=True, exist_ok=True)
    for name, (model, pre_tokenizer, trainer) in recipes.items():
        tokenizer = Tokenizer(model)
        tokenizer.pre_tokenizer = pre_tokenizer
        tokenizer.train_from_iterator(documents(corpus), trainer)
        tokenizer.save(str(out / f"{name}.json"))
        print(f"{name}: {tokenizer.get_vocab_size():,} entries")


if __name__ == "__main__":
    main()
