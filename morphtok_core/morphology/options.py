"""The choices that make an index differ from a language's default."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class IndexOptions:
    priority: Literal["likeliest", "paper"] = "likeliest"  # Which analysis of a homograph wins.
    theme_vowel: Literal["apart", "suffix"] = "apart"  # `habit a ción` or `habit ación`.
    oversegment: bool = False  # `cas a`, since other words share the root.
    lexicons: tuple[str, ...] = ()  # Users' tables.


DEFAULT_OPTIONS = IndexOptions()
