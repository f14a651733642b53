"""Every format, however it was saved, gives the same documents with the same numbers."""

import bz2
import csv
import gzip
import io
import json
import lzma

import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

from morphtok_core.errors import MorphtokError

SIMPLE = ["¿Qué pasó, niño?", 'Dijo "sí"; y se fue.', "  Café ~ 5 €  "]
AWKWARD = [
    "NUL \0, tab \t, NBSP \xa0, decomposed e\u0301, emoji 🧑‍🔬",
    "two\nlines\r\nand a lone \r return\n",
    "\ufeffstarts with a mark; \u2028, \x85 and \x0c are not line ends",
    "<|endoftext|> \\n \\u0041",
    " ",
]
COMPRESSORS = {
    "gzip": gzip.compress,
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
    "bzip2": bz2.compress,
    "xz": lzma.compress,
}


def table(texts, separator=",", **dialect):
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=separator, **dialect)
    writer.writerows([("id", "text"), *enumerate(texts)])
    return buffer.getvalue()


def text_files(texts):
    records = [{"id": n, "text": text} for n, text in enumerate(texts)]
    return {
        "lines.jsonl": "".join(json.dumps(r, ensure_ascii=False) + "\n" for r in records),
        "escaped.jsonl": "".join(json.dumps(r) + "\n" for r in records),
        "array.json": json.dumps(records, ensure_ascii=False, indent=2),
        "minified.json": json.dumps(records, separators=(",", ":")),
        "indented.json": "\n".join(json.dumps(r, indent=2) for r in records),
        "commas.csv": table(texts),
        "semicolons.csv": table(texts, ";", quoting=csv.QUOTE_ALL),
        "tabs.tsv": table(texts, "\t"),
    }


SIMPLE_FILES = {
    **{name: text.replace("\r\n", "\n") for name, text in text_files(SIMPLE).items()},
    "lines.txt": "\n".join(SIMPLE) + "\n",
    "paragraphs.txt": "\n\n".join(SIMPLE) + "\n",
}
SAVED_AS = {
    "clean": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "blank lines around": lambda text: f"\n \n{text}\n\t\n\n".encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 unmarked": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
}


@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_text_files_however_saved(read, write, saved_as):
    for name, text in SIMPLE_FILES.items():
        reading = read(write(f"mis años [2] (copia)/{name.upper()}", SAVED_AS[saved_as](text)))
        assert (name, reading.texts, reading.records) == (name, SIMPLE, [0, 1, 2])
        assert reading.tally.read == 3


@pytest.mark.parametrize("compression", COMPRESSORS)
def test_compression_is_recognised_by_content_and_may_have_several_frames(read, write, compression):
    for name, text in SIMPLE_FILES.items():
        data, compress = text.encode(), COMPRESSORS[compression]
        packed = compress(data[:25]) + compress(b"") + compress(data[25:]) + bytes(4)
        assert read(write(name, packed)).texts == SIMPLE


def test_a_file_that_a_browser_unpacked_keeps_its_name(read, write):
    assert read(write("a.jsonl.gz", SIMPLE_FILES["lines.jsonl"])).texts == SIMPLE


@pytest.mark.parametrize("name", ["part-00000", "dump.txt", "data.2024"])
def test_json_lines_are_recognised_under_any_name(read, write, name):
    assert read(write(name, SIMPLE_FILES["lines.jsonl"]).parent).texts == SIMPLE


def test_naming_the_documents_makes_a_txt_file_plain_text(read, write):
    assert read(write("a.txt", '{"a": 1}\n'), documents="line").texts == ['{"a": 1}']


@pytest.mark.parametrize("name", text_files([]))
def test_text_comes_back_byte_for_byte(read, write, name):
    assert read(write(name, text_files(AWKWARD)[name])).texts == AWKWARD


