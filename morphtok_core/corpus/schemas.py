"""A file's fields, and which of them holds the text."""

import posixpath
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import pyarrow as pa

from morphtok_core.corpus import columnar, delimited, foreign, jsonprobing
from morphtok_core.corpus.faults import NotDataError
from morphtok_core.corpus.fields import (
    field_names,
    find_field,
    find_text_field,
    holds_text,
    object_fields,
)
from morphtok_core.corpus.filters import parse_filters
from morphtok_core.corpus.options import ReadOptions
from morphtok_core.corpus.splits import FieldPath, InputFile
from morphtok_core.errors import MorphtokError

_SIDECAR_FIELDS = {"headers", "offset", "nb_sentences"}
_KEPT_SAMPLES = 20


@dataclass(frozen=True)
class Probe:
    """What planning has learnt of a file."""

    file: InputFile
    fields: Sequence[FieldPath] = ()
    types: dict[FieldPath, pa.DataType] = field(default_factory=dict)
    """Of Parquet and Arrow."""
    samples: dict[FieldPath, list[object]] = field(default_factory=dict)
    """Of JSON and CSV: the first values of each filtered field, without the empty ones."""
    row_groups: Sequence[tuple[int, int]] = ()
    doubt: str = ""
    """Why it may not be meant to be read so."""


def of_columns(file: InputFile, options: ReadOptions) -> Probe:
    types, footer = columnar.read_footer(file)
    strings = [path for path, kind in types.items() if holds_text(kind)]
    lists = [path for path, kind in types.items() if pa.types.is_nested(kind)]
    file = _with_text_field(file, list(types), strings, lists, options.text_field)
    groups = columnar.group_sizes(file, footer, range(footer.num_row_groups)) if footer else ()
    return Probe(file, list(types), types, row_groups=list(groups))


def of_table(file: InputFile, head: str, whole: bool, suffix: str, options: ReadOptions) -> Probe:
    layout, names, rows = delimited.find_dialect(
        replace(file.layout, format="csv"), head, whole, options.text_field, suffix != ".csv"
    )
    fields: list[FieldPath] = [(name,) for name in names]
    file = _with_text_field(replace(file, layout=layout), fields, fields, (), options.text_field)
    leaves = [leaf for row in rows for leaf in zip(fields, row, strict=True)]
    return Probe(file, fields, samples=_samples(fields, leaves, options))


def of_json(file: InputFile, options: ReadOptions, source: str) -> Probe:
    records, name = jsonprobing.first_records(file, options.max_record_bytes), options.text_field
    if not records:
        raise NotDataError("empty")
    objects = [record for record in records if isinstance(record, dict)]
    if not objects:
        raise foreign.not_objects(file, str(records[0]))
    leaves = [leaf for record in objects for leaf in object_fields(record)]
    fields = list(dict.fromkeys(path for path, _ in leaves))
    strings = list(dict.fromkeys(path for path, value in leaves if isinstance(value, str)))
    if find_text_field(strings, name) is None:
        filled = {path for path, value in leaves if value is not None}
        strings += [path for path in fields if path not in filled]  # So far, only nulls.
    if find_text_field(strings, name) is None:
        if {path[0] for path in fields} >= _SIDECAR_FIELDS:
            raise NotDataError("an OSCAR 21.09 metadata sidecar, which holds no text")
        if len(records) == 1 and ".jsonl" not in file.path.lower():
            foreign.refuse_table_in_an_object(file, objects[0], name)
        in_folder = not source.endswith(posixpath.basename(file.path))
        if len(records) == 1 and in_folder and file.path.lower().endswith(".json"):
            raise NotDataError(f"one JSON object with no text field, only {field_names(fields)}")
    lists = {path: None for path, value in leaves if isinstance(value, list)}
    file = _with_text_field(file, fields, strings, lists, name)
    return Probe(file, fields, samples=_samples(fields, leaves, options))


def _samples(
    fields: list[FieldPath], leaves: Sequence[tuple[FieldPath, object]], options: ReadOptions
) -> dict[FieldPath, list[object]]:
    paths = (find_field(fields, condition.field) for condition in parse_filters(options.filters))
    return {
        path: [v for at, v in leaves if at == path and v not in (None, "")][:_KEPT_SAMPLES]
        for path in paths
        if path
    }


def _with_text_field(
    file: InputFile,
    fields: list[FieldPath],
    strings: list[FieldPath],
    lists: Collection[FieldPath],
    name: str | None,
) -> InputFile:
    if path := find_text_field(strings, name):
        return file.read_as(text_field=path)
    other = find_text_field(fields, name)
    # `messages.content` and `messages[0]` lead into the list `messages`.
    steps = (name or "").partition("[")[0].split(".")
    outer = (find_field(lists, ".".join(steps[:end])) for end in range(1, len(steps) + 1))
    if listed := other if other in lists else next(filter(None, outer), None):
        raise MorphtokError(
            f"{file.name}: its field {field_names([listed])} does not hold text, but a list. "
            "Join each record's list into one string first, as a chat template does."
        )
    if other:
        problem = f"its field {field_names([other])} does not hold text"
    else:
        problem = f"has no field {name}" if name else "has no text field"
    message = f"{file.name}: {problem}. Found: {field_names(fields)}. "
    message += "Name the right one with --text-field."
    if lists:
        message += f" Text inside a list ({field_names(lists)}) must be joined into a string first."
    if file.layout.format == "csv":
        message += " The file needs a header row, which Spark writes only with header=True."
    raise MorphtokError(message)
