import json
import shutil
import sys
from pathlib import Path

import gguf
import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from tokenizers import (
    AddedToken,
    ByteLevelBPETokenizer,
    Regex,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
)
from tokenizers import Tokenizer as Backend
from transformers import LlamaConfig, LlamaForCausalLM, TokenizersBackend
from transformers.models.llama.modeling_llama import apply_rotary_pos_emb

RELEASED = Path(__file__).parents[1] / "released" / "0.1.0" / "training"
SPECIALS = ["<|endoftext|>", "<|unk|>", "<|im_start|>", "<|im_end|>"]
BYTES = [f"<0x{byte:02X}>" for byte in range(256)]
# Rounded to four decimals, as llama.cpp rounds them, "a" and "b" would beat "ab".
PIECES = {"a": -1 - 2**-15, "b": -1 - 2**-15, "ab": -2 - 2**-14, " ": -3.5, " a": -17.25}
ROWS = len(SPECIALS) + len(BYTES) + len(PIECES)


def unigram():
    entries = [*((name, 0.0) for name in SPECIALS + BYTES), *PIECES.items()]
    backend = Backend(models.Unigram(entries, unk_id=1, byte_fallback=True))
    backend.pre_tokenizer = pre_tokenizers.Split(Regex(r" ?\w+"), "isolated")
    backend.decoder = decoders.Sequence([decoders.ByteFallback(), decoders.Fuse()])
    backend.add_special_tokens(SPECIALS)
    return backend


def save(folder, backend=None, dtype=torch.float32, shard="1GB", added=(), **settings):
    shape = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2, "vocab_size": ROWS}
    shape |= {"num_attention_heads": 2, "num_key_value_heads": 1, "tie_word_embeddings": True}
    torch.manual_seed(0)
    model = LlamaForCausalLM(LlamaConfig(**shape | {"eos_token_id": 0} | settings)).to(dtype)
    model.save_pretrained(folder, max_shard_size=shard)
    tokenizer = TokenizersBackend(
        tokenizer_object=backend or unigram(), eos_token=SPECIALS[0], chat_template="{{ 'ñ' }}"
    )
    tokenizer.add_tokens(list(added))
    tokenizer.save_pretrained(folder)
    return model


@pytest.fixture
def export(command, tmp_path):
    def export():
        out = tmp_path / "model.gguf"
        assert command("export", "--model", tmp_path, "--out", out)[:2] == (0, f"{out}\n")
        reader = gguf.GGUFReader(out)
        fields = {k.removeprefix("tokenizer.ggml."): f.contents() for k, f in reader.fields.items()}
        return fields, {tensor.name: tensor for tensor in reader.tensors}

    return export


@pytest.fixture
def refusal(command, tmp_path):
    def refusal(model=tmp_path, out="model.gguf"):
        code, stdout, stderr = command("export", "--model", model, "--out", tmp_path / out)
        assert (code, stdout) == (1, "")
        assert not (tmp_path / "model.gguf").exists()
        return stderr

    return refusal


def values(tensor):
    return torch.tensor(np.array(gguf.dequantize(tensor.data, tensor.tensor_type)))


@pytest.mark.parametrize(
    ("dtype", "stored", "tied"),
    [(torch.float32, "F32", True), (torch.bfloat16, "BF16", False), (torch.float16, "F16", True)],
)
def test_weights_keep_their_values_and_precision(export, tmp_path, dtype, stored, tied):
    model = save(tmp_path, dtype=dtype, shard="4KB", tie_word_embeddings=tied).float()
    assert len(list(tmp_path.glob("*.safetensors"))) > 1
    fields, tensors = export()
    assert len(tensors) == 2 * 9 + 2 + (not tied)
    expected = {
        "token_embd" if tied else "output": model.lm_head,
        "blk.1.ffn_gate": model.model.layers[1].mlp.gate_proj,
        "blk.0.attn_v": model.model.layers[0].self_attn.v_proj,
    }
    for name, layer in expected.items():
        assert tensors[f"{name}.weight"].tensor_type.name == stored
        assert torch.equal(values(tensors[f"{name}.weight"]), layer.weight)
    assert tensors["output_norm.weight"].tensor_type.name == "F32"
    assert (fields["llama.attention.head_count_kv"], fields["llama.block_count"]) == (1, 2)


def test_rotating_neighbouring_rows_gives_the_models_attention(export, tmp_path):
    model = save(tmp_path).model
    tensors, states = export()[1], torch.randn(1, 5, 16)
    attention = model.layers[0].self_attn
    cos, sin = model.rotary_emb(states, torch.arange(5)[None])

    def heads(weights):
        return (states @ weights.T).view(1, 5, -1, 8).transpose(1, 2)

    def rotated(name):
        pairs = heads(values(tensors[name])).unflatten(-1, (4, 2)).contiguous()
        turned = torch.view_as_complex(pairs) * torch.complex(cos, sin)[..., :4]
        return torch.view_as_real(turned).flatten(-2)

    query, key = heads(attention.q_proj.weight), heads(attention.k_proj.weight)
    query, key = apply_rotary_pos_emb(query, key, cos, sin)
    scores = rotated("blk.0.attn_q.weight") @ rotated("blk.0.attn_k.weight").mT
    assert torch.allclose(scores, query @ key.mT, atol=1e-6)


