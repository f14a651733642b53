"""One set of entries over the training rows: fit their weights, rank them, propose more."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from morphtok_core.native.jit import Array
from morphtok_core.native.trie import compile_nodes
from morphtok_core.tokenizer.portable.kernels import lattice as passes
from morphtok_core.tokenizer.portable.kernels.lattice import Examples, Lattice

# All paths have the same characters, so a factor for each cancels. With it and these limits, the
# weight of a row's paths stays within the range of a float.
_PER_CHARACTER = 1024.0
_LIGHTEST_CHARACTER, _LIGHTEST, _HEAVIEST = 1e-8, 1e-20, 0.5
_NEW_CHARACTER = 1e-6
_INERTIA = 0.3  # Evidence worth less than this price hardly moves a weight.
_HEAD_START = 100.0  # A proposed entry starts this much likelier than what it would replace.
_USE_WORTH = 0.05  # Of two entries that stand in for each other, the one in use stays.
_VOTES = 1 << 21


class Fitting:
    """Number 0 of each array is the lattice's NO_TOKEN, and the entries follow."""

    def __init__(self, rows: Examples, entries: list[str], weights: Mapping[str, float]) -> None:
        self._rows, self._entries, self._sums = rows, entries, passes.new_sums()
        spellings = [b"", *map(str.encode, entries)]
        self._bytes = np.array(list(map(len, spellings)))
        self._scales = np.array([1.0, *(_PER_CHARACTER ** len(entry) for entry in entries)])
        self._is_character = self._scales == _PER_CHARACTER
        self._weights = np.array([1.0, *(weights.get(entry, _NEW_CHARACTER) for entry in entries)])
        self._use, self._loss = np.zeros(len(spellings)), 0.0
        self._lattice = _lattice(rows, compile_nodes(spellings, range(1, len(spellings))))

    def step(self, rate: float) -> None:
        """Move each weight by a factor of up to 1 + `rate`, however common its entry is."""
        totals = np.zeros((len(self._weights), 3))
        self._loss = self._run(passes.pull, totals)
        helps, harms, self._use = totals.T
        pull = rate * (helps - harms) / (helps + harms + _INERTIA)
        moved = self._weights * np.where(pull > 0, 1 + pull, 1 / (1 + abs(pull)))
        lightest = np.where(self._is_character, _LIGHTEST_CHARACTER, _LIGHTEST)
        self._weights[1:] = moved.clip(lightest, _HEAVIEST)[1:]

    def false_cuts(self) -> float:
        """The cuts inside morphemes for each token, at the last step."""
        return (self._loss / math.fsum(self._use) - 1) / self._rows.false_cut

    def weights(self) -> dict[str, float]:
        """By entry, the most used first."""
        order = np.argsort(-self._use[1:], kind="stable").tolist()
        return {self._entries[n]: self._weights.item(n + 1) for n in order}

    def ranked(self) -> list[str]:
        """The entries by the loss that they save. One occurrence of each is left out of that,
        since an entry that suits a single word of the corpus is of no use on new text."""
        self._run(passes.appraise, totals := np.zeros((len(self._weights), 2)))
        saved, once = totals.T
        worth = saved - once + self._use * (_USE_WORTH + self._is_character * (self._bytes - 1))
        return [self._entries[n] for n in np.argsort(-worth[1:], kind="stable").tolist()]

    def proposed(self, limit: int, admits: Callable[[str], bool]) -> dict[str, float]:
        """Up to `limit` stretches that would save most as entries, with weights to start from."""
        if not limit:
            return {}
        self._run(passes.propose, votes := np.zeros(_VOTES, passes.VOTE))
        votes = votes[votes["gain"] > 0]
        best = votes[np.argsort(votes["once"] - votes["gain"], kind="stable")[:limit]]
        text, found = self._rows.text.tobytes(), {}
        for weight, (start, end) in zip(best["weight"], best["place"].tolist(), strict=True):
            if admits(entry := text[start:end].decode()):
                lightest = _LIGHTEST if len(entry) > 1 else _LIGHTEST_CHARACTER
                unscaled = _HEAD_START * weight / _PER_CHARACTER ** len(entry)
                found[entry] = min(_HEAVIEST, max(lightest, unscaled))
        return found

    def _run(self, kernel: Callable[..., Any], totals: Array) -> Any:
        return kernel(self._rows, self._lattice, self._weights * self._scales, self._sums, totals)


def _lattice(rows: Examples, nodes: Array) -> Lattice:
    room = 5 * len(rows.inside)  # Enough for words. Runs of one character have more arcs.
    while True:
        firsts = np.empty(len(rows.starts), np.int32)
        lattice = Lattice(firsts, np.empty(room, np.uint32), np.empty(room, np.uint8))
        if (arcs := passes.fill_lattice(rows, nodes, lattice)) <= room:
            return lattice
        room = arcs
