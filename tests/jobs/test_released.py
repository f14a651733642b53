"""What each release stored still opens whole, and programs written against it still work."""

import json
import runpy
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from transformers import AutoModelForCausalLM, AutoTokenizer, dynamic_module_utils

from morphtok_core import MorphtokError, Tokenizer
from morphtok_core.lm.training_log import read_log
from morphtok_core.sample import write_sample
from morphtok_core.shards.manifest import read_manifest
from morphtok_core.shards.reader import ShardReader
from morphtok_core.tokenizer.standalone import StandaloneTokenizer
from morphtok_jobs.count.counts import read_counts

ROOT = Path(__file__).parents[2]
RELEASES = sorted((ROOT / "tests" / "released").iterdir())


def each(key):
    """Run a test on each release, with each name that its expected.json has under `key`."""
    cases = [
        pytest.param(folder, name, id=f"{folder.name}-{name}")
        for folder in RELEASES
        for name in json.loads((folder / "expected.json").read_bytes())[key]
    ]
    return pytest.mark.parametrize(("release", "name"), cases)


@pytest.fixture
def stored(release, tmp_path):
    return shutil.copytree(release, tmp_path / "stored")


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def expected(stored):
    return json.loads((stored / "expected.json").read_bytes())


@pytest.fixture
def resume(stored, expected, morphtok, tmp_path):
    """Finish a stored run on stored outputs, and return all its losses."""

    def finish(run, outputs, *flags):
        config = tmp_path / "recipe.toml"
        config.write_text("".join(f"{k} = {value}\n" for k, value in expected["recipe"].items()))
        places = [f"--data={stored / name}" for name in outputs] + ["--out", stored / run]
        assert "Resuming from" in morphtok("pretrain", "--config", config, *flags, *places).stderr
        return [entry["loss"] for entry in read_log(stored / run)]

    return finish


@each("ids")
def test_a_tokenizer_gives_its_ids(stored, expected, name):
    tokenizer = Tokenizer.load(stored / name)
    readable = tokenizer if tokenizer.encoding.stock else StandaloneTokenizer(tokenizer.to_files())
    for text, ids in zip(expected["texts"], expected["ids"][name], strict=True):
        assert tokenizer.encode(text) == readable.encode(text) == ids
        assert tokenizer.decode(ids) == text


@each("text_bytes")
def test_shards_verify_and_their_text_encodes_to_them(stored, expected, name, morphtok, decoded):
    out = stored / name
    assert morphtok("verify", out).code == 0
    texts = decoded(out)
    assert len("".join(texts).encode()) == expected["text_bytes"][name]
    manifest = read_manifest(out)
    (shard,) = manifest.train.shards
    ids, _ = Tokenizer.load(out).encode_batch(texts, add_eos=True)
    assert ids.tolist() == ShardReader(out, manifest, shard).ids(0, shard.tokens).tolist()


def test_the_same_command_writes_the_same_shards(stored, morphtok, shard_bytes, tmp_path):
    write_sample(tmp_path)
    flags = ["--index", stored / "index", "--vocab-size", 700, "--val-fraction", 0.15]
    assert (
        morphtok("run", "--input", tmp_path / "oscar", "--out", tmp_path / "out", *flags).code == 0
    )
    assert shard_bytes(tmp_path / "out") == shard_bytes(stored / "morph")


