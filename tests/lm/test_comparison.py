import importlib.util
from pathlib import Path

import pytest
from click.testing import CliRunner

from morphtok_core.lm.training_log import read_log
from morphtok_core.shards.manifest import read_manifest
from morphtok_jobs.cli import morphtok

SCRIPT = Path(__file__).parents[2] / "scripts" / "compare_tokenizers.py"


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
        arguments = ["--kind", "word", "--out", outputs["word"].parents[1], *options]
        arguments += ["--recipe", tmp_path / "recipe.toml"]
        arguments += ["--config", write_toml(tmp_path / "run.toml", run_settings)]
        return CliRunner().invoke(script.main, list(map(str, arguments)), catch_exceptions=False)

    return compare


def test_each_model_reads_the_same_text_once(compare, outputs, question_file):
    assert compare("--questions", question_file, tokens=None).exit_code == 0
    table = (outputs["word"].parents[1] / "comparison.md").read_text().splitlines()
    header, _, *lines = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table)
    rows = {line[0]: dict(zip(header, line, strict=True)) for line in lines}
    assert list(rows) == ["word", "word-compact", "bpe"]
    assert len({row["text, MB"] for row in rows.values()}) == 1
    for name, row in rows.items():
        last = read_log(outputs[name].parent / "run")[-1]
        assert 0.9 < last["tokens"] / read_manifest(outputs[name]).train.tokens <= 1
        assert row["tokens"] == f"{last['tokens']:,}"
        assert row["bits per byte"] == f"{last['bits_per_byte']:.4f}"
        assert "±" in row["science acc_norm"]


def test_a_budget_of_tokens_is_refused_as_unequal_text(compare):
    result = compare(tokens=1000)
    assert result.exit_code == 1
    assert "remove `tokens`" in result.stderr
