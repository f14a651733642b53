"""Every form of a verb, with its cuts, from the infinitive and the tables alone."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from morphtok_core.languages.spanish import DATA
from morphtok_core.morphology import marks
from morphtok_core.morphology.tables import Row, read_table

_CONJUGATIONS = ("ar", "er", "ir", "irregular")
_VOWEL_CHANGES = ("stressed", "raised")
_STEMS = (*_VOWEL_CHANGES, "first", "subjunctive", "strong", "future", "participle")
_TRAITS = ("nonfinite", "rare", "host", "literary-host")
_TAIL = 3  # Letters of a stem that a spelling rule can see.
# The suffix of -ear joins the ending (`golp-ea.ba`), except in a participle (`golp-e.ad.o`).
_AFTER_EAR = re.compile(r"(?<=-e)(?!\.ad\.)[.:]")


class Slot(NamedTuple):
    """A place in the paradigm, such as `present.1s`."""

    name: str
    stems: list[str]
    endings: dict[str, str]  # By conjugation.
    traits: list[str]


class Conjugator:
    def __init__(self, folder: Path = DATA) -> None:
        self.slots = [
            Slot(
                row.text("form"),
                row.choices("stems", _STEMS),
                {name: row.analysis(row.text(name)) for name in _CONJUGATIONS},
                row.choices("traits", _TRAITS),
            )
            for row in read_table(
                folder / "conjugation.tsv", "form", "stems", *_CONJUGATIONS, "traits"
            )
        ]
        self._spelling = [
            (row.choices("conjugations", _CONJUGATIONS), row.pattern("pattern"), row.text("new"))
            for row in read_table(
                folder / "verb_spelling.tsv", "conjugations", "pattern", "new", "example"
            )
        ]
        # Both by verb or by `-ending`; the number is the row's, since later rows win.
        self._changes: dict[str, list[tuple[int, Row]]] = defaultdict(list)
        self._irregular: dict[str, list[tuple[int, dict[str, str]]]] = defaultdict(list)
        columns = ("vowel", "stressed", "raised", "verbs")
        for number, row in enumerate(read_table(folder / "stem_changes.tsv", *columns)):
            for verb in row.analyses("verbs"):
                self._changes[verb].append((number, row))
        for number, row in enumerate(read_table(folder / "irregular_verbs.tsv", "verbs", "forms")):
            for verb in row.analyses("verbs"):
                self._irregular[verb].append((number, dict(self._read_forms(row))))
        self._join = cache(self._respell)

    def conjugate(self, infinitive: str) -> list[str]:
        """Return one form for each slot. Marks in the infinitive are kept.

        >>> Conjugator().conjugate("re+tener")[:3]
        ['re+ten.er', 're+ten.iendo', 're+ten.id.o']
        """
        verb = marks.spell(infinitive)
        conjugation = marks.unaccent(verb[-2:])
        special = self._special(verb)
        plain = marks.carry(infinitive, verb[:-2])
        stems = {name: marks.carry(plain, special[name]) for name in _STEMS if name in special}
        forms = []
        for slot in self.slots:
            if slot.name in special:
                forms.append(_graft(plain, special[slot.name]))
                continue
            stem, ending, spelling = plain, slot.endings[conjugation], conjugation
            if stems and (name := next((name for name in slot.stems if name in stems), None)):
                stem = stems[name]
                if name not in _VOWEL_CHANGES:
                    ending, spelling = slot.endings["irregular"] or ending, "irregular"
            forms.append(stem[:-_TAIL] + self._join(stem[-_TAIL:], ending, spelling))
        return forms

    def _read_forms(self, row: Row) -> Iterator[tuple[str, str]]:
        for item in row.items("forms"):
            key, _, values = item.partition("=")
            names = [
                slot.name for slot in self.slots if key in (slot.name, slot.name.split(".")[0])
            ]
            if key in _STEMS:
                names = [key]
            forms = [row.analysis(form) for form in values.split(",") if form]
            if not names:
                raise row.error(f"`{key}` is no stem, form or tense of conjugation.tsv.")
            if len(forms) != len(names):
                raise row.error(f"`{key}` needs {len(names)} forms, separated by commas.")
            yield from zip(names, forms, strict=True)

    def _special(self, verb: str) -> dict[str, str]:
        """The stems and whole forms in which this verb departs from its conjugation."""
        heads = {verb: ""} | {"-" + verb[start:]: verb[:start] for start in range(len(verb) - 2)}
        special = {}
        if changes := [change for key in heads for change in self._changes.get(key, ())]:
            _, row = max(changes, key=lambda change: change[0])
            before, vowel, after = verb[:-2].rpartition(row.text("vowel"))
            for name in _VOWEL_CHANGES:
                if vowel and row.text(name):
                    special[name] = before + row.text(name) + after
        rows = [(*row, head) for key, head in heads.items() for row in self._irregular.get(key, ())]
        for _, forms, head in sorted(rows, key=lambda row: row[0]):
            special |= {name: head + form for name, form in forms.items()}
        return special

    def _respell(self, tail: str, ending: str, conjugation: str) -> str:
        joined = f"{tail}|{ending[1:]}"
        for conjugations, pattern, replacement in self._spelling:
            if conjugation in conjugations and pattern.search(joined):
                joined = pattern.sub(replacement, joined)
                break
        return _AFTER_EAR.sub("", joined.replace("|", ending[0]))


def _graft(stem: str, form: str) -> str:
    """Give an irregular form, which has its own inflections, the prefixes of its verb."""
    root = marks.split(form)[0]
    return marks.carry(stem, root) + form[len(root) :]
