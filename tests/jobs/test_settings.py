import re
from pathlib import Path

import pytest

from morphtok_core.errors import MorphtokError
from morphtok_jobs.cli.config import load_settings
from morphtok_jobs.settings import Settings

TOML = 'input = "año"\nout = "out"\nkind = "word"\nvocab_size = 18000\nseed = 7\n'


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(content, **flags):
        Path("run.toml").write_bytes(content.encode() if isinstance(content, str) else content)
        return load_settings(Settings, "run.toml", flags)

    return load


def test_flags_win_and_paths_become_absolute(load, tmp_path):
    settings = load(TOML, vocab_size="all", seed="0", kind=None, input=())
    assert (settings.kind, settings.vocab_size, settings.seed) == ("word", "all", 0)
    assert settings.input == (str(tmp_path / "año"),)


@pytest.mark.parametrize(
    "saved",
    [
        TOML.replace("\n", "\r\n").encode("utf-8-sig"),
        TOML.encode("utf-16"),
        TOML.replace(" ", "\xa0"),
        TOML.replace("vocab_size", "Vocab-Size").replace("word", "Word"),
        TOML.replace('"año"', '["año"]').replace("18000", '"18000"'),
    ],
)
def test_a_file_means_the_same_however_it_was_saved(load, saved):
    assert load(saved) == load(TOML)


@pytest.mark.parametrize(
    ("more", "flags", "message"),
    [
        ("vocab_sise = 3", {}, "run.toml: unknown key 'vocab_sise'. Did you mean vocab_size?"),
        ("[spark]\nx = 1", {}, "unknown key 'spark'"),
        ("Seed = 3", {}, "seed is set twice"),
        ("shuffle = global", {}, "not valid TOML: Invalid value (at line 6"),
        ("val_fraction = 5", {}, "run.toml: val_fraction: must be less than 1, not 5"),
        ("", {"val_fraction": "nan"}, "--val-fraction: must be"),
        ("", {"shuffle": "yes"}, "--shuffle: must be 'global', 'split' or 'none', not 'yes'"),
        ("", {"vocab_size": "31.000"}, "--vocab-size: must be a whole number"),
        ("", {"weights": ("-1",)}, "--weight: must be greater than 0"),
        ("weights = [1, 2]", {}, "2 weight(s) for 1 input(s)"),
        ("", {"out": ""}, "--out: must name a path"),
    ],
)
def test_mistakes_are_named(load, more, flags, message):
    with pytest.raises(MorphtokError, match=re.escape(message)):
        load(TOML + more, **flags)


@pytest.mark.parametrize("value", ['"EN, es"', '["en", "es"]'])
def test_languages_have_one_spelling(load, value):
    assert load(f"{TOML}language = {value}").language == "es,en"


def test_a_missing_setting_names_its_flag(load):
    with pytest.raises(MorphtokError, match="--out is missing"):
        load("")


def test_every_key_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "settings.md").read_text()
    assert set(re.findall(r"^\| `([a-z_]+)` \|", page, re.MULTILINE)) == set(Settings.model_fields)
