"""A round over the training rows: fit the entries' weights, rank them, propose more.

Threads share the rows in blocks. The blocks depend on the rows alone and are added up in order, so
any number of cores gives the same vocabulary.
"""

import math
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from functools import partial
from itertools import compress, pairwise, repeat

import numpy as np

from morphtok_core.native.jit import Array
from morphtok_core.native.trie import compile_nodes
from morphtok_core.tokenizer.portable.kernels import lattice as passes
from morphtok_core.tokenizer.portable.kernels.lattice import Examples, Lattice
from morphtok_core.tokenizer.portable.kernels.votes import VOTE, cast, tally

# All paths have the same characters, so a factor for each cancels. With it and these limits, the
# weight of a row's paths stays within the range of a float.
_PER_CHARACTER_BITS = 10
_PER_CHARACTER = 2.0**_PER_CHARACTER_BITS
_LIGHTEST_CHARACTER, _LIGHTEST, _HEAVIEST = 1e-8, 1e-20, 0.5
_NEW_CHARACTER = 1e-6
_INERTIA = 0.3  # Evidence worth less than this price hardly moves a weight.
_HEAD_START = 100.0  # A proposed entry starts this much likelier than what it would replace.
_USE_WORTH = 0.05  # Of two entries that stand in for each other, the one in use stays.
_VOTES, _BALLOTS = 1 << 21, 1 << 18
_BLOCK = 1 << 18  # Characters. Each block costs a table of totals.


class Fitting:
    """Number 0 of each array is the lattice's NO_TOKEN, and the entries follow.

    Its largest arrays serve every round, since fresh memory is slow.
    """

    def __init__(self, rows: Examples, pool: Executor) -> None:
        self._text, self._pool, self._blocks = rows.text.tobytes(), pool, _blocks(rows)
        # Enough for words. Runs of one character have more arcs.
        self._lattices = [_new_lattice(block, 5 * len(block.inside)) for block in self._blocks]
        self._votes = np.zeros(_VOTES, VOTE)

    def fit(
        self, entries: list[str], weights: Mapping[str, float], false_cut: float, rates: list[float]
    ) -> None:
        """Take a step at each rate. A cut inside a morpheme costs as much as `false_cut` tokens."""
        self._entries, self._false_cut = entries, false_cut
        self._blocks = [block._replace(false_cut=false_cut) for block in self._blocks]
        spellings = [b"", *map(str.encode, entries)]
        nodes = compile_nodes(spellings, range(1, len(spellings)))
        lattices = self._pool.map(partial(_filled, nodes=nodes), self._blocks, self._lattices)
        self._bytes = np.array(list(map(len, spellings)))
        self._scales = np.ldexp(1.0, _PER_CHARACTER_BITS * np.array([0, *map(len, entries)]))
        self._is_character = self._scales == _PER_CHARACTER
        self._weights = np.array([1.0, *map(weights.get, entries, repeat(_NEW_CHARACTER))])
        self._use, self._loss = np.zeros(len(spellings)), 0.0
        self._lattices = list(lattices)
        for rate in rates:
            self._step(rate)

    def _step(self, rate: float) -> None:
        """Move each weight by a factor of up to 1 + `rate`, however common its entry is."""
        weights = self._weights * self._scales

        def add_up(block: Examples, lattice: Lattice) -> tuple[Array, float]:
            own = np.zeros((len(weights), 3))
            return own, passes.pull(block, lattice, weights, passes.new_sums(), own)

        totals, self._loss = np.zeros((len(weights), 3)), 0.0
        for own, loss in self._pool.map(add_up, self._blocks, self._lattices):
            totals += own
            self._loss += loss
        helps, harms, self._use = totals.T
        pull = rate * (helps - harms) / (helps + harms + _INERTIA)
        moved = self._weights * np.where(pull > 0, 1 + pull, 1 / (1 + abs(pull)))
        lightest = np.where(self._is_character, _LIGHTEST_CHARACTER, _LIGHTEST)
        self._weights[1:] = moved.clip(lightest, _HEAVIEST)[1:]

    def false_cuts(self) -> float:
        """The cuts inside morphemes for each token, at the last step."""
        return (self._loss / math.fsum(self._use) - 1) / self._false_cut

    def weights(self) -> dict[str, float]:
        """By entry, the most used first."""
        order = np.argsort(-self._use[1:], kind="stable")
        entries = map(self._entries.__getitem__, order.tolist())
        return dict(zip(entries, self._weights[1:][order].tolist(), strict=True))

    def ranked(self) -> list[str]:
        """The entries by the loss that they save. One occurrence of each is left out of that,
        since an entry that suits a single word of the corpus is of no use on new text.

        The same pass casts the votes for `proposed`.
        """
        weights = self._weights * self._scales

        def appraise(number: int, row: int, totals: Array) -> tuple[int, Array, Array]:
            block, lattice = self._blocks[number], self._lattices[number]
            sums, ballots = passes.new_sums(), np.empty(_BALLOTS, VOTE)
            row, count = passes.appraise(block, row, lattice, weights, sums, totals, ballots)
            return row, totals, ballots[:count]

        def begin(number: int) -> tuple[int, Array, Array]:
            return appraise(number, 0, np.zeros((len(weights), 2)))

        saved, once = np.zeros((2, len(weights)))
        begun = self._pool.map(begin, range(len(self._blocks)))
        for number, (row, own, ballots) in enumerate(begun):
            cast(ballots, self._votes)
            while row < len(self._blocks[number].counts):  # Long rows have many more ballots.
                row, own, ballots = appraise(number, row, own)
                cast(ballots, self._votes)
            saved, once = saved + own[:, passes.SAVED], np.maximum(once, own[:, passes.LARGEST])
        worth = saved - once + self._use * (_USE_WORTH + self._is_character * (self._bytes - 1))
        return [self._entries[n] for n in np.argsort(-worth[1:], kind="stable").tolist()]

    def proposed(self, limit: int, admits: Callable[[str], bool]) -> dict[str, float]:
        """Up to `limit` stretches that would save most as entries, with weights to start from."""
        slots, worth = np.empty(_VOTES, np.int32), np.empty(_VOTES)
        used = tally(self._votes, slots, worth)
        best, text = self._votes[slots[_highest(worth[:used], limit)]], self._text
        places = zip(best["start"].tolist(), best["end"].tolist(), strict=True)
        entries = [text[start:end].decode() for start, end in places]
        lengths = np.fromiter(map(len, entries), np.int64)
        unscaled = np.ldexp(_HEAD_START * best["weight"], -_PER_CHARACTER_BITS * lengths)
        starts = unscaled.clip(np.where(lengths > 1, _LIGHTEST, _LIGHTEST_CHARACTER), _HEAVIEST)
        return dict(compress(zip(entries, starts.tolist(), strict=True), map(admits, entries)))


