"""Everything that decides the IDs of a `morph` or `word` tokenizer."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from morphtok_core.morphology.index import Index
from morphtok_core.tokenizer.alphabet import Alphabet
from morphtok_core.tokenizer.marked.vocabulary import Vocabulary
from morphtok_core.tokenizer.spelling import Edge

# Compact mode takes the cheapest tokens for a chunk, at these costs. Saved tokenizers rely on
# them: other costs need a new format version.
TOKEN_COST = 2
BYTE_COST = 3  # Dearer than a token, so that a character's own entry wins.
FALSE_CUT_COST = 12  # Added for a cut inside a morpheme.

_SEPARATOR = b"\xfe"  # Neither UTF-8 nor a control byte, so no spelling holds it.


@dataclass(frozen=True)
class Model:
    vocabulary: Vocabulary
    alphabet: Alphabet
    index: Index | None  # None for `word`.
    whole_words: bool  # Whether a word without an analysis is looked up before it is spelt out.
    compact: bool

    def __post_init__(self) -> None:
        if self.index is not None and self.index.members:
            raise ValueError("only a portable vocabulary can hold this mix of languages")

    @property
    def kind(self) -> str:
        return "word" if self.index is None else "morph"

    @property
    def unknown_edge(self) -> Edge:
        return Edge.LETTER if self.whole_words else Edge.CUT

    def to_files(self) -> tuple[dict[str, Any], dict[str, bytes]]:
        """Return the settings for the folder's header, and its other files."""
        settings = {
            "format_version": 1 if self.index is None else self.index.format_version,
            "kind": self.kind,
            "compact": self.compact,
            "whole_words": self.whole_words,
            "special_tokens": self.vocabulary.named_spares,
        }
        files = {
            "alphabet.json": self.alphabet.source,
            "entries.bin": b"".join(entry + _SEPARATOR for entry in self.vocabulary.entries),
        }
        return settings, files | ({} if self.index is None else self.index.to_files())

    @classmethod
    def from_files(cls, settings: Mapping[str, Any], files: Mapping[str, bytes]) -> Self:
        entries = files["entries.bin"].split(_SEPARATOR)[:-1]
        if not all(entries):
            raise ValueError("entries.bin has an empty entry")
        return cls(
            Vocabulary(entries, settings["special_tokens"]),
            Alphabet(files["alphabet.json"]),
            None if settings["kind"] == "word" else Index.from_files(files),
            bool(settings["whole_words"]),
            bool(settings["compact"]),
        )
