import pyarrow as pa
import pytest

from morphtok_core import sample, storage
from morphtok_jobs.cli import demo


def test_the_demo_writes_the_whole_sample_and_can_be_repeated(
    morphtok, decoded, shard_bytes, tmp_path
):
    out = tmp_path / "mi demo"
    first = morphtok("demo", "--out", out)
    assert first.code == 0, first.stderr
    assert "me compr ##é un ##a cas ##it ##a en 1 ##9 ##9 ##9" in first.stdout
    train, val = decoded(out), decoded(out, "val")
    assert val
    assert sorted(train + val) == sorted(sample.documents("es") + sample.documents("en"))
    assert (out / "report.html").is_file()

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
    (tmp_path / "sample" / "demo.toml").write_text(demo._SETTINGS)
    storage.write_bytes(tmp_path / mine, data := pa.compress(b"mine", "zstd", asbytes=True))
    code, _, stderr = command("demo", "--out", tmp_path)
    assert (code, "the demo did not write" in stderr) == (1, True)
    assert (tmp_path / mine).read_bytes() == data
