"""Row filters on metadata: `int_score>=3`, `metadata.quality_warnings lacks tiny,noisy`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from morphtok_core.errors import MorphtokError

_COMPARISONS = {
    "=": "equal",
    "==": "equal",
    "!=": "not_equal",
    "<": "less",
    "<=": "less_equal",
    ">": "greater",
    ">=": "greater_equal",
}
_FORMS = (
    re.compile(r"([^<>=!]+?)\s*(<=|>=|==|!=|=|<|>)\s*([^<>=\s].*)"),
    re.compile(r"(.+?)\s+(has|lacks)\s+(.+)"),
    re.compile(r"(.+?)\s+(is empty)()"),
)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_BOOLEANS = {"true": True, "false": False}

Value = float | bool | str | tuple[str, ...]


@dataclass(frozen=True)
class Filter:
    text: str
    field: str
    operator: str
    value: Value

    @property
    def type(self) -> pa.DataType:
        """The type that the field is read as, which follows from the filter's value."""
        types = {float: pa.float64(), bool: pa.bool_(), str: pa.string()}
        return types.get(type(self.value), pa.list_(pa.string()))

    def convert(self, value: object) -> object:
        """Return a JSON value or CSV cell as the filter's type, or raise ValueError."""
        match self.value, value:
            case _, None:
                return None
            case bool(), bool():
                return value
            case str(), str(text):
                return text.encode()
            case _, str(text) if not text.strip():
                return None
            case bool(), str(text) if text.strip().lower() in _BOOLEANS:
                return _BOOLEANS[text.strip().lower()]
            case float(), str(text):
                return float(text.replace(",", "."))
            case float(), int(number) | float(number):
                return float(number)
            case tuple(), list(labels) if all(isinstance(label, str | None) for label in labels):
                return [label and label.encode() for label in labels]
        raise ValueError(value)

    def keeps(self, column: pa.Array) -> NDArray[np.bool_]:
        """Return which rows pass. A null fails every comparison and counts as an empty list."""
        if isinstance(self.value, tuple):
            column = column.cast(self.type)
            rows = pc.list_parent_indices(column)
            if self.value:
                rows = rows.filter(pc.is_in(pc.list_flatten(column), pa.array(self.value)))
            found = np.zeros(len(column), np.bool_)
            found[rows.to_numpy()] = True
            return found if self.operator == "has" else ~found
        # A float32 0.9 widens to less than 0.9, so compare in the column's own precision.
        narrow = column.type == pa.float32() and isinstance(self.value, float)
        common = column.type if narrow else self.type
        operands = [column.cast(common, safe=False), pa.scalar(self.value, common)]
        passes = pc.call_function(_COMPARISONS[self.operator], operands)
        return np.asarray(passes.fill_null(False))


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
    field, operator, operand = match.groups()
    value: Value
    if operator not in _COMPARISONS:
        value = tuple(label.strip(" \"'") for label in operand.split(",") if label.strip())
    elif _NUMBER.fullmatch(operand):
        value = float(operand)
    elif _NUMBER.fullmatch(operand.replace(",", ".")):
        raise MorphtokError(f"--filter '{text}': write the number with a decimal point, no commas.")
    else:
        value = _BOOLEANS.get(operand.lower(), operand.strip("\"'"))
    return Filter(text, field, operator, value)
