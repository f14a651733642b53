"""Build the segmenters that the induced ones are compared with, for `morphtok evaluate`.

\b
pip install morfessor
python scripts/experiments/build_segmenters.py GOLD_DIR OUT

OUT/es and OUT/en are what the generator makes of the two languages that have a grammar: give them
as --index. OUT/czech.tsv, finnish.tsv and turkish.tsv are Morfessor Baseline's cuts of the gold
words: give them as --lexicon, with --language none.
"""

import random
from pathlib import Path

import click
import morfessor
from wordfreq import top_n_list

from morphtok_core.languages.induced.build import induce
from morphtok_core.languages.induced.paradigms import read_paradigms

TABLES = {"cs": "czech.tsv", "fi": "finnish.tsv", "tr": "turkish.tsv"}
TRAINING_WORDS = 50_000


def cut_with_morfessor(code: str, words: list[str]) -> str:
    """It learns from the commonest words and `words`, each counted once, and sees no cuts."""
    random.seed(0)
    model = morfessor.BaselineModel()
    common = filter(str.isalpha, top_n_list(code, TRAINING_WORDS))
    model.load_data([(1, word) for word in sorted({*common, *words})])
    model.train_batch()
    return "".join(f"{word}\t{'-'.join(model.segment(word))}\n" for word in words)


@click.command(help=__doc__)
@click.argument("gold", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("out", type=click.Path(path_type=Path))
def main(gold: Path, out: Path) -> None:
    for code in ("es", "en"):
        induce(read_paradigms(code), "").save(out / code)
    for code, name in TABLES.items():
        words = [row.split("\t")[0] for row in (gold / name).read_text("utf-8").splitlines()]
        (out / name).write_text(cut_with_morfessor(code, words), "utf-8")


if __name__ == "__main__":
    main()
