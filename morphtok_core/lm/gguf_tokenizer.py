"""A model's tokenizer as llama.cpp's own code runs it, or a refusal."""

import json
import logging
import math
from typing import Any

from gguf import GGUFWriter, TokenType

from morphtok_core.errors import MorphtokError
from morphtok_core.lm.export import TURN_END
from morphtok_core.lm.models import auto_tokenizer, needs_morphtok, start_ids
from morphtok_core.tokenizer.chat import check_template, in_plain_jinja
from morphtok_core.tokenizer.ties import LikelyTies, find_ties

_BYTES = {f"<0x{byte:02X}>" for byte in range(256)}
_PLAIN_DECODER = [{"type": "ByteFallback"}, {"type": "Fuse"}]
_BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "use_regex": True}
# llama.cpp has its ways of splitting text built in, each under a name.
_BPE_SPLITS = {
    "gpt-2": [_BYTE_LEVEL],
    "smollm": [{"type": "Digits", "individual_digits": True}, _BYTE_LEVEL],
}
_SCORE_UNIT = 1e-4  # llama.cpp rounds a Unigram's scores to whole numbers of this.
_MOST_UNITS = 1 << 22  # Survives 32-bit floats, and costs less than an unknown character there.
_NEVER = -1e4  # A score so low that llama.cpp never matches the token in plain text.
_MATCHING_FLAGS = ("single_word", "lstrip", "rstrip")
_RETRAIN = "write the shards with `morphtok run --portable`, and pretrain on those."
logger = logging.getLogger(__name__)


