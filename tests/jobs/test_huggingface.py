"""A Hugging Face tokenizer, built here, through the whole job."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import tokenizers

from morphtok_core import MorphtokError, sample
from morphtok_core.shards.manifest import read_manifest
from morphtok_jobs.pipeline import run
from morphtok_jobs.shards.tokens import UNENCODABLE

END = "</s>"
TEXTS = [*sample.documents("es")[:20], f"Text that spells {END} stays text. 😀 中文"]
IN_ORDER = ("--shuffle", "none", "--val-fraction", 0)


def train(unused):
    """`unused` entries come first, so that with enough of them every ID needs 32 bits."""
    model = tokenizers.Tokenizer(tokenizers.models.BPE())
    model.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    model.decoder = tokenizers.decoders.ByteLevel()
    alphabet = tokenizers.pre_tokenizers.ByteLevel.alphabet()
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=600, initial_alphabet=alphabet, show_progress=False
    )
    model.train_from_iterator(TEXTS, trainer)
    content = json.loads(model.to_str())
    learnt = {name: unused + number for name, number in content["model"]["vocab"].items()}
    content["model"]["vocab"] = {f"<{number}>": number for number in range(unused)} | learnt
    model = tokenizers.Tokenizer.from_str(json.dumps(content))
    model.add_special_tokens([END])
    model.encode_special_tokens = True
    return model


@pytest.fixture
def places(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.jsonl").write_text("".join(json.dumps({"text": t}) + "\n" for t in TEXTS))
    return ("--input", "in.jsonl", "--out", "out", "--tokenizer", "tokenizer.json", *IN_ORDER)


@pytest.mark.parametrize(
    ("shard_format", "unused", "width"), [("datatrove", 0, 2), ("megatron", 1 << 16, 4)]
)
def test_the_shards_hold_the_librarys_ids(
    morphtok, places, tmp_path, monkeypatch, shard_format, unused, width
):
    model = train(unused)
    model.save("tokenizer.json")
    command = ("run", *places, "--eos-token", END, "--shard-format", shard_format)

    def interrupt(*_):
        raise MorphtokError("interrupted")

    with monkeypatch.context() as patch:
        patch.setattr(run, "write_manifest", interrupt)
        assert re.search("Encoded with (gigatoken|tokenizers)", morphtok(*command).stderr)
    outcome = morphtok(*command)
    assert outcome.code == 0 and "Resumed: 1 of 1" in outcome.stderr

    manifest = read_manifest("out")
    expected = [id for text in TEXTS for id in (*model.encode(text).ids, model.token_to_id(END))]
    assert manifest.token_bytes == width
    assert np.fromfile(f"out/{manifest.shards[0].path}", f"<u{width}").tolist() == expected
    assert "already finished" in morphtok(*command).stderr

    (tmp_path / "tokenizer.json").unlink()  # The output has its own copy.
    assert morphtok("verify", "out").code == morphtok("report", "out").code == 0
    shown = morphtok("inspect", "out", "--json", "--count", 100).stdout.splitlines()
    assert [json.loads(line)["text"] for line in shown] == TEXTS
    report = json.loads((tmp_path / "out" / "report.json").read_text())
    assert report["tokenizer"]["vocab_size"] == model.get_vocab_size()


def write_letters(model, texts):
    """Save a tokenizer of `a` and `b`, and an input."""
    tokenizer = tokenizers.Tokenizer(model)
    tokenizer.add_special_tokens([END])
    tokenizer.save("tokenizer.json")
    Path("in.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))


UNIGRAM = tokenizers.models.Unigram([("a", -1.0), ("b", -1.0)])  # It has no unknown token.


def test_dropped_text_is_counted_and_the_separator_is_named(morphtok, places):
    write_letters(tokenizers.models.BPE({"a": 0, "b": 1}, []), ["ab", "маяк", "ba", "a€b"])
    estimated = morphtok("shards", *places, "--eos-token", END, "--dry-run")
    assert "loses text of 2 documents in the sample" in estimated.stderr
    outcome = morphtok("shards", *places, "--eos-token", END)
    assert re.search(r"dropped text.* in 2 documents, first at \S*in.jsonl, line 2", outcome.stderr)
    assert "0 skipped, 2 with text that the tokenizer lost" in outcome.stdout
    assert f"Separator   {END} (ID 2)" in outcome.stdout
    assert read_manifest("out").records.lossy == 2


@pytest.mark.parametrize("flags", [(), ("--share", 1)])
def test_a_document_that_cannot_be_encoded_is_a_bad_record(morphtok, places, flags):
    write_letters(UNIGRAM, ["ab", "a€b", "ba"])
    outcome = morphtok("shards", *places, "--eos-token", END, *flags)
    assert outcome.code == 0, outcome.stderr
    manifest = read_manifest("out")
    assert [(r.line, r.reason) for r in manifest.records.skipped_records] == [(2, UNENCODABLE)]
    assert np.fromfile(f"out/{manifest.shards[0].path}", "<u2").tolist() == [0, 1, 2, 1, 0, 2]
    assert morphtok("verify", "out").code == 0


def test_every_command_gets_past_a_document_that_cannot_be_encoded(morphtok, places):
    train(0).save("baseline.json")
    write_letters(tokenizers.models.Unigram([(c, -1.0) for c in "Ñab "]), ["Ñab ba", "a€b"])
    Path("in.jsonl").write_text("\n\n" + Path("in.jsonl").read_text())
    command = ("run", *places, "--eos-token", END, "--baseline", "baseline.json")
    assert morphtok(*command, "--dry-run").code == 0
    outcome = morphtok(*command)
    assert outcome.code == 0 and "in.jsonl, line 4" in outcome.stderr, outcome.stderr


def test_too_long_a_stretch_is_refused_by_its_line(morphtok, places):
    write_letters(UNIGRAM, ["ab", "ab" * 1_100_000])
    outcome = morphtok("shards", *places, "--eos-token", END)
    assert outcome.code == 1 and "in.jsonl, line 2: has over 2 MiB" in outcome.stderr


def test_mistakes_fail_before_anything_is_written(command, places, tmp_path):
    train(0).save("tokenizer.json")
    assert "with --eos-token" in command("shards", *places)[2]
    assert "is for a Hugging Face" in command("run", *places[:4], "--eos-token", END)[2]
    (tmp_path / "tokenizer.json").write_text("{")
    assert "is not a whole" in command("shards", *places)[2]
    assert not (tmp_path / "out").exists()
