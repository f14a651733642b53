"""`--after`: the next crawl's output holds only what is new."""

import json
import shutil

import pytest

from morphtok_core.shards.manifest import read_manifest


@pytest.fixture
def weeks(write_pages, tmp_path):
    pages = [page for page in write_pages(tmp_path / "pages", 1, 900) if page.count(" ") > 30]
    return pages[:100], pages[100:200], pages[200:300]


@pytest.fixture
def add(tmp_path):
    def add(name, texts):
        (tmp_path / "in").mkdir(exist_ok=True)
        lines = (json.dumps({"text": text}) + "\n" for text in texts)
        (tmp_path / "in" / f"{name}.jsonl").write_text("".join(lines))

    return add


@pytest.fixture
def follow(morphtok, tmp_path):
    def follow(out, *flags, after=("one",), code=0):
        earlier = [word for name in after for word in ("--after", tmp_path / name)]
        places = ["--input", tmp_path / "in", "--out", tmp_path / out]
        outcome = morphtok("shards", *places, *earlier, *flags)
        assert outcome.code == code, outcome.stderr
        return outcome

    return follow


@pytest.fixture
def held(decoded, tmp_path):
    return lambda name: sorted(decoded(tmp_path / name) + decoded(tmp_path / name, "val"))


def test_only_what_is_new_is_written(shards, add, follow, held, weeks, published, tmp_path):
    first, second, third = weeks
    add("1", first)
    shards("--val-fraction=0.3", out="one")
    before = published(tmp_path / "one")
    assert "no new file" in follow("two", code=1).stderr

    add("2", [*first, *second, second[0]])  # What was held out comes again too.
    assert "1.jsonl: already read for" in follow("two", "--val-fraction=0").stderr
    two = read_manifest(tmp_path / "two")
    assert held("two") == sorted([*second, second[0]])
    assert (two.records.read, two.records.filtered) == (201, {"in an earlier output": 100})
    assert [earlier.url for earlier in two.follows] == [str(tmp_path / "one")]
    assert "already finished" in follow("two", "--val-fraction=0").stderr
    assert "that it follows" in shards("--val-fraction=0", out="two", code=1).stderr

    shutil.rmtree(tmp_path / "in")
    add("3", [*third, third[0], first[0], second[0]])
    follow("three", "--deduplicate", after=["two"])
    assert held("three") == sorted(third)
    assert published(tmp_path / "one") == before

    (tmp_path / "one").rename(tmp_path / "moved")
    assert "which is not there" in follow("four", after=["two"]).stderr
    assert "which is not there" not in follow("five", after=["two", "moved"]).stderr
    assert (first[0] in held("four"), first[0] in held("five")) == (True, False)


@pytest.mark.parametrize(
    "flags",
    [[], ["--near-duplicates"], ["--weight=0.5"], ["--token-budget=2000", "--near-duplicates"]],
    ids=" ".join,
)
def test_kept_hashes_and_decoded_shards_agree(
    shards, morphtok, add, follow, held, weeks, shard_bytes, tmp_path, flags
):
    first, second, _ = weeks
    add("1", first)
    shards(*flags, "--shard-format=megatron", out="one")
    add("2", [*second, *first[:50], *(f"{page.upper()}!" for page in first[50:])])
    said = follow("two", "--near-duplicates").stderr
    assert ("its shards are decoded" in said) == (flags != ["--near-duplicates"])
    assert sorted(page.lower().strip("!") for page in held("one") + held("two")) == sorted(
        first + second
    )
    listed = morphtok("inspect", tmp_path / "two", "--left-out").stdout.splitlines()
    assert len(listed) == len(held("one"))
    assert all(line.endswith(f"an earlier output: {tmp_path / 'one'}") for line in listed)

    shutil.rmtree(tmp_path / "one/hashes", ignore_errors=True)
    follow("again", "--near-duplicates")
    assert shard_bytes(tmp_path / "again") == shard_bytes(tmp_path / "two")


def test_a_changed_file_is_read_again(shards, add, follow, held, weeks):
    add("1", weeks[0])
    shards("--deduplicate", out="one")
    add("1", weeks[0] + weeks[1])
    assert "written with --deduplicate, which this command lacks" in follow("two").stderr
    assert held("two") == sorted(weeks[1])
    said = shards("--overwrite", "--val-fraction=0", out="two").stderr
    assert "written with --after, which" in said and "held out will now be trained on" in said


def test_refusals(shards, morphtok, add, follow, weeks, save_word_tokenizer, tmp_path):
    add("1", weeks[0])
    shards(out="one")
    other = save_word_tokenizer(["other"])
    morphtok("shards", "--input", tmp_path / "in", "--tokenizer", other, "--out", tmp_path / "odd")
    add("2", weeks[1])
    assert "another tokenizer" in follow("two", after=["one", "odd"], code=1).stderr
    assert "another tokenizer" in follow("two", "--tokenizer", other, code=1).stderr
    assert "not a finished output" in follow("two", after=["in"], code=1).stderr
    for out in ("one", "one/next"):
        assert "is only read" in follow(out, "--overwrite", code=1).stderr
    next((tmp_path / "one/hashes").iterdir()).write_bytes(b"")
    assert "is damaged" in follow("two", code=1).stderr
