"""Find how to read a file from its name and its first bytes."""

import codecs
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa

from morphtok_core import textfiles
from morphtok_core.corpus import columnar, delimited, jsonarray, jsonlines, lines, streams
from morphtok_core.corpus.faults import DamagedFileError, NotDataError
from morphtok_core.corpus.fields import field_names, find_text_field, object_fields
from morphtok_core.corpus.options import ReadOptions
from morphtok_core.corpus.splits import FieldPath, Format, InputFile, Layout, Split
from morphtok_core.errors import MorphtokError

_HEAD_BYTES = 256 << 10
_SAMPLED_RECORDS = 200
_SAMPLED_BYTES = 4 << 20
_PACKED = {".gz", ".gzip", ".zst", ".zstd", ".bz2", ".xz"}
_COLUMNAR = {".parquet", ".pq", ".arrow", ".arrows", ".feather", ".ipc"}
_JSON = {".jsonl", ".json", ".ndjson", ".jsonlines"}
_DELIMITED = {".csv", ".tsv", ".tab"}
_PLAIN = {"", ".txt", ".text"}
_SIDECAR_FIELDS = {"headers", "offset", "nb_sentences"}
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")


@dataclass(frozen=True)
class Probe:
    file: InputFile
    fields: list[FieldPath]
    is_list: dict[FieldPath, bool] = field(default_factory=dict)
    """Whether a field holds lists, where its type or a value tells."""


def probe_file(file: InputFile, options: ReadOptions, source: str) -> Probe:
    """Return the file with its layout, and its fields. Raise NotDataError to pass it over."""
    name = PurePosixPath(file.path.lower())
    packed_name = name.suffix in _PACKED
    suffix = PurePosixPath(name.stem).suffix if packed_name else name.suffix
    if file.size == 0 and (packed_name or suffix in _COLUMNAR):
        raise DamagedFileError(file.name, "it is empty")
    compression = streams.find_compression(streams.read_range(file, 0, 16))
    file = replace(file, layout=Layout("file", compression))
    head = _head(streams.unpacked(file))
    if head.startswith(b"version https://git-lfs"):
        raise DamagedFileError(file.name, "it is a Git LFS pointer (run `git lfs pull`)")
    is_parquet = head.startswith(columnar.PARQUET_MAGIC) and not _is_text(head[:64])
    if compression and (is_parquet or head.startswith(columnar.ARROW_FILE_MAGIC)):
        raise MorphtokError(f"{file.name}: cannot be read inside {compression}. Unpack it first.")
    if is_parquet or head.startswith((columnar.ARROW_FILE_MAGIC, columnar.ARROW_STREAM_MAGIC)):
        return _probe_columnar(_with(file, format="parquet" if is_parquet else "arrow"), options)
    if head.startswith(b"PK\x03\x04") or head[257:262] == b"ustar":
        raise NotDataError("an archive or a workbook: unpack it, or export it as CSV")

    marked = textfiles.unicode_encoding(head)
    text = _head(streams.utf8(_with(file, encoding=marked))) if marked else head
    if not _is_text(text) or suffix in _COLUMNAR:
        if packed_name or suffix in _COLUMNAR | _JSON | _DELIMITED | {".txt"}:
            raise DamagedFileError(file.name, "its content is not what its name says")
        raise NotDataError("not text")
    if not text.strip() and len(head) < _HEAD_BYTES:
        raise NotDataError("empty")
    is_settled = suffix in _DELIMITED or (suffix == ".txt" and options.documents != "auto")
    is_json = suffix in _JSON or (not is_settled and _looks_like_json(text))
    asked_for = source.lower().endswith(suffix)
    if not (is_json or compression or asked_for or suffix in _DELIMITED | _PLAIN):
        raise NotDataError(f"unknown type: give {suffix} files to --input by name or glob")

    file = _with(
        file,
        encoding=marked or _find_encoding(file, head, options.encoding),
        mac_line_ends=b"\r" in text and b"\n" not in text.rstrip() and options.documents != "file",
    )
    text = _head(streams.utf8(file))
    if is_json:
        return _probe_json(_with(file, format=_json_format(text)), options, source)
    if suffix in _DELIMITED:
        layout, columns = delimited.find_dialect(
            replace(file.layout, format="csv"),
            text.decode("utf-8", "replace"),
            whole=len(text) < _HEAD_BYTES,
            text_field=options.text_field,
            tabs_first=suffix != ".csv",
        )
        probe = Probe(replace(file, layout=layout), columns, dict.fromkeys(columns, False))
        return _with_text_field(probe, columns, options)
    unit = "paragraph" if lines.BLANK_LINE.search(text.strip()) else "line"
    return Probe(_with(file, format=unit if options.documents == "auto" else options.documents), [])


def _with(file: InputFile, **changes: Any) -> InputFile:
    return replace(file, layout=replace(file.layout, **changes))


def _head(pieces: Iterator[bytes]) -> bytes:
    head = b""
    while len(head) < _HEAD_BYTES and (piece := next(pieces, None)) is not None:
        head += piece
    return head[:_HEAD_BYTES]


