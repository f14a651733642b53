"""Multiple-choice questions, as AI2 and the Hugging Face hub publish ARC and QASC."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.textio.files import read_text
from morphtok_core.textio.jsonvalues import InvalidJsonError, json_values

_LAYOUT = (
    "Give AI2's .jsonl file (not its .csv), or the hub's Parquet or JSON Lines, "
    "whose records hold `question`, its `choices` and `answerKey`."
)


@dataclass(frozen=True)
class Question:
    id: str
    stem: str
    choices: tuple[str, ...]
    answer: int


def read_questions(url: str) -> list[Question]:
    records = _parquet_records(url) if url.lower().endswith(".parquet") else _json_records(url)
    questions = []
    for place, record in records:
        try:
            questions.append(_question(record, place))
        except ValueError as error:
            raise MorphtokError(f"{url}, {place}: {error}") from error
        except (KeyError, TypeError, AttributeError) as error:
            raise MorphtokError(f"{url}, {place}: is not a question. {_LAYOUT}") from error
    if not questions:
        raise MorphtokError(f"{url}: holds no questions. {_LAYOUT}")
    return questions


def _parquet_records(url: str) -> Iterator[tuple[str, Any]]:
    try:
        rows = pq.ParquetFile(pa.BufferReader(storage.read_bytes(url))).read().to_pylist()
    except (OSError, pa.ArrowException) as error:
        raise MorphtokError(f"{url}: cannot be read as Parquet: {error}") from error
    for number, row in enumerate(rows, 1):
        yield f"row {number}", row


def _json_records(url: str) -> Iterator[tuple[str, Any]]:
    """Yield the records of JSON Lines, of indented JSON values in a row, or of one array."""
    item = None
    try:
        for item in json_values([read_text(url)]):
            yield f"line {item.line}", item.value
    except InvalidJsonError as error:
        # A record that is cut short is only noticed on a later line.
        after = f", after the question on line {item.line}" if item else ""
        raise MorphtokError(f"{url}: {error}{after}. {_LAYOUT}") from error


def _question(record: Any, place: str) -> Question:
    question = record["question"]
    nested = isinstance(question, dict)
    stem = question["stem"] if nested else question
    choices = (question if nested else record)["choices"]
    if isinstance(choices, dict):
        labels, texts = choices["label"], choices["text"]
    else:
        labels, texts = ([choice[key] for choice in choices] for key in ("label", "text"))
    if not all(isinstance(text, str) and text.strip() for text in (stem, *texts)):
        raise ValueError("the question or a choice is empty, or is not text. Fix or remove it.")
    labels = [_label(label) for label in labels]
    if len(texts) < 2 or len(labels) != len(texts) or len(set(labels)) != len(labels):
        raise ValueError("a question needs two or more choices, each with a label of its own.")
    if record.get("answerKey") in (None, ""):
        raise ValueError("has no `answerKey`. Use a split with answers, such as QASC's dev.")
    key = _label(record["answerKey"])
    if key not in labels:
        raise ValueError(f"`answerKey` is {key!r}, but must be one of {', '.join(labels)}.")
    return Question(str(record.get("id", place)), stem, tuple(texts), labels.index(key))


def _label(value: object) -> str:
    return str(value).strip().upper()
