"""The start of a document as the report shows it, token by token."""

import re
from itertools import pairwise

from morphtok_core.evaluation.cuts import token_spans
from morphtok_core.tokenizer.encoding import Role
from morphtok_core.tokenizer.tokenizer import Tokenizer


def opening_of(text: str, characters: int) -> str:
    start = text[:characters]
    if len(start) < len(text):  # half a word would be cut differently from the whole
        start = re.sub(r"\s+\S{0,40}\Z", "", start) or start
    return start


def describe_tokens(tokenizer: Tokenizer, text: str) -> list[dict[str, str]]:
    names, roles = tokenizer.token_names, tokenizer.encoding.roles
    spans = [
        {"text": span, "token": names[token], "role": Role(roles[token]).name.lower()}
        for token, span in token_spans(tokenizer, text)
    ]
    for later, span in pairwise(reversed(spans)):  # show a marker beside its word, after the space
        if span["role"] == "marker" and later["text"].startswith(" "):
            span["text"], later["text"] = " ", later["text"][1:]
    return spans
