"""Fields by name, nested or not, whatever their letter case."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

import pyarrow as pa

from morphtok_core.corpus.splits import FieldPath

# In order of preference.
_TEXT_NAMES = ("text", "content", "raw_content", "body", "document", "texto", "contenido")


@lru_cache(maxsize=1024)
def plain_name(name: str) -> str:
    """Return the spelling that `Int Score`, `int-score` and `INT_SCORE ` share."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def find_field(paths: Iterable[FieldPath], name: str) -> FieldPath | None:
    """Return the path that a dotted name means, preferring its exact spelling."""
    similar = [path for path in paths if plain_name(".".join(path)) == plain_name(name)]
    return min(similar, key=lambda path: ".".join(path) != name, default=None)


def find_text_field(paths: list[FieldPath], name: str | None) -> FieldPath | None:
    """Return the field called `name`, or else the one with a usual name for text."""
    if name is not None:
        return find_field(paths, name)
    for usual in _TEXT_NAMES:
        if path := find_field(paths, usual):
            return path
    nested = [path for path in paths if path[-1].casefold() in _TEXT_NAMES]
    return nested[0] if len(nested) == 1 else None


def object_fields(
    value: Mapping[str, object], depth: int = 20
) -> Iterator[tuple[FieldPath, object]]:
    """Yield the path and value of every leaf of a JSON object, down to `depth`."""
    for key, child in value.items():
        if isinstance(child, dict) and depth > 1:
            yield from (((key, *path), leaf) for path, leaf in object_fields(child, depth - 1))
        else:
            yield (key,), child


def schema_fields(fields: Iterable[pa.Field]) -> Iterator[tuple[FieldPath, pa.DataType]]:
    """Yield the path and type of every leaf of an Arrow schema."""
    for field in fields:
        if pa.types.is_struct(field.type):
            yield from (((field.name, *path), kind) for path, kind in schema_fields(field.type))
        else:
            yield (field.name,), field.type


def holds_text(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return re.fullmatch(r"(large_)?(string|binary)(_view)?|null", str(kind)) is not None


def object_value(value: object, path: FieldPath, exact: bool = False) -> object:
    """Return the value at `path` in a JSON object, or raise KeyError."""
    for key in path:
        if value is None:
            return None
        if not isinstance(value, dict):
            raise KeyError(key)
        if key not in value and not exact:
            key = next((other for other in value if plain_name(other) == plain_name(key)), key)
        value = value[key]
    return value


def batch_column(batch: pa.RecordBatch, path: FieldPath) -> pa.Array:
    """Return the column at `path`, or nulls if there is none."""
    column = batch.to_struct_array()
    for name in path:
        if not pa.types.is_struct(column.type) or column.type.get_field_index(name) < 0:
            return pa.nulls(len(batch))
        column = column.flatten()[column.type.get_field_index(name)]
    return column


def field_names(paths: Iterable[FieldPath], most: int = 30) -> str:
    """List fields for a message."""
    names = list(dict.fromkeys(".".join(path)[:60] for path in paths))
    return ", ".join(names[:most]) + (", ..." if names[most:] else "") or "no fields"
