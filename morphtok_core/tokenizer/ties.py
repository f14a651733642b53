"""Texts with two cheapest spellings, on which the libraries differ, and costs that avoid them.

morphtok and `tokenizers` take the spelling that ends with the longest token, and llama.cpp the one
that starts with it. Tokens that commute, as `jaja` and `ja` do, tie at any costs, so the learner
takes no entry that repeats a shorter text. The ties that remain depend on the costs: `a j aja`
ties with `aja j a`, but that does no harm while `aja ja` costs less.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from morphtok_core.native.jit import Array
from morphtok_core.native.trie import compile_nodes
from morphtok_core.tokenizer.portable.kernels.ties import OURS, THEIRS, mark_cuts
from morphtok_core.tokenizer.portable.vocabulary import HIGHEST_COST
from morphtok_core.tokenizer.strings import Texts, flatten

_REPEATS = (("", 3), ("", 4), ("", 11), ("", 12), (" ", 5), (" ", 8))
_BATCH = 20_000  # Texts for a thread.
_MOST_PASSES, _MOST_STEPS = 6, 300  # Undoing one tie can make another.


class Tie(NamedTuple):
    text: str
    ours: tuple[str, ...]  # The tokens of the stretch that is cut in two ways.
    theirs: tuple[str, ...]


def period(text: str) -> str:
    """The shortest text of which `text` is a repetition: `ja` for `jaja`, and `jaj` for `jaj`."""
    return text[: (text + text).find(text, 1)]


def untie(
    costs: Mapping[str, int], texts: Texts, fixed: Collection[str], step: int
) -> dict[str, int]:
    """Move costs until neither `texts` nor the likeliest others tie. `fixed` entries keep theirs.

    `costs` lists the most used entries first. A tie by chance takes a change of 1. One between the
    same tokens in another order takes a `step` at a time, until other tokens are cheaper.
    """
    moved = dict(costs)

    def may_move(entry: str, change: int) -> bool:
        turns_back = (moved[entry] - costs[entry]) * change <= -step * step // 2  # It might swing.
        return entry not in fixed and not turns_back and 0 < moved[entry] + change <= HIGHEST_COST

    def changes(ties: Iterable[Tie]) -> dict[str, int]:
        @cache
        def first_move(ours: tuple[str, ...], theirs: tuple[str, ...]) -> tuple[str, int] | None:
            return next((m for m in _moves(ours, theirs, moved, rank, step) if may_move(*m)), None)

        chosen = filter(None, (first_move(tie.ours, tie.theirs) for tie in ties))
        return {entry: moved[entry] + change for entry, change in chosen}

    rank, nodes = {entry: place for place, entry in enumerate(costs)}, _trie(costs)
    likely = LikelyTies(costs)
    for _ in range(_MOST_PASSES):
        ties = [*_ties(nodes, moved, texts), *_ties(nodes, moved, likely.texts(moved))]
        suspects = list(dict.fromkeys(tie.text for tie in ties))
        if not (changed := changes(ties)):
            break
        for _ in range(_MOST_STEPS):
            moved |= changed
            # A few ties outlast the rest, so the other suspects wait until these are undone.
            for tried in (list(dict.fromkeys(tie.text for tie in ties)), suspects):
                if changed := changes(ties := list(_ties(nodes, moved, tried))):
                    break
            else:
                break
    return moved


class LikelyTies:
    """Repeated syllables, and every text where `xy z` costs as much as `x yz`."""

    def __init__(self, entries: Collection[str]) -> None:
        self._entries = list(entries)
        self._repeats = [entry + period(entry) for entry in entries if period(entry) != entry]
        self._repeats += [lead + unit * n for unit in _syllables(entries) for lead, n in _REPEATS]
        numbers, middles = {entry: n for n, entry in enumerate(entries)}, dict[str, int]()
        befores, afters = list[int](), list[int]()
        for entry, number in numbers.items():
            for cut in range(1, len(entry)):
                head, tail = entry[:cut], entry[cut:]
                if head in numbers:
                    befores += number, numbers[head], middles.setdefault(tail, len(middles))
                if tail in numbers:
                    afters += number, numbers[tail], middles.setdefault(head, len(middles))
        # The numbers of xy, x and y, and those of yz, z and y.
        self._sides = [np.array(side, np.int64).reshape(-1, 3).T for side in (befores, afters)]

    def texts(self, costs: Mapping[str, int]) -> list[str]:
        """`costs` are those of the entries, in their order."""
        entries, cost = self._entries, np.fromiter(costs.values(), np.int64)
        # A key is a y, and what it adds to a cost.
        before, after = ((y << 32) + cost[whole] - cost[part] for whole, part, y in self._sides)
        order = np.argsort(before, kind="stable")
        firsts, ends = (before[order].searchsorted(after, side) for side in ("left", "right"))
        xs, yzs = self._sides[0][1][order], self._sides[1][0]
        return self._repeats + [
            entries[x] + entries[yzs[row]]
            for row in np.flatnonzero(firsts < ends)
            for x in xs[firsts[row] : ends[row]]
        ]


def find_ties(costs: Mapping[str, int], texts: Texts) -> list[Tie]:
    return list(_ties(_trie(costs), costs, texts))


def _trie(entries: Collection[str]) -> Array:
    return compile_nodes(list(map(str.encode, entries)), range(len(entries)))


def _ties(nodes: Array, costs: Mapping[str, int], texts: Texts) -> Iterator[Tie]:
    """`nodes` is the trie of `costs`."""
    text, offsets = flatten(texts)
    cuts, numbers = np.zeros(offsets[-1] + 1, np.uint8), np.fromiter(costs.values(), np.int64)

    def mark(first: int) -> None:
        own = offsets[first : first + _BATCH + 1]
        mark_cuts(nodes, numbers, text, own, np.empty((np.diff(own).max() + 1, 2), np.int64), cuts)

    batches = range(0, len(offsets) - 1, _BATCH)
    with ThreadPoolExecutor(pa.cpu_count()) as pool:  # It starts no thread unless it is used.
        list((pool.map if len(batches) > 1 else map)(mark, batches))
    places = np.flatnonzero(cuts)
    shared = np.flatnonzero(cuts[places] == OURS | THEIRS)
    differing = np.flatnonzero(np.diff(shared) > 1)
    firsts, lasts = places[shared[differing]], places[shared[differing + 1]]
    rows = offsets.searchsorted(firsts, "right") - 1
    bounds = firsts, lasts, offsets[rows], offsets[rows + 1]
    data, marks = text.tobytes(), cuts.tobytes()
    for first, last, start, end in np.column_stack(bounds).tolist():
        yield Tie(data[start:end].decode(), *_spellings(data[first:last], marks[first : last + 1]))


@lru_cache(1 << 12)  # Many texts tie in the same stretch.
def _spellings(stretch: bytes, marks: bytes) -> tuple[tuple[str, ...], ...]:
    ways = ([place for place, bits in enumerate(marks) if bits & way] for way in (OURS, THEIRS))
    return tuple(
        tuple(stretch[start:end].decode(errors="replace") for start, end in pairwise(cuts))
        for cuts in ways
    )


def _syllables(entries: Iterable[str]) -> list[str]:
    """The texts of two or three characters whose repetitions might tie.

    Tokens can change places only if each gap in the repetition lies inside some entry that fits it.
    Longer units are left alone: undoing their ties makes many more cuts inside morphemes.
    """
    units, followers = set[str](), defaultdict[str, set[str]](set)
    for entry in entries:
        if len(entry) > 2 and entry.startswith(entry[2:]):
            units |= {entry[:2], entry[1:3]}
        if entry.startswith(entry[3:]):
            for first, second in pairwise(entry):
                followers[first].add(second)
    for a, seconds in followers.items():
        units |= {
            a + b + c for b in seconds for c in followers.get(b, ()) if a in followers.get(c, ())
        }
    return sorted(units)


def _moves(
    ours: tuple[str, ...],
    theirs: tuple[str, ...],
    costs: Mapping[str, int],
    rank: Mapping[str, int],
    step: int,
) -> list[tuple[str, int]]:
    """The changes of one cost that could undo a tie, the least harmful first."""
    rarest = sorted({*ours, *theirs}, key=rank.__getitem__, reverse=True)
    if by_chance := [entry for entry in rarest if ours.count(entry) != theirs.count(entry)]:
        return [(entry, 1) for entry in by_chance]
    # The same tokens in another order spell a repetition, so favour its unit.
    text = "".join(ours)
    size = next(n for n in range(1, len(text) + 1) if text.startswith(text[n:]))
    units = filter(costs.__contains__, (text[n:size] + text[:n] for n in range(size)))
    return [
        *((unit, -step) for unit in sorted(units, key=costs.__getitem__) if len(unit) > 1),
        *((entry, step) for entry in rarest if len(entry) > 1),
        *((character, -step) for character in sorted(set(text))),
    ]
