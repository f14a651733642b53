"""Texts with two cheapest spellings, on which the libraries differ, and costs that avoid them.

morphtok and `tokenizers` take the spelling that ends with the longest token, and llama.cpp the one
that starts with it. Tokens that commute, as `jaja` and `ja` do, tie at any costs, so the learner
takes no entry that repeats a shorter text. The ties that remain depend on the costs: `a j aja`
ties with `aja j a`, but that does no harm while `aja ja` costs less.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np
import tokenizers
from numpy.typing import NDArray

from morphtok_core.native.trie import compile_nodes
from morphtok_core.tokenizer.portable.kernels.ties import mark_ties
from morphtok_core.tokenizer.portable.vocabulary import HIGHEST_COST
from morphtok_core.tokenizer.strings import flatten

_REPEATS = (("", 3), ("", 4), ("", 11), ("", 12), (" ", 5), (" ", 8))
_SEPARATOR = "\0"  # No entry holds it.
_BATCH = 20_000  # Texts. The library keeps a string for each token of a batch.
_MOST_PASSES, _MOST_STEPS = 6, 300  # Undoing one tie can make another.


class Tie(NamedTuple):
    text: str
    ours: list[str]  # The tokens of the stretch that is cut in two ways.
    theirs: list[str]


def period(text: str) -> str:
    """The shortest text of which `text` is a repetition: `ja` for `jaja`, and `jaj` for `jaj`."""
    return text[: (text + text).find(text, 1)]


def untie(
    costs: Mapping[str, int], texts: Sequence[str], fixed: Collection[str], step: int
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
        allowed = ([move for move in _moves(t, moved, rank, step) if may_move(*move)] for t in ties)
        return {entry: moved[entry] + change for (entry, change), *_ in filter(None, allowed)}

    rank = {entry: place for place, entry in enumerate(costs)}
    for _ in range(_MOST_PASSES):
        ties = list(find_ties(moved, [*texts, *likely_ties(moved)]))
        suspects = list(dict.fromkeys(tie.text for tie in ties))
        if not (changed := changes(ties)):
            break
        involved = list(filter(costs.__contains__, _search(moved, suspects)[1]))
        for _ in range(_MOST_STEPS):
            moved |= changed
            part = {entry: moved[entry] for entry in involved}
            # A few ties outlast the rest, so the other suspects wait until these are undone.
            for tried in (list(dict.fromkeys(tie.text for tie in ties)), suspects):
                if changed := changes(ties := list(find_ties(part, tried))):
                    break
            else:
                break
    return moved


def likely_ties(costs: Mapping[str, int]) -> list[str]:
    """Repeated syllables, and every text where `xy z` costs as much as `x yz`."""
    texts = [entry + period(entry) for entry in costs if period(entry) != entry]
    texts += [lead + unit * times for unit in _syllables(costs) for lead, times in _REPEATS]
    # Each x and each z, under a key that is what y adds to a cost, and then y. Few keys have both.
    before_keys, befores, after_keys, afters = (list[str]() for _ in range(4))
    for entry, cost in costs.items():
        for cut in range(1, len(entry)):
            head, tail = entry[:cut], entry[cut:]
            if head in costs:
                before_keys.append(f"{cost - costs[head]} {tail}")
                befores.append(head)
            if tail in costs:
                after_keys.append(f"{cost - costs[tail]} {head}")
                afters.append(tail)
    shared, before = set(before_keys).intersection(after_keys), defaultdict[str, list[str]](list)
    for key, x in zip(before_keys, befores, strict=True):
        if key in shared:
            before[key].append(x)
    pairs = zip(after_keys, afters, strict=True)
    return texts + [x + key.partition(" ")[2] + z for key, z in pairs for x in before.get(key, ())]


def find_ties(costs: Mapping[str, int], texts: Sequence[str]) -> Iterator[Tie]:
    """llama.cpp cuts a text as `tokenizers` would cut its mirror image, with mirrored entries."""
    if not (texts := _search(costs, texts)[0]):
        return
    known = {_SEPARATOR: 1} | _search(costs, texts)[1]
    lengths = np.array(list(map(len, known)))
    models = {
        way: tokenizers.Tokenizer(
            tokenizers.models.Unigram([(entry[::way], -cost) for entry, cost in known.items()])
        )
        for way in (1, -1)
    }

    def cuts(text: str, way: int) -> NDArray[np.int64]:
        ids = models[way].encode_batch_fast([text[::way]])[0].ids[::way]
        return np.append(0, np.cumsum(lengths[ids]))

    for first in range(0, len(texts), _BATCH):
        joined = _SEPARATOR.join(["", *texts[first : first + _BATCH], ""])
        both = cuts(joined, 1), cuts(joined, -1)
        shared = np.intersect1d(*both, assume_unique=True)
        for place in np.unique(shared.searchsorted(np.setxor1d(*both, assume_unique=True))):
            start, end = shared[place - 1 : place + 1]
            ours, theirs = (c[c.searchsorted(start) : c.searchsorted(end) + 1] for c in both)
            yield Tie(
                joined[joined.rfind(_SEPARATOR, 0, start) + 1 : joined.find(_SEPARATOR, end)],
                *([joined[a:b] for a, b in pairwise(c)] for c in (ours, theirs)),
            )


def _search(costs: Mapping[str, int], texts: Sequence[str]) -> tuple[list[str], dict[str, int]]:
    """Return the texts with two cheapest spellings, and the costs of all that lies in any text.

    Few texts have two, so this spares the library nearly all its work.
    """
    known = dict.fromkeys(sorted({_SEPARATOR, *"".join(texts)}), 1) | dict(costs)
    nodes = compile_nodes(list(map(str.encode, known)), range(len(known)))
    text, offsets = flatten(texts)
    best = np.empty((np.diff(offsets).max(initial=0) + 1, 2), np.int64)
    tied, used = np.zeros(len(texts), np.bool_), np.zeros(len(known), np.bool_)
    mark_ties(nodes, np.fromiter(known.values(), np.int64), text, offsets, best, tied, used)
    return list(compress(texts, tied.tolist())), dict(compress(known.items(), used.tolist()))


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
    tie: Tie, costs: Mapping[str, int], rank: Mapping[str, int], step: int
) -> list[tuple[str, int]]:
    """The changes of one cost that could undo `tie`, the least harmful first."""
    rarest = sorted({*tie.ours, *tie.theirs}, key=rank.__getitem__, reverse=True)
    if by_chance := [entry for entry in rarest if tie.ours.count(entry) != tie.theirs.count(entry)]:
        return [(entry, 1) for entry in by_chance]
    # The same tokens in another order spell a repetition, so favour its unit.
    text = "".join(tie.ours)
    size = next(n for n in range(1, len(text) + 1) if text.startswith(text[n:]))
    units = filter(costs.__contains__, (text[n:size] + text[:n] for n in range(size)))
    return [
        *((unit, -step) for unit in sorted(units, key=costs.__getitem__) if len(unit) > 1),
        *((entry, step) for entry in rarest if len(entry) > 1),
        *((character, -step) for character in sorted(set(text))),
    ]
