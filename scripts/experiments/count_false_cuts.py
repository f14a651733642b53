"""Count the names and English words that an index cuts as if they were Spanish.

\b
python scripts/experiments/count_false_cuts.py SPANISH_CORPUS ENGLISH_CORPUS [INDEX ...]

A name is a word that the Spanish corpus has several times, always with a capital. A word that is
kept whole or spelt out is not cut. The default index is measured first.
"""

import re
from collections import Counter

import click

from morphtok_core.corpus import ReadOptions, Tally, plan_corpus, read_split
from morphtok_core.languages.indexes import load_dictionary
from morphtok_core.morphology.dictionary import Dictionary
from morphtok_core.morphology.index import Index
from morphtok_core.morphology.segmenter import segment
from morphtok_core.textio.layout import format_table

WORD = re.compile(r"[^\W\d_]{4,}")
FEWEST_USES = 3
ENGLISH_WORDS = 10_000


def count_words(corpus: str) -> Counter[str]:
    options, counts = ReadOptions(), Counter[str]()
    for split in plan_corpus([corpus], options).splits:
        for batch in read_split(split, options, Tally()):
            for text in batch.texts.to_pylist():
                counts.update(WORD.findall(text))
    return counts


def share_cut(index: Index, words: list[str]) -> str:
    found = [segment(index, word) for word in words]
    cut = sum(each.source != "fallback" and len(each.pieces) > 1 for each in found)
    return f"{cut:,} ({cut / len(words):.1%})"


@click.command(help=__doc__)
@click.argument("spanish")
@click.argument("english")
@click.argument("folders", nargs=-1, metavar="[INDEX]...")
def main(spanish: str, english: str, folders: tuple[str, ...]) -> None:
    counts = count_words(spanish)
    names = [
        word.lower()
        for word, uses in counts.items()
        if word.istitle() and uses >= FEWEST_USES and word.lower() not in counts
    ]
    common = [word for word, _ in count_words(english).most_common() if word.islower()]
    lists = {"names": names, "English words": common[:ENGLISH_WORDS]}
    indexes = {"default": load_dictionary()} | {url: Dictionary.read(url) for url in folders}
    rows = [
        {"index": name}
        | {
            f"of {len(words):,} {kind}": share_cut(each.index, words)
            for kind, words in lists.items()
        }
        for name, each in indexes.items()
    ]
    print(format_table(rows))


if __name__ == "__main__":
    main()
