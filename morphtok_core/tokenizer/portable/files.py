"""A portable vocabulary as the files that Hugging Face's libraries read."""

import json

from morphtok_core.tokenizer.chat import TEMPLATE, default_template
from morphtok_core.tokenizer.portable.vocabulary import (
    COST_SCALE,
    CUT,
    EOS,
    FIRST_BYTE_ID,
    FIRST_ENTRY_ID,
    PAD,
    UNKNOWN,
    PortableVocabulary,
)

# For a special token that no cut hides: lower than any other way to spell its name.
_NEVER = -1e6


def write_model(vocabulary: PortableVocabulary) -> bytes:
    scores = [0.0 if CUT.search(name) else _NEVER for name in vocabulary.specials] + [0.0] * 256
    scores += [-cost / COST_SCALE for cost in vocabulary.costs]
    content = {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": [
            *(_added(token, name, True) for token, name in enumerate(vocabulary.specials)),
            *(_added(token, name, False) for name, token in vocabulary.tags.items()),
        ],
        "normalizer": None,
        "pre_tokenizer": {
            "type": "Split",
            "pattern": {"Regex": CUT.pattern},
            "behavior": "MergedWithNext",
            "invert": False,
        },
        "post_processor": None,
        "decoder": {"type": "Sequence", "decoders": [{"type": "ByteFallback"}, {"type": "Fuse"}]},
        "model": {
            "type": "Unigram",
            "unk_id": vocabulary.specials.index(UNKNOWN),  # Required, but never produced.
            "byte_fallback": True,
            "vocab": list(zip(vocabulary.names, scores, strict=True)),
        },
    }
    return json.dumps(content, ensure_ascii=False).encode()


def _added(token: int, name: str, special: bool) -> dict[str, object]:
    """`normalized` tokens are sought in a pass of their own, so no special name can hide one."""
    plain = dict.fromkeys(["single_word", "lstrip", "rstrip"], False)
    return {"id": token, "content": name, **plain, "normalized": not special, "special": special}


def read_model(source: bytes) -> PortableVocabulary:
    names, scores = zip(*json.loads(source)["model"]["vocab"], strict=True)
    costs = [round(-score * COST_SCALE) for score in scores[FIRST_ENTRY_ID:]]
    return PortableVocabulary(names[:FIRST_BYTE_ID], names[FIRST_ENTRY_ID:], costs)


def as_written(source: bytes) -> bytes:
    """Undo the layout, framing and added tokens of a file that transformers has saved again."""
    written = write_model(read_model(source))
    ours, theirs = json.loads(written), json.loads(source)
    for part in ("normalizer", "pre_tokenizer", "decoder", "model"):
        if theirs[part] != ours[part]:
            raise ValueError(f"the {part} in tokenizer.json has been changed")
    return written


def transformers_files(chat_template: str) -> dict[str, str]:
    config = {
        "tokenizer_class": "PreTrainedTokenizerFast",  # The name that every release knows.
        "bos_token": EOS,  # In the shards, a document follows end-of-text.
        "eos_token": EOS,
        "pad_token": PAD,
        "unk_token": UNKNOWN,
        "clean_up_tokenization_spaces": False,
        "model_input_names": ["input_ids", "attention_mask"],
    }
    return {
        "tokenizer_config.json": json.dumps(config, indent=2) + "\n",
        TEMPLATE: chat_template or default_template(),
    }
