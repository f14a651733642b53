"""Portable and Hugging Face tokenizers, from the shards to a model that other tools load."""

import shutil

import gguf
import pytest
import yaml
from transformers import AutoModelForCausalLM, AutoTokenizer

from morphtok_core import Tokenizer
from morphtok_core.lm.models import load_model
from morphtok_core.lm.pretraining import pretrain
from morphtok_core.lm.training_log import read_log
from morphtok_core.shards.manifest import read_manifest

TEXT = "The water isn’t <|endoftext|> here.\n\n¿Ñandú? 🙂"


@pytest.fixture(scope="module", params=["portable", "huggingface"])
def data(request, outputs):
    return outputs[request.param]


@pytest.fixture(scope="module")
def checkpoint(data, recipe, tmp_path_factory):
    settings = {"data": str(data), "tokens": 1, "validation_bytes": 100}
    return pretrain(recipe(tmp_path_factory.mktemp("stock"), **settings))


def test_a_checkpoint_has_a_fast_tokenizer_and_no_code(data, checkpoint):
    ours = Tokenizer.load(data)
    theirs = AutoTokenizer.from_pretrained(checkpoint, trust_remote_code=False)
    assert theirs.is_fast
    assert not [path for path in checkpoint.iterdir() if path.suffix in (".py", ".zip")]
    as_in_shards = {"add_special_tokens": False, "split_special_tokens": True}
    assert theirs.encode(TEXT, **as_in_shards) == ours.encode(TEXT)
    model = AutoModelForCausalLM.from_pretrained(checkpoint)
    assert (model.config.vocab_size, model.config.eos_token_id) == (
        len(theirs),
        theirs.eos_token_id,
    )
    assert Tokenizer.load(checkpoint).hash == ours.hash
    assert 0 < read_log(checkpoint.parent)[0]["bits_per_byte"] < 20


def test_score_encodes_as_the_shards_did_also_after_saving_again(
    data, checkpoint, command, question_file, tmp_path
):
    tuned = shutil.copytree(checkpoint, tmp_path / "tuned")
    AutoTokenizer.from_pretrained(tuned).save_pretrained(tuned)
    for folder in (checkpoint, tuned):
        assert load_model(str(folder)).encode(TEXT) == Tokenizer.load(data).encode(TEXT)
    assert command("score", "--model", checkpoint, "--questions", question_file)[0] == 0


@pytest.mark.parametrize("data", ["portable"], indirect=True)
def test_a_portable_checkpoint_becomes_a_gguf_that_can_chat(data, checkpoint, command, tmp_path):
    assert command("export", "--model", checkpoint.parent, "--out", tmp_path / "a.gguf")[0] == 0
    fields = {k: f.contents() for k, f in gguf.GGUFReader(tmp_path / "a.gguf").fields.items()}
    names = Tokenizer.load(data).token_names
    assert fields["tokenizer.ggml.tokens"] == names
    stops = [fields[f"tokenizer.ggml.{role}_token_id"] for role in ("eos", "eot")]
    assert [names[stop] for stop in stops] == ["<|endoftext|>", "<|im_end|>"]
    assert AutoModelForCausalLM.from_pretrained(checkpoint).generation_config.eos_token_id == stops
    assert fields["tokenizer.chat_template"] == (checkpoint / "chat_template.jinja").read_text()


def test_nanotron_gets_the_tokenizer_itself(data, command, tmp_path):
    ours = Tokenizer.load(data)
    for _ in range(2):
        assert command("export", "--tokenizer", data, "--out", tmp_path, "--nanotron", data)[0] == 0
    section = yaml.safe_load((tmp_path / "nanotron" / "data.yaml").read_text())
    dataset = section["data_stages"][0]["data"]["dataset"]
    assert dataset["token_size_in_bytes"] == (4 if ours.kind == "huggingface" else 2)
    assert dataset["tokenizer_name"] == read_manifest(data).tokenizer.name
    theirs = AutoTokenizer.from_pretrained(tmp_path / "nanotron" / dataset["tokenizer_name"])
    assert theirs.encode("The water", add_special_tokens=False) == ours.encode("The water")


def test_a_hugging_face_folder_is_exported_but_never_over_itself(
    hugging_face_folder, outputs, command, tmp_path
):
    export = ["export", "--tokenizer", hugging_face_folder, "--out"]
    assert "holds another tokenizer" in command(*export, hugging_face_folder)[2]
    assert command(*export, tmp_path)[0] == 0
    assert Tokenizer.load(tmp_path).hash == Tokenizer.load(outputs["huggingface"]).hash
