from morphtok_core import sample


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
