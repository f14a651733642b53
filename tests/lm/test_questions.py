import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from morphtok_core import MorphtokError
from morphtok_core.lm.questions import Question, read_questions

TEXTS = ["ice", "café\u2028steam"]
HUB = {"id": "a", "question": "Hot?", "choices": {"text": TEXTS, "label": ["1", "2"]}}
HUB["answerKey"] = "2"
CHOICES = [{"text": TEXTS[0], "label": "A"}, {"text": TEXTS[1], "label": "B"}]
AI2 = {"id": "a", "question": {"stem": "Hot?", "choices": CHOICES}, "answerKey": "B"}
EXPECTED = [Question("a", "Hot?", tuple(TEXTS), 1)] * 2
LINE = json.dumps(AI2, ensure_ascii=False)


@pytest.mark.parametrize(
    "content",
    [
        f"{LINE}\n{LINE}\n".encode(),
        f"{json.dumps(HUB)}\n{json.dumps(HUB | {'answerKey': 2})}".encode(),
        f"\ufeff{LINE}\r\n\r\n\ufeff{LINE}\r\n".encode(),
        f"{LINE}\n{LINE}\n".encode("utf-16"),
        json.dumps([AI2, HUB], indent=2).encode(),
        (json.dumps(AI2, indent=2) * 2).encode(),
    ],
    ids=["ai2", "hub", "windows", "utf-16", "array", "indented"],
)
def test_every_layout_gives_the_same_questions(tmp_path, content):
    (tmp_path / "q.jsonl").write_bytes(content)
    assert read_questions(str(tmp_path / "q.jsonl")) == EXPECTED


def test_the_hubs_parquet(tmp_path):
    pq.write_table(pa.Table.from_pylist([HUB, HUB]), tmp_path / "test.parquet")
    assert read_questions(str(tmp_path / "test.parquet")) == EXPECTED


@pytest.mark.parametrize(
    ("second_line", "message"),
    [
        ('{"text": "a page"}', "is not a question"),
        ("7", "is not a question"),
        (json.dumps(AI2 | {"answerKey": ""}), "has no `answerKey`"),
        (json.dumps(AI2 | {"answerKey": "C"}), "`answerKey` is 'C', but must be one of A, B"),
        (json.dumps(HUB | {"choices": {"text": ["a", ""], "label": ["1", "2"]}}), "is empty"),
        (json.dumps(HUB | {"choices": {"text": ["a", "b"], "label": ["2", "2"]}}), "its own"),
    ],
)
def test_a_bad_record_is_named_by_its_line(tmp_path, second_line, message):
    (tmp_path / "q.jsonl").write_text(f"{LINE}\n{second_line}\n", encoding="utf-8")
    with pytest.raises(MorphtokError, match=f"q.jsonl, line 2: .*{message}"):
        read_questions(str(tmp_path / "q.jsonl"))


@pytest.mark.parametrize("second_line", [LINE[:-5], "questionID,AnswerKey,question"])
def test_what_is_not_json_is_located(tmp_path, second_line):
    (tmp_path / "q.jsonl").write_text(f"{LINE}\n{second_line}\n", encoding="utf-8")
    with pytest.raises(MorphtokError, match=r"invalid JSON.*question on line 1\..*not its \.csv"):
        read_questions(str(tmp_path / "q.jsonl"))


@pytest.mark.parametrize(
    ("name", "message"), [("q.jsonl", "no questions"), ("q.parquet", "Parquet")]
)
def test_an_empty_file_is_refused(tmp_path, name, message):
    (tmp_path / name).touch()
    with pytest.raises(MorphtokError, match=f"{name}: .*{message}"):
        read_questions(str(tmp_path / name))