@each("text_bytes")
def test_an_output_can_be_followed(stored, name, morphtok, decoded, tmp_path):
    texts = [*decoded(stored / name), *decoded(stored / name, "val"), "a new page"]
    (tmp_path / "in.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    places = ["--input", tmp_path / "in.jsonl", "--after", stored / name, "--out", tmp_path / "out"]
    assert morphtok("shards", *places).code == 0
    assert decoded(tmp_path / "out") == ["a new page"]


def test_an_index_explains_its_words(stored, morphtok):
    printed = morphtok("segment", "--index", stored / "index", "--explain", "casitas").stdout
    assert printed.startswith("cas ##it ##a ##s\n")
    assert "casa, noun" in printed


def test_counts_hold_their_tables_and_give_a_report(stored, expected, morphtok):
    folder = stored / "morph" / "counts"
    counts = read_counts(str(folder))
    assert counts.total.train_bytes == expected["text_bytes"]["morph"]
    assert {
        path: len(pq.read_table(folder / path)) for path in counts.tables.rows
    } == counts.tables.rows
    assert counts.tables.top(str(folder), "words", 1)["word"].to_pylist() == ["y"]
    assert morphtok("report", stored / "morph").code == 0
    assert "<svg" in (stored / "morph" / "report.html").read_text("utf-8")


def test_a_store_rolls_back_and_takes_a_new_version(stored, expected, morphtok, tmp_path):
    store = stored / "store"
    assert morphtok("rebuild", "--out", store, "--roll-back").code == 0
    before = Tokenizer.load(store)
    assert [before.encode(text) for text in expected["texts"]] == expected["ids"]["word"]

    flags = ["--input", write_sample(tmp_path)["en"], "--kind", "word", "--vocab-size", 800]
    rebuilt = morphtok("rebuild", "--out", store, "--val-fraction", 0.15, *flags)
    assert rebuilt.code == 0
    assert f"On the held-out text of {before.hash}" in rebuilt.stdout
    assert len(morphtok("rebuild", "--out", store, "--list").stdout.splitlines()) == 1 + 3


def test_training_resumes_from_a_checkpoint(expected, resume):
    assert resume("training", ["word"]) == pytest.approx(expected["losses"], rel=1e-4)


def test_a_checkpoint_loads_through_the_code_that_it_carries(
    release, stored, expected, monkeypatch
):
    monkeypatch.setattr(dynamic_module_utils, "HF_MODULES_CACHE", str(stored / "modules"))
    (checkpoint,) = (stored / "training").glob("step-*")
    tokenizer = AutoTokenizer.from_pretrained(checkpoint, trust_remote_code=True)
    plain = {} if release.name == "0.1.0" else {"split_special_tokens": True}
    assert tokenizer(expected["texts"], **plain).input_ids == expected["ids"]["word"]
    assert tokenizer.batch_decode(expected["ids"]["word"]) == expected["texts"]
    assert AutoModelForCausalLM.from_pretrained(checkpoint).config.vocab_size == len(tokenizer)


@pytest.mark.parametrize("release", RELEASES[1:], ids=lambda folder: folder.name)
def test_a_mix_is_written_again_and_its_checkpoint_resumes(
    stored, expected, morphtok, shard_bytes, resume, tmp_path
):
    write_sample(tmp_path)
    inputs = ["--input", tmp_path / "oscar", "--input", tmp_path / "fineweb-edu"]
    flags = ["--share=3", "--share=7", "--deduplicate", "--val-fraction=0.15"]
    flags += ["--tokenizer", stored / "portable", "--out", tmp_path / "out"]
    assert morphtok("shards", *inputs, *flags).code == 0
    assert shard_bytes(tmp_path / "out") == shard_bytes(stored / "portable")
    assert [share.asked for share in read_manifest(stored / "portable").shares] == [0.3, 0.7]

    checkpoint = next(stored.glob("training-portable/step-*"))
    tokenizer = AutoTokenizer.from_pretrained(checkpoint, split_special_tokens=True)
    assert tokenizer(expected["texts"]).input_ids == expected["ids"]["portable"]
    losses = resume("training-portable", ["portable"])
    assert losses == pytest.approx(expected["portable_losses"], rel=1e-4)


@pytest.mark.parametrize("release", RELEASES[2:], ids=lambda folder: folder.name)
def test_a_composed_run_on_two_crawls_resumes(expected, resume):
    losses = resume("training-composed", ["first-crawl", "second-crawl"], "--compose")
    assert losses == pytest.approx(expected["composed_losses"], rel=1e-4)


@pytest.mark.parametrize("release", RELEASES[2:], ids=lambda folder: folder.name)
def test_a_crawl_lists_what_it_left_out_and_its_bands_find_near_copies(
    stored, morphtok, decoded, tmp_path
):
    listed = morphtok("inspect", stored / "second-crawl", "--left-out", "--json").stdout
    assert [row["record"] for row in map(json.loads, listed.splitlines())] == [0, 1, 2, 3, 7]
    texts = [f"{text} Share this." for text in decoded(stored / "first-crawl")] + ["a new page"]
    (tmp_path / "in.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    flags = ["--after", stored / "first-crawl", "--near-duplicates", "--out", tmp_path / "out"]
    assert morphtok("shards", "--input", tmp_path / "in.jsonl", *flags).code == 0
    assert decoded(tmp_path / "out") == ["a new page"]


@pytest.mark.parametrize("release", RELEASES[2:], ids=lambda folder: folder.name)
def test_an_index_of_two_languages_gives_its_cuts(stored, expected, morphtok):
    printed = morphtok("segment", "--index", stored / "mixture", *expected["mixture"]).stdout
    assert printed.splitlines() == [" ##".join(pieces) for pieces in expected["mixture"].values()]


def test_every_command_flag_key_and_argument_is_still_there(stored):
    surface = runpy.run_path(str(ROOT / "scripts" / "release" / "list_surface.py"))["surface"]()
    released = (stored / "surface.txt").read_text().splitlines()
    assert "morphtok run --input" in released
    assert [fact for fact in released if fact not in surface] == []


@pytest.mark.parametrize(
    ("file", "opens"),
    [
        ("word/tokenizer/morphtok.json", lambda stored: Tokenizer.load(stored / "word")),
        ("word/manifest.json", lambda stored: read_manifest(stored / "word")),
        ("word/counts/counts.json", lambda stored: read_counts(str(stored / "word" / "counts"))),
        ("store/latest", lambda stored: Tokenizer.load(stored / "store")),
    ],
)
def test_a_newer_format_is_refused(stored, file, opens):
    path = stored / file
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"format_version": 999}))
    with pytest.raises(MorphtokError, match=r"format version 999.*Upgrade morphtok"):
        opens(stored)
