"""Files that are easily taken for something else."""

import csv
import gzip
import io
import json
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from morphtok_core.errors import MorphtokError

PAGE = "WARC/1.0\r\nWARC-Type: conversion\r\nContent-Length: 4\r\n\r\nhola\r\n\r\n"
ROWS = [{"id": 1, "text": "el uno"}, {"id": 2, "text": "el dos"}]
SPARK_PART = "part-00000-9d5ccdb5-c000.csv"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.warc.wet.gz", gzip.compress(PAGE.encode(), mtime=0), "WARC.*JSON Lines"),
        ("a.warc", PAGE, "WARC"),
        ("a.txt", PAGE.replace("1.0", "1.1"), "WARC"),
        ("a.xml.gz", gzip.compress(b'<mediawiki xmlns="x">\n', mtime=0), "MediaWiki"),
        ("wiki_00", '<doc id="1" title="A">\nhola\n</doc>\n', "--json"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_archives_and_markup_are_not_read_as_prose(read, write, tmp_path, name, content, message):
    write("b.txt", "hola")
    write(name, content)
    with pytest.raises(MorphtokError, match=f"{name}: .*{message}"):
        read(tmp_path)


@pytest.mark.parametrize(
    "whole",
    [
        {"id": {"0": 1, "1": 2}, "text": {"0": "uno", "1": "dos"}},
        {"text": {"first": "uno", "second": "dos"}},
        {"frase": {"0": "el uno", "1": "el dos"}},
        dict(enumerate(ROWS)),
        {"first": ROWS[0], "second": ROWS[1]},
        {"0": "el uno", "1": "el dos"},
        {"columns": ["id", "text"], "index": [0], "data": [[1, "uno"]]},
        {"schema": {"fields": []}, "data": ROWS},
        [[1, "uno"], [2, "dos"]],
        {"version": 1, "articles": ROWS},
        {"texts": ["el uno", "el dos"]},
    ],
    ids=str,
)
@pytest.mark.parametrize("indent", [None, 2])
def test_a_table_in_one_json_value_is_not_taken_for_metadata(read, write, tmp_path, whole, indent):
    write("a.json", json.dumps(whole, indent=indent))
    write("b.jsonl", '{"text": "hola"}')
    with pytest.raises(MorphtokError, match=r'a\.json: .*orient="records"'):
        read(tmp_path)


@pytest.mark.parametrize(
    "metadata",
    [
        {"documents": ["b.jsonl"], "count": 1},
        {"text": {"dtype": "string"}},
        {"text": {"min": 1, "max": 9}},
        {"0": "sport", "1": "news"},
        {"2020": 5},
        {},
    ],
    ids=str,
)
def test_metadata_is_still_passed_over(read, write, tmp_path, metadata):
    write("a.json", json.dumps(metadata))
    write("b.jsonl", '{"text": "hola"}')
    assert read(tmp_path).texts == ["hola"]


@pytest.mark.parametrize("field", [None, "messages", "messages.content", "messages[0].content"])
def test_text_inside_a_list_must_be_joined(read, write, tmp_path, field):
    chat = {"messages": [{"role": "user", "content": "hola"}]}
    write("a.jsonl", f"{json.dumps(chat)}\n" * 2)
    pq.write_table(pa.Table.from_pylist([chat]), tmp_path / "a.parquet")
    for path in tmp_path.iterdir():
        with pytest.raises(MorphtokError, match=r"list.*(Join|joined)") as refusal:
            read(path, text_field=field)
        assert ("--text-field" in str(refusal.value)) == (field is None)


@pytest.mark.parametrize("name", ["a.txt", "notas"])
@pytest.mark.parametrize(
    "text",
    ['{"a": 1} es un ejemplo', '[{"text": "a"}] es una lista\nfin', '{"a": 1}\nes un\nejemplo'],
)
def test_prose_that_begins_with_json_is_prose(read, write, name, text):
    assert read(write(name, text)).texts == text.split("\n")


@pytest.mark.parametrize("title", ["Texto", "Texto;", "Content, by month", "Text\n\nExport 2024"])
def test_a_title_that_names_the_text_is_not_the_header(read, write, title):
    assert read(write("a.csv", f"{title}\nid;text\n1;Hola\n")).texts == ["Hola"]


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        (",text\n0,texto\n1,body\n", ["texto", "body"]),
        ("text\nid;text\nhola\n", ["id;text", "hola"]),
        ('text\n"a\nbody, soul\nb, c"\n', ["a\nbody, soul\nb, c"]),
    ],
)
def test_a_document_that_names_the_text_is_not_the_header(read, write, content, texts):
    assert read(write("a.csv", content)).texts == texts


@pytest.mark.parametrize(
    ("content", "found"),
    [
        ("id,message,type\n1,hola amigo,text\n2,adiós,text\n", "id, message, type"),
        ("id,message,type\n1,hola amigo,image\n2,adiós,text\n", "id, message, type"),
        ("Chats;;\n\nwho;message;type\nana;hola;text\neva;adiós;text\n", "who, message, type"),
        ("who,message,type\n\nana,hola amigo,Text\neva,hasta luego,image\n", "who, message, type"),
        (",message,part\na,hola,body\nb,sí,the title\n", ", message, part"),
        ('id,message\n1,"hola\n\ntext\nadiós"\n2,sí\n', "id, message"),
        ("id,message\na,hola; text; adiós\nb,sí\n", "id, message"),
        ("message\nhola\ncontent\nadiós\n", "message"),
        ("1,hola amigo,text\n2,hasta luego,image\n", "no fields"),
        ("1,hola amigo,text\n2,adiós,text\n3,otro,image\n", "no fields"),
        ("hola amigo,text\nhasta luego,text\n", "no fields"),
    ],
)
def test_a_row_that_says_text_is_not_taken_for_the_header(read, write, content, found):
    with pytest.raises(MorphtokError, match=rf"a\.csv: .*Found: {found}\. .*--text-field"):
        read(write("a.csv", content))