def test_the_vocabulary_its_template_and_its_stops(export, tmp_path):
    save(tmp_path, added=["<tool>"], vocab_size=ROWS + 2, eos_token_id=[0, ROWS])
    fields, _ = export()
    assert fields["tokens"] == [*SPECIALS, *BYTES, *PIECES, "<tool>", f"[PAD{ROWS + 1}]"]
    types = [gguf.TokenType(kind).name for kind in fields["token_type"]]
    assert types == ["CONTROL"] * 4 + ["BYTE"] * 256 + ["NORMAL"] * 5 + ["USER_DEFINED", "UNUSED"]
    ids = [fields[f"{role}_token_id"] for role in ("bos", "unknown", "eos", "eot", "eom")]
    assert ids == [0, 1, 0, 3, ROWS]
    assert (fields["model"], fields["add_bos_token"]) == ("plamo2", False)
    assert fields["tokenizer.chat_template"] == "{{ 'ñ' }}"


def test_scores_survive_llama_cpps_rounding(export, tmp_path):
    save(tmp_path)
    rounded = [round(score * 1e4) for score in export()[0]["scores"]]
    (_,) = {whole / exact for whole, exact in zip(rounded[-5:], PIECES.values(), strict=True)}
    assert min(rounded[-5:]) > -10_000_000  # What it charges for an unknown character.
    assert max(rounded[:4]) < -20_000_000  # Below this, it never matches a token's text.


@pytest.mark.parametrize("split", ["gpt-2", "smollm"])
def test_a_byte_level_bpe_is_written_with_its_merges(export, tmp_path, split):
    bpe = ByteLevelBPETokenizer()
    bpe.train_from_iterator(["ab ab ab"], 259, show_progress=False, special_tokens=SPECIALS[:1])
    if split == "smollm":
        bpe.pre_tokenizer = pre_tokenizers.Sequence(
            [pre_tokenizers.Digits(True), bpe.pre_tokenizer]
        )
    save(tmp_path, bpe._tokenizer)
    fields, _ = export()
    assert (fields["model"], fields["pre"], fields["merges"]) == ("gpt2", split, ["a b", "Ġ ab"])


def test_a_tokenizer_that_needs_our_code_is_refused_with_the_fix(refusal):
    assert "morphtok run --portable" in refusal(RELEASED)


@pytest.mark.parametrize(
    ("part", "step"),
    [
        ("normalizer", normalizers.Lowercase()),
        ("pre_tokenizer", pre_tokenizers.Metaspace()),
        ("decoder", decoders.Metaspace()),
        (
            "model",
            models.WordLevel({name: n for n, name in enumerate(SPECIALS + BYTES)}, "<|unk|>"),
        ),
    ],
)
def test_a_tokenizer_that_llama_cpp_would_misread_is_refused(refusal, tmp_path, part, step):
    backend = unigram()
    setattr(backend, part, step)
    save(tmp_path, backend)
    assert "morphtok run --portable" in refusal()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"attention_bias": True}, "its attention_bias is True"),
        ({"dtype": torch.float64}, "Save `model.float()`"),
        ({"added": ["<tool>"]}, "resize_token_embeddings"),
    ],
)
def test_a_model_that_would_run_otherwise_is_refused(refusal, tmp_path, settings, message):
    save(tmp_path, **settings)
    assert message in refusal()


def test_a_model_that_is_not_whole_is_refused(refusal, tmp_path):
    assert "merge_and_unload" in refusal()
    save(tmp_path)
    weights, config = tmp_path / "model.safetensors", tmp_path / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"intermediate_size": 8}))
    assert "model.layers.0.mlp.down_proj.weight is missing, or has another shape" in refusal()
    save(tmp_path)
    save_file({k: v for k, v in load_file(weights).items() if k != "model.norm.weight"}, weights)
    assert "model.norm.weight is missing" in refusal()
    weights.write_bytes(weights.read_bytes()[:-9])
    assert "cannot be loaded" in refusal()


def test_no_file_of_the_model_is_replaced(refusal, tmp_path):
    save(tmp_path)
    assert "ends in .gguf" in refusal(out="model.safetensors")
    (tmp_path / "config.json").symlink_to(
        shutil.move(tmp_path / "config.json", tmp_path / "a.gguf")
    )
    assert "would replace" in refusal(out="a.gguf")


def test_only_a_gguf_is_replaced_and_never_in_silence(command, refusal, tmp_path):
    save(tmp_path)
    (tmp_path / "mine.gguf").write_text("Mine.")
    assert "is not a GGUF file" in refusal(out="mine.gguf")
    arguments = ("export", "--model", tmp_path, "--out", tmp_path / "a.gguf")
    assert ["be replaced" in command(*arguments)[2] for _ in range(2)] == [False, True]


def test_a_start_token_that_llama_cpp_would_not_add_is_warned_of(command, tmp_path):
    backend = unigram()
    backend.post_processor = processors.TemplateProcessing(
        f"{SPECIALS[0]} $A", None, [(SPECIALS[0], 0)]
    )
    save(tmp_path, backend)
    warnings = command("export", "--model", tmp_path, "--out", tmp_path / "a.gguf")[2]
    assert f"puts {SPECIALS[0]} before a text" in warnings


def test_an_added_token_that_llama_cpp_would_match_otherwise_is_warned_of(command, tmp_path):
    save(tmp_path, added=[AddedToken("the", single_word=True), "plain"], vocab_size=ROWS + 2)
    warnings = command("export", "--model", tmp_path, "--out", tmp_path / "a.gguf")[2]
    assert warnings.rstrip().endswith("text that holds the")


def test_a_model_and_a_tokenizer_are_exported_one_at_a_time(command, monkeypatch):
    for flags in ("", "--model a --tokenizer b", "--model a --nanotron b"):
        assert command("export", *flags.split(), "--out", "a.gguf")[0] == 2
    monkeypatch.setitem(sys.modules, "gguf", None)
    assert "needs gguf" in command("export", "--model", "a", "--out", "a.gguf")[2]
