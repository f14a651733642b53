"""A bad record is skipped, counted and listed, and never takes its neighbours with it."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from morphtok_core.corpus import SkippedRecord, Tally, clean_texts
from morphtok_core.corpus.filters.conditions import parse_filters
from morphtok_core.corpus.formats import jsonl
from morphtok_core.corpus.formats.lines import Lines
from morphtok_core.corpus.splits import Layout
from morphtok_core.errors import MorphtokError

GOOD = '{"text": "año"}'.encode()
BAD_LINES = {
    b'{"text": "a\xffo"}': "invalid UTF-8",
    b'{"text": "a", "url": "\xff"}': "invalid UTF-8",
    b'{"text": "cut': "invalid JSON",
    b'{"text": "a"}{"text": "b"}': "invalid JSON",
    b'{"text": "a", "deep": ' + b"[" * 100_000 + b"}": "invalid JSON",
    b"null": "not a JSON object",
    b'["text"]': "not a JSON object",
    b'{"title": "a"}': "no text field",
    b'{"text": 7}': "text is not a string",
    b'{"text": null}': "null text",
    b'{"text": ""}': "empty text",
}


@pytest.mark.parametrize("line", BAD_LINES, ids=lambda line: ascii(line[:30]))
def test_a_bad_line_is_listed_first_last_or_between(read, write, line):
    reading = read(write("a.jsonl", b"\n".join([line, *[GOOD] * 3, b"", line, GOOD, line])))
    assert (reading.texts, reading.records) == (["año"] * 4, [1, 2, 3, 5])
    assert reading.skipped == [(number, BAD_LINES[line]) for number in (1, 6, 8)]


def test_one_invalid_byte_costs_one_of_5000_documents(read, write):
    lines = [b'{"text": "page %d"}' % n for n in range(5000)]
    lines[76] = b'{"text": "caf\xe9"}'
    reading = read(write("a.jsonl", b"\n".join(lines)))
    assert (len(reading.texts), reading.skipped) == (4999, [(77, "invalid UTF-8")])
    reading.tally.check_thresholds()
    assert "--encoding" in reading.tally.warnings()[0]


def test_another_encoding_that_shows_only_late_fails_the_threshold(read, write):
    tally = read(write("a.txt", b"plain ascii text\n" * 20_000 + b"caf\xe9\n" * 30)).tally
    with pytest.raises(MorphtokError, match=r"(?s)30 of 20,030.*a.txt, line 20001.*--encoding"):
        tally.check_thresholds()


@pytest.mark.parametrize(
    ("read_", "skipped", "passes"),
    [
        (12, {"invalid JSON": 10}, True),
        (12, {"invalid JSON": 6, "no text field": 5}, False),
        (11_000, {"invalid JSON": 11}, True),
        (10_999, {"invalid JSON": 11}, False),
        (100, {"empty text": 50, "null text": 49}, True),
    ],
)
def test_the_threshold_is_more_than_ten_and_more_than_a_thousandth(read_, skipped, passes):
    tally = Tally.from_json(Tally().to_json() | {"read": read_, "skipped": skipped})
    if not passes:
        with pytest.raises(MorphtokError, match="--max-bad-fraction"):
            tally.check_thresholds()
    tally.check_thresholds(0.001 if passes else 1.0)


def test_every_entry_point_repairs_and_skips_alike(read, write, tmp_path):
    texts = ["a\ud800b", None, "", "\udc80", "😀"]
    raw = pa.array([text and text.encode("utf-8", "surrogatepass") for text in texts], pa.binary())
    pq.write_table(pa.table({"text": raw.view(pa.string())}), tmp_path / "a.parquet")
    records = [{"text": text} for text in texts]
    write("a.jsonl", "\n".join(map(json.dumps, records)))
    write("a.json", json.dumps(records))
    results = [(r.texts, r.records, r.tally) for r in map(read, tmp_path.iterdir())]
    for in_memory in (texts, raw, pa.chunked_array([raw[:2], raw[2:]])):
        batch = clean_texts(in_memory, tally := Tally())
        results.append((batch.texts.to_pylist(), batch.records.tolist(), tally))
    for kept, numbers, tally in results:
        assert (kept, numbers) == (["a\ufffdb", "\ufffd", "😀"], [0, 3, 4])
        assert (tally.read, tally.repaired) == (5, 2)
        assert tally.skipped == {"null text": 1, "empty text": 1}


def test_invalid_utf8_in_other_formats(read, write, tmp_path):
    texts = ["añoñ".encode(), b"a\xffo", "añoñ".encode()]
    column = pa.array(texts, pa.binary()).view(pa.string())
    pq.write_table(pa.table({"text": column}), tmp_path / "a.parquet")
    write("b.csv", b"\n".join([b"text", *texts]))
    write("c.json", b"[\n" + b",\n\n".join(b'{"text":\n"%s"}' % text for text in texts) + b"]")
    write("d.txt", b"\n\n".join(texts))
    reading = read(tmp_path)
    assert reading.texts == ["añoñ"] * 8
    assert reading.skipped == [(line, "invalid UTF-8") for line in (2, 3, 5, 3)]


def test_a_csv_row_is_never_cut_at_a_stray_separator(read, write):
    path = write("a.csv", 'id,text\n1,"two\nlines"\n2,a,b\n3\n4,"a"b\n5,\n6,fine\n')
    reading = read(path)
    assert (reading.texts, reading.records) == (["two\nlines", "fine"], [0, 5])
    assert reading.skipped == [
        (4, "wrong number of columns"),
        (5, "wrong number of columns"),
        (6, "bad quoting"),
        (7, "empty text"),
    ]


def test_tallies_merge_in_any_order_and_survive_json():
    def part(file):
        tally = Tally(read=900, repaired=1, damaged={file: "cut"})
        for line in range(800):
            tally.skip(SkippedRecord(file, line, "empty text"))
        return tally

    forward, backward = part("a"), part("b")
    forward.merge(part("b"))
    backward.merge(part("a"))
    assert forward == backward == Tally.from_json(json.loads(json.dumps(forward.to_json())))
    assert (forward.kept, forward.skipped.total(), len(forward.listed)) == (200, 1600, 1000)


_VALUES = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.lists(st.text())
_RECORDS = st.fixed_dictionaries(
    {"text": st.text()},
    optional={
        "meta": st.none() | st.fixed_dictionaries({}, optional={"score": st.integers() | _VALUES}),
        "tags": st.lists(st.text() | st.none()) | _VALUES,
        "other": _VALUES,
    },
)


def repr_of(rows):
    return repr([column.to_pylist() for column in rows.columns])  # So that NaN equals itself.


_PIECES = [
    "a",
    "ñ",
    "😀",
    "\\",
    "\\n",
    "\\/",
    '\\"',
    "\\u",
    "00e9",
    "20AC",
    "d83d",
    "\\ude00",
    "0000",
]


@settings(max_examples=400)
@given(st.lists(st.sampled_from([*_PIECES, "\\ud83d", "\\u00"])).map("".join), st.booleans())
@pytest.mark.slow
def test_escapes_are_read_as_python_reads_them(literal, in_text):
    line = '{"text": "%s", "other": "%s"}' % ((literal, "") if in_text else ("a", literal))
    block, layout = Lines.scan(line.encode(), 0), Layout("jsonl", text_field=("text",))
    slow, fast = jsonl.parse_by_line(block, layout), jsonl.parse_clean(block, layout)
    if fast:
        assert (fast.texts.cast(pa.large_binary()), {}) == (slow.texts, slow.faults)
    else:
        assert slow.faults or "\\ud" in literal


@pytest.mark.parametrize("line", BAD_LINES, ids=lambda line: ascii(line[:30]))
def test_a_bad_line_in_a_large_block(read, write, line):
    reading = read(write("a.jsonl", b"\n".join([*[GOOD] * 3000, line, GOOD])))
    assert (reading.texts, reading.skipped) == (["año"] * 3001, [(3001, BAD_LINES[line])])


@pytest.mark.parametrize(("key", "kept"), [("text", 0), ('a"b', 3000), ("a b", 3000)])
def test_a_large_block_is_filtered_by_any_key(read, write, key, kept):
    path = write("a.jsonl", (json.dumps({key: "x", "text": "año"}) + "\n") * 3000)
    assert len(read(path, filters=(f"{key}=x",)).texts) == kept
    assert len(read(path, filters=(f"{key}!=x",)).texts) == 3000 - kept


@settings(max_examples=150)
@given(st.lists(_RECORDS, min_size=1, max_size=3), st.booleans())
@pytest.mark.slow
def test_msgspec_and_python_parse_alike(records, escaped):
    filters = parse_filters(["meta.score>1", "tags is empty"])
    paths = [("meta", "score"), ("tags",)]
    layout = Layout("jsonl", text_field=("text",), filters=tuple(zip(filters, paths, strict=True)))
    data = "\n".join(json.dumps(record, ensure_ascii=escaped) for record in records).encode()
    block = Lines.scan(data, 0)
    slow = jsonl.parse_by_line(block, layout)
    if fast := jsonl.parse_clean(block, layout):
        assert fast.texts.cast(pa.large_binary()) == slow.texts
        assert (repr_of(fast), fast.faults) == (repr_of(slow), slow.faults)
    if not slow.faults:
        assert slow.texts.to_pylist() == [record["text"].encode() for record in records]


def test_clean_json_lines_never_reach_the_python_parser(read, write, monkeypatch):
    monkeypatch.delattr(jsonl, "parse_by_line")
    line = '{"content": "a\\u00f1o", "metadata": {"quality_warnings": %s}}\r\n\r\n'
    path = write("a.jsonl", (line % "null" + line % '["tiny"]') * 1000)
    assert read(path, filters=("metadata.quality_warnings is empty",)).texts == ["año"] * 1000
