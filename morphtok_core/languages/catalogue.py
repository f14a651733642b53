"""The built-in languages, and what is known of their cuts."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from morphtok_core.morphology.tables import read_table

MEASURES = {"gold": "cuts against gold words", "model": "a tiny model"}


class Listing(NamedTuple):
    name: str
    automatic: bool  # Whether `--language auto` may choose it.
    measured: list[str]  # Keys of `MEASURES`.


@cache
def catalogue() -> dict[str, Listing]:
    rows = read_table(Path(__file__).with_suffix(".tsv"), "code", "name", "auto", "measured")
    return {
        row.text("code"): Listing(
            row.text("name"),
            row.choice("auto", ("yes", "no")) == "yes",
            row.choices("measured", MEASURES),
        )
        for row in rows
    }
