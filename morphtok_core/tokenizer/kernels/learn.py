"""One pass of the compact learner over the chunk counts."""

from morphtok_core.tokenizer.kernels.jit import Array, kernel
from morphtok_core.tokenizer.kernels.pieces import END, TOKEN, cheapest
from morphtok_core.tokenizer.kernels.trie import Trie
from morphtok_core.tokenizer.marked.model import FALSE_CUT_COST, TOKEN_COST, Edge
from morphtok_core.tokenizer.marked.vocabulary import FIXED_TOKENS


@kernel
def weigh(
    trie: Trie,
    spellings: Array,
    all_edges: Array,
    offsets: Array,
    counts: Array,
    path: Array,
    detour: Array,
    worth: Array,
    pairs: Array,
    gains: Array,
) -> int:
    """Encode every chunk. Add to each token's `worth` what the corpus would pay without it, and
    list each pair of neighbours with what merging them would save. Return how many are listed.

    `pairs` and `gains` have a row for each byte of `spellings`.
    """
    listed = 0
    for row in range(len(counts)):
        spelling = spellings[offsets[row] : offsets[row + 1]]
        edges = all_edges[offsets[row] : offsets[row + 1]]
        cost = cheapest(trie, spelling, edges, len(spelling), -1, path)
        start, previous = 0, -1
        while start < len(spelling):
            token = path[start, TOKEN]
            if token >= FIXED_TOKENS:
                without = cheapest(trie, spelling, edges, len(spelling), token, detour)
                worth[token] += counts[row] * (without - cost)
            if token >= 0 and previous >= 0:
                saved = TOKEN_COST + (FALSE_CUT_COST if edges[start] == Edge.FALSE.value else 0)
                pairs[listed], gains[listed] = previous << 32 | token, counts[row] * saved
                listed += 1
            start, previous = path[start, END], token
    return listed
