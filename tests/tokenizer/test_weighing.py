"""What the compact learner thinks an entry is worth, against leaving it out and searching again."""

import random
from functools import cache

import numpy as np

from morphtok_core.tokenizer.counts import spell
from morphtok_core.tokenizer.marked.compact import _weigh
from morphtok_core.tokenizer.marked.model import BYTE_COST, TOKEN_COST
from morphtok_core.tokenizer.marked.vocabulary import FIXED_TOKENS, Vocabulary, spelling_of
from morphtok_core.tokenizer.spelling import Edge


def cheapest(word, pieces):
    """Return the least cost of a word and its pieces. Of equals, the longest piece is first."""

    @cache
    def rest(start):
        if start == len(word):
            return 0, ()
        options = [(BYTE_COST + rest(start + 1)[0], rest(start + 1)[1])]
        for end in range(start + 1, len(word) + 1):
            if (piece := "##" * (start > 0) + word[start:end]) in pieces:
                options.append((TOKEN_COST + rest(end)[0], (piece, *rest(end)[1])))
        return min(reversed(options), key=lambda option: option[0])

    return rest(0)


def test_an_entry_is_worth_what_the_words_would_pay_without_it():
    rng = random.Random(1)
    stems = {"".join(rng.choices("abc", k=rng.randint(1, 4))) for _ in range(40)}
    pieces = sorted(rng.choice(["", "##", "##"]) + stem for stem in sorted(stems))
    words = ["".join(rng.choices("abc", k=rng.randint(1, 16))) for _ in range(300)]
    expected = dict.fromkeys(pieces, 0)
    for word in words:
        cost, used = cheapest(word, set(pieces))
        for piece in used:
            expected[piece] += 2 * (cheapest(word, set(pieces) - {piece})[0] - cost)
    spelt = spell(None, [f" {word}" for word in words], Edge.LETTER)
    worth, _, _ = _weigh(Vocabulary(list(map(spelling_of, pieces))), spelt, np.full(300, 2))
    assert worth[FIXED_TOKENS:].tolist() == list(expected.values())
