"""Real outputs of the English sample, and a model small enough to train in a second."""

import json

import pytest
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

from morphtok_core.lm.pretraining import pretrain
from morphtok_core.lm.recipe import Recipe
from morphtok_core.sample import write_sample
from morphtok_jobs.pipeline import run_pipeline
from morphtok_jobs.settings import Settings

MODEL = {"layers": 1, "width": 32, "mlp_width": 64, "heads": 2, "kv_heads": 1, "context": 64}
TRAINING = {"batch_size": 5, "tokens": 12 * 5 * 64, "checkpoint_every": 4, "validate_every": 4}


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    return write_sample(tmp_path_factory.mktemp("sample"))


@pytest.fixture(scope="session")
def run_settings(sample):
    return {
        "input": str(sample["en"]),
        "vocab_size": 800,
        "val_fraction": 0.15,
        "shard_tokens": 4000,
    }


@pytest.fixture(scope="session")
def hugging_face_folder(tmp_path_factory):
    """Bytes, with an end-of-text whose ID needs 32 bits and which it adds to every text."""
    names = [*sorted(pre_tokenizers.ByteLevel.alphabet()), *(f"<{n}>" for n in range(1 << 16))]
    tokenizer = Tokenizer(models.BPE({name: n for n, name in enumerate(names)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens([eos := "<|endoftext|>"])
    tokenizer.post_processor = processors.TemplateProcessing(f"$A {eos}", None, [(eos, len(names))])
    folder = tmp_path_factory.mktemp("hugging-face")
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(json.dumps({"eos_token": eos}))
    return folder


@pytest.fixture(scope="session")
def outputs(context, tmp_path_factory, sample, run_settings, hugging_face_folder):
    """Laid out as compare_tokenizers.py lays them out, so that its test needs no Spark."""
    root = tmp_path_factory.mktemp("outputs")
    variants = {"word": {}, "word-compact": {"compact": True}, "bpe": {"kind": "bpe"}}
    variants["mixed"] = {"input": [str(sample["en"]), str(sample["es"])], "shuffle": "none"}
    variants["portable"] = {"portable": True}
    variants["huggingface"] = {"tokenizer": str(hugging_face_folder)}
    folders = {name: root / name / "data" for name in variants}
    for name, settings in variants.items():
        settings = {"kind": "word", "out": str(folders[name])} | settings
        run_pipeline(Settings(**run_settings | settings))
    return folders


@pytest.fixture(scope="session")
def later(outputs, sample, run_settings, tmp_path_factory):
    """The Spanish sample, after the output `word`."""
    out = tmp_path_factory.mktemp("later")
    places = {"input": str(sample["es"]), "after": str(outputs["word"]), "out": str(out)}
    run_pipeline(Settings(**run_settings | places), shards_only=True)
    return out


@pytest.fixture(scope="session")
def recipe(outputs):
    def recipe(out, **changes):
        place = {"data": str(outputs["word"]), "out": str(out)}
        return Recipe(**MODEL | TRAINING | place | changes)

    return recipe


@pytest.fixture(scope="session")
def write_toml():
    def write(path, settings):
        path.write_text(
            "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
        )
        return path

    return write


@pytest.fixture(scope="session")
def trained(tmp_path_factory, recipe):
    """The folder of an unbroken run on one rank."""
    return pretrain(recipe(tmp_path_factory.mktemp("trained"))).parent


@pytest.fixture
def question_file(tmp_path):
    """Four questions in the hub's layout."""
    questions = [
        ("What do plants need?", ["light", "a zeppelin", "sand"], "ABC", "A"),
        ("Which is a liquid?", ["Stone", "Water"], "12", "2"),
        ("What does the Moon go round?", ["the Earth", "Mars", "xylophones", "it"], "ABCD", "A"),
        ("Ice melts when it is", ["cold.", "warm."], "AB", "B"),
    ]
    records = [
        {"id": f"q{n}", "question": stem, "answerKey": key}
        | {"choices": {"text": texts, "label": list(labels)}}
        for n, (stem, texts, labels, key) in enumerate(questions)
    ]
    path = tmp_path / "science.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path
