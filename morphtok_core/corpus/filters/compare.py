"""Which rows of a column pass a filter. The column's type decides what the filter's value means."""

from datetime import UTC, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from morphtok_core.corpus.fields import holds_text
from morphtok_core.corpus.filters import conditions
from morphtok_core.corpus.filters.conditions import Filter
from morphtok_core.errors import MorphtokError

_KERNELS = {
    "=": "equal",
    "==": "equal",
    "!=": "not_equal",
    "<": "less",
    "<=": "less_equal",
    ">": "greater",
    ">=": "greater_equal",
}
_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_UTC_NAMES = ("UTC", "Etc/UTC", "GMT", "Z", "+00:00")
LIST_HINT = "Use has, lacks or 'is empty' on lists, and comparisons on other fields."


class _UnsuitedError(Exception):
    """The filter cannot be meant for this type. The message is the fix."""


def keeps(condition: Filter, column: pa.Array, name: str) -> NDArray[np.bool_]:
    """Return which rows pass. A null fails every comparison and counts as an empty list.

    `name` is the file's, for the refusal of a filter that does not suit the column.
    """
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    try:
        if isinstance(condition.value, tuple):
            return _keeps_lists(condition, condition.value, column)
        if pa.types.is_null(column.type):
            return np.zeros(len(column), np.bool_)
        return np.asarray(_compare_column(condition, column).fill_null(False))
    except (_UnsuitedError, pa.ArrowException) as error:
        raise MorphtokError(
            f"{name}: --filter '{condition.text}' does not suit the field's type, {column.type}. "
            f"{str(error).rstrip('.')}."
        ) from error


def _keeps_lists(condition: Filter, labels: tuple[str, ...], column: pa.Array) -> NDArray[np.bool_]:
    found = np.zeros(len(column), np.bool_)
    if pa.types.is_map(column.type):  # Its keys are the labels.
        keys = pa.ListArray.from_arrays(column.offsets, column.keys)
        column = pc.if_else(column.is_valid(), keys, None)
    if not pa.types.is_null(column.type):
        if not pa.types.is_nested(column.type):
            raise _UnsuitedError(LIST_HINT)
        rows = np.repeat(np.arange(len(column)), pc.list_value_length(column).fill_null(0))
        if labels:
            items = pc.list_flatten(column)
            items = items.cast(pa.large_string()) if holds_text(items.type) else items
            rows = rows[np.asarray(pc.is_in(items, pa.array(labels).cast(items.type)))]
        found[rows] = True
    return found if condition.operator == "has" else ~found


def _compare_column(condition: Filter, column: pa.Array) -> pa.BooleanArray:
    kind, literal = column.type, condition.literal
    if pa.types.is_nested(kind):
        raise _UnsuitedError(LIST_HINT)
    if holds_text(kind):
        return _compare_text(condition, column.cast(pa.large_string()))
    if pa.types.is_boolean(kind):
        truth = {**conditions.BOOLEANS, "1": True, "0": False}.get(literal.lower())
        if truth is None:
            raise _UnsuitedError("Compare it with true or false")
        return _compare(condition, column, truth)
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        column = column.cast(pa.timestamp("ms")) if pa.types.is_date(kind) else column
        ticks = _seconds(literal, column.type.tz) * _TICKS_A_SECOND[column.type.unit]
        return _compare_exactly(condition, column.cast(pa.int64()), ticks)
    if pa.types.is_time(kind):
        try:
            return _compare(condition, column, time.fromisoformat(literal))
        except ValueError:
            raise _UnsuitedError("Write a time of day as 06:00:00") from None
    if not (pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)):
        raise _UnsuitedError("Filters compare numbers, text, booleans, dates and times")
    if not conditions.NUMBER.fullmatch(literal):
        raise _UnsuitedError("Compare it with a number")
    if pa.types.is_floating(kind):
        # A float32 0.9 widens to less than 0.9, so round the value as the column's were rounded.
        rounded = pa.scalar(float(literal)).cast(kind).cast(pa.float64())
        return _compare(condition, column.cast(pa.float64()), rounded)
    return _compare_exactly(condition, column, Decimal(literal))


def _compare_text(condition: Filter, column: pa.Array) -> pa.BooleanArray:
    if not isinstance(condition.value, float | bool):
        return _compare(condition, column, condition.literal)
    column = pc.utf8_trim_whitespace(column)
    column = pc.if_else(pc.equal(column, ""), None, column)
    try:
        if isinstance(condition.value, bool):
            return _compare(condition, column.cast(pa.bool_()), condition.value)
        return _compare_exactly(condition, column, Decimal(condition.literal))
    except pa.ArrowInvalid as error:
        raise _UnsuitedError(f"{error}. Quote the filter's value to compare it as text") from error


def _compare(condition: Filter, column: pa.Array, value: object) -> pa.BooleanArray:
    return pc.call_function(_KERNELS[condition.operator], [column, value])


def _compare_exactly(condition: Filter, column: pa.Array, value: Decimal) -> pa.BooleanArray:
    """Compare as floats, which keep the order, and then settle what they cannot tell apart."""
    column = column.cast(pa.string()) if pa.types.is_decimal(column.type) else column
    floats = column.cast(pa.float64(), safe=False)
    is_tie, passes = pc.equal(floats, float(value)), conditions.COMPARISONS[condition.operator]
    ties = column.filter(is_tie).unique().to_pylist()
    passing = pa.array([tie for tie in ties if passes(Decimal(tie), value)], column.type)
    return pc.if_else(is_tie, pc.is_in(column, passing), _compare(condition, floats, float(value)))


def _seconds(literal: str, zone: str | None) -> Decimal:
    """Return the seconds since 1970. Times without a zone are in UTC where that is plain."""
    moment = conditions.parse_time(conditions.whole_date(literal))
    if moment is None:
        raise _UnsuitedError(conditions.DATE_HINT)
    if zone is None and moment.utcoffset():
        raise _UnsuitedError("The field has no time zone, so leave the offset out")
    if moment.tzinfo is None and zone not in (None, *_UTC_NAMES):
        raise _UnsuitedError("Give the time with its offset from UTC, as 2024-06-01T06:00+02:00")
    since = moment.replace(tzinfo=moment.tzinfo or UTC) - datetime(1970, 1, 1, tzinfo=UTC)
    return Decimal(since // timedelta(microseconds=1)) / 10**6
