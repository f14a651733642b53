"""The built-in languages: those of `catalogue.tsv`, whose cuts are `induced`, or have a grammar.

A grammar is one folder in this package and one line in `FOLDERS`, under the code that `wordfreq`
has for it. The folder's `build.py` defines `LANGUAGE`, a `Language` whose `build` does this:

1. It lists a `morphology.readings.Reading` for every analysis of every word, the likelier ones
   first. Users' rows come from `morphology.user_tables.read_user_table`, and win over the rest.
2. It reads its rules for all other words with `morphology.runtime.read_rules`.
3. It returns `morphology.dictionary.Dictionary.from_readings` of both.

The result is cached until a file in that folder, the engine or one of its `word_lists` changes. So
a language imports nothing from another, and gives the same bytes on every run.
"""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

from morphtok_core.morphology.dictionary import Dictionary
from morphtok_core.morphology.options import IndexOptions

FOLDERS = {
    "es": "spanish",
    "en": "english",
}
DEFAULT_LANGUAGE = "es"
NO_LANGUAGE = "none"  # Only the rows of users' tables.


@dataclass(frozen=True)
class Language:
    name: str  # As messages call it: `Spanish`.
    build: Callable[[IndexOptions], Dictionary]
    word_lists: tuple[str, ...]  # The installed distributions whose data `build` reads.
    options: tuple[str, ...] = ()  # The fields of `IndexOptions` that it obeys, beside `lexicons`.


def load_language(code: str) -> Language:
    if code not in FOLDERS:
        from morphtok_core.languages.induced.build import induced_language

        return induced_language(code)
    language: Language = import_module(f"{__name__}.{FOLDERS[code]}.build").LANGUAGE
    return language
