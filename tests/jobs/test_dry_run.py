"""`--dry-run`, against the job that it foretells."""

import csv
import gzip
import json
import re
import subprocess
import sys

import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

from morphtok_core.corpus import ReadOptions, Tally, plan_corpus, read_split
from morphtok_core.shards.manifest import read_manifest
from morphtok_jobs.pipeline import dry_run
from morphtok_jobs.preview import sampling


def figure(printed, label):
    return int(re.search(rf"^{label} +about ([\d,]+)", printed, re.MULTILINE)[1].replace(",", ""))


@pytest.mark.parametrize("layout", ["jsonl", "jsonl.gz", "parquet"])
def test_a_sample_foretells_the_job(shards, write_pages, tmp_path, monkeypatch, layout):
    monkeypatch.setattr(sampling, "_HEAD_BYTES", 50_000)
    monkeypatch.setattr(sampling, "_SAMPLE_BYTES", 1)
    pages = write_pages(tmp_path / "in", files=1, each=10_000)
    path = tmp_path / "in/part-00.jsonl"
    if layout == "parquet":
        pq.write_table(pa.table({"text": pages}), path.with_suffix(".parquet"), 100)
    if layout == "jsonl.gz":
        path.with_suffix(".jsonl.gz").write_bytes(gzip.compress(path.read_bytes()))
    if layout != "jsonl":
        path.unlink()
    printed = shards("--dry-run", "--weight=1.5").stdout
    assert not (tmp_path / "out").exists()
    assert repr(pages[0]) in printed
    assert int(re.search(r"Sample +([\d,]+)", printed)[1].replace(",", "")) < 5000
    shards("--weight=1.5")
    manifest = read_manifest(tmp_path / "out")
    assert figure(printed, "Tokens") == pytest.approx(manifest.train.tokens, rel=0.1)
    assert figure(printed, "Documents") == pytest.approx(manifest.records.written, rel=0.1)


@pytest.mark.parametrize("suffix", ["arrow", "stream.arrow", "csv", "json", "jsonl", "parquet"])
def test_a_reader_that_reads_ahead_says_how_much_it_has_handed_on(tmp_path, suffix):
    texts, path = [f"{n:06} {'word ' * 200}" for n in range(20_000)], tmp_path / f"in.{suffix}"
    table, records = pa.table({"text": texts}), [{"text": text} for text in texts]
    if suffix == "arrow":
        pyarrow.feather.write_feather(table, path)  # in one record batch
    elif suffix == "stream.arrow":
        with pa.ipc.new_stream(path, table.schema) as stream:
            stream.write(table)
    elif suffix == "parquet":
        pq.write_table(table, path)
    elif suffix == "csv":
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([("n", "text"), *enumerate(texts)])
    else:
        lines = "\n".join(map(json.dumps, records))
        path.write_text(lines if suffix == "jsonl" else json.dumps(records))
    (split,), tally = plan_corpus([str(path)], ReadOptions()).splits, Tally()
    for batch in read_split(split, ReadOptions(), tally, sampling=True):
        if tally.read >= 1000:
            assert batch.done == pytest.approx(tally.read / len(texts), rel=0.05)
    assert batch.done == pytest.approx(1, abs=0.001)


def test_bad_records_and_damage_in_the_sample_are_warnings(shards, write_pages, tmp_path):
    write_pages(tmp_path / "in", files=2, each=100)
    (tmp_path / "in/bad.jsonl").write_text('{"text": "a"}\n' * 200 + "{\n" * 11)
    packed = gzip.compress((tmp_path / "in/part-00.jsonl").read_bytes() * 30)
    (tmp_path / "in/cut.jsonl.gz").write_bytes(packed[:-100])
    outcome = shards("--dry-run", "--skip-damaged")
    assert "the job will fail if the rest is like the sample, in which 11 of 411" in outcome.stderr
    assert "cut.jsonl.gz, which is damaged" in outcome.stderr
    assert figure(outcome.stdout, "Documents") == 400
    assert "cut short" in shards("--dry-run", code=1).stderr


