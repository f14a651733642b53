"""Informal spellings that people use, cut like the words that they stand for: `kier.o`."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from morphtok_core.languages.spanish.usage import Usage
from morphtok_core.morphology import marks
from morphtok_core.morphology.tables import read_table

_RAREST = 0.04  # In a million words.
_STANDARD_RATIO = 5  # The standard spelling is at least this many times as common.
_SHORTEST = 4


class Respelling(NamedTuple):
    """`informal[start:end]` stands where `standard` has `length` other letters."""

    informal: str
    standard: str
    start: int
    end: int
    length: int

    def carry(self, analysis: str) -> str:
        """Copy the standard word's marks, but for any among the letters that differ."""
        pieces = marks.split(analysis)
        signs = (character for character in analysis if character in marks.TYPES)
        cuts = {}
        for position, sign in zip(marks.starts(pieces)[1:], signs, strict=True):
            if position <= self.start:
                cuts[position] = sign
            elif position >= self.start + self.length:
                cuts[position + self.end - self.start - self.length] = sign
        cuts.pop(0, None)
        return "".join(cuts.get(i, "") + letter for i, letter in enumerate(self.informal))


def find_respellings(
    words: Iterable[str], lemma_of: Mapping[str, str], usage: Usage, folder: Path
) -> Iterator[Respelling]:
    """Explain what words one row of the table can, each by the commonest word that it gives."""
    rows = [
        (row.pattern("written"), row.items("standard"))
        for row in read_table(folder / "informal.tsv", "written", "standard", "example")
    ]
    listed = sorted((word for word in usage.lower if word in lemma_of), key=usage.of)
    commonest = {marks.unaccent(word): word for word in listed}
    for word in sorted(word for word in words if usage.of(word) >= _RAREST):
        bare = marks.unaccent(word)
        found = [
            Respelling(word, standard, match.start(), match.end(), len(new))
            for pattern, replacements in rows
            for match in pattern.finditer(bare)
            for new in replacements
            if (standard := commonest.get(bare[: match.start()] + new + bare[match.end() :]))
        ]
        if found and len(word) >= _SHORTEST:
            best = max(found, key=lambda respelling: usage.of(respelling.standard))
            if usage.of(best.standard) >= usage.of(word) * _STANDARD_RATIO:
                yield best
