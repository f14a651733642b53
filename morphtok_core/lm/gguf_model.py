"""A Llama and its tokenizer as one GGUF file, for llama.cpp."""

import logging
import shutil
import tempfile
from pathlib import Path
from typing import Any

import gguf
import torch
from transformers import AutoConfig, AutoModelForCausalLM
from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.lm.gguf_tokenizer import GgufTokenizer
from morphtok_core.lm.models import model_source
from morphtok_core.storage.overlap import refuse_overlap

_SUFFIX, _MAGIC = ".gguf", b"GGUF"
_FILE_TYPES = {
    torch.float32: gguf.LlamaFileType.ALL_F32,
    torch.float16: gguf.LlamaFileType.MOSTLY_F16,
    torch.bfloat16: gguf.LlamaFileType.MOSTLY_BF16,
}
_PLAIN_LLAMA = {
    "model_type": "llama",
    "hidden_act": "silu",
    "attention_bias": False,
    "mlp_bias": False,
    "quantization_config": None,
}
_ROPE_TYPES = ("default", "linear", "yarn", "llama3", "dynamic", "longrope")
_PLAIN_YARN = {"rope_type", "type", "rope_theta", "factor", "original_max_position_embeddings"}
_MERGE = "Of a LoRA adapter, save `model.merge_and_unload()` and its tokenizer first."
logger = logging.getLogger(__name__)


def export_gguf(name: str, out: storage.Location) -> None:
    """Write a checkpoint, or a model fine-tuned from one, in the precision that it was saved in."""
    if not str(out).lower().endswith(_SUFFIX):
        raise MorphtokError(
            f"{storage.redact(out)}: with --model, --out is a file whose name ends in {_SUFFIX}."
        )
    with model_source(name, _MERGE) as source:
        files = (path for path in Path(source).glob("*") if path.suffix.lower() != _SUFFIX)
        refuse_overlap({"--model": [source, *files]}, [out])
        _check_replaced(out)
        _check_shape(source, AutoConfig.from_pretrained(source, trust_remote_code=False))
        tokenizer = GgufTokenizer(source)
        model = _load_whole(source)

    writer = gguf.GGUFWriter(None, gguf.MODEL_ARCH_NAMES[gguf.MODEL_ARCH.LLAMA])
    writer.add_name(Path(storage.redact(out)).stem)
    if (notice := Path(source, "NOTICE")).is_file():
        writer.add_description(notice.read_text("utf-8", "replace"))
    writer.add_file_type(_FILE_TYPES[model.dtype])
    _write_shape(writer, model.config)
    _write_rope_scaling(writer, model.config)
    stops = model.generation_config.eos_token_id
    tokenizer.write(writer, model.config.vocab_size, stops if isinstance(stops, list) else [stops])
    _write_weights(writer, model)
    with storage.open_writer(out) as file, tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, f"draft{_SUFFIX}")  # The library writes only to a path.
        writer.write_header_to_file(draft)
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        with draft.open("rb") as written:
            shutil.copyfileobj(written, file)


def _check_replaced(out: storage.Location) -> None:
    if storage.exists(out):
        if storage.read_bytes(out, 0, len(_MAGIC)) not in (_MAGIC, b""):
            raise MorphtokError(f"{storage.redact(out)}: is not a GGUF file. Choose another --out.")
        logger.warning(f"{storage.redact(out)} exists, and will be replaced.")


def _check_shape(source: str, config: Any) -> None:
    odd = [key for key, plain in _PLAIN_LLAMA.items() if getattr(config, key, None) != plain]
    if odd or config.rope_parameters["rope_type"] not in _ROPE_TYPES:
        key = odd[0] if odd else "rope_parameters"
        raise MorphtokError(
            f"{source}: is not a Llama like those of `pretrain`: its {key} is "
            f"{getattr(config, key, None)}. llama.cpp's convert_hf_to_gguf.py takes more kinds of "
            "model, but no portable tokenizer."
        )