def test_it_finds_what_would_stop_the_job(morphtok, shards, write_pages, tmp_path):
    write_pages(tmp_path / "in", files=1, each=10)
    flags = ["--input", tmp_path / "in", "--out", tmp_path / "out", "--kind=word", "--dry-run"]
    outcome = morphtok("run", *flags, "--baseline", tmp_path / "missing.json")
    assert (outcome.code, "missing.json" in outcome.stderr) == (1, True)
    assert "not a Spark master" in shards("--dry-run", "--master=locl", code=1).stderr
    shards()
    assert "already finished" in shards("--dry-run").stderr


def test_it_says_what_the_filters_keep(shards, write_pages, tmp_path):
    write_pages(tmp_path / "in", files=2, each=100)
    printed = shards("--dry-run", "--filter", "n>=75").stdout
    assert "25.0% of about 200 records (left out by n>=75: 75.0%)" in printed
    assert "(left out by n>=0: 0.0%)" in shards("--dry-run", "--filter", "n>=0").stdout
    assert "None of the sample's 200" in shards("--dry-run", "--filter", "n<0", code=1).stderr


@pytest.mark.parametrize("layout", ["parquet", "24.parquet", "jsonl", "csv"])
@pytest.mark.parametrize("lang", ["de", "es"])
def test_input_sorted_by_the_filtered_field_is_estimated(
    shards, tmp_path, monkeypatch, layout, lang
):
    monkeypatch.setattr(sampling, "_HEAD_BYTES", 20_000)
    monkeypatch.setattr(sampling, "_UNKEPT_BYTES", 20_000)
    monkeypatch.setattr(sampling, "_SAMPLE_BYTES", 100_000)
    if layout != "csv":
        monkeypatch.setattr(sampling, "_FILTERED_BYTES", 600_000)
    files = 24 if layout == "24.parquet" else 1
    langs = [name for name in ("de", "en", "es") for _ in range(8000 // files)]
    rows = [{"text": f"{n:06} {'casa ' * 30}", "lang": name} for n, name in enumerate(langs)]
    (tmp_path / "in").mkdir()
    for path in (tmp_path / f"in/{number}.{layout}" for number in range(files)):
        if layout == "jsonl":
            path.write_text("\n".join(map(json.dumps, rows)))
        elif layout == "csv":
            pyarrow.csv.write_csv(pa.Table.from_pylist(rows), path)
        else:
            pq.write_table(pa.Table.from_pylist(rows), path)
    printed = shards("--dry-run", "--filter", f"lang={lang}").stdout
    assert figure(printed, "Documents") == pytest.approx(8000, rel=0.1)
    whole = shards("--dry-run").stdout
    assert figure(printed, "Tokens") == pytest.approx(figure(whole, "Tokens") / 3, rel=0.15)


def test_it_warns_of_a_compressed_file_that_idles_cores(shards, write_pages, tmp_path, monkeypatch):
    monkeypatch.setattr(dry_run, "_WORTH_A_CORE", 1)
    write_pages(tmp_path / "in", files=2, each=100)
    assert "idle" not in shards("--dry-run", "--master=local[8]").stderr
    for path in list((tmp_path / "in").iterdir()):
        path.rename(path.with_suffix(".jsonl.gz")).write_bytes(gzip.compress(b'{"text": "a"}'))
    assert "about 2 cores busy" in shards("--dry-run", "--master=local[8]").stderr
    assert "idle" not in shards("--dry-run", "--master=local[2]").stderr


def test_it_learns_a_stand_in_and_needs_no_java(write_pages, tmp_path):
    write_pages(tmp_path / "in", files=1, each=100)
    flags = ["--input", tmp_path / "in", "--out", tmp_path / "out", "--kind=word", "--dry-run"]
    command = [sys.executable, "-m", "morphtok_jobs", "run", *flags, "--master=spark://127.0.0.1:1"]
    printed = subprocess.check_output(["env", "PATH=", "JAVA_HOME=", *command], text=True)
    assert "a stand-in learnt from the sample" in printed
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_a_command_that_has_no_dry_run_refuses_the_key(morphtok, tmp_path):
    (tmp_path / "run.toml").write_text("dry_run = true")
    outcome = morphtok("count", "--config", tmp_path / "run.toml", "--out", tmp_path / "out")
    assert (outcome.code, "dry_run is for `run` and `shards`" in outcome.stderr) == (1, True)
