"""Portable and Hugging Face tokenizers, from the shards to a model that other tools load."""

import json
import shutil
from pathlib import Path

import gguf
import pytest
import tokenizers
import yaml
from transformers import AutoModelForCausalLM, AutoTokenizer

from morphtok_core import MorphtokError, Tokenizer
from morphtok_core.lm.models import load_model, start_ids
from morphtok_core.lm.pretraining import pretrain
from morphtok_core.lm.training_log import read_log
from morphtok_core.shards.manifest import read_manifest
from morphtok_core.tokenizer.chat import in_plain_jinja

RELEASED = Path(__file__).parents[1] / "released" / "0.2.0"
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
    assert theirs.encode(TEXT, split_special_tokens=True) == ours.encode(TEXT)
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
        assert Tokenizer.load(folder).hash == Tokenizer.load(data).hash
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
    template = (checkpoint / "chat_template.jinja").read_text()
    assert fields["tokenizer.chat_template"] == in_plain_jinja(template) != template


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
    assert "did not write" in command(*export, hugging_face_folder)[2]
    assert command(*export, tmp_path)[0] == 0
    assert Tokenizer.load(tmp_path).hash == Tokenizer.load(outputs["huggingface"]).hash


def test_the_standard_files_encode_as_the_shards_whatever_the_source_stored(command, tmp_path):
    source = tokenizers.ByteLevelBPETokenizer(dropout=0.5)
    source.train_from_iterator([TEXT] * 2, 300, special_tokens=["<s>", "</s>"], show_progress=False)
    source.post_processor = tokenizers.processors.TemplateProcessing("<s> $A", None, [("<s>", 0)])
    source.enable_truncation(4)
    source.enable_padding(length=99)
    source.save(str(tmp_path / "tokenizer.json"))
    (tmp_path / "tokenizer_config.json").write_text('{"bos_token": "<s>", "eos_token": "</s>"}')
    out = tmp_path / "out"
    assert command("export", "--tokenizer", tmp_path, "--out", out)[0] == 0
    ids = Tokenizer.load(out).encode(TEXT)
    for folder in (out, tmp_path / "tuned"):
        theirs = AutoTokenizer.from_pretrained(folder)
        assert tokenizers.Tokenizer.from_file(f"{folder}/tokenizer.json").encode(TEXT).ids == ids
        assert (theirs.encode(TEXT), theirs.bos_token) == (ids, "</s>")
        assert start_ids(str(folder), theirs) == []
        theirs.save_pretrained(tmp_path / "tuned")


@pytest.mark.parametrize("name", ["hugging-face/tokenizer", "training-portable/step-000002"])
def test_a_released_folder_that_transformers_saved_again_gives_the_same_ids(name, tmp_path):
    folder = shutil.copytree(RELEASED / name, tmp_path / "saved")
    AutoTokenizer.from_pretrained(folder).save_pretrained(folder)
    assert Tokenizer.load(folder).encode(TEXT) == Tokenizer.load(RELEASED / name).encode(TEXT)


@pytest.mark.parametrize("part", ["normalizer", "model"])
def test_a_portable_folder_that_would_give_other_ids_is_still_refused(part, tmp_path):
    folder = shutil.copytree(RELEASED / "training-portable/step-000002", tmp_path / "saved")
    AutoTokenizer.from_pretrained(folder).save_pretrained(folder)
    layout = json.loads((folder / "tokenizer.json").read_bytes())
    if part == "model":
        layout["model"]["vocab"][-1][1] -= 1
    else:
        layout["normalizer"] = {"type": "Lowercase"}
    (folder / "tokenizer.json").write_text(json.dumps(layout))
    with pytest.raises(MorphtokError, match=r"damaged.*tokenizer\.json"):
        Tokenizer.load(folder)