def _load_whole(source: str) -> Any:
    loaded: Any = AutoModelForCausalLM.from_pretrained(
        source,
        dtype="auto",
        trust_remote_code=False,
        output_loading_info=True,
        ignore_mismatched_sizes=True,
    )
    model, report = loaded
    # transformers fills such weights with random numbers.
    if unfit := [*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])]:
        raise MorphtokError(
            f"{source}: {min(unfit)} is missing, or has another shape than config.json says. "
            "Save the whole model again."
        )
    if model.dtype not in _FILE_TYPES:
        raise MorphtokError(
            f"{source}: its weights are {model.dtype}, which llama.cpp cannot run. "
            "Save `model.float()` and its tokenizer, and export that."
        )
    return model


def _write_shape(writer: gguf.GGUFWriter, config: Any) -> None:
    writer.add_vocab_size(config.vocab_size)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_key_length(config.head_dim)
    writer.add_value_length(config.head_dim)
    writer.add_rope_dimension_count(config.head_dim)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)


def _write_rope_scaling(writer: gguf.GGUFWriter, config: Any) -> None:
    rope = {key: value for key, value in config.rope_parameters.items() if value is not None}
    kind, original = rope["rope_type"], rope.get("original_max_position_embeddings", 0)

    def add_frequencies(name: str, length: int | None = None) -> float:
        """Write what divides each frequency, and return what multiplies queries and keys."""
        scaled, gain = ROPE_INIT_FUNCTIONS[kind](config, seq_len=length)
        plain = rope["rope_theta"] ** -(torch.arange(0, config.head_dim, 2) / config.head_dim)
        writer.add_tensor(f"{name}.weight", (plain / scaled).float().numpy())
        return float(gain)

    if kind == "linear" or (kind == "yarn" and "factor" in rope and rope.keys() <= _PLAIN_YARN):
        writer.add_rope_scaling_type(gguf.RopeScalingType(kind))
        writer.add_rope_scaling_factor(rope["factor"])
    elif kind in ("yarn", "llama3"):
        writer.add_rope_scaling_attn_factors(add_frequencies("rope_freqs"))
    elif kind == "longrope":
        add_frequencies("rope_factors_short")
        writer.add_rope_scaling_attn_factors(add_frequencies("rope_factors_long", original + 1))
        writer.add_rope_scaling_type(gguf.RopeScalingType.LONGROPE)
        logger.warning(
            f"With a context (-c) above {original:,}, llama.cpp uses longrope's long factors for "
            "every text. transformers uses them only for a text that is so long."
        )
    elif kind == "dynamic":
        logger.warning(
            "llama.cpp has no dynamic RoPE scaling, so it agrees with transformers only on the "
            f"first {config.max_position_embeddings:,} tokens, which are not scaled."
        )
    if original and kind in ("yarn", "longrope"):
        writer.add_rope_scaling_orig_ctx_len(original)


def _write_weights(writer: gguf.GGUFWriter, model: Any) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, model.config.num_hidden_layers)
    # A tied output layer is not listed, and llama.cpp then uses the embeddings too.
    for key, parameter in model.named_parameters():
        name, weights = names.get_name(key, try_suffixes=[".weight"]), parameter.detach()
        assert name
        if key.endswith(("q_proj.weight", "k_proj.weight")):
            weights = _interleave(weights, model.config.head_dim)
        if weights.dim() == 1:
            weights = weights.float()  # llama.cpp takes the norms' gains only so.
        if weights.dtype == torch.bfloat16:  # NumPy has no such type.
            bits = weights.view(torch.int16).numpy()
            writer.add_tensor(name, bits, raw_dtype=gguf.GGMLQuantizationType.BF16)
        else:
            writer.add_tensor(name, weights.numpy())


def _interleave(weights: torch.Tensor, head_width: int) -> torch.Tensor:
    """transformers rotates a head's row i with row i + half, and llama.cpp with its neighbour."""
    halves = weights.reshape(-1, 2, head_width // 2, weights.shape[1])
    return halves.transpose(1, 2).reshape(weights.shape)
