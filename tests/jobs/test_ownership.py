"""Which files are morphtok's, and the refusals that follow from it. No Spark is needed."""

import json
import shutil
from pathlib import Path

import pytest

from morphtok_core import MorphtokError, storage
from morphtok_jobs.output.folder import hold_output
from morphtok_jobs.output.ownership import Inventory
from morphtok_jobs.pipeline.guard import Guard
from morphtok_jobs.settings import Settings

RELEASED = Path(__file__).parents[1] / "released"
OUTPUTS = sorted(marker.parent for marker in RELEASED.glob("*/*/.morphtok"))
PAGE = b'{"text": "A page of mine."}\n'


def foreign(out):
    return Inventory(str(out)).foreign(path.name for path in out.iterdir())


@pytest.mark.parametrize("out", OUTPUTS, ids=lambda out: f"{out.parent.name}-{out.name}")
def test_all_that_a_release_wrote_is_ours(out):
    assert foreign(out) == []


@pytest.mark.parametrize("content", [None, b"", b"garbage"])
@pytest.mark.parametrize("name", ["manifest.json", "counts/counts.json"])
def test_an_output_is_ours_without_a_sound_listing(tmp_path, name, content):
    out = shutil.copytree(RELEASED / "0.2.0/portable", tmp_path / "out")
    (out / name).unlink()
    if content is not None:
        (out / name).write_bytes(content)
    assert foreign(out) == []


@pytest.mark.parametrize(
    "name",
    [
        "shards/train/000001.ds",
        "shards/train/000001.ds.origin",
        "tokenizer/chat_template.jinja",
        "tokenizer/tokenizer_config.json",
        "tokenizer/added_tokens.json",
        "tokenizer/NOTICE",
        "report.html",
    ],
)
def test_a_file_added_to_an_output_or_an_edited_template_is_not_ours(tmp_path, name):
    out = shutil.copytree(RELEASED / "0.2.0/portable", tmp_path / "out")
    (out / name).write_bytes(PAGE)
    assert foreign(out) == [name]


@pytest.mark.parametrize(
    ("name", "mine"),
    [
        ("run", "shards/raw.jsonl"),
        ("run", "shards/train/000000.bin"),
        ("run", "shards"),
        ("run", "manifest.json"),
        ("run", "report.json"),
        ("run", "_work/recipe.json"),
        ("vocab", "tokenizer/tokenizer.json"),
        ("vocab", "counts/coverage.json"),
        ("count", "counts/words/part-00000.parquet"),
        ("count", "_lease/contract.pdf"),
        ("rebuild", "counts/counts.json"),
    ],
)
def test_neither_the_marker_nor_overwrite_lets_a_file_be_replaced(command, tmp_path, name, mine):
    source, out = tmp_path / "in.jsonl", tmp_path / "out"
    for path in (source, out / mine, out / ".morphtok"):
        storage.write_bytes(path, PAGE)
    code, _, stderr = command(name, "--input", source, "--out", out, "--kind=word", "--overwrite")
    assert code == 1 and f"{out / mine} is in the way" in stderr
    assert storage.list_files(out) == {".morphtok": len(PAGE), mine: len(PAGE)}


def test_the_shards_of_an_interrupted_first_release_are_cleared(tmp_path):
    storage.write_bytes(tmp_path / "_work/recipe.json", b'{"morphtok": "0.1.0"}')
    for name in ("000000.ds", "mine.ds"):
        storage.write_bytes(tmp_path / "shards/train" / name, b"ids")
    with hold_output(tmp_path):
        assert list(storage.list_files(tmp_path / "shards")) == ["train/mine.ds"]


@pytest.mark.parametrize(
    ("sources", "files"),
    [
        ([""], None),
        (["/*"], None),
        (["/**/*.jsonl"], None),
        (["/*.jsonl"], 1),
        (["/es/raw"], 1),
        (["", "/es/raw"], 2),
    ],
)
def test_input_in_the_output_is_read_or_refused(tmp_path, sources, files):
    for name in ("a.jsonl", "es/raw/more.jsonl", "es/README.md"):
        storage.write_bytes(tmp_path / "p [1]" / name, PAGE)
    (tmp_path / "link").symlink_to("p [1]/es")
    inputs = [f"{tmp_path}/p [1]{source}" for source in sources]
    for out in ["p [1]/es"] + ["link"] * ("**" not in sources[0]):  # That glob would read it.
        (tmp_path / out / ".morphtok").touch()
        guard = Guard(Settings(input=inputs, out=str(tmp_path / out), overwrite=True), [])
        if files:
            assert len(guard.plan().plan.files) == files
        else:
            with pytest.raises(MorphtokError, match=r"more\.jsonl is part of --input"):
                guard.plan()


def test_a_link_to_a_folder_of_the_input_is_refused_as_that_folder_is(tmp_path):
    for name in ("in/a.jsonl", "in/data/b.jsonl"):
        storage.write_bytes(tmp_path / name, PAGE)
    (out := tmp_path / "link").symlink_to("in/data")
    guard = Guard(Settings(input=str(tmp_path / "in"), out=str(out), overwrite=True), [])
    with pytest.raises(MorphtokError, match=r"b\.jsonl is part of --input"):
        guard.plan()


def test_an_output_whose_tokenizer_transformers_saved_again_is_intact(command, tmp_path):
    out = shutil.copytree(RELEASED / "0.2.0/portable", tmp_path / "out")
    model, config = (out / "tokenizer" / f"tokenizer{end}.json" for end in ("", "_config"))
    model.write_text(json.dumps(layout := json.loads(model.read_bytes()), indent=1))
    config.write_text(json.dumps(json.loads(config.read_bytes()) | {"model_max_length": 9}))
    assert command("verify", out)[0] == 0
    layout["model"]["vocab"][-1][1] -= 1
    model.write_text(json.dumps(layout))
    assert "tokenizer.json is damaged" in command("verify", out)[2]


def test_an_output_in_the_input_is_not_taken_for_input(folder):
    storage.write_bytes(f"{folder}/a.jsonl", PAGE)
    for name in storage.list_files(released := RELEASED / "0.2.0/portable"):
        storage.write_bytes(f"{folder}/out/{name}", (released / name).read_bytes())
    guard = Guard(Settings(input=folder, out=f"{folder}/out"), [])
    assert [file.path for file in guard.plan().plan.files] == ["a.jsonl"]
    storage.write_bytes(f"{folder}/out/counts/more.jsonl", PAGE)
    with pytest.raises(MorphtokError, match="would not be read"):
        guard.plan()


@pytest.mark.parametrize("mine", ["NOTICE", "index.json"])
def test_an_index_replaces_no_file_of_the_user(command, tmp_path, mine):
    (tmp_path / mine).write_bytes(PAGE)
    assert "holds other files" in command("index", "--out", tmp_path)[2]
    assert (tmp_path / mine).read_bytes() == PAGE


def test_another_output_in_the_input_is_listed_as_passed_over(tmp_path):
    for name in ("in/a.jsonl", "in/old/more.jsonl", "in/old/.morphtok"):
        storage.write_bytes(tmp_path / name, PAGE)
    guard = Guard(Settings(input=str(tmp_path / "in"), out=str(tmp_path / "out")), [])
    assert [url for url, _ in guard.plan().plan.passed_over] == [str(tmp_path / "in/old")]
