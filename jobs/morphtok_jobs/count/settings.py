"""What the count job needs to know, beyond the corpus. It follows from the vocabulary's keys."""

from dataclasses import dataclass

from morphtok_core.morphology.index import Index


@dataclass(frozen=True)
class CountSettings:
    index: Index | None = None  # what cuts words into morphemes
    verbatim: bool = False  # Count chunks as they are written, not as they would stand mid-line.
