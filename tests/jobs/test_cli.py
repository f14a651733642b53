import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from morphtok_core.sample import documents
from morphtok_core.tokenizer.learners import VocabularySpec, train_sentencepiece
from morphtok_core.tokenizer.spec import VocabularyType
from morphtok_jobs.cli import _MODULES
from morphtok_jobs.cli.summary import recommend_portable

RELEASED = Path(__file__).parents[1] / "released"
HELP_THEN_MODULES = """
import sys
from morphtok_jobs.cli import morphtok
morphtok(["--help"], standalone_mode=False)
print(*sys.modules)
"""


def process(*arguments, stdin=b""):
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
def test_every_help_has_an_example(command, name):
    code, output, _ = command(name, "--help")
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
    ids = process("encode", tokenizer, stdin=text).stdout
    assert process("decode", tokenizer, stdin=ids).stdout == text
    assert "é".encode() in process("encode", tokenizer, "--tokens", stdin=text).stdout


@pytest.mark.parametrize(
    ("name", "stdin", "cause"),
    [
        ("encode", b"\xe9", b"not UTF-8"),
        ("decode", b"1 x", b"'x'"),
        ("decode", b"600", b"0 to 599"),
    ],
)
def test_bad_input_gets_one_line(tokenizer, name, stdin, cause):
    result = process(name, tokenizer, stdin=stdin)
    assert (result.returncode, result.stderr.count(b"\n")) == (1, 1)
    assert cause in result.stderr


def test_path_finds_the_submit_file_and_the_recipes(command):
    assert Path(command("path", "submit")[1].strip()).name == "submit.py"
    assert Path(command("path", "recipes")[1].strip(), "mixed.toml").is_file()


def test_summaries_name_the_type(morphtok, write_pages, tmp_path):
    write_pages(tmp_path / "in", files=1, each=30)
    flags = ["--input", tmp_path / "in", "--kind=word", "--compact", "--vocab-size=900", "--out"]
    assert "(compact word, " in morphtok("vocab", *flags, tmp_path / "out").stdout
    summary = morphtok("run", *flags, tmp_path / "out").stdout
    assert "(compact word, " in summary
    assert f"\nNote        {recommend_portable(VocabularyType.COMPACT_WORD)}\n" in summary
    assert "(compact word, " in morphtok("verify", tmp_path / "out").stdout
    assert "(compact word, " in morphtok("rebuild", *flags, tmp_path / "store").stdout


def test_a_manifest_with_no_type_shows_its_kind(command):
    manifests = sorted(RELEASED.rglob("manifest.json"))
    kind = json.loads(manifests[0].read_bytes())["tokenizer"]["kind"]
    assert f" ({kind}, " in command("verify", manifests[0].parent)[1]


@pytest.mark.parametrize(
    ("built", "name", "choice"),
    [
        ("morph", "plain morph", "--portable"),
        ("compact word", "compact word", "--portable in place of --compact"),
        ("bpe", "bpe", "--kind morph --portable"),
    ],
)
def test_the_recommendation_can_be_followed(built, name, choice):
    line = recommend_portable(VocabularyType(built))
    assert f"a {name} vocabulary" in line and line.endswith(f"choose {choice}.")
