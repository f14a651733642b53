"""`--exclude`, `--decontaminate` and `--near-duplicates`, and the list of what they left out."""

import csv
import json
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from morphtok_core import Tokenizer
from morphtok_core.corpus import plan_corpus
from morphtok_core.shards.manifest import read_manifest
from morphtok_jobs.count import tables
from morphtok_jobs.duplicates import sorting

QUESTION = "Which of these birds can fly backwards while it feeds on the nectar of flowers?"


def write_records(path, records):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


@pytest.fixture
def pages(write_pages, tmp_path):
    return [page for page in write_pages(tmp_path / "pages", 1, 400) if page.count(" ") > 30]


@pytest.fixture
def tests(tmp_path):
    (tmp_path / "sites.txt").write_text("gone.org\nkept.org/3\nmisspelt.og\n")
    write_records(tmp_path / "test.jsonl", [{"question": "Why?"}, {"question": QUESTION}])
    lists = ["--exclude", tmp_path / "sites.txt", "--decontaminate", tmp_path / "test.jsonl"]
    return [*lists, "--near-duplicates"]


@pytest.fixture
def crawl(pages, tmp_path):
    """Write `pages`, and then one record of each fate. Return the texts that stay."""
    records = [{"text": text, "url": f"https://kept.org/{n}"} for n, text in enumerate(pages)]
    later = [
        {"text": "taken down", "url": "HTTP://www.Gone.org:80/a"},
        {"text": f"Quiz. {QUESTION.upper()} A bee.", "url": "https://kept.org/quiz"},
        {"text": pages[-1], "url": "https://kept.org/copy"},
        {"text": f"{pages[-2].upper()}, too!", "url": "https://kept.org/near"},
        {"text": "nameless"},
        {"text": "numbered", "url": 7},
    ]
    write_records(tmp_path / "in/a.jsonl", records + later)
    return [*pages[:3], *pages[4:], "nameless", "numbered"]


def test_each_is_counted_and_listed(
    shards, morphtok, decoded, crawl, pages, tests, tmp_path, monkeypatch
):
    in_ranges = partial(plan_corpus, split_bytes=5000)
    monkeypatch.setattr("morphtok_jobs.tasks.corpus.plan_corpus", in_ranges)
    monkeypatch.setattr(sorting, "_ROWS_PER_PARTITION", 1000)
    outcome, out = shards(*tests, "--shuffle=none", "--val-fraction=0"), tmp_path / "out"
    assert decoded(out) == crawl
    assert read_manifest(out).records.filtered == {
        "excluded URL": 2,
        "quotes an evaluation text": 1,
        "duplicate in source 1": 1,
        "near duplicate in source 1": 1,
    }
    for said in (outcome.stdout, outcome.stderr):
        assert "1 of 3 entries matched nothing ('misspelt.og'); 2 documents had no URL" in said

    listed = map(json.loads, morphtok("inspect", out, "--left-out", "--json").stdout.splitlines())
    file, count = str(tmp_path / "in/a.jsonl"), len(pages)
    keys = ("record", "line", "url", "match", "match_record")
    assert [tuple(row[key] for key in keys) for row in listed if row["file"] == file] == [
        (3, 4, "https://kept.org/3", None, None),
        (count, count + 1, "HTTP://www.Gone.org:80/a", None, None),
        (count + 1, count + 2, "https://kept.org/quiz", str(tmp_path / "test.jsonl"), 1),
        (count + 2, count + 3, "https://kept.org/copy", file, count - 1),
        (count + 3, count + 4, "https://kept.org/near", file, count - 2),
    ]
    first = morphtok("inspect", out, "--left-out", "--count", 1).stdout
    assert first == f"{file}, record 3 (line 4): excluded URL: 'https://kept.org/3'\n"
    assert morphtok("report", out).code == 0
    assert "<bdi>misspelt.og</bdi>" in (out / "report.html").read_text("utf-8")

    next((out / "left_out").iterdir()).write_bytes(b"PAR1")
    for command in (["verify", out], ["inspect", out, "--left-out"]):
        assert "is damaged" in morphtok(*command).stderr


