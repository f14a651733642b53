import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from morphtok_core import sample
from morphtok_core.corpus import ReadOptions, Tally, plan_corpus
from morphtok_core.errors import MorphtokError

RECORDS = [
    {"text": "a", "score": 2.5, "ok": True, "meta": {"lang": "es", "warnings": None}},
    {"text": "b", "score": 3, "ok": False, "meta": {"lang": "en", "warnings": ["tiny"]}},
    {"text": "c", "score": 4.5, "ok": True, "meta": {"lang": "es", "warnings": ["noisy", "x"]}},
    {"text": "d", "score": None, "ok": None, "meta": {"lang": None, "warnings": []}},
    {"text": "e", "score": 0, "ok": False, "meta": None},
]


@pytest.mark.parametrize(
    ("filters", "kept"),
    [
        (["score>=3"], "bc"),
        (["Score < 3"], "ae"),
        (["score!=3"], "ace"),
        (["ok=true"], "ac"),
        (["meta.lang == 'es'"], "ac"),
        (["meta.warnings is empty"], "ade"),
        (["meta.warnings lacks tiny, x"], "ade"),
        (["meta.warnings has noisy"], "c"),
        (["score>1", "score<4", "meta.lang=es"], "a"),
    ],
)
def test_filters_agree_across_formats(read, write, tmp_path, filters, kept):
    pq.write_table(pa.Table.from_pylist(RECORDS), tmp_path / "a.parquet")
    lines = "\n".join(map(json.dumps, RECORDS))
    write("clean.jsonl", lines)
    write("faulty.jsonl", lines + "\noops")
    for path in tmp_path.iterdir():
        reading = read(path, filters=tuple(filters))
        assert "".join(reading.texts) == kept
        assert reading.records == ["abcde".index(text) for text in kept]
        assert reading.tally.filtered.total() == 5 - len(kept)
        assert {why for why in reading.tally.filtered if "missing" not in why} == set(filters)


def test_a_missing_field_is_counted_apart_and_an_idle_filter_shows_its_zero(read, write, tmp_path):
    records = [{"text": "t", "n": 1, "url": url} for url in ("a", "b", None)]
    pq.write_table(pa.Table.from_pylist(records + records[2:]), tmp_path / "a.parquet")
    write("a.jsonl", "\n".join(map(json.dumps, [*records, {"text": "t", "n": 1}])))
    write("a.csv", "text,n,url\nt,1,a \nt,1,b\nt,1,\nt,1, \n")
    for path in tmp_path.iterdir():
        total = Tally()
        total.merge(Tally.from_json(read(path, filters=("n>0", "url!=a")).tally.to_json()))
        assert total.to_json()["filtered"] == {"n>0": 0, "url!=a": 1, "url is missing": 2}


def test_a_filter_on_partitions_says_how_many_files_it_leaves_out(read, write, tmp_path):
    write("lang=es/a.txt", "hola")
    write("lang=en/a.txt", "hello")
    notes = read(tmp_path, filters=("lang!=fr", "lang=es")).plan.notes
    assert f"'lang!=fr' leaves out 0 of 2 files of {tmp_path}." in notes
    assert f"'lang=es' leaves out 1 of 2 files of {tmp_path}." in notes


def test_csv_cells_are_read_as_the_filter_needs(read, write):
    path = write("a.csv", "text;Int Score\na;2,5\nb;3\nc;\nd;many\n")
    reading = read(path, filters=("int_score>2.7",))
    assert (reading.texts, reading.tally.filtered.total()) == (["b"], 2)
    assert reading.skipped == [(5, "filtered field has another type")]


def test_a_float32_score_meets_its_own_value(read, tmp_path):
    data = pa.table({"text": ["a"], "score": pa.array([0.9], pa.float32())})
    pq.write_table(data, tmp_path / "a.parquet")
    assert read(tmp_path, filters=("score>=0.9",)).texts == ["a"]


def test_each_filter_applies_to_the_sources_that_have_its_field(read, tmp_path):
    folders = sample.write_sample(tmp_path)
    filters = ("metadata.quality_warnings is empty", "score>=3")
    reading = read(folders["es"], folders["en"], filters=filters)
    assert reading.tally.filtered == dict(zip(filters, (5, 6), strict=True))
    assert sum(note.startswith("Not filtering") for note in reading.plan.notes) == 2


@pytest.mark.parametrize(
    ("condition", "message"),
    [("scroe>3", "no field scroe. Found: text, score"), ("meta.warnings=tiny", "has, lacks")],
)
def test_a_filter_that_cannot_apply_fails_in_planning(tmp_path, condition, message):
    pq.write_table(pa.Table.from_pylist(RECORDS), tmp_path / "a.parquet")
    with pytest.raises(MorphtokError, match=message):
        plan_corpus([str(tmp_path)], ReadOptions(filters=(condition,)))


@pytest.mark.parametrize(
    "settings",
    [
        {"filters": ("score",)},
        {"filters": ("score=>3",)},
        {"filters": ("score>=3 and score<5",)},
        {"filters": ("score>=3,5",)},
        {"encoding": "ansi-ish"},
        {"max_record_bytes": 0},
    ],
    ids=str,
)
def test_bad_options_name_their_flag(settings):
    with pytest.raises(MorphtokError, match=r"^--(filter|encoding|max-record-bytes)"):
        ReadOptions(**settings)