def _is_text(head: bytes) -> bool:
    """Random bytes are one tenth control characters; a web page may hold a few."""
    sample = head[:4096]
    return len(_CONTROL.findall(sample)) <= 4 + len(sample) // 20


def _find_encoding(file: InputFile, head: bytes, given: str | None) -> str:
    """Tell a file in another encoding from a UTF-8 file with a few bad bytes."""
    text = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode(head)
    valid = len(text.encode("utf-8", "ignore")) - len(text.encode("ascii", "ignore"))
    invalid = len(head) - len(text.encode("utf-8", "ignore"))
    if valid > 2 * invalid:  # So --encoding cannot garble the UTF-8 files of a mixed folder.
        return "utf-8"
    if given:
        return codecs.lookup(given).name.removesuffix("-sig")
    filled = [line for line in text.splitlines() if line.strip()]
    bad = sum(1 for line in filled if re.search("[\udc80-\udcff]", line))
    if bad == len(filled) or bad > max(1, len(filled) // 20):
        raise MorphtokError(
            f"{file.name}: is not UTF-8. Give its encoding, for example --encoding windows-1252."
        )
    return "utf-8"


def _parses(line: bytes) -> bool:
    try:
        json.loads(line.decode("utf-8", "replace"))
    except (ValueError, RecursionError):
        return False
    return True


def _looks_like_json(text: bytes) -> bool:
    return re.match(rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:', text) is not None


def _json_format(text: bytes) -> Format:
    first, _, rest = text.strip().partition(b"\n")
    if re.match(rb'\s*\[\s*[\]{"]', text):
        return "jsonl" if rest and _parses(first) else "json"
    # An indented object's first line is left open, and the next is no record of its own.
    left_open = first.rstrip().endswith((b"{", b",")) and not rest.lstrip().startswith(b"{")
    return "json" if first.startswith(b"{") and left_open else "jsonl"


def _first_records(file: InputFile, limit: int) -> list[dict[str, Any] | str]:
    read_blocks = jsonarray.read_blocks if file.layout.format == "json" else lines.read_blocks
    records: list[dict[str, Any] | str] = []
    size = 0
    for block in read_blocks(Split(file, 0, file.size, 0), limit):
        records += islice(jsonlines.objects(block), _SAMPLED_RECORDS - len(records))
        size += len(block.data)
        if len(records) == _SAMPLED_RECORDS or (size > _SAMPLED_BYTES and len(records) > 1):
            break
    return records


def _probe_json(file: InputFile, options: ReadOptions, source: str) -> Probe:
    sample = _first_records(file, options.max_record_bytes)
    if not sample:
        raise NotDataError("empty")
    objects = [record for record in sample if isinstance(record, dict)]
    leaves = [leaf for record in objects for leaf in object_fields(record)]
    fields = list(dict.fromkeys(path for path, _ in leaves))
    strings = list(dict.fromkeys(path for path, value in leaves if isinstance(value, str)))
    is_list = {path: isinstance(value, list) for path, value in leaves if value is not None}
    if not objects:
        raise MorphtokError(
            f"{file.name}: its first records are not JSON objects ({sample[0]}). "
            'Each should look like {"text": "..."}; name plain text files .txt.'
        )
    if find_text_field(strings, options.text_field) is None:
        strings += [path for path in fields if path not in is_list]  # So far, only nulls.
    if find_text_field(strings, options.text_field) is None:
        if {path[0] for path in fields} >= _SIDECAR_FIELDS:
            raise NotDataError("an OSCAR 21.09 metadata sidecar, which holds no text")
        in_folder = not source.endswith(PurePosixPath(file.path).name)
        if len(sample) == 1 and in_folder and file.path.lower().endswith(".json"):
            raise NotDataError(f"one JSON object with no text field, only {field_names(fields)}")
    return _with_text_field(Probe(file, fields, is_list), strings, options)


def _probe_columnar(file: InputFile, options: ReadOptions) -> Probe:
    leaves = columnar.read_fields(file)
    strings = [path for path, kind in leaves.items() if _holds_text(kind)]
    is_list = {path: pa.types.is_nested(kind) for path, kind in leaves.items() if kind != pa.null()}
    return _with_text_field(Probe(file, list(leaves), is_list), strings, options)


def _holds_text(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return re.fullmatch(r"(large_)?(string|binary)(_view)?|null", str(kind)) is not None


def _with_text_field(probe: Probe, strings: list[FieldPath], options: ReadOptions) -> Probe:
    file, fields = probe.file, probe.fields
    if path := find_text_field(strings, options.text_field):
        return replace(probe, file=_with(file, text_field=path))
    if other := find_text_field(fields, options.text_field):
        problem = f"its field {field_names([other])} does not hold text"
    else:
        problem = (
            f"has no field {options.text_field}" if options.text_field else "has no text field"
        )
    raise MorphtokError(
        f"{file.name}: {problem}. Found: {field_names(fields)}. "
        "Name the right one with --text-field."
    )
