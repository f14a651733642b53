"""Imports point one way, and the heavy dependencies stay where they belong."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

from morphtok_core.languages import FOLDERS

ROOT = Path(__file__).parent.parent
CORE = sorted((ROOT / "morphtok_core").rglob("*.py"))
JOBS = sorted((ROOT / "jobs").rglob("*.py"))
# A part of a package may import only itself and the parts before it.
LAYERS = {
    "morphtok_core": """
        native errors versions storage textio corpus morphology languages tokenizer
        sample shards evaluation lm screening
    """.split(),  # noqa: SIM905
    "morphtok_jobs": """
        stopwatch keys spark output tasks count duplicates vocab shards rebuild preview
        settings pipeline dataframes cli __main__
    """.split(),  # noqa: SIM905
}
ENCODINGS = {"marked", "portable", "huggingface", "sentencepiece"}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def importers(paths, *packages):
    return [path for path in paths if any(name.split(".")[0] in packages for name in imports(path))]


def parts(paths, package):
    """The names just below `package` that these files import."""
    names = (name for path in paths for name in imports(path) if name.startswith(f"{package}."))
    found = {name.removeprefix(f"{package}.").split(".")[0] for name in names}
    return {{"Tokenizer": "tokenizer", "MorphtokError": "errors"}.get(part, part) for part in found}


def under(name):
    """The files of a module or a package."""
    place = ROOT / ("" if name.startswith("morphtok_core") else "jobs") / name.replace(".", "/")
    paths = [path for path in CORE + JOBS if path.with_suffix("").is_relative_to(place)]
    assert paths, name
    return paths


def test_the_library_never_imports_spark_or_the_jobs():
    assert importers(JOBS, "pyspark")
    assert importers(CORE, "pyspark", "py4j", "morphtok_jobs", "morphtok") == []


def test_only_lm_imports_torch():
    found = importers(CORE + JOBS, "torch")
    assert {path.parent for path in found} == {ROOT / "morphtok_core" / "lm"}


@pytest.mark.parametrize("package", LAYERS)
def test_imports_point_down(package):
    layers = LAYERS[package]
    upward = {
        (layer, part)
        for number, layer in enumerate(layers)
        for part in parts(under(f"{package}.{layer}"), package) - set(layers[: number + 1])
    }
    assert upward == set()


@pytest.mark.parametrize("package", LAYERS)
def test_every_part_has_a_layer(package):
    layered = {path for layer in LAYERS[package] for path in under(f"{package}.{layer}")}
    assert [path.name for path in set(under(package)) - layered] == ["__init__.py"]


def test_only_the_tokenizer_package_knows_the_encodings():
    inside = under("morphtok_core.tokenizer")
    assert parts(inside, "morphtok_core.tokenizer") >= ENCODINGS
    assert parts(set(CORE + JOBS) - set(inside), "morphtok_core.tokenizer") & ENCODINGS == set()


def test_the_shared_kernels_know_no_encoding():
    shared = under("morphtok_core.tokenizer.kernels") + under("morphtok_core.tokenizer.counts")
    assert parts(shared, "morphtok_core.tokenizer") & ENCODINGS == set()


@pytest.mark.parametrize("folder", FOLDERS.values())
def test_a_language_is_imported_only_through_the_table(folder):
    others = set(CORE + JOBS) - set(under(f"morphtok_core.languages.{folder}"))
    others -= set(under("morphtok_core.evaluation"))  # It scores the Spanish paper's measures.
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


def test_the_package_is_found_beside_a_checkout_of_its_name(tmp_path):
    (tmp_path / "morphtok").mkdir()
    command = [sys.executable, "-c", "import morphtok; print(morphtok.learn.__name__)"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "learn\n"