class GgufTokenizer:
    def __init__(self, source: str) -> None:
        if needs_morphtok(source):
            raise MorphtokError(
                f"{source}: llama.cpp cannot run its tokenizer, which needs morphtok's code. "
                f"For a model that llama.cpp runs, {_RETRAIN}"
            )
        self._source, self._tokenizer = source, auto_tokenizer(source)
        backend = getattr(self._tokenizer, "backend_tokenizer", None)
        self._layout = json.loads(backend.to_str()) if backend else {}
        self._is_unigram = _is_plain_unigram(self._layout)
        self._bpe_split = _bpe_split(self._layout)
        if not (self._is_unigram or self._bpe_split) or self._tokenizer.eos_token_id is None:
            raise MorphtokError(
                f"{source}: its tokenizer is neither a portable one nor a byte-level BPE that "
                "splits text as GPT-2 or SmolLM does. llama.cpp's convert_hf_to_gguf.py knows many "
                f"published tokenizers. If it does not know this one, {_RETRAIN}"
            )

    def write(self, writer: GGUFWriter, rows: int, stop_ids: list[int]) -> None:
        """`rows` counts the model's embeddings, and `stop_ids` end its generation."""
        tokenizer = self._tokenizer
        known = {number: name for name, number in tokenizer.get_vocab().items()}
        if max(known) >= rows:
            raise MorphtokError(
                f"{self._source}: the tokenizer has {max(known) + 1:,} tokens, but the model only "
                f"{rows:,}. Call `model.resize_token_embeddings(len(tokenizer))` before training."
            )
        types = self._types(known, rows)
        writer.add_token_list([known.get(number, f"[PAD{number}]") for number in range(rows)])
        writer.add_token_types(types)
        if self._bpe_split:
            writer.add_tokenizer_model("gpt2")
            writer.add_tokenizer_pre(self._bpe_split)
            writer.add_token_merges([" ".join(pair) for pair in self._layout["model"]["merges"]])
        else:
            writer.add_tokenizer_model("plamo2")
            costs = self._costs(types)
            scores = [-costs[n] * _SCORE_UNIT if n in costs else _NEVER for n in range(rows)]
            writer.add_token_scores(scores)
            self._warn_of_ties({known[number]: cost for number, cost in costs.items()})
            writer.add_unk_token_id(self._layout["model"]["unk_id"])
        self._write_special_ids(writer, stop_ids)
        added = self._layout["added_tokens"]
        if names := [token["content"] for token in added if any(map(token.get, _MATCHING_FLAGS))]:
            logger.warning(
                f"{self._source}: llama.cpp ignores {', '.join(_MATCHING_FLAGS)} on added tokens, "
                f"so it may give other IDs for text that holds {' '.join(names[:8])}"
            )
        if tokenizer.chat_template:
            template = tokenizer.get_chat_template()
            check_template(template, f"{self._source}: its chat template")
            writer.add_chat_template(in_plain_jinja(template))

    def _types(self, known: dict[int, str], rows: int) -> list[TokenType]:
        types = [TokenType.UNUSED] * rows
        for number, name in known.items():
            is_byte = self._is_unigram and name in _BYTES
            types[number] = TokenType.BYTE if is_byte else TokenType.NORMAL
        for token in self._layout["added_tokens"]:
            types[token["id"]] = TokenType.CONTROL if token["special"] else TokenType.USER_DEFINED
        if (
            self._is_unigram
            and types[unknown := self._layout["model"]["unk_id"]] == TokenType.NORMAL
        ):
            types[unknown] = TokenType.UNKNOWN
        return types

    def _costs(self, types: list[TokenType]) -> dict[int, int]:
        """Scale by a power of two, so that llama.cpp's rounding loses nothing."""
        entries = enumerate(self._layout["model"]["vocab"])
        scores = {n: score for n, (_, score) in entries if types[n] == TokenType.NORMAL}
        scale = 2 ** math.floor(math.log2(_MOST_UNITS / max([1, *map(abs, scores.values())])))
        return {number: -round(score * scale) for number, score in scores.items()}

    def _warn_of_ties(self, costs: dict[str, int]) -> None:
        kinds: dict[str, str] = {}
        ties = find_ties(costs, LikelyTies(costs).texts(costs))
        for _, ours, theirs in sorted(ties, key=lambda tie: len(tie.ours)):
            text = "".join(ours)
            if sorted(ours) != sorted(theirs):
                kind = "some words"
            elif len(set(text)) > 1:
                kind = "repeated syllables"
            else:
                kind = "runs of whitespace" if text.isspace() else "runs of one character"
            kinds.setdefault(kind, f"\n  {kind}: {[*ours]} becomes {[*theirs]}")
        if kinds:
            logger.warning(
                f"{self._source}: llama.cpp will cut some texts into other tokens than the model "
                f"was trained on, because their scores tie:{''.join(kinds.values())}\n"
                "To avoid that, send llama-server the IDs as the prompt, or learn a new "
                "vocabulary with `morphtok run --portable` and pretrain on it."
            )

    def _write_special_ids(self, writer: GGUFWriter, stop_ids: list[int]) -> None:
        tokenizer, eos = self._tokenizer, self._tokenizer.eos_token_id
        # Left out, each of these would take the ID that it has in llama.cpp's model of the kind.
        bos, pad = (
            eos if n is None else n for n in (tokenizer.bos_token_id, tokenizer.pad_token_id)
        )
        writer.add_bos_token_id(bos)
        writer.add_pad_token_id(pad)
        start = start_ids(self._source, tokenizer)
        writer.add_add_bos_token(start == [bos])
        if start and (self._is_unigram or start != [bos]):  # Its Unigram ignores that setting.
            logger.warning(
                f"{self._source}: its tokenizer puts {tokenizer.decode(start)} before a text, and "
                "llama.cpp will not. Begin each prompt, or the chat template, with it."
            )
        writer.add_add_eos_token(False)  # A prompt that ends in end-of-text is not continued.
        turn_end = [tokenizer.added_tokens_encoder.get(TURN_END)] if tokenizer.chat_template else []
        stops = dict.fromkeys(n for n in (eos, *turn_end, *stop_ids) if n is not None)
        keys = (writer.add_eos_token_id, writer.add_eot_token_id, writer.add_eom_token_id)
        for add, stop in zip(keys, stops, strict=False):
            add(stop)


def _steps(layout: dict[str, Any], part: str, key: str) -> list[dict[str, Any]]:
    step = layout.get(part)
    return step.get(key, [step]) if step else []


def _is_plain_unigram(layout: dict[str, Any]) -> bool:
    """Whether tokens are their own text, with bytes for the rest, as in a portable vocabulary."""
    model = layout.get("model", {})
    return (
        model.get("type") == "Unigram"
        and model["byte_fallback"]
        and model["unk_id"] is not None
        and {name for name, _ in model["vocab"][1:]}
        >= _BYTES  # llama.cpp takes ID 0 for "missing".
        and not _steps(layout, "normalizer", "normalizers")
        and _steps(layout, "decoder", "decoders") == _PLAIN_DECODER
        and all(
            step["type"] == "Split" and step["behavior"] != "Removed"
            for step in _steps(layout, "pre_tokenizer", "pretokenizers")
        )
    )


def _bpe_split(layout: dict[str, Any]) -> str | None:
    model = layout.get("model", {})
    options = ("ignore_merges", "continuing_subword_prefix", "end_of_word_suffix")
    if model.get("type") != "BPE" or any(map(model.get, options)):
        return None
    if _steps(layout, "normalizer", "normalizers"):
        return None
    steps = [
        {key: value for key, value in step.items() if key != "trim_offsets"}
        for step in _steps(layout, "pre_tokenizer", "pretokenizers")
    ]
    return next((name for name, known in _BPE_SPLITS.items() if steps == known), None)
