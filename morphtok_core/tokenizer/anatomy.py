"""Shorthands for the members of a tokenizer's encoding."""

from typing import Any

from morphtok_core.tokenizer.tokenizer import Tokenizer


def model_of(tokenizer: Tokenizer) -> Any:
    return getattr(tokenizer.encoding, "model", None)


def index_of(tokenizer: Tokenizer) -> Any:
    return tokenizer.encoding.index


def token_roles(tokenizer: Tokenizer) -> Any:
    return tokenizer.encoding.roles
