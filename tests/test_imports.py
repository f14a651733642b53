"""Imports point one way, and the heavy dependencies stay where they belong."""

import ast
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
CORE = sorted((ROOT / "morphtok_core").rglob("*.py"))
JOBS = sorted((ROOT / "jobs").rglob("*.py"))
# A part of the library may import those before it.
LAYERS = [
    *[
        "errors",
        "versions",
        "storage",
        "textfiles",
        "delimited",
        "jsonvalues",
        "layout",
        "overlap",
        "lease",
    ],
    *["morphology", "languages"],
    *["tokenizer", "Tokenizer", "corpus", "sample", "shards", "evaluation", "lm"],
]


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


def test_nothing_beside_the_submit_file_shadows_a_standard_module():
    names = {path.stem for path in (ROOT / "jobs").iterdir()}
    assert "submit" in names
    assert not names & sys.stdlib_module_names
