"""Hugging Face tokenizers, each trained here, against the library that defines their IDs."""

import json
import pickle
import sys
from itertools import pairwise

import httpx2
import huggingface_hub
import pyarrow as pa
import pytest
import tokenizers
from huggingface_hub import errors
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import decoders, models, normalizers, pre_tokenizers, processors, trainers

from morphtok_core import MorphtokError, Tokenizer, sample
from morphtok_core.tokenizer.opening import open_tokenizer

SPECIAL = {"special_tokens": ["<unk>", "<end>", "<pad>"], "vocab_size": 600, "show_progress": False}
PARTS = [
    *["casa", " the", "'s", "1999", "<end>", "<added>", "e\u0301", "中文", "\u088f", "\U00010947"],
    *" \n\t\0\x04😀²\ufeff\ufffd",
]
texts = st.lists(st.sampled_from(PARTS) | st.text(max_size=5), max_size=20).map("".join)


def train(kind):
    if kind == "unigram":
        model = tokenizers.Tokenizer(models.Unigram())
        model.pre_tokenizer, model.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
        trainer = trainers.UnigramTrainer(unk_token="<unk>", **SPECIAL)
    elif kind == "wordpiece":
        model = tokenizers.Tokenizer(models.WordPiece(unk_token="<unk>"))
        model.normalizer, model.decoder = normalizers.BertNormalizer(), decoders.WordPiece()
        model.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        trainer = trainers.WordPieceTrainer(**SPECIAL)
    else:
        model = tokenizers.Tokenizer(models.BPE())
        model.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        if kind == "like SmolLM":  # Single digits, and no token for some bytes.
            steps = [pre_tokenizers.Digits(individual_digits=True), model.pre_tokenizer]
            model.pre_tokenizer = pre_tokenizers.Sequence(steps)
        model.decoder = decoders.ByteLevel()
        alphabet = pre_tokenizers.ByteLevel.alphabet() if kind == "bpe" else []
        trainer = trainers.BpeTrainer(initial_alphabet=alphabet, **SPECIAL)
    model.train_from_iterator([*sample.documents("es"), *sample.documents("en")], trainer)
    model.add_tokens(["<added>"])
    return model


def save(model, folder, **files):
    """Save it with everything switched on that a corpus must not get."""
    copy = tokenizers.Tokenizer.from_str(model.to_str())
    copy.post_processor = processors.TemplateProcessing("$A <end>", special_tokens=[("<end>", 1)])
    copy.enable_truncation(8)
    copy.enable_padding(length=8)
    copy.save(str(folder / "tokenizer.json"))
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return str(folder)


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    """By kind, the library's tokenizer and ours."""
    found = {}
    for kind in ("bpe", "like SmolLM", "unigram", "wordpiece"):
        model = train(kind)
        folder = save(model, tmp_path_factory.mktemp("hf"), tokenizer_config={"eos_token": "<end>"})
        model.encode_special_tokens = True
        found[kind] = model, open_tokenizer(folder)
    return found


@pytest.fixture
def bpe(pairs):
    return pairs["bpe"][0]


def rows(ids, offsets):
    return [ids[start:end].tolist() for start, end in pairwise(offsets)]


@pytest.mark.parametrize("kind", ["bpe", "like SmolLM", "unigram", "wordpiece"])
@given(batch=st.lists(texts, max_size=5))
def test_the_ids_are_the_librarys(pairs, kind, batch):
    model, ours = pairs[kind]
    expected = [model.encode(text, add_special_tokens=False).ids for text in batch]
    assert [ours.encode(text) for text in batch] == expected
    assert rows(*ours.encode_batch(pa.array(["x", *batch], pa.string())[1:])) == expected
    assert rows(*ours.encode_batch(batch, add_eos=True)) == [[*ids, 1] for ids in expected]


def test_gigatoken_runs_only_where_it_can(pairs, monkeypatch):
    engines = [ours.encoding.engine for _, ours in pairs.values()]
    assert engines == ["gigatoken", "gigatoken", "tokenizers", "tokenizers"]
    monkeypatch.setitem(sys.modules, "gigatoken", None)
    assert pickle.loads(pickle.dumps(pairs["bpe"][1])).encoding.engine == "tokenizers"