@pytest.mark.parametrize(
    "kind",
    [pa.string(), pa.large_string(), pa.string_view(), pa.binary(), "dictionary"],
    ids=str,
)
def test_parquet_and_arrow(read, tmp_path, kind):
    texts = pa.array(AWKWARD)
    texts = texts.dictionary_encode() if kind == "dictionary" else texts.cast(kind)
    data = pa.table({"id": range(len(texts)), "Text": texts})
    pq.write_table(data, tmp_path / "a.parquet", row_group_size=2)
    pyarrow.feather.write_feather(data, tmp_path / "b.arrow", chunksize=2)
    with pa.ipc.new_stream(tmp_path / "c.arrow", data.schema) as stream:
        stream.write_table(data, max_chunksize=2)
    reading = read(tmp_path)
    assert reading.texts == AWKWARD * 3
    assert reading.records == [0, 1, 2, 3, 4] * 3


def test_nested_text_is_found_or_named(read, write, tmp_path):
    records = [{"page": {"text": text, "title": "T"}} for text in SIMPLE]
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "a.parquet")
    write("b.jsonl", "\n".join(map(json.dumps, records)))
    assert read(tmp_path).texts == SIMPLE * 2
    assert read(tmp_path, text_field="Page.Title").texts == ["T"] * 6


def test_key_case_may_change_from_line_to_line(read, write):
    path = write("a.jsonl", '{"Text": "a"}\n{"text": "b"}\n\ufeff{"TEXT ": "c"}\n')
    assert read(path).texts == ["a", "b", "c"]


def test_windows_1252_is_refused_until_named(read, write):
    for name in ("lines.jsonl", "array.json", "commas.csv", "lines.txt"):
        path = write(name, SIMPLE_FILES[name].encode("cp1252"))
        with pytest.raises(MorphtokError, match=f"{name}.*--encoding"):
            read(path)
        assert read(path, encoding="windows-1252").texts == SIMPLE


def test_naming_an_encoding_does_not_garble_the_utf8_files_beside_it(read, write, tmp_path):
    for encoding in ("cp1252", "utf-8", "utf-16"):
        write(f"{encoding}.txt", SIMPLE_FILES["lines.txt"].encode(encoding))
    assert read(tmp_path, encoding="cp1252").texts == SIMPLE * 3


@pytest.mark.parametrize(
    ("unit", "expected"),
    [
        ("auto", ["a\nb ", "c"]),
        ("paragraph", ["a\nb ", "c"]),
        ("line", ["a", "b ", "c"]),
        ("file", ["a\nb \n \t\n\nc\n"]),
    ],
)
def test_plain_text_documents(read, write, unit, expected):
    assert read(write("a.txt", "a\r\nb \r\n \t\r\n\r\nc\r\n"), documents=unit).texts == expected


@pytest.mark.parametrize(
    "content",
    [
        "sep=;\nid;text\n1;a, b\n2;c\n",
        'Monthly report,\n,\n# Source: crawl\nid,text\n1,"a, b"\n\n2,c\n,\n',
        'id, text\n1, "a, b"\n2, c\n',
        'TEXT ,id,\n"a, b",1,\nc,2,\n',
        'text\n"a, b"\nc\n',
        "id|text\n1|a, b\n2|c\n",
    ],
)
def test_csv_as_spreadsheets_save_it(read, write, content):
    reading = read(write("a.csv", content))
    assert (reading.texts, reading.tally.read) == (["a, b", "c"], 2)


@pytest.mark.parametrize("odd", ['"Hola", dijo', 'mide 5" de largo', '"sin cerrar'])
def test_quotation_marks_in_an_unquoted_tsv_are_text(read, write, odd):
    texts = ["uno", odd, "tres"]
    rows = "".join(f"{n}\t{text}\n" for n, text in enumerate(texts))
    assert read(write("a.tsv", f"id\ttext\n{rows}")).texts == texts


def test_a_quoted_tsv_is_recognised_when_its_head_ends_inside_a_cell(read, write):
    texts = ['línea "uno"\n' * 5000] * 6
    assert read(write("a.tsv", table(texts, "\t"))).texts == texts
