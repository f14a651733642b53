"""What would only hurt on a GPU, caught on a CPU by the calls that are made."""

from types import SimpleNamespace

import pytest
import torch

from morphtok_core.lm import loss, ranks
from morphtok_core.lm.recipe import Recipe
from morphtok_core.lm.trainer import Trainer, build_model

ALONE = ranks.Rank(0, 1, torch.device("cpu"))
SHAPE = {"layers": 1, "width": 32, "mlp_width": 32, "heads": 4, "kv_heads": 2, "context": 8}
WINDOWS = torch.arange(18).view(2, 9)


def recipe(**changes):
    return Recipe(data="a", out="b", batch_size=2, **SHAPE | changes)


def tokenizer(pad_id=1, names=()):
    return SimpleNamespace(vocab_size=200, eos_id=0, pad_id=pad_id, token_names=names)


def test_a_failed_rank_does_not_wait_for_the_others(monkeypatch):
    left = []
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setattr(ranks.dist, "init_process_group", lambda backend: None)
    monkeypatch.setattr(ranks.dist, "destroy_process_group", lambda: left.append(True))
    with pytest.raises(KeyError), ranks.join_ranks():
        raise KeyError
    assert not left
    with ranks.join_ranks():
        pass
    assert left


@pytest.mark.parametrize("compiled", [False, True])
def test_attention_gets_neither_grouped_heads_nor_a_mask(monkeypatch, compiled):
    calls, attend = [], torch.nn.functional.scaled_dot_product_attention

    def spy(query, key, value, attn_mask=None, is_causal=False, **options):
        calls.append((key.shape[1], value.shape[1], attn_mask is None, is_causal))
        return attend(query, key, value, attn_mask=attn_mask, is_causal=is_causal, **options)

    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", spy)
    # Traced as on a GPU, but with no code generated.
    monkeypatch.setattr(torch, "compile", lambda model: torch._dynamo.optimize("eager")(model))
    Trainer(recipe(compile=compiled, precision="fp32"), tokenizer(), ALONE).step(WINDOWS, 0.1)
    assert calls == [(4, 4, True, True)]


def test_the_trainers_attention_is_transformers_own():
    ours = Trainer(recipe(init_std=0.3), tokenizer(), ALONE).model
    theirs = build_model(recipe(init_std=0.3), tokenizer())
    assert torch.allclose(ours(WINDOWS).logits, theirs(WINDOWS).logits, atol=1e-5)


@pytest.mark.parametrize("gain", [1, 1000])  # With 1000, most chances are too small for a float.
def test_the_loss_in_blocks_is_transformers_own(monkeypatch, gain):
    monkeypatch.setattr(loss, "_BLOCK_LOGITS", 0)
    monkeypatch.setattr(loss, "_LEAST_ROWS", 5)
    results = []
    for in_blocks in (False, True):
        model = build_model(recipe(init_std=0.3), tokenizer())
        model.model.norm.weight.data *= gain
        (3 * (value := loss.WindowLoss(model, in_blocks)(WINDOWS))).backward()
        results.append([value, *(parameter.grad for parameter in model.parameters())])
    for theirs, ours in zip(*results, strict=True):
        assert (ours - theirs).norm() <= 1e-4 * theirs.norm()


@pytest.mark.parametrize(("changes", "spread"), [({}, 0.02), ({"init_std": 0.0416}, 0.0416)])
def test_weights_start_with_the_recipes_spread(changes, spread):
    weights = build_model(recipe(**changes), tokenizer()).lm_head.weight
    assert weights.std().item() == pytest.approx(spread, rel=0.05)


def test_end_of_text_is_learnt_when_it_also_pads():
    embeddings = build_model(recipe(), tokenizer(pad_id=0)).get_input_embeddings()
    embeddings(torch.tensor([0])).sum().backward()
    assert embeddings.weight.grad[0].all()


def test_generation_also_stops_at_the_end_of_a_chats_turn():
    chat = build_model(recipe(), tokenizer(names=["<|endoftext|>", "<|pad|>", "<|im_end|>"]))
    assert chat.generation_config.eos_token_id == [0, 2]
    assert build_model(recipe(), tokenizer()).generation_config.eos_token_id == 0
