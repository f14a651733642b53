"""The cache and the index folder, over a lexicon of one word."""

import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest

from morphtok_core.errors import MorphtokError
from morphtok_core.languages import indexes
from morphtok_core.languages.indexes import load_dictionary
from morphtok_core.languages.spanish.build import LANGUAGE, build_dictionary
from morphtok_core.languages.spanish.lexicon import Lemma
from morphtok_core.morphology.dictionary import Dictionary
from morphtok_core.morphology.options import IndexOptions
from morphtok_core.morphology.segmenter import segment


@pytest.fixture(autouse=True)
def builds(monkeypatch, own_cache):
    """A list that grows by one with each build."""
    calls = []

    def build(options):
        calls.append(1)
        return build_dictionary([Lemma("casa", "noun")], {}, options)

    monkeypatch.setattr(indexes, "load_language", lambda code: replace(LANGUAGE, build=build))
    return calls


def test_the_index_is_built_once(builds):
    assert load_dictionary().index.hash == load_dictionary().index.hash
    assert len(builds) == 1


def test_a_changed_lexicon_or_option_is_built_anew(builds, tmp_path):
    options = IndexOptions(lexicons=(str(tmp_path / "mine.tsv"),))
    for segmentation in ("cas-a", "ca-sa"):
        (tmp_path / "mine.tsv").write_text(f"casa\t\t{segmentation}")
        index = load_dictionary("es", options).index
        assert segment(index, "casa").pieces == segmentation.split("-")
    load_dictionary("es", IndexOptions(oversegment=True))
    assert len(builds) == 3


def test_a_damaged_cache_is_rebuilt(builds, tmp_path):
    whole = load_dictionary().index.hash
    (cuts,) = tmp_path.glob("cache/morphtok/*/index.cuts.npy")
    cuts.write_bytes(cuts.read_bytes()[:-1] + b"\x01")
    assert [load_dictionary().index.hash, load_dictionary().index.hash] == [whole, whole]
    assert len(builds) == 2


def test_a_cache_that_cannot_be_written_is_only_a_warning(tmp_path, caplog):
    (tmp_path / "cache").write_text("a file where the folder should be")
    assert segment(load_dictionary().index, "casas").pieces == ["casa", "s"]
    assert "not cached" in caplog.text


def test_the_index_does_not_depend_on_the_order_of_sets():
    code = "from morphtok_core.languages.spanish.build import build_dictionary as build\n"
    code += "print(build([], {}).index.hash)"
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
        Dictionary.read(tmp_path / "i")
    load_dictionary().save(tmp_path / "i")
    (tmp_path / "i" / "morphtok-index.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(MorphtokError, match="newer"):
        Dictionary.read(tmp_path / "i")
