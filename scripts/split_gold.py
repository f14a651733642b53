"""Set aside a quarter of the gold segmentations, by word family.

    python scripts/split_gold.py GOLD_DIR OUT

writes OUT/development/segmentation.json, to study, and OUT/unread/segmentation.json, to score.
"""

import hashlib
import json
import sys
import unicodedata
from pathlib import Path

FAMILY_LETTERS = 4  # Enough to tell roots apart, few enough to keep `lavar` with `lavadora`.


def family(pieces: list[str], prefixes: set[str]) -> str:
    """The first letters of the first piece that is not a prefix, without accents."""
    bare = [piece.removeprefix("##").lower() for piece in pieces]
    root = next((piece for piece in bare if piece not in prefixes), bare[0])
    return unicodedata.normalize("NFD", root).encode("ascii", "ignore").decode()[:FAMILY_LETTERS]


def main(gold: Path, out: Path) -> None:
    prefixes = set(json.loads((gold / "relevance.json").read_bytes())["prefixes"])
    parts: dict[str, list[object]] = {"development": [], "unread": []}
    for word, analyses in json.loads((gold / "segmentation.json").read_bytes()):
        key = family(next(iter(analyses.values())), prefixes)
        unread = hashlib.sha256(key.encode()).digest()[0] % 4 == 0
        parts["unread" if unread else "development"].append([word, analyses])
    for name, words in parts.items():
        (out / name).mkdir(parents=True, exist_ok=True)
        (out / name / "segmentation.json").write_text(json.dumps(words))
        print(f"{name}: {len(words)} words")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
