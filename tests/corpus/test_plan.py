"""Which files are read, and in which splits."""

import functools
import gzip
import http.server
import json
import random
import threading
import zipfile

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from morphtok_core.corpus import ReadOptions, Tally, plan_corpus, read_split
from morphtok_core.errors import MorphtokError

RECORD = '{"text": "hola"}\n'


def test_oscar_2019_and_2109(read, write, tmp_path):
    write("es/es_part_1.txt.gz", gzip.compress(b"uno\ndos\n\ntres\n \ncuatro\n"))
    sidecar = {"headers": {"content-type": "text/plain"}, "offset": 0, "nb_sentences": 2}
    write("es/es_meta_part_1.jsonl.gz", gzip.compress(json.dumps(sidecar).encode()))
    write("es/es_sha256.txt", "es_part_1.txt.gz 0123")
    reading = read(tmp_path / "es")
    assert reading.texts == ["uno\ndos", "tres", "cuatro"]
    assert [reason for _, reason in reading.plan.passed_over] == [
        "an OSCAR 21.09 metadata sidecar, which holds no text",
        "a checksum file",
    ]


def test_shuffled_oscar_and_oscar_small_have_a_document_a_line(read, write, tmp_path):
    write("data/es.gz", gzip.compress(b"uno\ndos\n"))
    reading = read(tmp_path)
    assert reading.texts == ["uno", "dos"]
    assert "a document per line" in reading.plan.notes[0]


@pytest.mark.parametrize("pattern", ["", "**/*"])
def test_other_files_are_passed_over_and_listed(read, write, tmp_path, pattern):
    others = {
        "README.md": "# A corpus",
        "LICENSE": "Free",
        "SHA256SUMS": "0123 a.jsonl",
        "a.jsonl.md5": "0123",
        "_SUCCESS": "",
        "_temporary/0/part-0.jsonl": RECORD,
        "._a.jsonl": b"\0\5\26\7",
        "b.jsonl.part": RECORD,
        "dataset_info.json": '{\n  "description": "A corpus"\n}',
        "load.py": "import datasets",
        "logo": bytes(range(256)),
        "empty.jsonl": "\n",
    }
    for name, content in {"a.jsonl": RECORD, **others}.items():
        write(name, content)
    reading = read(tmp_path / pattern)
    assert reading.texts == ["hola"]
    assert {url for url, _ in reading.plan.passed_over} == {str(tmp_path / n) for n in others}


def test_a_file_that_is_asked_for_is_read_whatever_its_name(read, write, tmp_path):
    assert read(write("_corpus.es", "hola\n")).texts == ["hola"]
    write("libro.es", "adiós\n")
    assert read(tmp_path / "*.es").texts == ["adiós"]


def test_paths_are_relative_to_their_source_and_links_are_followed(read, write, tmp_path):
    blob = write("blobs/0123", RECORD)
    write("a/x/1.jsonl", RECORD)
    (tmp_path / "a/x/loop").symlink_to(tmp_path / "a")
    (tmp_path / "b").mkdir()
    (tmp_path / "b/2.jsonl").symlink_to(blob)
    files = read(tmp_path / "a", tmp_path / "b/*.jsonl", write("c", RECORD)).plan.files
    assert [(f.source, f.path) for f in files] == [(0, "x/1.jsonl"), (1, "2.jsonl"), (2, "c")]


@pytest.mark.parametrize("sources", ["data link", "link data/a.jsonl", "data alias.jsonl", "."])
def test_a_file_that_links_also_lead_to_is_read_once(read, write, tmp_path, sources):
    (tmp_path / "alias.jsonl").symlink_to(write("data/a.jsonl", RECORD))
    (tmp_path / "link").symlink_to("data")
    reading = read(*(tmp_path / source for source in sources.split()))
    assert reading.texts == ["hola"]
    assert {why.split(", ")[1] for _, why in reading.plan.passed_over} == {"so read once"}


def test_a_glob_below_a_folder_with_brackets(read, write, tmp_path):
    write("datos [2]/a.jsonl", RECORD)
    assert read(tmp_path / "datos [2]" / "*.jsonl").texts == ["hola"]


def test_a_file_in_two_sources_is_read_once(read, write, tmp_path):
    reading = read(tmp_path, write("a.jsonl", RECORD))
    assert reading.texts == ["hola"]
    assert "read once" in reading.plan.passed_over[0][1]