def test_the_text_field_settles_a_doubtful_header_but_makes_no_row_one(read, write):
    chat = write("a.csv", "id,message,type\n1,hola amigo,text\n2,adiós,text\n")
    assert read(chat, text_field="message").texts == ["hola amigo", "adiós"]
    with pytest.raises(MorphtokError, match="Found: id, message, type"):
        read(chat, text_field="text")
    assert read(write("b.csv", "Title\nAna\ntext\nhola\n"), text_field="text").texts == ["hola"]
    assert read(write("c.csv", "Title\ntext\nhola\n")).texts == ["hola"]


@pytest.mark.parametrize(
    "top", ["Author,Ana\nid,text", "Author,Ana\n\nid,text", "Title\n2024,text", "0,text"]
)
def test_a_header_may_stand_under_details_or_hold_a_number(read, write, top):
    assert read(write("a.csv", f"{top}\n1,hola amigo\n")).texts == ["hola amigo"]


def test_the_headers_of_joined_tables_are_not_documents(read, write):
    parts = ["id,text\n1,uno\n", '\ufeff"id","text"\n2,dos\n', "text,id\ntres,3\n"]
    reading = read(write("a.csv", "".join(parts)))
    assert (reading.texts, reading.records) == (["uno", "dos", "tres"], [0, 2, 4])
    assert reading.skipped == [(3, "repeated header"), (5, "repeated header")]


@pytest.mark.parametrize(
    ("paragraphs", "warning"),
    [
        ([1, 4], "its 5 lines are read as only 2 documents"),
        ([500, 500], "its 1,000 lines are read as only 2 documents"),
        ([100] * 20, "its 2,000 lines are read as only 20 documents"),
        ([2, 40_000], "its first 26,215 lines are read as only 2 documents"),
        ([2, 2, 1], ""),
        ([1, 9, 30, 4] * 10, ""),
        ([100], ""),
    ],
)
def test_stray_blank_lines_get_a_warning(read, write, caplog, paragraphs, warning):
    path = write("a.txt", "\n".join("una frase\n" * lines for lines in paragraphs))
    read(path, documents="paragraph")
    assert not caplog.text
    read(path)
    assert warning in caplog.text
    assert ("--documents line" in caplog.text) == bool(warning)


def test_a_table_saved_as_text_gets_a_warning(read, write, caplog):
    read(write("a.txt", "id\ttext\r\n1\thola\r\n".encode("utf-16")))
    assert "a.txt: it begins like a table" in caplog.text


@pytest.mark.parametrize("before", [0, 20_000, 70_000])
@pytest.mark.parametrize("odd", [['"Hola, dijo.', "medio", 'adios"'], ['"Hola", dijo', '5" de']])
def test_stray_marks_in_a_tsv_are_text_however_late(read, write, before, odd):
    texts = ["una fila cualquiera"] * before + odd
    rows = "".join(f"{number}\t{text}\n" for number, text in enumerate(texts))
    assert read(write("a.tsv", f"id\ttext\n{rows}")).texts == texts


def test_a_tsv_that_quotes_its_header_quotes_its_cells(read, write):
    assert read(write("a.tsv", '"text"\t"lang"\n"a\tb\nc"\t"es"\n')).texts == ["a\tb\nc"]


def as_spark_writes(texts, separator):
    def cell(text):
        escaped = re.sub(r'["\\]', r"\\\g<0>", text)
        return f'"{escaped}"' if re.search(f'["\n{separator}]', text) else text

    return f"text{separator}lang\n" + "".join(f"{cell(t)}{separator}es\n" for t in texts)


def as_python_writes(texts, separator):
    csv.writer(buffer := io.StringIO(), delimiter=separator).writerows(
        [("text", "lang"), *((text, "es") for text in texts)]
    )
    return buffer.getvalue()


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize("before", [0, 30_000])
@pytest.mark.parametrize("writer", [as_spark_writes, as_python_writes])
def test_either_way_of_escaping_marks_however_late(read, write, writer, before, separator):
    texts = ["una fila, como cualquier otra del molino"] * before
    texts += ['dijo "hola",\ny se fue', "C:\\dir\\", "a,\tC:\\\\dir\\", '"q" \\" x', 'fin "x"']
    reading = read(write("a.csv", writer(texts, separator)))
    assert (reading.texts, reading.tally.read) == (texts, len(texts))


def test_sparks_backslashes_in_a_file_without_marks(read, write):
    assert read(write(SPARK_PART, as_spark_writes(["a, C:\\b"], ","))).texts == ["a, C:\\b"]


@settings(max_examples=150)
@given(
    st.lists(st.text('a"\\,\n', max_size=6).map("x{}".format), min_size=1, max_size=4),
    st.sampled_from([(as_spark_writes, SPARK_PART), (as_python_writes, "a.csv")]),
)
def test_any_csv_text_comes_back(read, tmp_path_factory, texts, writing):
    writer, name = writing
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(writer(texts, ",").encode())
    assert read(path).texts == texts
