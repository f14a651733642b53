"""The two cheapest spellings of a text that the libraries choose between."""

from morphtok_core.native.jit import Array, inline, kernel
from morphtok_core.native.trie import ROOT, child, token_at

OURS, THEIRS = 1, 2  # The bits of a cut.
_NEVER = 1 << 62
_COST, _NEXT = range(2)  # The least cost from a place to one end, and the next cut on that way.


@inline
def _ending_longest(nodes: Array, costs: Array, text: Array, best: Array) -> bool:
    """Fill `best` towards the start. Return whether any two ways cost the same."""
    for place in range(len(text) + 1):
        best[place, _COST] = _NEVER if place else 0
    tied = False
    for begin in range(len(text)):
        node, before, matched = ROOT, best[begin, _COST], False
        if before == _NEVER:  # Inside a character.
            continue
        for end in range(begin + 1, len(text) + 1):
            node = child(nodes, node, text[end - 1] + 0)
            if not node:
                break
            token = token_at(nodes, node)
            if token >= 0:
                matched, cost = True, before + costs[token]
                tied |= cost == best[end, _COST]
                if cost < best[end, _COST]:
                    best[end, _COST], best[end, _NEXT] = cost, begin
        if not matched:  # A byte of a character that has no entry.
            best[begin + 1, _COST], best[begin + 1, _NEXT] = before, begin
    return tied


@inline
def _starting_longest(nodes: Array, costs: Array, text: Array, best: Array) -> None:
    """Fill `best` towards the end."""
    best[len(text), _COST] = 0
    for begin in range(len(text) - 1, -1, -1):
        node, least = ROOT, _NEVER
        best[begin, _COST], best[begin, _NEXT] = best[begin + 1, _COST], begin + 1
        for end in range(begin + 1, len(text) + 1):
            node = child(nodes, node, text[end - 1] + 0)
            if not node:
                break
            token = token_at(nodes, node)
            if token >= 0 and costs[token] + best[end, _COST] <= least:
                least = costs[token] + best[end, _COST]
                best[begin, _COST], best[begin, _NEXT] = least, end


@kernel
def mark_cuts(
    nodes: Array, costs: Array, text: Array, offsets: Array, best: Array, cuts: Array
) -> None:
    """Set both spellings' bits in `cuts`, for each text in which they might differ.

    `costs` has a place for each token, `cuts` one for each byte and one more, and `best` more rows
    than any text has bytes.
    """
    for row in range(len(offsets) - 1):
        start, place = offsets[row], offsets[row + 1] - offsets[row]
        own = text[start : start + place]
        if not _ending_longest(nodes, costs, own, best):
            continue
        cuts[start] = cuts[start + place] = OURS | THEIRS  # As a neighbour's thread may, too.
        while best[place, _NEXT]:
            place = best[place, _NEXT]
            cuts[start + place] |= OURS
        _starting_longest(nodes, costs, own, best)
        place = best[0, _NEXT]
        while place < len(own):
            cuts[start + place] |= THEIRS
            place = best[place, _NEXT]
