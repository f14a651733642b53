import importlib.util
import runpy
from pathlib import Path

import pytest
from click.testing import CliRunner

from morphtok_core.lm.comparison import Trial, difference_rows, text_to_reach, tokenizer_rows
from morphtok_core.lm.training_log import read_log
from morphtok_core.shards.manifest import read_manifest
from morphtok_jobs.cli import morphtok

SCRIPT = Path(__file__).parents[2] / "scripts" / "experiments" / "compare_tokenizers.py"


@pytest.fixture
def compare(outputs, run_settings, recipe, write_toml, tmp_path):
    """Run the script on finished outputs, with its commands in this process."""
    spec = importlib.util.spec_from_file_location("compare_tokenizers", SCRIPT)
    script = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(script)
    script._morphtok = lambda *words, ranks=1: morphtok([*map(str, words)], standalone_mode=False)

    def compare(*options, **changes):
        settings = recipe("unused", checkpoint_every=1000, validate_every=1000, **changes)
        write_toml(tmp_path / "recipe.toml", settings.model_dump(exclude_none=True))
        arguments = ["--out", outputs["word"].parents[1], *options]
        arguments += ["--recipe", tmp_path / "recipe.toml"]
        arguments += ["--config", write_toml(tmp_path / "run.toml", run_settings)]
        return CliRunner().invoke(script.main, list(map(str, arguments)), catch_exceptions=False)

    return compare


def rows_of(table):
    header, _, *lines = ([c.strip() for c in line.split("|")[1:-1]] for line in table.splitlines())
    return [dict(zip(header, line, strict=True)) for line in lines]


def test_each_model_reads_the_same_text_once_and_is_kept(compare, outputs, question_file):
    root, tokenizers = outputs["word"].parents[1], ["word --compact", "bpe"]
    flags = [f"--tokenizer={name}" for name in tokenizers]
    assert compare(*flags, tokens=None).exit_code == 0
    first_log = read_log(root / "bpe" / "run")
    result = compare(*flags, "--seeds", "0,1", "--questions", question_file, tokens=None)
    assert read_log(root / "bpe" / "run") == first_log
    text = (root / "comparison.md").read_text()
    assert result.stdout.endswith(text)
    rows, (difference,) = map(rows_of, text.split("\n\n"))
    assert [row["tokenizer"] for row in rows] == tokenizers
    assert len({row["text, MB"] for row in rows}) == 1
    for name, row in zip(["word-compact", "bpe"], rows, strict=True):
        first, second = (read_log(root / name / run)[-1] for run in ("run", "run-1"))
        assert 0.9 < first["tokens"] / read_manifest(outputs[name]).train.tokens <= 1
        assert row["tokens"] == f"{first['tokens']:,}"
        bits = first["bits_per_byte"], second["bits_per_byte"]
        assert bits[0] != bits[1]
        assert row["bits per byte"].startswith(f"{sum(bits) / 2:.4f} ± ")
        assert "±" in row["science acc_norm"]
    assert [difference["against"], difference["tokenizer"]] == tokenizers
    assert (root / "comparison.png").read_bytes().startswith(b"\x89PNG")


def test_composed_models_stand_beside_plain_ones_and_have_their_leads(compare, tmp_path):
    assert (
        compare(
            "--tokenizer", "word --portable", "--compose", "--out", tmp_path / "all", tokens=None
        ).exit_code
        == 0
    )
    result = compare(
        "--tokenizer",
        "word --portable",
        "--compose",
        "--out",
        tmp_path / "half",
        "--weight",
        0.5,
        tokens=None,
    )
    assert "word --portable, composed" in result.stdout
    leads = runpy.run_path(str(SCRIPT.with_name("measure_leads.py")))["main"]
    arguments = [tmp_path / "half", tmp_path / "all", "--baseline", "word-portable"]
    rows = rows_of(CliRunner().invoke(leads, list(map(str, arguments))).stdout)
    assert [row["model"] for row in rows] == ["word-portable", "word-portable, composed"] * 2
    assert [row["text to catch up, times"] for row in rows[::2]] == ["1.00", "1.00"]
    assert rows[0]["bits per byte"] != rows[1]["bits per byte"]


def test_the_text_to_catch_up_follows_the_baselines_own_gains():
    curve = {100: 2.0, 400: 1.8, 800: 1.75}
    found = [text_to_reach(bits, curve) for bits in (2.1, 1.9, 1.8, 1.7)]
    assert found == pytest.approx([50, 200, 400, 1600])


def test_differences_are_paired_by_seed():
    def trials(flops, *bits):
        return [Trial(1, 1, 1, 1, flops, 1.0, value) for value in bits]

    given = {"old": trials(10, 1.0, 2.0, 3.0), "new": trials(15, 0.9, 1.8, 3.0)}
    assert tokenizer_rows(given)[0]["bits per byte"] == "2.0000 ± 1.0000"
    (row,) = difference_rows(given)
    assert list(row.values()) == ["new", "old", "-0.1000 ± 0.0577", "-5.0%", "2 of 3", "1.50"]


def test_a_comparison_that_cannot_be_fair_is_refused(compare):
    assert "remove `tokens`" in compare("--kind", "word", tokens=1000).stderr
    assert "twice or more" in compare("--tokenizer", "bpe", tokens=None).stderr
