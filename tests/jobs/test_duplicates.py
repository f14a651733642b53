"""`--deduplicate`, against a set kept in plain Python."""

import gzip
import json
import random
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from morphtok_core import Tokenizer
from morphtok_core.corpus import plan_corpus
from morphtok_core.shards.manifest import read_manifest
from morphtok_core.shards.reader import read_documents
from morphtok_jobs.duplicates import sorting
from morphtok_jobs.tasks import task


def lines(texts):
    return "".join(json.dumps({"text": text}) + "\n" for text in texts)


@pytest.fixture
def corpus(write_pages, tmp_path):
    """Two sources in three formats, with copies within a file, across files and across sources."""
    pages, chance = write_pages(tmp_path / "pages", files=1, each=300), random.Random(0)
    files = {name: chance.choices(pages, k=200) for name in ("a.jsonl", "b.jsonl.gz", "c.parquet")}
    files["a.jsonl"] += [pages[0] + " ", pages[0].upper()]  # Nearly the same is not the same.
    for folder in ("in", "more"):
        (tmp_path / folder).mkdir()
    (tmp_path / "in/a.jsonl").write_text(lines(files["a.jsonl"]))
    (tmp_path / "in/b.jsonl.gz").write_bytes(gzip.compress(lines(files["b.jsonl.gz"]).encode()))
    pq.write_table(pa.table({"text": files["c.parquet"]}), tmp_path / "more/c.parquet", 30)
    return files


@pytest.mark.parametrize("shuffle", ["global", "split", "none"])
def test_the_first_copy_stays(shards, corpus, tmp_path, monkeypatch, shuffle):
    monkeypatch.setattr(
        "morphtok_jobs.tasks.corpus.plan_corpus", partial(plan_corpus, split_bytes=5000)
    )
    monkeypatch.setattr(sorting, "_ROWS_PER_PARTITION", 250)
    shards("--input", tmp_path / "more", "--deduplicate", "--shuffle", shuffle, "--val-fraction=.1")

    firsts = {}
    for name, texts in corpus.items():
        for record, text in enumerate(texts):
            firsts.setdefault(text, (name, record))
    out = tmp_path / "out"
    written = [
        (document.text, (document.file.rpartition("/")[2], document.record))
        for part in ("train", "val")
        for document in read_documents(str(out / "shards" / part), 0, 1000)
    ]
    assert sorted(written) == sorted(firsts.items())
    later = sum(name == "c.parquet" for name, _ in firsts.values())
    assert read_manifest(out).records.filtered == {
        "duplicate in source 1": 402 - (len(firsts) - later),
        "duplicate in source 2": 200 - later,
    }
    assert {path.name for path in out.iterdir()} == {
        *(".morphtok", "manifest.json", "hashes", "left_out", "shards", "tokenizer")
    }


def test_a_filtered_record_does_not_make_a_later_one_a_copy(shards, decoded, tmp_path):
    (tmp_path / "in").mkdir()
    records = [{"text": "twice", "n": 0}, {"text": "twice", "n": 1}, {"text": "twice", "n": 2}]
    (tmp_path / "in/a.jsonl").write_text("\n".join(map(json.dumps, records)))
    shards("--deduplicate", "--filter", "n>0", "--val-fraction", 0)
    assert decoded(tmp_path / "out") == ["twice"]


@pytest.mark.parametrize("kind", ["word", "bpe"])
def test_copies_do_not_count_for_the_vocabulary(morphtok, write_pages, tmp_path, kind):
    pages = write_pages(tmp_path / "in", files=2, each=100)

    def learn(out, *flags):
        places = ["--input", tmp_path / "in", "--out", tmp_path / out]
        assert morphtok("vocab", *places, "--kind", kind, "--vocab-size=600", *flags).code == 0
        return pq.read_table(tmp_path / out / "counts/chunks"), Tokenizer.load(tmp_path / out).hash

    clean = learn("clean")
    (tmp_path / "in/copies.jsonl").write_text(lines(pages[:20] * 50))
    assert learn("deduplicated", "--deduplicate") == clean
    assert learn("deduplicated")[0] != clean[0]
    assert not (tmp_path / "deduplicated/counts/hashes").exists() or not any(
        (tmp_path / "deduplicated/counts/hashes").iterdir()
    )


def test_a_rebuild_reads_only_what_a_new_file_changes(morphtok, write_pages, tmp_path):
    pages = write_pages(tmp_path / "in", files=3, each=100)
    store = tmp_path / "store"
    flags = ["--input", tmp_path / "in", "--out", store, "--kind=word", "--deduplicate"]
    assert morphtok("rebuild", *flags).code == 0
    chunks = pq.read_table(store / "counts/chunks")
    hashes = {path: path.stat().st_mtime_ns for path in (store / "counts/hashes").iterdir()}

    (tmp_path / "in/earlier.jsonl").write_text(lines(pages[:10]))  # It takes these from part-00.
    outcome = morphtok("rebuild", *flags)
    assert (outcome.code, "Reading 2 of 4 files" in outcome.stderr) == (3, True)
    assert pq.read_table(store / "counts/chunks") == chunks
    assert {path: path.stat().st_mtime_ns for path in hashes} == hashes

    (tmp_path / "in/earlier.jsonl").unlink()
    assert morphtok("rebuild", *flags).code == 3
    assert pq.read_table(store / "counts/chunks") == chunks
    assert set((store / "counts/hashes").iterdir()) == set(hashes)


def test_small_files_that_share_a_task_are_deduplicated(shards, decoded, tmp_path, monkeypatch):
    monkeypatch.setattr(task, "_FILES_A_TASK", 4)
    (tmp_path / "in").mkdir()
    for number in range(30):
        (tmp_path / f"in/{number:02}.jsonl").write_text(lines([f"{number % 7}", f"own {number}"]))
    shards("--deduplicate", "--shuffle=none", "--val-fraction=0")
    texts = [text for number in range(30) for text in (f"{number % 7}", f"own {number}")]
    assert decoded(tmp_path / "out") == list(dict.fromkeys(texts))


@pytest.mark.parametrize("seed", range(3))
def test_copies_are_found_in_any_order_and_by_the_whole_hash(monkeypatch, seed):
    monkeypatch.setattr(sorting, "_ROWS_PER_PARTITION", 20)
    chance = np.random.default_rng(seed)
    rows = np.column_stack([chance.integers(0, 9, (500, 2)), np.arange(500)]).astype(np.uint64)
    firsts = {}
    for row in sorted(map(tuple, rows.tolist())):
        firsts.setdefault(row[:2], row)
    parts = sorting.find_copies(np.split(chance.permutation(rows), 50))
    copies = np.concatenate([np.column_stack(part) for part in parts]).tolist()
    assert all(original == firsts[high, low][2] for high, low, _, original in copies)
    found = sorted([*(tuple(copy[:3]) for copy in copies), *firsts.values()])
    assert found == sorted(map(tuple, rows.tolist()))


def test_a_copy_has_one_cause_in_whatever_order_they_come(monkeypatch):
    monkeypatch.setattr(sorting, "_ROWS_PER_PARTITION", 20)
    rows = np.random.default_rng(0).integers(0, 99, (500, 2)).astype(np.uint64)
    least = dict(sorted(rows.tolist(), reverse=True))
    places, causes = sorting.least_causes(np.split(rows, 50))
    assert list(zip(places.tolist(), causes.tolist(), strict=True)) == sorted(least.items())
