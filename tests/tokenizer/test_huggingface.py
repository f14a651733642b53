"""Hugging Face tokenizers, each trained here, against the library that defines their IDs."""

import json
import pickle
import random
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
from morphtok_core.tokenizer.huggingface import library
from morphtok_core.tokenizer.sources import open_tokenizer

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


def variant(model, folder, **parts):
    """Return a copy of `model` with other parts, as the library's tokenizer and as ours."""
    copy = tokenizers.Tokenizer.from_str(model.to_str())
    for name, part in parts.items():
        setattr(copy, name, part)
    copy.add_tokens(["canción"])
    ours = open_tokenizer(save(copy, folder), "<end>")
    copy.encode_special_tokens = True
    return copy, ours


@pytest.mark.parametrize(
    ("normalizer", "engine"),
    [
        (normalizers.NFC(), "gigatoken"),
        (normalizers.Sequence([normalizers.NFKC()]), "gigatoken"),
        (normalizers.NFD(), "tokenizers"),  # It changes the added token too.
        (normalizers.Sequence([normalizers.NFC(), normalizers.Replace("qy", "k")]), "tokenizers"),
    ],
)
def test_a_normalizer_is_the_librarys(bpe, tmp_path, normalizer, engine):
    model, ours = variant(bpe, tmp_path, normalizer=normalizer)
    batch = ["la cancio\u0301n", "la canción", "q\u1df6\u0323 a\u07fd\u0334", "\u1100\u1161 ﬁqy"]
    assert rows(*ours.encode_batch(batch)) == [model.encode(text).ids for text in batch]
    assert ours.encoding.engine == engine


@pytest.mark.parametrize(
    ("kind", "parts"),
    [
        *((kind, {}) for kind in ("bpe", "like SmolLM", "unigram", "wordpiece")),
        ("bpe", {"normalizer": normalizers.Prepend("x"), "pre_tokenizer": None}),
        ("bpe", {"pre_tokenizer": pre_tokenizers.FixedLength(7)}),
        ("unigram", {"pre_tokenizer": pre_tokenizers.Metaspace(split=False)}),
    ],
)
def test_a_long_text_has_the_same_ids_in_parts(pairs, tmp_path, monkeypatch, kind, parts):
    monkeypatch.setattr(library, "_PART", 300)
    monkeypatch.setattr(library, "_CONTEXT", 128)
    model, ours = variant(pairs[kind][0], tmp_path, **parts)
    words = " ".join(sample.documents("es"))[:15_000].split(" ")
    chance = random.Random(0)
    text = "".join(word + chance.choice([" "] * 40 + PARTS) for word in words)
    assert ours.encode(text) == model.encode(text).ids
    batch = [text + "\u088f", " ".join(words)]  # gigatoken leaves that letter to the library.
    account = ours.encoding.account_for(batch, False, longest=3000)
    if not parts:
        assert rows(account.ids, account.offsets) == [model.encode(own).ids for own in batch]
    elif kind == "unigram":  # All of the text is one word to it.
        assert 1 in account.too_long


@pytest.mark.parametrize("fast", [True, False])
@pytest.mark.parametrize(
    ("kind", "parts", "lossy"),
    [
        ("bpe", {}, set()),
        ("like SmolLM", {}, {1, 3}),  # It lacks some of their bytes.
        ("unigram", {}, {1, 3}),
        ("wordpiece", {}, {1, 3}),
        ("bpe", {"normalizer": normalizers.Replace(tokenizers.Regex("[а-я]"), " ")}, {3}),
    ],
)
def test_lost_text_is_noticed(pairs, tmp_path, monkeypatch, kind, parts, lossy, fast):
    if not fast:
        monkeypatch.setitem(sys.modules, "gigatoken", None)
    model, ours = variant(pairs[kind][0], tmp_path, **parts)
    batch = ["La casa", "中 casa", "Ya está", "la маяк"]
    account = ours.encoding.account_for(batch, False)
    assert rows(account.ids, account.offsets) == [model.encode(text).ids for text in batch]
    assert account.lossy == lossy


