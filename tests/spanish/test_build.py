"""The cache and the index folder, over a word list of two words."""

import json
import os
import subprocess
import sys

import pytest

from morphtok_core.errors import MorphtokError
from morphtok_core.languages.spanish import build
from morphtok_core.morphology.segmenter import segment


@pytest.fixture(autouse=True)
def builds(monkeypatch, tmp_path):
    """A list that grows by one with each build."""
    calls = []

    def word_list():
        calls.append(1)
        return {"casa": "casa", "casas": "casa"}

    monkeypatch.setattr(build, "read_simplemma", word_list)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return calls


def test_the_index_is_built_once(builds):
    assert build.load_index().hash == build.load_index().hash
    assert len(builds) == 1


def test_a_changed_lexicon_or_option_is_built_anew(builds, tmp_path):
    options = build.IndexOptions(lexicons=(str(tmp_path / "mine.tsv"),))
    for segmentation in ("cas-a", "ca-sa"):
        (tmp_path / "mine.tsv").write_text(f"casa\t\t{segmentation}")
        assert segment(build.load_index(options), "casa").pieces == segmentation.split("-")
    build.load_index(build.IndexOptions(oversegment=True))
    assert len(builds) == 3


def test_a_damaged_cache_is_rebuilt(builds, tmp_path):
    whole = build.load_index().hash
    (cuts,) = tmp_path.glob("cache/morphtok/*/index.cuts.npy")
    cuts.write_bytes(cuts.read_bytes()[:-1] + b"\x01")
    assert [build.load_index().hash, build.load_index().hash] == [whole, whole]
    assert len(builds) == 2


def test_a_cache_that_cannot_be_written_is_only_a_warning(tmp_path, capsys):
    (tmp_path / "cache").write_text("a file where the folder should be")
    assert segment(build.load_index(), "casas").pieces == ["casa", "s"]
    assert "not cached" in capsys.readouterr().err


def test_the_index_does_not_depend_on_the_order_of_sets():
    code = "from morphtok_core.languages.spanish import build as b; print(b.build_dictionary([], {}).index.hash)"
    hashes = {
        subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    }
    assert len(hashes) == 1


def test_a_users_index_is_written_and_used(command, tmp_path):
    (tmp_path / "mine.tsv").write_text("blorpear\tverb\tblorp-ear\n")
    code, counts, _ = command("index", "--lexicon", tmp_path / "mine.tsv", "--out", tmp_path / "i")
    assert code == 0
    assert "distinct forms" in counts
    assert command("segment", "--index", tmp_path / "i", "blorpeó")[1] == "blorp ##eó\n"
    assert "simplemma" in (tmp_path / "i" / "NOTICE").read_text("utf-8")


def test_an_index_is_not_written_among_other_files(command, tmp_path):
    (tmp_path / "thesis.tex").write_text("")
    code, _, message = command("index", "--out", tmp_path)
    assert (code, "holds other files" in message) == (1, True)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


def test_a_missing_or_newer_folder_is_refused(tmp_path):
    with pytest.raises(MorphtokError, match="not a complete index folder"):
        build.read_index(tmp_path / "i")
    build.load_dictionary().save(tmp_path / "i")
    (tmp_path / "i" / "morphtok-index.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(MorphtokError, match="newer"):
        build.read_index(tmp_path / "i")
