"""Bind each filter to a source's field or partition key, or refuse it, before any task runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from urllib.parse import unquote

import pyarrow as pa

from morphtok_core.corpus.fields import field_names, find_field
from morphtok_core.corpus.filters import compare
from morphtok_core.corpus.filters.conditions import DATE_HINT, Filter
from morphtok_core.corpus.formats.probe import Probe
from morphtok_core.corpus.sources import PassedOver
from morphtok_core.corpus.splits import FieldPath, InputFile
from morphtok_core.errors import MorphtokError
from morphtok_core.textio.tables import is_number

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass
class Binding:
    files: list[InputFile] = field(default_factory=list)
    passed_over: PassedOver = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def check_fields_exist(probes: Sequence[Probe], filters: Sequence[Filter]) -> None:
    known = _known_fields(probes) if filters else []
    for condition in filters:
        if find_field(known, condition.field) is None:
            raise MorphtokError(
                f"--filter '{condition.text}': the input has no field {condition.field}. "
                f"Found: {field_names(known)}."
            )


def bind_filters(probes: Sequence[Probe], filters: Sequence[Filter], source: str) -> Binding:
    """Apply each filter to a source that has its field, so that corpora can be mixed."""
    binding = Binding()
    known = _known_fields(probes) if filters else []
    applied = []
    for condition in filters:
        if path := find_field(known, condition.field):
            applied.append((condition, path))
            _check_samples(condition, probes)
        else:
            binding.notes.append(
                f"Not filtering {source} by '{condition.text}': it has no such field."
            )
    for probe in probes:
        _bind_file(probe, applied, binding)
    for condition, path in applied:
        if not any(path in probe.fields for probe in probes):  # So no record will count under it.
            count = sum(why == _failure(condition) for _, why in binding.passed_over)
            binding.notes.append(
                f"'{condition.text}' leaves out {count:,} of {len(probes):,} files of {source}."
            )
    return binding


def _bind_file(probe: Probe, applied: list[tuple[Filter, FieldPath]], binding: Binding) -> None:
    file, own = probe.file, []
    for condition, elsewhere in applied:
        keys = _partition_keys(file)
        if path := find_field(probe.fields, condition.field):
            if path in probe.types:
                compare.keeps(condition, pa.nulls(0, probe.types[path]), file.name)
            own.append((condition, path))
        elif key := find_field(keys, condition.field):
            if not _partition_passes(condition, keys[key], file):
                binding.passed_over.append((file.name, _failure(condition)))
                return
        elif probe.fields:
            own.append((condition, elsewhere))
        else:
            binding.notes.append(f"Not filtering {file.name}: plain text has no fields.")
    if own:
        file = replace(file, layout=replace(file.layout, filters=tuple(own)))
    binding.files.append(file)


def _failure(condition: Filter) -> str:
    return f"its partition fails '{condition.text}'"


def _known_fields(probes: Sequence[Probe]) -> list[FieldPath]:
    paths = [path for probe in probes for path in probe.fields]
    return list(dict.fromkeys(paths + [key for p in probes for key in _partition_keys(p.file)]))


def _partition_keys(file: InputFile) -> dict[FieldPath, str | None]:
    """Return the values that folders such as `lang=es` give to every row below them."""
    pairs = (name.partition("=") for name in file.name.partition("::")[0].split("/")[:-1])
    return {
        (unquote(key),): None if value == _NULL_PARTITION else unquote(value)
        for key, equals, value in pairs
        if key and equals
    }


def _partition_passes(condition: Filter, value: str | None, file: InputFile) -> bool:
    if not _suits(condition, value):
        raise _unsuited(condition, value, file)
    column = pa.array([condition.convert(value)], condition.type)
    return bool(compare.keeps(condition, column, file.name)[0])


def _check_samples(condition: Filter, probes: Sequence[Probe]) -> None:
    """JSON and CSV have no types, so refuse a filter that suits none of the first values."""
    unsuited = None
    for probe in probes:
        for value in probe.samples.get(find_field(probe.fields, condition.field) or (), ()):
            if _suits(condition, value):
                return
            unsuited = unsuited or _unsuited(condition, value, probe.file)
    if unsuited:
        raise unsuited


def _suits(condition: Filter, value: object) -> bool:
    try:
        condition.convert(value)
    except (ValueError, OverflowError):
        return False
    # `score>=high` would put numbers in alphabetical order.
    orders_text = condition.is_ordering and isinstance(condition.value, str)
    is_quoted = condition.text.endswith(("'", '"'))
    return is_quoted or not (orders_text and isinstance(value, str) and is_number(value))


def _unsuited(condition: Filter, value: object, file: InputFile) -> MorphtokError:
    if isinstance(value, list) or isinstance(condition.value, tuple):
        hint = compare.LIST_HINT
    elif pa.types.is_timestamp(condition.type):
        hint = f"The field needs the same form as the filter. {DATE_HINT}"
    else:
        hint = "Compare it with a value of its own kind. A quoted value is compared as text."
    return MorphtokError(
        f"{file.name}: --filter '{condition.text}' does not suit that field, "
        f"which holds values such as {repr(value)[:60]}. {hint}"
    )
