"""Set aside part of each gold file by word family, so that errors can be studied in the rest.

\b
python scripts/experiments/split_gold.py GOLD_DIR OUT

writes OUT/development/, to study, and OUT/held-out/, to score. A quarter of segmentation.json is
set aside, and a third of english.tsv and of derivations.tsv where GOLD_DIR has them. Of czech.tsv,
finnish.tsv and turkish.tsv it is a half, which can serve as a table that teaches the other half.
"""

import hashlib
import json
import unicodedata
import zlib
from collections.abc import Callable, Collection
from pathlib import Path

import click

FAMILY_LETTERS = 4  # Enough to tell roots apart, few enough to keep `lavar` with `lavadora`.
# Families fall into twelve lots. The third holds the quarter, so that no held-out Spanish family is
# studied through its derivations.
LOTS = 12
QUARTER = {0, 4, 8}
THIRD = QUARTER | {1}
ENGLISH_PREFIXES = (
    "a ab ac ad af al an anti ap as at be bi co col com con counter de dis e em en ex fore il im "
    "in inter ir mid mis non ob out over per post pre pro re semi sub super sur trans un under up"
)


def family(pieces: list[str], prefixes: Collection[str]) -> str:
    """The first letters of the first piece that is not a prefix, without accents."""
    bare = [piece.removeprefix("##").lower() for piece in pieces]
    root = next((piece for piece in bare if piece not in prefixes), bare[0])
    return unicodedata.normalize("NFD", root).encode("ascii", "ignore").decode()[:FAMILY_LETTERS]


def english_family(row: str) -> str:
    return family(row.split("\t")[1].split("-"), ENGLISH_PREFIXES.split())


def derivation_family(row: str) -> str:
    word, affix, side = row.split("\t")
    return family([word.removeprefix(affix) if side == "prefix" else word.removesuffix(affix)], ())


def part_of(key: str, held_out: set[int]) -> str:
    lot = hashlib.sha256(key.encode()).digest()[0] % LOTS
    return "held-out" if lot in held_out else "development"


def half_of(row: str) -> str:
    """With no list of the language's prefixes, the root is the longest of the first pieces."""
    root = max(row.split("\t")[1].split("-")[:3], key=len)
    return "held-out" if zlib.crc32(root[:FAMILY_LETTERS].encode()) & 1 else "development"


TABLES: dict[str, Callable[[str], str]] = {
    "english.tsv": lambda row: part_of(english_family(row), THIRD),
    "derivations.tsv": lambda row: part_of(derivation_family(row), THIRD),
    "czech.tsv": half_of,
    "finnish.tsv": half_of,
    "turkish.tsv": half_of,
}


def split_segmentations(gold: Path, out: Path) -> None:
    prefixes = set(json.loads((gold / "relevance.json").read_bytes())["prefixes"])
    parts: dict[str, list[object]] = {"development": [], "held-out": []}
    for word, analyses in json.loads((gold / "segmentation.json").read_bytes()):
        key = family(next(iter(analyses.values())), prefixes)
        parts[part_of(key, QUARTER)].append([word, analyses])
    for name, words in parts.items():
        write(out / name / "segmentation.json", json.dumps(words), len(words))


def split_table(table: Path, out: Path, part: Callable[[str], str]) -> None:
    parts: dict[str, list[str]] = {"development": [], "held-out": []}
    for row in table.read_text("utf-8").splitlines():
        parts[part(row)].append(row + "\n")
    for name, rows in parts.items():
        write(out / name / table.name, "".join(rows), len(rows))


def write(path: Path, text: str, words: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    print(f"{path}: {words:,} words")


@click.command(help=__doc__)
@click.argument("gold", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("out", type=click.Path(path_type=Path))
def main(gold: Path, out: Path) -> None:
    split_segmentations(gold, out)
    for name, part in TABLES.items():
        if (gold / name).exists():
            split_table(gold / name, out, part)


if __name__ == "__main__":
    main()
