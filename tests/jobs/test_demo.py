import re
import shlex
from pathlib import Path

import pyarrow as pa
import pytest

from morphtok_core import sample, storage
from morphtok_jobs.cli import demo

README = Path(__file__).parents[2] / "README.md"
SETTINGS_OF_0_2_0 = b"""\
# The sample is tiny, so the vocabulary is small and a large share is held out.
kind = "morph"
vocab_size = 8000
word_share = 0.12  # whole words, for English and names
dictionary_share = 0.7  # morphemes that the sample is too small to show
val_fraction = 0.1
"""


def test_the_demo_replaces_that_of_a_release_and_writes_the_whole_sample(
    morphtok, decoded, shard_bytes, english_tokenizer, tmp_path
):
    out = tmp_path / "mi demo"
    storage.write_bytes(out / "sample" / "demo.toml", SETTINGS_OF_0_2_0)
    inputs = [f"--input={folder}" for folder in sample.write_sample(out / "sample").values()]
    earlier = morphtok(
        "shards", *inputs, "--tokenizer", english_tokenizer, "--out", out, "--overwrite"
    )
    assert earlier.code == 0, earlier.stderr

    code, stdout, stderr = morphtok("demo", "--out", out)
    assert code == 0, stderr
    assert "(portable morph, " in stdout and "--portable" not in stdout
    assert 'Los " trabaj" ador es " cant" aba n' in stdout
    assert 'The " farm" er s " were" " work" ing' in stdout
    assert "Warning" not in stderr and "small" not in stderr
    train, val = decoded(out), decoded(out, "val")
    assert val
    assert sorted(train + val) == sorted(sample.documents("es") + sample.documents("en"))
    assert (out / "report.html").is_file()

    examples = re.findall(r"\$ morphtok (encode .*demo-out.*)\n(.*\n)", README.read_text("utf-8"))
    assert examples
    for command, shown in examples:
        arguments = [out if word == "demo-out" else word for word in shlex.split(command)]
        assert morphtok(*arguments).stdout == shown

    before = shard_bytes(out)
    assert morphtok("demo", "--out", out).code == 0
    assert shard_bytes(out) == before


def test_the_demo_overwrites_nothing_but_its_own(morphtok, tmp_path):
    (tmp_path / "manifest.json").write_text("{}")
    outcome = morphtok("demo", "--out", tmp_path)
    assert (outcome.code, "another --out" in outcome.stderr) == (1, True)
    assert [path.name for path in tmp_path.iterdir()] == ["manifest.json"]


@pytest.mark.parametrize(
    "mine", ["sample/demo.toml", "sample/oscar/es_meta/es_meta_part_1.jsonl.zst", "tokenizer/a"]
)
def test_the_demo_leaves_what_a_user_has_put_in_its_folder(command, tmp_path, mine):
    sample.write_sample(tmp_path / "sample")
    (tmp_path / "sample" / "demo.toml").write_bytes(demo._SETTINGS)
    storage.write_bytes(tmp_path / mine, data := pa.compress(b"mine", "zstd", asbytes=True))
    code, _, stderr = command("demo", "--out", tmp_path)
    assert (code, "the demo did not write" in stderr) == (1, True)
    assert (tmp_path / mine).read_bytes() == data