def test_outputs_inside_the_input_are_not_read(write, tmp_path):
    for name in ("a.jsonl", "out/b.jsonl", "old/c.jsonl", "old/.morphtok", "outer/d.jsonl"):
        write(name, RECORD)
    plan = plan_corpus([str(tmp_path)], ReadOptions(), exclude=str(tmp_path / "out"))
    assert [file.path for file in plan.files] == ["a.jsonl", "outer/d.jsonl"]


@pytest.mark.parametrize(
    ("name", "content", "source", "message"),
    [
        ("a.jsonl", RECORD, "b.jsonl", "no such file"),
        ("a.jsonl", RECORD, "*.parquet", "matches no files"),
        ("README.md", "Hello", "", "no documents. Passed over:\n.*README.md: documentation"),
        ("a.jsonl", '{"id": 1, "meta": {"x": "y"}}', "", "Found: id, meta.x.*--text-field"),
        ("a.jsonl", '{"text": ["a"], "id": "1"}', "", "text does not hold text"),
        ("a.csv", "id;frase\n1;hola\n", "", "Found: id, frase.*--text-field"),
        ("a.jsonl", "hola\n", "", "not JSON objects"),
        ("a.zip", b"PK\3\4", "a.zip", "unpack it"),
        ("a.parquet", "version https://git-lfs.github.com/spec/v1\n", "", "git lfs pull"),
    ],
)
def test_planning_says_what_it_found(write, tmp_path, name, content, source, message):
    write(name, content)
    with pytest.raises(MorphtokError, match=message):
        plan_corpus([str(tmp_path / source)], ReadOptions())


@pytest.mark.parametrize("unit", ["jsonl", "line", "paragraph"])
def test_byte_ranges_change_no_text_record_or_line(read, write, unit):
    rng = random.Random(0)
    lines = [json.dumps({"text": "ñ" * rng.randrange(40)}).encode() for _ in range(120)]
    lines[70] = b"\xff"
    ends = [b"\n", b"\r\n", b"\n\n", b"\r\n \t\r\n\n"]
    data = "\ufeff".encode() + b"".join(line + rng.choice(ends) for line in lines)
    path = write("a.jsonl", data) if unit == "jsonl" else write("a.txt", data.replace(b"{", b"<"))
    documents = "auto" if unit == "jsonl" else unit
    whole = read(path, documents=documents)
    assert whole.tally.skipped["invalid UTF-8"] == 1
    for split_bytes in (37, 1000):
        parts = read(path, documents=documents, split_bytes=split_bytes)
        assert len(parts.plan.splits) == round(path.stat().st_size / split_bytes)
        assert (parts.texts, parts.records) == (whole.texts, whole.records)
        assert parts.tally == whole.tally


def test_small_row_groups_share_a_split(read, tmp_path):
    texts = [f"{n:0100}" for n in range(400)]
    pq.write_table(pa.table({"text": texts}), tmp_path / "a.parquet", row_group_size=4)
    reading = read(tmp_path, split_bytes=16_000)
    assert 3 <= len(reading.plan.splits) <= 5
    assert (reading.texts, reading.records) == (texts, list(range(400)))


def test_a_file_that_changes_after_planning_is_refused(write):
    options = ReadOptions()
    (split,) = plan_corpus([str(write("a.jsonl", RECORD))], options).splits
    write("a.jsonl", RECORD * 2)
    with pytest.raises(MorphtokError, match="changed"):
        list(read_split(split, options, Tally()))


def test_other_fsspec_urls(read, tmp_path):
    fsspec.filesystem("memory").pipe_file("/planning/es/a.jsonl", RECORD.encode())
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("es/a.jsonl", RECORD)
    for source in ("memory://planning", f"zip://**/*.jsonl::{tmp_path}/a.zip"):
        reading = read(source)
        assert (reading.texts, reading.plan.files[0].path) == (["hola"], "es/a.jsonl")


def test_a_web_server_that_ignores_ranges_and_a_signature_that_stays_secret(read, write, tmp_path):
    write("a.jsonl", RECORD * 30_000 + "oops\n")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}/a.jsonl"
            reading = read(f"{url}?signature=secret")
        finally:
            server.shutdown()
    assert reading.texts == ["hola"] * 30_000
    assert (reading.plan.files[0].path, reading.tally.listed[0].file) == ("a.jsonl", url)


def test_a_link_that_gives_a_file_its_partition_is_the_name_that_is_read(read, write, tmp_path):
    (tmp_path / "lang=es").mkdir()
    (tmp_path / "lang=es/1.jsonl").symlink_to(write("all/1.jsonl", RECORD))
    assert read(tmp_path, filters=("lang=es",)).texts == ["hola"]
