import gzip
import json
import random
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from morphtok_core import MorphtokError
from morphtok_core.screening import benchmarks, quotations
from morphtok_core.screening.benchmarks import read_benchmarks
from morphtok_core.screening.quotations import NOT_QUOTED, index_quotations
from morphtok_core.screening.words import hash_words

STEM = "Why doesn't a well-made kite fall when the wind drops for a moment?"
SHORT, ANSWER = "What keeps a paper kite in the air?", "the push of the wind on its sail"
STOCK = "Read the passage below with care and then choose the best of the answers."


@pytest.fixture(autouse=True)
def in_small_parts(monkeypatch):
    monkeypatch.setattr(quotations, "_PART_CHARACTERS", 150)


def quoted(texts, *documents):
    return index_quotations([[text] for text in texts]).find(hash_words(documents)).tolist()


@pytest.mark.parametrize("seed", range(3))
def test_a_document_is_found_just_if_it_shares_twelve_words(seed):
    chance = random.Random(seed)

    def draw(count):
        return [
            [chance.choice(["yes", "no"]) for _ in range(chance.randrange(40))]
            for _ in range(count)
        ]

    def runs(words):
        return {tuple(words[n : n + 12]) for n in range(len(words) - 11)}

    texts, documents = draw(12), draw(400)
    found = quoted(map(" ".join, texts), *map(" ".join, documents))
    assert 20 < found.count(NOT_QUOTED) < 380
    for document, number in zip(documents, found, strict=True):
        sharing = [n for n, text in enumerate(texts) if runs(text) & runs(document)]
        assert number in (sharing or [NOT_QUOTED])


def test_case_and_punctuation_do_not_hide_a_quotation():
    forms = [
        STEM.upper(),
        STEM.replace("'", "’"),
        *(re.sub(r"[-'?]", gap, STEM) for gap in ("", " ")),
    ]
    assert quoted([STEM], *(f"Quiz: {form} Read on." for form in forms)) == [0] * 4


def test_signs_count_towards_the_length_of_a_question():
    sums = "If 3 + x = 7 and y - x = 2 , what is y ?"
    assert quoted([sums, SHORT], f"So: {sums} Yes.", SHORT) == [0, NOT_QUOTED]


def test_stock_phrases_and_counting_are_not_quotations():
    count = " ".join(map(str, range(1, 20)))
    texts = [f"{STOCK} Topic number {n} is hard." for n in range(5)] + [f"{STEM} {count}"]
    assert quoted(texts, f"{STOCK} Nothing else.", f"May {count}", *texts) == [-1, -1, *range(6)]


def test_a_text_that_is_all_stock_phrase_is_still_found():
    assert quoted([STOCK, *(f"{STOCK} Topic {n}." for n in range(5))], STOCK) == [0]


def write_questions(path):
    choices = [{"label": "A", "text": "string"}, {"label": "B", "text": ANSWER}]
    rows = [{"question": {"stem": s, "choices": choices}, "answerKey": "B"} for s in (SHORT, STEM)]
    if path.suffix == ".parquet":
        listed = {"label": ["A", "B"], "text": ["string", ANSWER]}
        rows = [{"question": s, "choices": listed, "answerKey": "B"} for s in (SHORT, STEM)]
        pq.write_table(pa.Table.from_pylist(rows), path)
    else:
        path.write_text("\n".join(map(json.dumps, rows)), "utf-16" if "wide" in path.name else None)


@pytest.mark.parametrize("name", ["ai2.jsonl", "wide.jsonl", "hub.parquet"])
def test_a_short_question_is_found_only_with_its_answer(tmp_path, name):
    write_questions(tmp_path / name)
    read = read_benchmarks([str(tmp_path / name)])
    endings = [ANSWER, f"Answer: {ANSWER}", f"(A) string (B) {ANSWER}", f"1. string 2. {ANSWER}"]
    pages = [STEM, SHORT, ANSWER, *(f"{SHORT}\n{ending}" for ending in endings)]
    found = read.quotations.find(hash_words(pages))
    assert (found.tolist(), read.too_short) == ([1, NOT_QUOTED, NOT_QUOTED, 0, 0, 0, 0], 1)


def test_a_table_may_be_saved_in_any_way(tmp_path):
    def read(encoding, word="año"):
        (tmp_path / "a.csv").write_text(f"id;question\n1;{STEM} {word}\n", encoding)
        return read_benchmarks([str(tmp_path / "a.csv")]).digest

    assert read("utf-8") == read("cp1252") == read("utf-16") == read("utf-8-sig")
    with pytest.raises(MorphtokError, match=r"a\.csv.* UTF-8\.( Repair or remove that record\.)?$"):
        read("cp1251", "привет")


def test_a_folder_s_evaluation_splits_are_read(tmp_path):
    for name in ("train", "test", "validation"):
        (tmp_path / f"{name}.jsonl").write_text(json.dumps({"text": f"{name} " * 12}))
    assert len(read_benchmarks([str(tmp_path)]).files) == 3


def test_any_input_format_will_do(tmp_path):
    texts = [f"{STEM} " + f"word{n} " * 12 for n in range(4)]
    (tmp_path / "a.txt").write_text(texts[0])
    (tmp_path / "b.csv").write_text(f"id,Question\n1,{texts[1]}\n")
    (tmp_path / "c.jsonl.gz").write_bytes(gzip.compress(json.dumps({"problem": texts[2]}).encode()))
    (tmp_path / "d.jsonl").write_text("".join(json.dumps({"text": t}) + "\n" for t in texts[2:]))
    read = read_benchmarks([str(tmp_path)])
    places = read.places[read.quotations.find(hash_words(texts))].tolist()
    named = [(read.files[file].rpartition("/")[2], record) for file, record in places]
    assert named == [("a.txt", 0), ("b.csv", 0), ("c.jsonl.gz", 0), ("d.jsonl", 1)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no questions"),
        (json.dumps({"query": STEM}), "has no field named text, question.*Found: query"),
        (json.dumps({"text": SHORT}), "no text has 12 words"),
        (json.dumps({"text": STEM}) + '\n{"text": "cut sh', "line 2: invalid JSON"),
        (json.dumps({"text": STEM * 20}), "pass the limit"),
    ],
)
def test_a_file_that_would_protect_less_than_it_seems_to_is_refused(
    tmp_path, monkeypatch, content, message
):
    monkeypatch.setattr(benchmarks, "MOST_BYTES", 1000)
    (tmp_path / "test.jsonl").write_text(content)
    with pytest.raises(MorphtokError, match=f"--decontaminate .*test.jsonl.*{message}"):
        read_benchmarks([str(tmp_path / "test.jsonl")])