def _blocks(rows: Examples) -> list[Examples]:
    """They share the text, and each counts positions from its own first row."""
    wanted = [*range(0, len(rows.inside), _BLOCK), len(rows.inside)]
    return [
        rows._replace(
            starts=rows.starts[rows.offsets[first] : rows.offsets[last] + 1],
            inside=rows.inside[rows.offsets[first] : rows.offsets[last]],
            offsets=rows.offsets[first : last + 1] - rows.offsets[first],
            counts=rows.counts[first:last],
            prices=rows.prices[first:last],
        )
        for first, last in pairwise(np.unique(np.searchsorted(rows.offsets, wanted)))
    ]


def _highest(values: Array, limit: int) -> Array:
    """The places of up to `limit` values, the highest first and equals in their order."""
    least = np.partition(values, -limit - 1)[-limit - 1] if limit < len(values) else -np.inf
    places = np.flatnonzero(values >= least)
    return places[np.argsort(-values[places], kind="stable")[:limit]]


def _new_lattice(rows: Examples, room: int) -> Lattice:
    firsts = np.empty(len(rows.starts), np.int32)
    return Lattice(firsts, np.empty(room, np.uint32), np.empty(room, np.uint8))


def _filled(rows: Examples, lattice: Lattice, nodes: Array) -> Lattice:
    while (arcs := passes.fill_lattice(rows, nodes, lattice)) > len(lattice.tokens):
        lattice = _new_lattice(rows, arcs)
    return lattice
