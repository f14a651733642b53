"""Compiling the table of run-time rules into the automaton that the segmenter interprets."""

from collections.abc import Callable
from enum import IntFlag
from itertools import product
from pathlib import Path

from morphtok_core.morphology import marks
from morphtok_core.morphology.index import MAX_WORD, Rule
from morphtok_core.morphology.tables import read_table


class WordClass(IntFlag):
    """What a rule can ask of its base. An entry has the classes of all its analyses."""

    NAME = 1
    WORD = 2  # Any but a name or a rare form.
    NOUN = 4  # In the singular, as are the next two.
    ADJECTIVE = 8
    MASCULINE = 16  # The lemma of a noun or an adjective.
    PLURAL = 32
    VERB = 64
    HOST = 128  # Takes clitics: an infinitive, a gerund or an imperative.
    LITERARY_HOST = 256
    ADVERB = 512


CLASSES = {name.lower().replace("_", "-"): bit for name, bit in WordClass.__members__.items()}
_COLUMNS = ("states", "name", "affixes", "restore", "base", "accents", "stem", "then")


def read_rules(folder: Path, respell: Callable[[str], str] = str) -> list[Rule]:
    """Read a language's `runtime.tsv`. `respell` may change the marks of each affix."""
    rows = list(read_table(folder / "runtime.tsv", *_COLUMNS))
    states = list(dict.fromkeys(state for row in rows for state in row.items("states")))
    rules = []
    for row in rows:
        accepts = sum(CLASSES[name] for name in set(row.choices("base", CLASSES)))
        then = states.index(row.choice("then", states)) if row.text("then") else -1
        if not accepts and then < 0:
            raise row.error("needs a base to look up or a state to go on to.")
        stem = row.number("stem") or 1
        if stem > MAX_WORD:
            raise row.error(f"stem must be at most {MAX_WORD}.")
        any_accents = row.choice("accents", ("same", "any")) == "any"
        for state, affix, restore in product(
            row.items("states"), row.analyses("affixes"), row.analyses("restore")
        ):
            pieces = marks.split(respell(affix))
            rule = Rule(
                name=row.text("name"),
                side="prefix" if "+" in affix or "=" in affix else "suffix",
                affix="-".join(pieces),
                restore=restore,
                accepts=int(accepts),
                state=states.index(state),
                then=then,
                any_accents=any_accents,
                min_stem=stem,
            )
            rules.append(rule)
    return rules
