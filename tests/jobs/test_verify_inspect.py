import json
import shutil
from pathlib import Path

import pytest

from morphtok_core.shards.manifest import read_manifest, write_manifest
from morphtok_jobs.pipeline import run_pipeline
from morphtok_jobs.settings import Settings

SHARD = "shards/train/000001.ds"


@pytest.fixture(scope="module")
def original(context, write_pages, english_tokenizer, tmp_path_factory):
    root = tmp_path_factory.mktemp("original")
    write_pages(root / "in", files=2, each=100)
    places = {"input": root / "in", "out": root / "out", "tokenizer": english_tokenizer}
    places = {key: str(path) for key, path in places.items()}
    run_pipeline(Settings(**places, shard_tokens=2500, val_fraction=0.1), shards_only=True)
    return root / "out"


@pytest.fixture
def out(original, tmp_path):
    return shutil.copytree(original, tmp_path / "moved [1] ñ")


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("how", [(), ("--master", "local[2]")])
def test_a_moved_output_verifies_until_a_byte_flips(morphtok, out, how):
    assert "complete and intact" in morphtok("verify", out, *how).stdout
    flip(out / SHARD)
    assert f"{SHARD} is damaged" in morphtok("verify", out, *how).stderr


def test_every_file_is_covered(morphtok, out):
    paths = [*out.glob("shards/*/*"), out / "manifest.json"]
    paths += [out / path for path in read_manifest(out).tokenizer.checksums]
    assert len(paths) > 16
    for path in paths:
        flip(path)
        assert morphtok("verify", out).code == 1, path
        flip(path)
        path.rename(out / "aside")
        assert path.name in morphtok("verify", out).stderr
        (out / "aside").rename(path)
    assert morphtok("verify", out).code == 0


def test_an_extra_shard_fails(morphtok, out):
    shutil.copy(out / SHARD, out / "shards/train/old.ds")
    outcome = morphtok("verify", out)
    assert outcome.code == 1 and "old.ds is not in the manifest" in outcome.stderr


def test_records_that_do_not_add_up_fail(morphtok, out):
    manifest = read_manifest(out)
    manifest.records.read += 1
    write_manifest(out, manifest)
    assert "do not hold the records that were read" in morphtok("verify", out).stderr


def test_an_edited_manifest_fails(morphtok, out):
    text = (out / "manifest.json").read_text()
    (out / "manifest.json").write_text(text.replace('"seed": 0', '"seed": 1'))
    assert "edited" in morphtok("verify", out).stderr


def test_a_newer_manifest_asks_for_an_upgrade(morphtok, out):
    (out / "manifest.json").write_text('{"format_version": 2}')
    assert "Upgrade morphtok" in morphtok("verify", out).stderr


def test_inspect_names_the_record_of_every_document(morphtok, decoded, out):
    lines = morphtok("inspect", out, "--json", "--count", 1000).stdout.splitlines()
    documents = [json.loads(line) for line in lines]
    assert [document["text"] for document in documents] == decoded(out)
    for document in documents:
        source = Path(document["file"]).read_text().splitlines()
        assert json.loads(source[document["record"]])["text"] == document["text"]


def test_inspect_takes_a_shard_or_a_folder(morphtok, decoded, out):
    before = read_manifest(out).train.shards[0].documents
    shown = morphtok("inspect", out / SHARD, "--document", 2, "--count", 1).stdout
    assert shown.startswith(f"== {SHARD}, document 2: ")
    assert shown.splitlines()[1:] == [decoded(out)[before + 2], ""]
    assert morphtok("inspect", out, "--document", before + 2, "--count", 1).stdout == shown
    assert decoded(out, "val")[0] in morphtok("inspect", out / "shards/val").stdout


def test_inspect_explains_what_it_cannot_show(morphtok, save_word_tokenizer, out):
    assert "not 999" in morphtok("inspect", out, "--document", 999).stderr
    assert "no shard at" in morphtok("inspect", out / "shards/train/9.ds").stderr
    shutil.copytree(save_word_tokenizer(["the"]), out / "tokenizer", dirs_exist_ok=True)
    assert "which wrote the shards" in morphtok("inspect", out).stderr
