import os
import subprocess
import sys
from pathlib import Path

import pytest

from morphtok_core.sample import documents
from morphtok_core.tokenizer.learners import VocabularySpec, train_sentencepiece
from morphtok_core.tokenizer.spec import VocabularyType
from morphtok_jobs.cli import _MODULES

HELP_THEN_MODULES = """
import sys
from morphtok_jobs.cli import morphtok
morphtok(["--help"], standalone_mode=False)
print(*sys.modules)
"""


def command(*arguments, stdin=b""):
    """Run in a new process, under the ASCII locale of a bare scheduler."""
    return subprocess.run(
        [sys.executable, "-m", "morphtok_jobs", *map(str, arguments)],
        input=stdin,
        capture_output=True,
        env={**os.environ, "LC_ALL": "POSIX", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
    )


@pytest.fixture(scope="module")
def tokenizer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tokenizer")
    train_sentencepiece(VocabularySpec(VocabularyType.BPE, 600), documents("es")).save(folder)
    return f"--tokenizer={folder}"


@pytest.mark.parametrize("name", _MODULES)
def test_every_help_has_an_example(morphtok, name):
    code, output, _ = morphtok(name, "--help")
    assert code == 0
    assert name in output.partition("Example")[2]


def test_help_imports_nothing_heavy():
    result = subprocess.run(
        [sys.executable, "-c", HELP_THEN_MODULES], capture_output=True, text=True
    )
    modules = set(result.stdout.splitlines()[-1].split())
    assert "click" in modules
    assert not modules & {"numpy", "numba", "pyarrow", "pydantic", "pyspark", "torch"}


def test_encode_then_decode_gives_the_same_bytes(tokenizer):
    text = "\ufeff¿Qué tal?\r\n\0 Bien ".encode()
    ids = command("encode", tokenizer, stdin=text).stdout
    assert command("decode", tokenizer, stdin=ids).stdout == text
    assert "é".encode() in command("encode", tokenizer, "--tokens", stdin=text).stdout


@pytest.mark.parametrize(
    ("name", "stdin", "cause"),
    [
        ("encode", b"\xe9", b"not UTF-8"),
        ("decode", b"1 x", b"'x'"),
        ("decode", b"600", b"0 to 599"),
    ],
)
def test_bad_input_gets_one_line(tokenizer, name, stdin, cause):
    result = command(name, tokenizer, stdin=stdin)
    assert (result.returncode, result.stderr.count(b"\n")) == (1, 1)
    assert cause in result.stderr


def test_path_finds_the_submit_file_and_the_recipes(morphtok):
    assert Path(morphtok("path", "submit")[1].strip()).name == "submit.py"
    assert Path(morphtok("path", "recipes")[1].strip(), "mixed.toml").is_file()
