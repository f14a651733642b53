"""The kernels give what Python's own decoders give, for any bytes."""

import itertools
import json
import random

import numpy as np
import pyarrow as pa
import pytest

from morphtok_core.corpus import Tally, clean_texts
from morphtok_core.corpus.filters.conditions import parse_filters
from morphtok_core.corpus.formats import jsonl
from morphtok_core.corpus.formats.lines import Lines
from morphtok_core.corpus.splits import Layout
from morphtok_core.native.utf8 import is_utf8

(FILTER,) = parse_filters(["meta.tags is empty"])
PIECES = ["a", "ñ", "😀", "\n", "\\", '"', "{", "}", ":", '"text":"', "[\n]", "del molino "]
DAMAGE = [b"", b"\xff", b"\xc3", b"\\u", b"\\ud83d", b'"text":"b",', b',"text":[ ]', b"null"]
DAMAGE += [bytes([byte]) for byte in b'"\\{}[]:, \t\r0']


def layout_of(path):
    return Layout("jsonl", text_field=path, filters=((FILTER, ("meta", "tags")),))


def random_line(chance, path):
    def text():
        return "".join(chance.choices(PIECES, k=chance.randrange(8)))

    record = text()
    for key in reversed(path):
        fields = [(key, record), ("meta", {"tags": [text()], key: text()}), ("año", text())]
        fields += [("list", [{key: text()}, 1.5, None]), (key + "s", text()), (key[:-1], {})]
        record = dict(chance.sample(fields, len(fields)))
    separators = chance.choice([(",", ":"), (" , ", " :\t")])
    return json.dumps(record, ensure_ascii=chance.random() < 0.5, separators=separators).encode()


def parsed(rows):
    texts = rows.texts.cast(pa.large_binary())
    return texts.to_pylist(), rows.columns[0].to_pylist(), rows.lines.tolist(), rows.faults


@pytest.mark.parametrize("path", [("text",), ("página", "text"), ("text", "text")])
def test_lifting_the_text_reads_as_python_does(path):
    chance, layout, taken = random.Random(0), layout_of(path), 0
    for _ in range(1500):
        data = b"\n".join(random_line(chance, path) for _ in range(chance.randint(1, 2)))
        for damaged in range(3):
            block = Lines.scan(data, 0)
            fast = jsonl.parse_clean(block, layout)
            assert fast or damaged, data
            if fast:
                taken += bool(damaged)
                assert parsed(fast) == parsed(jsonl.parse_by_line(block, layout)), data
            at = chance.randrange(len(data))
            data = data[:at] + chance.choice(DAMAGE) + data[at + chance.randrange(3) :]
    assert taken > 100


@pytest.mark.parametrize(
    ("line", "texts"),
    [
        ('{"text": "a", "text": "b"}', ["b"]),
        ('{"text": "a", "te\\u0078t": "b"}', ["b"]),
        ('{"text": "a", "text": []}', []),
        ('{"text": ["a"]}', []),
        ('{"text": null, "other": "a"}', []),
        ('[{"text": "a"}]', []),
    ],
)
def test_a_string_that_is_not_the_text_is_never_taken_for_it(read, write, line, texts):
    path = write("a.jsonl", '{"text": "año"}\n' * 3000 + line)
    assert read(path).texts == ["año"] * 3000 + texts


def test_utf8_is_judged_as_python_judges_it():
    edges = bytes.fromhex("41 80 8f 90 9f a0 bf c0 c2 e0 e1 ed f0 f4 f5")
    for size in range(1, 5):
        for data in map(bytes, itertools.product(edges, repeat=size)):
            if size < 4 or data[0] >= 0xF0:
                valid = data.decode("utf-8", "ignore").encode() == data
                for padded in data, b"a" * 127 + data + b"a" * 200:
                    assert is_utf8(np.frombuffer(padded, np.uint8)) == valid, data


@pytest.mark.parametrize("bad", [[], [b"\xff"], [b"a\xc3", b"\xb1o"]])
def test_each_text_of_a_large_batch_is_checked_alone(bad):
    good = ["año".encode() * 50] * 1000
    texts, tally = pa.array([b"\xff", *good, *bad, *good], pa.large_binary())[1:], Tally()
    assert clean_texts(texts, tally).texts.to_pylist() == ["año" * 50] * 2000
    assert [record.line for record in tally.listed] == [1001, 1002][: len(bad)]
