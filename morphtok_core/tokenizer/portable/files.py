"""A portable vocabulary as the files that Hugging Face's libraries read."""

import json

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

# ChatML. A finished conversation also ends with end-of-text, as every document of the shards
# does, so a fine-tuned model stops even where end-of-text is the only stop token.
_CHAT_TEMPLATE = r"""{%- for message in messages %}
    {{- '<|im_start|>' + message['role'] + '\n' }}
    {%- set is_end = loop.last and not add_generation_prompt and message['role'] == 'assistant' %}
    {%- if message['role'] == 'assistant' %}
        {%- generation %}
            {{- message['content'] + '<|im_end|>' + ('<|endoftext|>' if is_end else '') }}
        {%- endgeneration %}
    {%- else %}
        {{- message['content'] + '<|im_end|>' }}
    {%- endif %}
    {{- '' if is_end else '\n' }}
{%- endfor %}
{%- if add_generation_prompt %}
    {{- '<|im_start|>assistant\n' }}
{%- endif %}
"""


def write_model(vocabulary: PortableVocabulary) -> bytes:
    plain = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    scores = [0.0] * FIRST_ENTRY_ID + [-cost / COST_SCALE for cost in vocabulary.costs]
    content = {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": [
            {"id": token, "content": name, **plain, "special": True}
            for token, name in enumerate(vocabulary.specials)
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


def transformers_files() -> dict[str, str]:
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
        "chat_template.jinja": _CHAT_TEMPLATE,
    }
