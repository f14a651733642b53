"""A Llama and its tokenizer as one GGUF file, for llama.cpp."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

import gguf
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.lm.gguf_tokenizer import GgufTokenizer
from morphtok_core.lm.models import model_source
from morphtok_core.overlap import refuse_overlap

_SUFFIX = ".gguf"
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
_MERGE = "Of a LoRA adapter, save `model.merge_and_unload()` and its tokenizer first."


def export_gguf(name: str, out: storage.Location) -> None:
    """Write a checkpoint, or a model fine-tuned from one, in the precision that it was saved in."""
    if not str(out).lower().endswith(_SUFFIX):
        raise MorphtokError(
            f"{storage.redact(out)}: with --model, --out is a file whose name ends in {_SUFFIX}."
        )
    with model_source(name, _MERGE) as source:
        files = (path for path in Path(source).glob("*") if path.suffix.lower() != _SUFFIX)
        refuse_overlap({"--model": [source, *files]}, [out])
        _check_shape(source, AutoConfig.from_pretrained(source, trust_remote_code=False))
        tokenizer = GgufTokenizer(source)
        model = _load_whole(source)

    writer = gguf.GGUFWriter(None, gguf.MODEL_ARCH_NAMES[gguf.MODEL_ARCH.LLAMA])
    writer.add_name(Path(storage.redact(out)).stem)
    if (notice := Path(source, "NOTICE")).is_file():
        writer.add_description(notice.read_text("utf-8", "replace"))
    writer.add_file_type(_FILE_TYPES[model.dtype])
    _write_shape(writer, model.config)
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


def _check_shape(source: str, config: Any) -> None:
    odd = [key for key, plain in _PLAIN_LLAMA.items() if getattr(config, key, None) != plain]
    if odd or config.rope_parameters["rope_type"] != "default":
        key = odd[0] if odd else "rope_parameters"
        raise MorphtokError(
            f"{source}: is not a Llama like those of `pretrain`: its {key} is "
            f"{getattr(config, key)}. Convert it with llama.cpp's convert_hf_to_gguf.py."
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