def entry(content, special=False, **flags):
    return {"content": content, "special": special, "normalized": False, **flags}


@pytest.mark.slow
@pytest.mark.parametrize(
    "files",
    [
        {
            "tokenizer_config": {
                "added_tokens_decoder": {
                    "602": entry("</nota>", lstrip=True),
                    "601": entry("<nota>"),
                    "600": entry("<added>", rstrip=True),
                    "603": entry("<sep>", special=True),
                },
            },
            "added_tokens": {"ignored": 601},
        },
        {"added_tokens": {"</nota>": 602, "<nota>": 601, "<added>": 600}},
        {"tokenizer_config": {"pad_token": "[PAD]", "additional_special_tokens": ["<sep>"]}},
        {"special_tokens_map": {"pad_token": {"content": "[PAD]"}, "bos_token": "<sep>"}},
    ],
)
def test_tokens_from_the_other_files_are_those_of_transformers(bpe, tmp_path, files):
    from transformers import PreTrainedTokenizerFast

    save(bpe, tmp_path, **files)
    bpe.save(str(tmp_path / "tokenizer.json"))  # without padding
    ours = open_tokenizer(str(tmp_path), "<end>")
    theirs = PreTrainedTokenizerFast.from_pretrained(tmp_path, split_special_tokens=True)
    text = "El faro <nota>no va </nota> <added> desde <sep>"
    assert ours.vocab_size == len(theirs) > bpe.get_vocab_size()
    assert ours.token_names == theirs.convert_ids_to_tokens(range(len(theirs)))
    ours.save(tmp_path / "copy")
    ids = Tokenizer.load(tmp_path / "copy").encode_batch([text])[0]
    assert ids.tolist() == theirs.encode(text, add_special_tokens=False)


def test_files_that_add_nothing_leave_the_tokenizer_as_it_is(bpe, tmp_path):
    listed = {"1": entry("<end>", True, lstrip=True), "600": entry("<added>", normalized=True)}
    config = {"eos_token": "<end>", "added_tokens_decoder": listed}
    ours = open_tokenizer(save(bpe, tmp_path, tokenizer_config=config))
    assert ours.to_files()["tokenizer.json"] == (tmp_path / "tokenizer.json").read_bytes()


@pytest.mark.parametrize(
    ("listed", "cause"),
    [({"700": entry("<nota>")}, "<nota> is listed as 700, but would get the ID 601"), ([1], "")],
)
def test_added_tokens_that_do_not_fit_are_refused(bpe, tmp_path, listed, cause):
    with pytest.raises(MorphtokError, match=f"tokenizer_config.json.*{cause}"):
        open_tokenizer(save(bpe, tmp_path, tokenizer_config={"added_tokens_decoder": listed}))


@pytest.mark.parametrize(
    ("end", "template", "given", "warns"),
    [
        ("<|im_end|>", None, None, True),
        ("<end>", "{{ message + eos_token }}", None, True),
        ("<|im_end|>", "<|im_end|>", "<|im_end|>", False),
        ("<|endoftext|>", "<|im_end|>", None, False),
        ("<|endoftext|>", "{{ message + eos_token }}", None, False),
        ("<end>", None, None, False),
    ],
)
def test_an_end_of_turn_is_warned_of(bpe, tmp_path, caplog, end, template, given, warns):
    config = {"eos_token": end, "chat_template": template}
    config["extra_special_tokens"] = ["<|endoftext|>", "<|im_end|>"]
    ours = open_tokenizer(save(bpe, tmp_path, tokenizer_config=config), given)
    assert ours.token_names[ours.eos_id] == end
    assert bool(caplog.text) == ("--eos-token '<|endoftext|>'" in caplog.text) == warns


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
