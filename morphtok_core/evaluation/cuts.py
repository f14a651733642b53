"""Where a tokenizer cuts a text."""

from morphtok_core.tokenizer.tokenizer import Tokenizer


def token_spans(tokenizer: Tokenizer, text: str) -> list[tuple[int, str]]:
    """Pair each ID with the text that it adds. For samples: time is quadratic."""
    ids = tokenizer.encode(text)
    whole = tokenizer.decode(ids)
    starts = (tokenizer.decode_bytes(ids[:n]).decode(errors="ignore") for n in range(len(ids) + 1))
    ends = list(map(len, starts))
    return [(token, whole[ends[n] : ends[n + 1]]) for n, token in enumerate(ids)]
