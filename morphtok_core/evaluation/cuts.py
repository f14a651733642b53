"""Where a tokenizer cuts a text."""

from itertools import accumulate
from os.path import commonprefix

from morphtok_core.tokenizer.tokenizer import Tokenizer


def token_spans(tokenizer: Tokenizer, text: str) -> list[tuple[int, str]]:
    """Pair each ID with the decoded text that it adds. For samples: time is quadratic."""
    ids = tokenizer.encode(text)
    whole = tokenizer.decode(ids)
    # IDs that end inside a character decode to U+FFFD, which is no part of the whole.
    starts = (tokenizer.decode(ids[:n]) for n in range(len(ids) + 1))
    known = (commonprefix([start, whole]) for start in starts)  # noqa: RUF071
    ends = list(accumulate(map(len, known), max))
    return [(token, whole[ends[n] : ends[n + 1]]) for n, token in enumerate(ids)]
