"""The tokens that transformers adds to a `tokenizer.json`, from the files beside it."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import tokenizers
from tokenizers import AddedToken

_FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")
_ROLES = [f"{role}_token" for role in ("bos", "eos", "unk", "sep", "pad", "cls", "mask")]
_LISTS = ("extra_special_tokens", "additional_special_tokens")


def add_tokens(
    source: bytes,
    model: tokenizers.Tokenizer,
    config: Mapping[str, Any],
    special_tokens_map: Mapping[str, Any],
    added_tokens: Mapping[str, int],
) -> bytes:
    """Add them to `model`, and return `source` with them. It is unchanged if no ID would change.

    Raises ValueError or TypeError if the files are malformed, or disagree.
    """
    own = {token.content: token for token in model.get_added_tokens_decoder().values()}
    if "added_tokens_decoder" in config:  # It replaces the two older files.
        named = list(_named(config))
        listed = {int(n): _token(entry) for n, entry in config["added_tokens_decoder"].items()}
    else:
        named = list(_named({**config, **special_tokens_map}))
        special = {token.content for token in named}
        listed = {
            number: _token(name, special=name in special)
            for name, number in added_tokens.items()
            if name not in own
        }
    changed = False
    for number, token in [*sorted(listed.items()), *((None, token) for token in named)]:
        known, before = model.token_to_id(token.content) is not None, own.get(token.content)
        # Text that spells a special token stays text, so such a token only needs an ID.
        stays_text = token.special and (before is None or before.special or number is None)
        if not token.content or (known and (stays_text or repr(token) == repr(before))):
            continue
        model.add_tokens([token])
        changed = True
        if number not in (None, given := model.token_to_id(token.content)):
            raise ValueError(f"{token.content} is listed as {number}, but would get the ID {given}")
    if not changed:
        return source
    added = json.loads(model.to_str())["added_tokens"]
    return json.dumps(json.loads(source) | {"added_tokens": added}, ensure_ascii=False).encode()


def _named(config: Mapping[str, Any]) -> Iterator[AddedToken]:
    """Yield the special tokens, in the order in which transformers numbers the new ones."""
    others = [key for key in config if key.endswith("_token") and key not in _ROLES]
    entries = [config.get(key) for key in (*_ROLES, *others)]
    for more in (config.get(key) or [] for key in _LISTS):
        entries += more.values() if isinstance(more, dict) else more
    return (_token(entry, special=True) for entry in entries if isinstance(entry, str | dict))


def _token(entry: str | Mapping[str, Any], **flags: bool) -> AddedToken:
    if isinstance(entry, str):
        return AddedToken(entry, **flags)
    return AddedToken(entry["content"], **{k: entry[k] for k in _FLAGS if k in entry} | flags)
