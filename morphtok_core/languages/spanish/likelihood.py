"""Which forms of a verb are mostly that verb, whatever else is spelt like them.

A form's frequency counts all its readings. A verb's own share is estimated from its forms that are
seldom anything else: `lleva` is about as common as `llevar` and `llevan` predict, so it is a verb,
but `trabajo` is many times commoner than `trabajar` predicts.
"""

from collections.abc import Iterable, Sequence
from statistics import median

from morphtok_core.languages.spanish.conjugation import Slot
from morphtok_core.languages.spanish.usage import Usage

_WITNESSES = ("infinitive", "gerund", "present.3p", "present.1p", "preterite.3s")
_VERBAL_SHARE = 0.7  # Well over a half, since the estimate is rough.


class VerbModel:
    def __init__(
        self, slots: Sequence[Slot], paradigms: Iterable[Sequence[str]], usage: Usage
    ) -> None:
        """Learn from common verbs how frequent each form is beside the infinitive."""
        self._usage = usage
        self._witnesses = [number for number, slot in enumerate(slots) if slot.name in _WITNESSES]
        ratios = [[usage.of(form) / usage.of(forms[0]) for form in forms] for forms in paradigms]
        self._ratios = [median(column) for column in zip(*ratios, strict=True)]

    def likely_forms(self, forms: Sequence[str]) -> set[str]:
        """`forms` has a word for each slot."""
        if not self._ratios or not self._usage.of(forms[0]):
            return set()
        scale = median(
            self._usage.of(forms[number]) / self._ratios[number]
            for number in self._witnesses
            if self._ratios[number]
        )
        return {
            form
            for form, ratio in zip(forms, self._ratios, strict=True)
            if 0 < self._usage.of(form) * _VERBAL_SHARE <= scale * ratio
        }
