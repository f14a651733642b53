"""Row filters on metadata: `int_score>=3`, `metadata.quality_warnings lacks tiny,noisy`."""

import dataclasses
import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa

from morphtok_core.errors import MorphtokError

COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,9})?")
BOOLEANS = {"true": True, "false": False}
DATE_HINT = "Write dates as 2024-06-01, and times as 2024-06-01T06:00:00Z."

_FORMS = (
    re.compile(r"([^<>=!]+?)\s*(<=|>=|==|!=|=|<|>)\s*([^<>=\s].*)"),
    re.compile(r"(.+?)\s+(has|lacks)\s+(.+)"),
    re.compile(r"(.+?)\s+(is empty)()"),
)
_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d(:\d\d(:\d\d(\.\d{1,6}0*)?)?)?(Z|[-+][\d:]+)?)?")
_YEAR_LAST = re.compile(r"\d\d?([/.-])\d\d?\1\d{4}\b.*|\d\d?/\d\d?/\d\d|\d\d?/\d{4}")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
# Marks that can only group thousands: spaces, or those that come again or before a decimal mark.
_GROUPED = re.compile(
    r"[-+]?\d{1,3}(?=\s|[.,]\d{3}[.,])(?P<mark>[.,\s])\d{3}((?P=mark)\d{3})*((?!(?P=mark))[.,]\d+)?"
)
_LARGEST_EXACT_FLOAT = 2**53

Value = float | bool | str | datetime | tuple[str, ...]


@dataclass(frozen=True)
class Filter:
    text: str
    field: str
    operator: str
    value: Value
    """What the literal is taken for where the field has no type, as in JSON and CSV."""
    literal: str = dataclasses.field(repr=False)
    """The value as it was written, without quotation marks."""

    @property
    def is_ordering(self) -> bool:
        return self.operator[0] in "<>"

    @property
    def type(self) -> pa.DataType:
        """The type that a field without one is read as, which follows from the filter's value."""
        if self._is_long_number:
            return pa.string()
        types = {float: pa.float64(), bool: pa.bool_(), str: pa.string()}
        types[datetime] = pa.timestamp("us", "UTC")
        return types.get(type(self.value), pa.list_(pa.string()))

    @property
    def _is_long_number(self) -> bool:
        """Whether a float would confuse it with its neighbours, as it would 64-bit IDs."""
        return isinstance(self.value, float) and abs(self.value) >= _LARGEST_EXACT_FLOAT

    def convert(self, value: object) -> object:
        """Return a JSON value, CSV cell or partition key as `type`, or raise ValueError."""
        match self.value, value:
            case _, None:
                return None
            case str(), str(text):
                return text.encode()
            case _, str(text) if not text.strip():
                return None
            case tuple(), list(labels) if not any(isinstance(x, dict | list) for x in labels):
                return [None if label is None else str(label).encode() for label in labels]
            case (), list(items):
                return [None] * len(items)
            case float(), str() | int() | float():
                number = self._number(value)
                if self._is_long_number:
                    return str(value if NUMBER.fullmatch(str(value)) else number)
                return number
            case bool(), bool():
                return value
            case bool(), str(text) if text.strip().lower() in BOOLEANS:
                return BOOLEANS[text.strip().lower()]
            case datetime(), str(text):
                text = text.strip().removesuffix(" UTC").replace("/", "-")
                time = datetime.fromisoformat(whole_date(text))
                return time if time.tzinfo else time.replace(tzinfo=UTC)
        raise ValueError(value)

    def _number(self, value: str | float) -> float:
        if not isinstance(value, str):
            return float(value)
        if grouped := _GROUPED.fullmatch(value.strip()):
            value = value.replace(grouped["mark"], "")
        number, passes = float(value.replace(",", ".")), COMPARISONS[self.operator]
        # `1,234` is about one or about a thousand, which matters only if the filter lies between.
        other = float(value.replace(",", "")) if _THOUSANDS.fullmatch(value.strip()) else number
        if passes(number, self.value) != passes(other, self.value):
            raise ValueError(value)
        return number


def whole_date(text: str) -> str:
    """Return `2024` and `2024-06` as their first days, and anything else as it is."""
    return (text + "-01-01")[:10] if re.fullmatch(r"\d{4}(-\d\d)?", text) else text


def parse_time(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text) if _TIME.fullmatch(text) else None
    except ValueError:
        return None


def parse_filters(texts: Iterable[str]) -> tuple[Filter, ...]:
    return tuple(_parse(text.strip()) for text in texts)


def _parse(text: str) -> Filter:
    match = next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)
    if match is None or re.search(r"\s(and|or|&&|\|\|)\s.*[<>=]", text, re.IGNORECASE):
        raise MorphtokError(
            f"--filter '{text}' is not understood. Give one condition a filter, such as "
            "'int_score>=3', 'language=en', 'metadata.quality_warnings lacks tiny,noisy' "
            "or 'metadata.quality_warnings is empty'."
        )
    field, comparison, operand = match.groups()
    literal, is_ordering = operand.strip("\"'"), comparison[0] in "<>"
    value: Value
    if comparison not in COMPARISONS:
        value = tuple(label.strip(" \"'") for label in operand.split(",") if label.strip())
    elif NUMBER.fullmatch(operand):
        value = float(operand)
    elif NUMBER.fullmatch(operand.replace(",", ".")):
        raise MorphtokError(f"--filter '{text}': write the number with a decimal point, no commas.")
    elif is_ordering and _YEAR_LAST.fullmatch(literal):
        raise MorphtokError(f"--filter '{text}': the date {literal} is ambiguous. {DATE_HINT}")
    elif (time := parse_time(operand)) and (is_ordering or ":" in operand):
        value = time
    elif is_ordering and re.fullmatch(r"\d{4}-\d\d?-\d\d?([T ].*)?", operand):
        raise MorphtokError(f"--filter '{text}': {literal} is not a date. {DATE_HINT}")
    else:
        value = BOOLEANS.get(operand.lower(), literal)
    return Filter(text, field, comparison, value, literal)
