"""Compiling a language's `runtime.tsv` into the automaton that the segmenter interprets.

A word that the index lacks starts in the table's first state. Each rule of a state, in order,
strips an affix, puts back what `restore` says, and looks that base up. Only if none finds a base
does each in turn go on to its `then` state with what is left.

    states   The states in which the rule is tried.
    name     What `--explain` calls the affix.
    affixes  With a mark at each cut. One with + or = is a prefix. They may hold an apostrophe.
    restore  Endings to try in place of the affix.
    base     The classes that the base may have (`WordClass`), or ∅ only to go on.
    accents  `any` if the base may have its accents elsewhere, or else `same`.
    stem     The fewest letters that must be left.
    then     The state to go on to, or ∅.

If all that fails, the word starts again in the state called `unknown`. There, and in states that
only it leads to, a base may be `like-noun`, `like-verb` and so on: the index need not hold it, but
it must be spelt like the index's words of those classes. `likeness.Likeness` says how closely, and
a language may pass its own to `Dictionary.from_readings`.

    unknown  suffix  -ness -ness.es  ∅  like-adjective  same  5  ∅
    unknown  suffix  -iz-ation       ∅  like-noun       same  5  ∅
    unknown  prefix  un+             ∅  ∅               same  7  unknown

The first rule that fits wins, so a longer affix goes before one that ends it. The segmenter sees
no capitals, so such rules also cut the names that the index lacks. Keep to affixes that names
seldom have, ask for a long stem, and put common names in the index, which always answers first.
"""

from collections.abc import Callable
from enum import IntFlag
from itertools import product
from pathlib import Path

from morphtok_core.morphology import marks
from morphtok_core.morphology.index import MAX_WORD, Rule
from morphtok_core.morphology.tables import Row, read_table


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
_LIKE = "like-"
_LAST_RESORT = "unknown"
_COLUMNS = ("states", "name", "affixes", "restore", "base", "accents", "stem", "then")


def read_rules(folder: Path, respell: Callable[[str], str] = str) -> list[Rule]:
    """Read a language's `runtime.tsv`. `respell` may change the marks of each affix."""
    rows = list(read_table(folder / "runtime.tsv", *_COLUMNS))
    states = list(dict.fromkeys(state for row in rows for state in row.items("states")))
    ordinary = _reachable(rows, states[:1])
    rules = []
    for row in rows:
        accepts, guesses = _base(row)
        if guesses and ordinary.intersection(row.items("states")):
            raise row.error(
                f"a `{_LIKE}` base is a last resort. Put the rule in the state `{_LAST_RESORT}`, "
                f"or in one that only it leads to, and lead to neither from `{states[0]}`."
            )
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
                accepts=accepts,
                state=states.index(state),
                then=then,
                any_accents=any_accents,
                min_stem=stem,
                begins=state == _LAST_RESORT,
                guesses=guesses,
            )
            rules.append(rule)
    return rules


def _base(row: Row) -> tuple[int, bool]:
    """Return the classes that a row accepts, and whether it guesses."""
    names = set(row.choices("base", [*CLASSES, *(_LIKE + name for name in CLASSES)]))
    guessing = {name.startswith(_LIKE) for name in names}
    if len(guessing) > 1:
        raise row.error(f"either all of base starts with `{_LIKE}` or none does. Use two rows.")
    return sum(int(CLASSES[name.removeprefix(_LIKE)]) for name in names), any(guessing)


def _reachable(rows: list[Row], states: list[str]) -> set[str]:
    found = list(states)
    for state in found:
        following = {row.text("then") for row in rows if state in row.items("states")}
        found += following.difference(found)
    return set(found)
