"""Filters keep what pyarrow keeps, for each type of column, and what cannot be meant is refused."""

import json
import operator
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from morphtok_core.corpus import ReadOptions, plan_corpus
from morphtok_core.errors import MorphtokError

OPERATORS = {"=": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
SIX = datetime(2024, 3, 1, 6)
HOURS = [SIX + timedelta(hours=step) for step in (-1, 0, 1)]
DAYS = [date(2024, 2, 29), date(2024, 3, 1), date(2024, 12, 1)]
TOKYO = pa.timestamp("ms", "+09:00")
BIG = 2**60
TENTHS = [Decimal("0.1"), Decimal("0.3"), Decimal("0.300000000000000000001")]


def save(path, values, kind=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    table = pa.table({"text": list("abcdef"[: len(values)]), "f": pa.array(values, kind)})
    pq.write_table(table, path)
    return table


@pytest.mark.parametrize(
    ("kind", "values", "literal", "meant"),
    [
        (pa.int8(), [2, 3, 4], "2.5", 2.5),
        (pa.int32(), [999, 2020, 10000], "'2020'", 2020),
        (pa.int64(), [BIG - 1, BIG, BIG + 1], str(BIG), BIG),
        (pa.uint64(), [1, 2**64 - 2, 2**64 - 1], str(2**64 - 1), pa.scalar(2**64 - 1, "uint64")),
        (pa.float64(), [0.1, 0.3, float("nan")], "0.3", 0.3),
        (pa.float32(), [0.25, 0.5, 1.0], "'0.5'", 0.5),
        (pa.decimal128(30, 21), TENTHS, "0.3", Decimal("0.3")),
        (pa.bool_(), [True, False], "False", False),
        (pa.large_string(), ["en", "es", "ñ"], "es", "es"),
        (pa.string(), ["2024-02-01", "2024-03-01", "x"], "2024-03-01", "2024-03-01"),
        (pa.dictionary(pa.int8(), pa.string()), ["en", "es", "gl"], "es", "es"),
        (pa.date32(), DAYS, "2024-03-01", DAYS[1]),
        (pa.date32(), DAYS, "2024-03-01T06:00", SIX),
        (pa.timestamp("ns"), HOURS, "2024-03-01T06:00:00", SIX),
        (pa.timestamp("ms"), HOURS, "'2024-03-01 06:00'", SIX),
        (pa.timestamp("us"), [datetime(2024, 3, 1), SIX], "2024-03", datetime(2024, 3, 1)),
        (pa.timestamp("us", "UTC"), HOURS, "2024-03-01T06:00:00", SIX.replace(tzinfo=UTC)),
        (TOKYO, HOURS, "2024-03-01T08:00+02:00", pa.scalar(SIX.replace(tzinfo=UTC), TOKYO)),
        (pa.time64("us"), [time(5), time(6), time(10)], "06:00", time(6)),
    ],
    ids=str,
)
def test_a_typed_column(read, tmp_path, kind, values, literal, meant):
    table = save(tmp_path / "a.parquet", [*values, None], kind)
    for sign, name in OPERATORS.items():
        expected = table.filter(getattr(operator, name)(pc.field("f"), meant))["text"].to_pylist()
        assert (sign, read(tmp_path, filters=(f"f{sign}{literal}",)).texts) == (sign, expected)


@pytest.mark.parametrize(
    ("kind", "values", "condition", "kept"),
    [
        (pa.null(), [None, None], "f!=3", ""),
        (pa.null(), [None, None], "f is empty", "ab"),
        (pa.string(), ["9", " 10", "", str(BIG + 1)], "f>9", "bd"),
        (pa.string(), [str(BIG), str(BIG + 1)], f"f={BIG}", "a"),
        (pa.large_list(pa.float64()), [[1.0], [2.5], None], "f has 1.0,3", "a"),
        (pa.list_(pa.int8(), 2), [[1, 2], [3, 4]], "f lacks 2", "b"),
        (None, [[{"x": 1}], [], None], "f is empty", "bc"),
        (pa.map_(pa.string(), pa.int8()), [{"x": 1}, {"y": 1}, None], "f has x", "a"),
    ],
    ids=str,
)
def test_nulls_lists_and_numbers_in_text(read, tmp_path, kind, values, condition, kept):
    save(tmp_path / "a.parquet", values, kind)
    assert read(tmp_path, filters=(condition,)).texts == list(kept)


@pytest.mark.parametrize(
    ("kind", "condition", "fix"),
    [
        (pa.timestamp("us"), "f>=01/06/2024", "ambiguous"),
        (pa.string(), "f<1.6.2024", "ambiguous"),
        (pa.string(), "f<2024-13-01", "not a date"),
        (pa.date32(), "f=01/06/2024", "2024-06-01"),
        (pa.timestamp("us"), "f>1700000000", "2024-06-01"),
        (pa.timestamp("us"), "f>2024-03-01T06:00+02:00", "no time zone"),
        (pa.timestamp("us", "Europe/Madrid"), "f>2024-03-01", "offset from UTC"),
        (pa.int64(), "f>=high", "number"),
        (pa.int64(), "f=true", "number"),
        (pa.float64(), "f>2024-03-01", "number"),
        (pa.bool_(), "f=yes", "true or false"),
        (pa.bool_(), "f>0.5", "true or false"),
        (pa.duration("s"), "f>3", "compare numbers"),
        (pa.string(), "f has a", "on lists"),
    ],
    ids=str,
)
def test_what_cannot_be_meant_is_refused_in_planning(tmp_path, kind, condition, fix):
    save(tmp_path / "a.parquet", [None], kind)
    with pytest.raises(MorphtokError, match=fix):
        plan_corpus([str(tmp_path)], ReadOptions(filters=(condition,)))


def untyped(write, values):
    pairs = list(zip("abcdef", values, strict=False))
    yield write("a.jsonl", "\n".join(json.dumps({"text": t, "f": v}) for t, v in pairs))
    yield write("a.csv", "text;f\n" + "\n".join(f"{t};{v}" for t, v in pairs))


@pytest.mark.parametrize(
    ("values", "condition", "kept"),
    [
        ([BIG - 1, BIG, BIG + 1], f"f={BIG}", "b"),
        (["2024-03-01 07:00:00", "2024-03-01T07:00+02:00", ""], "f>=2024-03-01T06:00:00", "a"),
        (["2024-03-01T00:00:00Z", "2024-02", "2025"], "f<=2024-03-01", "ab"),
        (["2024-03-01", "unknown"], "f!=2024-03-01", "b"),
        (["1,234", "0,25", "5000"], "f>1", "ac"),
        (["1,200.5", "1.200,5", "1 200,5", "1.200", "1,200,000"], "f>1200", "abce"),
        (["2024/03/15", "2024/02/15"], "f>=2024-03-01", "a"),
    ],
)
def test_json_and_csv(read, write, values, condition, kept):
    for path in untyped(write, values):
        reading = read(path, filters=(condition,))
        assert (reading.texts, reading.skipped) == (list(kept), [])


@pytest.mark.parametrize(
    ("values", "condition"),
    [
        (["es", "en"], "f>3"),
        ([1, 2], "f>=high"),
        (["01/06/2024"], "f>=2024-03-01"),
        ([1709272800000], "f>=2024-03-01"),
        (["1,234"], "f>100"),
    ],
)
def test_a_filter_that_suits_no_first_value_is_refused_in_planning(write, values, condition):
    for path in untyped(write, values):
        with pytest.raises(MorphtokError, match=f"does not suit.*{values[0]}"):
            plan_corpus([str(path)], ReadOptions(filters=(condition,)))


@pytest.mark.parametrize(
    ("source", "condition", "kept"),
    [
        ("", "f=es", "a 9"),
        ("", "f!=es", "b 10"),
        ("", "f=a/b", "10"),
        ("parted", "month>=9.5", "10 11"),
        ("parted", "Month=9", "9"),
        ("parted/f=es", "f=es", "9"),
        ("parted/*/*/*.jsonl", "month<11", "9 10"),
    ],
)
def test_partition_keys(read, write, tmp_path, source, condition, kept):
    save(tmp_path / "flat/a.parquet", ["es", "gl"])
    write("parted/f=es/month=09/a.jsonl", '{"text": "9"}')
    write("parted/f=a%2Fb/month=10/a.jsonl", '{"text": "10"}')
    write("parted/f=__HIVE_DEFAULT_PARTITION__/month=11/a.jsonl", '{"text": "11"}')
    reading = read(tmp_path / source, filters=(condition,))
    assert sorted(reading.texts) == sorted(kept.split())
    assert all("partition fails" in reason for _, reason in reading.plan.passed_over)


@pytest.mark.parametrize(("condition", "message"), [("f>3", "not suit"), ("f=gl", "no partition")])
def test_a_filter_that_no_partition_can_meet(read, write, tmp_path, condition, message):
    write("f=es/a.txt", "hola")
    with pytest.raises(MorphtokError, match=message):
        read(tmp_path, filters=(condition,))
