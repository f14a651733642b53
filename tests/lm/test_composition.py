import shutil

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM

from morphtok_core import MorphtokError, Tokenizer
from morphtok_core.lm.checkpoints import load_weights
from morphtok_core.lm.composition import Composition, token_parts
from morphtok_core.lm.pretraining import pretrain
from morphtok_core.lm.ranks import Rank
from morphtok_core.lm.trainer import Trainer
from morphtok_core.lm.training_log import read_log

ALONE = Rank(0, 1, torch.device("cpu"))


def weights(run):
    return load_file(run / "final" / "model.safetensors")


@pytest.fixture(scope="module")
def composed(recipe, tmp_path_factory):
    return pretrain(recipe(tmp_path_factory.mktemp("composed"), compose=True)).parent


def test_forms_of_a_word_share_their_parts(outputs):
    tokenizer = Tokenizer.load(outputs["portable"])
    parts = token_parts(tokenizer)
    lower, capital = (set(parts[token]) for (token,) in map(tokenizer.encode, (" the", " The")))
    assert lower == {"text the", "space", "first the", "last e", "last he", "last the"}
    assert (capital, parts[tokenizer.eos_id]) == (lower | {"capital"}, [])


@pytest.mark.parametrize("name", ["word", "word-compact", "bpe", "portable", "huggingface"])
def test_the_sum_and_its_gradient_are_those_of_the_formula(outputs, name):
    tokenizer = Tokenizer.load(outputs[name])
    embeddings = torch.randn(tokenizer.vocab_size, 4, requires_grad=True)
    composition = Composition(embeddings, tokenizer, 1)
    own, parts = (vectors.clone().requires_grad_() for vectors in composition.vectors.values())
    tokens, numbers = composition.state()["pairs"].T
    counts = torch.tensor([1 + len(listed) for listed in token_parts(tokenizer)])
    expected = own.index_add(0, tokens, parts[numbers]) / counts.sqrt()[:, None]
    assert counts.max() > 2
    assert torch.allclose(embeddings, expected, atol=1e-5)

    for summed in (embeddings, expected):
        summed.sin().sum().backward()
    composition.pass_gradient()
    for found, wanted in zip(composition.vectors.values(), (own, parts), strict=True):
        assert torch.allclose(found.grad, wanted.grad, atol=1e-4, rtol=1e-4)


def test_a_checkpoint_is_a_stock_llama_with_the_trainer_s_logits(
    composed, trained, recipe, outputs
):
    shapes = [{name: t.shape for name, t in weights(run).items()} for run in (composed, trained)]
    assert shapes[0] == shapes[1]
    trainer = Trainer(recipe("unused", compose=True), Tokenizer.load(outputs["word"]), ALONE)
    load_weights(composed / "final", trainer)  # It sums the saved vectors anew.
    ids, stock = (
        torch.arange(400, 440)[None],
        AutoModelForCausalLM.from_pretrained(composed / "final"),
    )
    assert torch.allclose(trainer.model(ids).logits, stock(ids).logits, atol=1e-5)
    assert read_log(composed)[-1]["bits_per_byte"] != read_log(trained)[-1]["bits_per_byte"]


def test_a_resumed_run_matches_an_unbroken_one(composed, trained, recipe, tmp_path):
    run = shutil.copytree(composed, tmp_path / "run", ignore=shutil.ignore_patterns("final"))
    for folder, compose in ((run, False), (trained, True)):
        with pytest.raises(MorphtokError, match="compose was"):
            pretrain(recipe(folder, compose=compose))
    pretrain(recipe(run, compose=True))
    assert all(map(torch.equal, weights(run).values(), weights(composed).values()))


def test_a_run_starts_from_a_checkpoint_of_either_kind(composed, trained, recipe, tmp_path):
    slim = shutil.copytree(composed, tmp_path / "slim", ignore=shutil.ignore_patterns("compos*"))
    for start in (composed, trained, slim):
        losses = []
        for compose in (False, True):
            out = tmp_path / f"{start.name}-{compose}"
            pretrain(recipe(out, start_from=str(start), compose=compose, tokens=1000))
            losses.append(read_log(out)[0]["loss"])
        assert losses[0] == pytest.approx(losses[1], rel=1e-5)
        assert losses[0] < read_log(start)[0]["loss"] - 0.3
