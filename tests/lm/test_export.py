import json
import os
import pickle
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import yaml
from transformers import AutoModelForCausalLM, AutoTokenizer, dynamic_module_utils

from morphtok_core import MorphtokError, Tokenizer
from morphtok_core.lm import tokenization_morphtok
from morphtok_core.lm.export import export_tokenizer
from morphtok_core.morphology.index import Entry, Index, Rule, cuts_of
from morphtok_core.sample import documents
from morphtok_core.shards.manifest import read_manifest
from morphtok_core.tokenizer.marked.encoding import MarkedEncoding
from morphtok_core.tokenizer.marked.model import Model
from morphtok_core.tokenizer.marked.vocabulary import Vocabulary, spelling_of

TEXTS = [
    "Las casitas de İstanbul , ¿VES? It 's  an e-mail.\r\n\tcafe\u0301 ▁ 🙂\0",
    "<|endoftext|>",
    "a <|pad|> <cap> <0x41> ##a <|user|>",
    " ",
    "",
    documents("en")[0],
]
RELEASED = Path(__file__).parents[1] / "released" / "0.1.0"
KINDS = ["morph", "word", "word-compact", "bpe"]

WITHOUT_MORPHTOK = """
import json, pickle, sys
sys.modules.update(dict.fromkeys(["morphtok_core", "numba", "pyarrow", "torch"]))
from transformers import AutoTokenizer
texts, results = json.load(sys.stdin), []
for folder in sys.argv[1:]:
    tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=True)
    tokenizer = pickle.loads(pickle.dumps(tokenizer))
    ids = tokenizer(texts, split_special_tokens=True).input_ids
    results.append([ids, [tokenizer.decode(row) for row in ids]])
json.dump(results, sys.stdout)
"""


@pytest.fixture(scope="module")
def tokenizers(outputs):
    index = Index.from_entries(
        [Entry("casa", cuts_of(["cas", "a"]), 1), Entry("casita", cuts_of(["cas", "it", "a"]), 1)],
        [Rule("number", "suffix", "-s", "", 1)],
        [],
        "Lexicon credits.",
    )
    loaded = {name: Tokenizer.load(outputs[name]) for name in KINDS[1:]}
    vocabulary = Vocabulary([spelling_of(p) for p in ("cas", "##it", "##a", "##s")], ["<|user|>"])
    morph = Model(vocabulary, loaded["word"].encoding.model.alphabet, index, False, False)
    return loaded | {"morph": Tokenizer(MarkedEncoding(morph))}


@pytest.fixture(scope="module")
def exported(tokenizers, tmp_path_factory):
    root = tmp_path_factory.mktemp("exported")
    for name, tokenizer in tokenizers.items():
        export_tokenizer(tokenizer, root / name)
    return root


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        cache = str(tmp_path_factory.mktemp("modules"))
        patch.setattr(dynamic_module_utils, "HF_MODULES_CACHE", cache)
        yield partial(AutoTokenizer.from_pretrained, trust_remote_code=True)


@pytest.mark.parametrize("kind", KINDS)
def test_the_ids_are_ours_also_after_saving(tokenizers, exported, load, tmp_path, kind):
    ours, loaded = tokenizers[kind], load(exported / kind)
    loaded.save_pretrained(tmp_path)
    for theirs in (loaded, load(tmp_path), pickle.loads(pickle.dumps(loaded))):
        ids = theirs(TEXTS, split_special_tokens=True).input_ids
        assert ids == [ours.encode(text) for text in TEXTS]
        assert [theirs.decode(row) for row in ids] == TEXTS
        assert len(theirs) == ours.vocab_size
        assert (theirs.eos_token_id, theirs.pad_token_id) == (ours.eos_id, ours.pad_id)
    assert Tokenizer.load(tmp_path).hash == ours.hash
    assert (tmp_path / "NOTICE").read_text() == (exported / kind / "NOTICE").read_text()