def test_the_vocabulary_is_that_of_what_stays(morphtok, crawl, tests, tmp_path):
    def learn(source, *flags):
        out = tmp_path / f"from-{source}"
        outcome = morphtok(
            "vocab", "--input", tmp_path / source, "--out", out, "--kind=word", *flags
        )
        assert outcome.code == 0
        return pq.read_table(out / "counts/chunks"), Tokenizer.load(out).hash, outcome.stderr

    write_records(tmp_path / "clean/a.jsonl", [{"text": text} for text in crawl])
    *clean, _ = learn("clean")
    *screened, said = learn("in", *tests)
    assert (screened, "1 of 3 entries matched nothing" in said) == (clean, True)
    (tmp_path / "sites.txt").write_text("gone.org\n")  # The counts are not taken up again.
    assert learn("in", *tests)[0] != clean[0]
    said = morphtok("shards", "--input", tmp_path / "in", "--out", tmp_path / "from-in").stderr
    assert "was counted with --exclude, --decontaminate, --near-duplicates, which" in said


def test_a_takedown_never_passes_for_done(shards, decoded, crawl, pages, tests, tmp_path):
    shards(*tests, "--val-fraction=0")
    assert "already finished" in shards(*tests, "--val-fraction=0").stderr
    (tmp_path / "sites.txt").write_text("kept.org/5 and 6\tboth\n")
    assert "is not a URL" in shards(*tests, "--val-fraction=0", code=1).stderr
    (tmp_path / "sites.txt").write_text("kept.org/5\n")
    assert "the content of --exclude" in shards(*tests, "--val-fraction=0", code=1).stderr
    shards(*tests, "--val-fraction=0", "--overwrite")
    assert set(decoded(tmp_path / "out")) == {*crawl, pages[3], "taken down"} - {pages[5]}
    said = shards("--overwrite").stderr
    assert "with --exclude, --decontaminate, --near-duplicates, which this command lacks" in said
    assert not (tmp_path / "out/left_out").exists()


def test_the_dry_run_estimates_what_a_sample_shows(shards, crawl, tests):
    said = shards(*tests, "--dry-run").stdout
    assert "excluded URL: 1." in said and "quotes an evaluation text: 0." in said


@pytest.mark.parametrize(
    "path", ["url", "warc_headers.warc-target-uri", "meta.headers.WARC-Target-URI", "metadata.url"]
)
def test_the_url_is_found_in_any_format(shards, decoded, tmp_path, path):
    def record(text, url):
        for name in reversed(path.split(".")):
            url = {name: url}
        return {"text": text, "author": {"url": "http://gone.org"}, **url}

    rows = [("goes", "http://gone.org/a"), ("stays", "http://a.org"), ("stays", None)] * 500
    records = [record(*row) for row in rows]
    write_records(tmp_path / "in/a.jsonl", records)
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "in/b.parquet")
    with (tmp_path / "in/c.csv").open("w") as file:
        csv.writer(file).writerows([("text", path), *rows])
    (tmp_path / "in/d.txt").write_text("stays")
    (tmp_path / "sites.txt").write_text("gone.org")
    shards("--exclude", tmp_path / "sites.txt", "--val-fraction=0")
    assert decoded(tmp_path / "out") == ["stays"] * 3001
    assert read_manifest(tmp_path / "out").exclusion.without_url == 1501


def test_a_source_without_urls_is_refused(shards, decoded, tmp_path):
    write_records(tmp_path / "in/a.jsonl", [{"text": "a", "url": "http://a.org"}])
    write_records(tmp_path / "more/a.jsonl", [{"text": "b", "link": "http://gone.org"}])
    (tmp_path / "sites.txt").write_text("gone.org")
    flags = ["--input", tmp_path / "more", "--exclude", tmp_path / "sites.txt"]
    assert "more has no URL field" in shards(*flags, code=1).stderr
    assert "no field lnk" in shards(*flags, "--url-field=lnk", code=1).stderr
    assert "is for --exclude" in shards("--url-field=link", code=1).stderr
    shards(*flags, "--url-field=link")
    assert decoded(tmp_path / "out") == ["a"]


def test_a_table_has_the_same_bytes_however_its_rows_arrive(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "_ROWS_PER_GROUP", 40)
    rows = pa.table({"n": range(100)})
    for step in (7, 100):
        with tables.open_groups(str(tmp_path / f"{step}"), rows.schema) as writer:
            for first in range(0, 100, step):
                writer.add(rows[first : first + step])
    assert (tmp_path / "7").read_bytes() == (tmp_path / "100").read_bytes()
    assert pq.read_table(tmp_path / "7") == rows
