"""Imports point one way, and the heavy dependencies stay where they belong."""

import ast
import sys
from pathlib import Path

import pytest

from morphtok_core.languages import FOLDERS

ROOT = Path(__file__).parent.parent
CORE = sorted((ROOT / "morphtok_core").rglob("*.py"))
JOBS = sorted((ROOT / "jobs").rglob("*.py"))
# A part of the library may import those before it.
LAYERS = """
    errors versions storage textfiles delimited jsonvalues layout overlap lease
    morphology languages tokenizer Tokenizer corpus sample shards evaluation lm
""".split()  # noqa: SIM905
JOB_LAYERS = """
    stopwatch spark keys fingerprints portions inputs output bundles
    count duplicates vocab shards rebuild preview settings
    pipeline verifying dataframes cli __main__
""".split()  # noqa: SIM905
ENCODINGS = {"marked", "portable", "huggingface", "sentencepiece"}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def importers(paths, *packages):
    return [path for path in paths if any(name.split(".")[0] in packages for name in imports(path))]


def test_the_library_never_imports_spark_or_the_jobs():
    assert importers(JOBS, "pyspark")
    assert importers(CORE, "pyspark", "py4j", "morphtok_jobs") == []


def test_only_lm_imports_torch():
    found = importers(CORE + JOBS, "torch")
    assert {path.parent for path in found} == {ROOT / "morphtok_core" / "lm"}


@pytest.mark.parametrize("layer", [layer for layer in LAYERS if layer != "Tokenizer"])
def test_imports_point_down(layer):
    allowed = {*LAYERS[: LAYERS.index(layer) + 1], "MorphtokError"}
    paths = [p for p in CORE if p.relative_to(ROOT).parts[1].removesuffix(".py") == layer]
    names = {name for path in paths for name in imports(path) if name.startswith("morphtok_core.")}
    assert paths
    assert {name for name in names if name.split(".")[1] not in allowed} == set()


def parts(paths, package):
    """The names just below `package` that these files import."""
    names = (name for path in paths for name in imports(path) if name.startswith(f"{package}."))
    return {name.removeprefix(f"{package}.").split(".")[0] for name in names}


def under(folder):
    paths = [path for path in CORE + JOBS if path.is_relative_to(ROOT / folder)]
    assert paths
    return paths


def test_every_part_has_a_layer():
    assert {p.relative_to(ROOT).parts[1].removesuffix(".py") for p in CORE} <= {*LAYERS, "__init__"}


@pytest.mark.parametrize("job", ["spark", "count", "duplicates", "vocab", "shards", "rebuild"])
def test_a_job_imports_neither_a_later_one_nor_all_the_settings(job):
    allowed = JOB_LAYERS[: JOB_LAYERS.index(job) + 1]
    # The daemon is a program of its own, which loads the jobs for the workers that it forks.
    paths = [path for path in under(f"jobs/morphtok_jobs/{job}") if path.name != "daemon.py"]
    assert parts(paths, "morphtok_jobs") <= set(allowed)


def test_only_the_tokenizer_package_knows_the_encodings():
    outside = set(CORE + JOBS) - set(under("morphtok_core/tokenizer"))
    assert parts(under("morphtok_core/tokenizer"), "morphtok_core.tokenizer") >= ENCODINGS
    assert parts(outside, "morphtok_core.tokenizer") & ENCODINGS == set()


@pytest.mark.parametrize("folder", FOLDERS.values())
def test_a_language_is_imported_only_through_the_table(folder):
    others = set(CORE + JOBS) - set(under(f"morphtok_core/languages/{folder}"))
    others -= set(under("morphtok_core/evaluation"))  # It scores the Spanish paper's measures.
    assert folder not in parts(others, "morphtok_core.languages")


def test_only_the_command_line_prints():
    def prints(path):
        calls = (n for n in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(n, ast.Call))
        return any(ast.unparse(call.func) in ("print", "click.echo") for call in calls)

    assert {path.parent.name for path in CORE + JOBS if prints(path)} == {"cli"}


def test_nothing_beside_the_submit_file_shadows_a_standard_module():
    names = {path.stem for path in (ROOT / "jobs").iterdir()}
    assert "submit" in names
    assert not names & sys.stdlib_module_names
