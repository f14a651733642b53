import pytest

from morphtok_core import MorphtokError
from morphtok_core.storage.overlap import is_same, refuse_overlap


@pytest.fixture
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("out/shards/a.txt", "out/shards-2/a.txt", "data/a.txt", "disk/counts/a.txt"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text("a")
    (tmp_path / "snapshot").mkdir()
    links = {
        "to-out": "out",
        "to-file": "out/shards/a.txt",
        "twice": "out/shards/outward",
        "snapshot/a.txt": "../out/shards/a.txt",
        "out/shards/outward": "../../data/a.txt",
        "out/counts": "../disk/counts",
        "out/shards-2/back": "../shards/../shards-2/a.txt",
        "loop": "loop",
    }
    for link, target in links.items():
        (tmp_path / link).symlink_to(target)
    return tmp_path


@pytest.mark.parametrize(
    "read",
    [
        *["out/shards", "out/shards/a.txt", "data/../out/shards/a.txt", "to-out/shards/a.txt"],
        *["to-file", "twice", "snapshot", "out/shards/outward", "disk/counts/a.txt"],
        *["file://{}/out/shards/a.txt", "local://{}/out/shards/", "zip://b::{}/out/shards/a.txt"],
    ],
)
@pytest.mark.parametrize("out", ["out", "to-out", "file://{}/out"])
def test_a_file_that_would_be_replaced_is_refused_by_any_name(tree, read, out):
    replaced = [f"{out.format(tree)}/{name}" for name in ("shards", "counts", "absent")]
    with pytest.raises(MorphtokError, match=r"^--input .* would replace"):
        refuse_overlap({"--index": [None], "--input": ["data", read.format(tree)]}, replaced)


def test_neighbours_and_parents_are_allowed(tree):
    reads = ["out/shards-2/a.txt", "out/shards-2/back", "data/a.txt", "out", "loop", "absent"]
    refuse_overlap({"--input": reads}, ["out/shards", "absent"])
    assert is_same("to-out/shards", f"file://{tree}/out/shards/")
    assert not is_same("out/shards", "out/shards-2")


def test_remote_files_are_compared_by_url():
    with pytest.raises(MorphtokError, match="is inside s3://b/out/shards"):
        refuse_overlap({"--input": ["s3a://b/out/shards/a.txt"]}, ["s3://b/out/shards/"])
    refuse_overlap({"--input": ["s3://b/out/shards-2", "gs://b/out/shards"]}, ["s3://b/out/shards"])