def test_old_and_new_folders_need_no_morphtok(exported, tmp_path):
    old = RELEASED / "training" / "step-000002"
    export_tokenizer(Tokenizer.load(old), renewed := shutil.copytree(old, tmp_path / "renewed"))
    folders = [*(exported / kind for kind in KINDS), old, renewed]
    command = [sys.executable, "-c", WITHOUT_MORPHTOK, *folders]
    environment = os.environ | {"HF_MODULES_CACHE": str(tmp_path)}
    done = subprocess.run(
        command, input=json.dumps(TEXTS), env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    expected = [[list(map(Tokenizer.load(folder).encode, TEXTS)), TEXTS] for folder in folders]
    assert json.loads(done.stdout) == expected


def test_padding_and_truncation(tokenizers, exported, load):
    ours, theirs = tokenizers["morph"], load(exported / "morph")
    texts = ["casa", "Casitas casitas"]
    short, long = map(ours.encode, texts)
    batch = theirs(texts, padding=True, truncation=True, max_length=4, return_tensors="pt")
    assert batch.input_ids.tolist() == [[*short, ours.pad_id, ours.pad_id], long[:4]]
    assert batch.attention_mask.tolist() == [[1, 1, 0, 0], [1, 1, 1, 1]]
    assert theirs.batch_decode(batch.input_ids, skip_special_tokens=True) == ["casa", "Casita"]
    left = theirs(texts, padding=True, padding_side="left").input_ids[0]
    assert left == [ours.pad_id] * (len(long) - 2) + short


def test_special_and_added_tokens_are_parsed(tokenizers, exported, load):
    ours, theirs = tokenizers["morph"], load(exported / "morph")
    theirs.add_tokens(["<tool>"])
    ids = theirs("<|user|>casa<tool>").input_ids
    assert ids == [3, *ours.encode("casa"), ours.vocab_size]
    assert theirs.decode(ids) == "<|user|>casa<tool>"


@pytest.mark.parametrize("kind", KINDS)
def test_a_text_can_be_ended_and_started_as_in_the_shards(
    tokenizers, exported, load, tmp_path, kind
):
    ours, theirs = tokenizers[kind], load(exported / kind)
    ids, eos = ours.encode("The water."), ours.eos_id
    assert theirs.encode("The water.") == ids
    assert theirs.encode("The water." + theirs.eos_token) == [*ids, eos]  # As TRL ends an example.
    assert theirs.decode([*ids, eos, 2, *ids], skip_special_tokens=True) == "The water." * 2
    assert theirs.bos_token_id == eos

    closing = load(exported / kind, add_eos_token=True)
    assert closing.encode("The water.") == [*ids, eos]
    assert closing.encode("The water.", truncation=True, max_length=2) == [ids[0], eos]
    assert closing.encode("The water.", add_special_tokens=False) == ids
    closing.add_bos_token = True
    closing.save_pretrained(tmp_path)
    assert load(tmp_path).encode("The water.") == [eos, *ids, eos]
    assert load(tmp_path, add_eos_token=False).encode("The water.") == [eos, *ids]


def test_a_folder_newer_than_the_installed_release_uses_its_own_code(
    tokenizers, exported, load, monkeypatch
):
    def refuse(files):
        raise MorphtokError("Upgrade morphtok.")

    monkeypatch.setattr(Tokenizer, "from_files", refuse)
    assert load(exported / "morph").encode("Casitas") == tokenizers["morph"].encode("Casitas")


def test_exporting_in_place_mends_an_old_checkpoint_and_rewrites_none_of_its_tokenizer(
    command, load, tmp_path
):
    folder = shutil.copytree(RELEASED / "training" / "step-000002", tmp_path / "old")
    read = [folder / name for name in Tokenizer.load(folder).to_files()]
    inodes = [path.stat().st_ino for path in read]
    assert len(load(folder).encode("<|endoftext|>")) > 1
    assert command("export", "--tokenizer", folder, "--out", folder)[0] == 0
    assert load(folder).encode("<|endoftext|>") == [load(folder).bos_token_id] == [0]
    assert [path.stat().st_ino for path in read] == inodes


@pytest.mark.parametrize("checkpoint", sorted(RELEASED.parent.glob("*/training*/step-000002")))
def test_exporting_in_place_keeps_what_the_user_changed(command, load, tmp_path, checkpoint):
    folder = shutil.copytree(checkpoint, tmp_path / "tuned")
    edited = load(folder)
    edited.add_tokens(["<tool>"])
    edited.chat_template = "{{ 'mine' }}"
    edited.save_pretrained(folder)
    (folder / "NOTICE").write_text("Mine.")
    code, _, stderr = command("export", "--tokenizer", folder, "--out", folder)
    assert (code, "kept its own NOTICE" in stderr, "later: <tool>" in stderr) == (0, True, True)
    again = load(folder)
    assert (again.chat_template, (folder / "NOTICE").read_text()) == ("{{ 'mine' }}", "Mine.")
    assert again.encode("<tool><|endoftext|>") == [len(edited) - 1, again.bos_token_id]
    assert Tokenizer.load(folder).hash == Tokenizer.load(checkpoint).hash
    for code_file in folder.glob("*.py"):
        assert code_file.read_bytes() == Path(tokenization_morphtok.__file__).read_bytes()


def test_an_edited_template_that_is_not_exported_is_named(command, tmp_path):
    out = shutil.copytree(RELEASED.parent / "0.2.0/portable", tmp_path / "out")
    assert command("export", "--tokenizer", out, "--out", tmp_path / "a")[2] == ""
    (out / "tokenizer/chat_template.jinja").write_text("{{ 'mine' }}")
    warnings = command("export", "--tokenizer", out, "--out", tmp_path / "b")[2]
    assert "chat_template.jinja differs from morphtok's own" in warnings


def test_edited_code_and_a_template_in_the_configuration_stay(tokenizers, exported, tmp_path):
    folder = shutil.copytree(exported / "word", tmp_path / "word")
    (folder / "tokenization_morphtok.py").write_text("# Mine.")
    export_tokenizer(tokenizers["word"], folder)
    assert (folder / "tokenization_morphtok.py").read_text() == "# Mine."

    folder = shutil.copytree(RELEASED.parent / "0.2.0/training-portable/step-000002", folder / "a")
    (folder / "chat_template.jinja").unlink()
    config = folder / "tokenizer_config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"chat_template": "mine"}))
    export_tokenizer(Tokenizer.load(folder), folder)
    assert AutoTokenizer.from_pretrained(folder).chat_template == "mine"


def test_a_checkpoint_loads_and_generates(trained, load):
    model = AutoModelForCausalLM.from_pretrained(trained / "final")
    tokenizer = load(trained / "final")
    prompt = tokenizer("The water", return_tensors="pt")
    (ids,) = model.generate(**prompt, min_new_tokens=5, max_new_tokens=5)
    text = tokenizer.decode(ids)
    assert text.startswith("The water") and len(text) > len("The water")


def test_nanotron_gets_several_outputs_by_their_tokens(command, outputs, later, tmp_path):
    both = [outputs["word"], later]
    flags = [word for out in both for word in ("--nanotron", out)]
    assert command("export", "--tokenizer", later, "--out", tmp_path, *flags)[0] == 0
    section = yaml.safe_load((tmp_path / "nanotron" / "data.yaml").read_text())
    dataset = section["data_stages"][0]["data"]["dataset"]
    assert dataset["dataset_folder"] == [str(out / "shards" / "train") for out in both]
    tokens = [read_manifest(out).train.tokens for out in both]
    assert dataset["dataset_weights"] == pytest.approx([n / sum(tokens) for n in tokens])


def test_nanotron_gets_the_name_and_size_that_the_shards_have(command, outputs, tmp_path):
    out, ours = outputs["word"], Tokenizer.load(outputs["word"])
    code, _, stderr = command("export", "--tokenizer", out, "--out", tmp_path, "--nanotron", out)
    assert (code, "that the shards are on S3" in stderr) == (0, True)
    section = yaml.safe_load((tmp_path / "nanotron" / "data.yaml").read_text())
    name = section["tokenizer"]["tokenizer_name_or_path"]
    train = out / "shards" / "train"
    assert section["data_stages"][0]["data"]["dataset"] == {
        "dataset_folder": [str(train)],
        "tokenizer_name": name,
        "vocab_size": ours.vocab_size,
        "token_size_in_bytes": 2,
        "use_old_brrr_dataloader": True,
    }
    assert next(train.glob("*.metadata")).read_text().startswith(f"{name}|2\n")

    folder = tmp_path / "nanotron" / name
    table = AutoTokenizer.from_pretrained(folder)
    assert (len(table), table.eos_token_id) == (ours.vocab_size, ours.eos_id)
    assert not list(folder.glob("*.py"))
    config = json.loads((folder / "tokenizer_config.json").read_bytes())
    assert config["tokenizer_class"] == "PreTrainedTokenizerFast"  # transformers 4 has it too.
    assert "unfit for encoding" in (folder / "README.md").read_text()
    with pytest.raises(Exception, match=r"Missing \[UNK\]"):
        table.encode("The water")

    (tmp_path / "nanotron" / "data.yaml").write_text("edited")
    code, _, stderr = command("export", "--tokenizer", out, "--out", tmp_path, "--nanotron", out)
    assert (code, "data.yaml: was edited" in stderr) == (1, True)
    assert (tmp_path / "nanotron" / "data.yaml").read_text() == "edited"


def test_mixing_tokenizers_is_refused(command, outputs, exported, tmp_path):
    export = ["export", "--tokenizer", outputs["word"]]
    assert command(*export, "--out", exported / "word")[0] == 0
    assert "holds another tokenizer" in command(*export, "--out", exported / "bpe")[2]
    assert (
        "was encoded with" in command(*export, "--out", tmp_path, "--nanotron", outputs["bpe"])[2]
    )
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "arguments",
    ["export --tokenizer a --out b", "pretrain --data a --out b", "score --model a --questions b"],
)
def test_without_the_train_extra_a_command_says_what_to_install(arguments):
    script = "import sys; sys.modules.update(torch=None, transformers=None, safetensors=None)\n"
    script += "from morphtok_jobs.cli import main; main()"
    command = [sys.executable, "-c", script, *arguments.split()]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert '".[train]"' in done.stderr
    assert "Traceback" not in done.stderr
