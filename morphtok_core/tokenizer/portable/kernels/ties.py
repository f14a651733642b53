"""Which texts have more than one cheapest spelling."""

from morphtok_core.native.jit import Array, kernel
from morphtok_core.native.trie import ROOT, child, token_at

_NEVER = 1 << 62
_COST, _IS_TIED = range(2)


@kernel
def mark_ties(
    nodes: Array, costs: Array, text: Array, offsets: Array, best: Array, tied: Array, used: Array
) -> None:
    """Set `tied` for each such text, and `used` for each token that lies within any text.

    `costs` and `used` have a place for each token, and `best` more rows than any text has bytes.
    """
    for row in range(len(tied)):
        start, length = offsets[row], offsets[row + 1] - offsets[row]
        for place in range(length + 1):
            best[place, _COST], best[place, _IS_TIED] = _NEVER if place else 0, 0
        for begin in range(length):
            node, before = ROOT, best[begin, _COST]
            if before == _NEVER:  # Inside a character.
                continue
            for end in range(begin + 1, length + 1):
                node = child(nodes, node, text[start + end - 1] + 0)
                if not node:
                    break
                token = token_at(nodes, node)
                if token >= 0:
                    used[token], cost = True, before + costs[token]
                    if cost < best[end, _COST]:
                        best[end, _COST], best[end, _IS_TIED] = cost, best[begin, _IS_TIED]
                    elif cost == best[end, _COST]:
                        best[end, _IS_TIED] = 1
        tied[row] = best[length, _IS_TIED]