def test_a_letter_that_only_gigatoken_knows_gets_the_librarys_ids(tmp_path):
    byte_level = pre_tokenizers.ByteLevel(add_prefix_space=False)
    names = [*sorted(byte_level.alphabet()), "'s", "<end>"]
    model = tokenizers.Tokenizer(models.BPE({n: i for i, n in enumerate(names)}, [("'", "s")]))
    model.pre_tokenizer = byte_level
    model.save(str(tmp_path / "mine.json"))
    ours, batch = open_tokenizer(str(tmp_path / "mine.json"), "<end>"), ["a's", "\u088f's", "b"]
    assert ours.encoding.engine == "gigatoken"
    assert rows(*ours.encode_batch(batch)) == [model.encode(text).ids for text in batch]


def test_text_that_spells_a_special_token_stays_text(pairs):
    ours = pairs["bpe"][1]
    ids, _ = ours.encode_batch(["a <end> b"])
    assert ours.eos_id not in ids
    assert ours.decode(ids) == "a <end> b"


def test_a_vocabulary_that_spells_its_own_end_of_text_is_warned_of(pairs, tmp_path, caplog):
    open_tokenizer(save(pairs["unigram"][0], tmp_path), "<end>")
    assert "encodes the text <end> as end-of-text" in caplog.text


def test_the_saved_copy_opens_alone(pairs, tmp_path):
    _, ours = pairs["wordpiece"]
    ours.save(tmp_path)
    for copy in (Tokenizer.load(tmp_path), open_tokenizer(str(tmp_path))):
        assert (copy.hash, copy.eos_id) == (ours.hash, 1)
        assert copy.decode(copy.encode("La CASA")) == "la casa"


@pytest.mark.parametrize(
    "files",
    [
        {"tokenizer_config": {"eos_token": {"content": "<pad>"}}, "config": {"eos_token_id": 1}},
        {"tokenizer_config": {"eos_token": None}, "special_tokens_map": {"eos_token": "<pad>"}},
        {"config": {"eos_token_id": 2}},
    ],
)
def test_end_of_text_comes_from_the_tokenizers_own_files(bpe, tmp_path, files):
    folder = save(bpe, tmp_path, **files)
    assert open_tokenizer(folder).eos_id == open_tokenizer(f"{folder}/tokenizer.json").eos_id == 2
    assert open_tokenizer(folder, "<end>").eos_id == 1


def test_end_of_text_is_never_guessed(bpe, tmp_path):
    folder = save(bpe, tmp_path, config={"eos_token_id": [1, 2]})
    with pytest.raises(MorphtokError, match=r"--eos-token.*<unk> <end> <pad>"):
        open_tokenizer(folder)
    with pytest.raises(MorphtokError, match="has no token '</s>'"):
        open_tokenizer(folder, "</s>")


def test_dropout_is_switched_off(bpe, tmp_path):
    content = json.loads(bpe.to_str())
    content["model"]["dropout"] = 0.9
    (tmp_path / "tokenizer.json").write_text(json.dumps(content), encoding="utf-16")
    text = "de la casa de los que " * 9
    assert open_tokenizer(str(tmp_path), "<end>").encode(text) == bpe.encode(text).ids


@pytest.mark.parametrize("name", ["tokenizer.json", "tokenizer_config.json"])
def test_a_damaged_file_is_named(bpe, tmp_path, name):
    save(bpe, tmp_path, tokenizer_config={"eos_token": "<end>"})
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:15])
    with pytest.raises(MorphtokError, match=name):
        open_tokenizer(str(tmp_path))


def test_a_name_is_fetched_from_the_hub(bpe, tmp_path, monkeypatch):
    folder = save(bpe, tmp_path, config={"eos_token_id": 1})
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda name, allow_patterns: folder)
    assert open_tokenizer("maker/model").hash == open_tokenizer(folder).hash


@pytest.mark.parametrize(
    ("error", "cause"),
    [(errors.GatedRepoError, "gated"), (errors.RepositoryNotFoundError, "Check the spelling")],
)
def test_a_refusal_by_the_hub_is_explained(error, cause, monkeypatch):
    def refuse(name, allow_patterns):
        request = httpx2.Request("GET", "http://127.0.0.1/")
        raise error("401", response=httpx2.Response(401, request=request))

    monkeypatch.setattr(huggingface_hub, "snapshot_download", refuse)
    with pytest.raises(MorphtokError, match=f"maker/model: .*{cause}"):
        open_tokenizer("maker/model")
