"""Find how to read a file from its name and its first bytes, and which field holds its text."""

import codecs
import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

import pyarrow as pa

from morphtok_core.corpus import streams
from morphtok_core.corpus.faults import DamagedFileError, NotDataError, NoTextError
from morphtok_core.corpus.fields import (
    field_names,
    find_field,
    find_text_field,
    holds_text,
    object_fields,
)
from morphtok_core.corpus.filters.conditions import parse_filters
from morphtok_core.corpus.formats import foreign, jsonl, lines, parquet, table
from morphtok_core.corpus.options import ReadOptions
from morphtok_core.corpus.splits import FieldPath, InputFile, Layout
from morphtok_core.errors import MorphtokError
from morphtok_core.textio import files

_SIDECAR_FIELDS = {"headers", "offset", "nb_sentences"}
_KEPT_SAMPLES = 20

_HEAD_BYTES = streams.FIRST_READ
_SIGNATURE_BYTES = 64
_PACKED = {".gz", ".gzip", ".zst", ".zstd", ".bz2", ".xz"}
_COLUMNAR = {".parquet", ".pq", ".arrow", ".arrows", ".feather", ".ipc"}
_JSON = {".jsonl", ".json", ".ndjson", ".jsonlines"}
_DELIMITED = {".csv", ".tsv", ".tab"}
_PLAIN = {"", ".txt", ".text"}
_FEW_PARAGRAPHS, _LONG_PARAGRAPH_LINES = 10, 50
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")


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


def _probe_columns(file: InputFile, options: ReadOptions) -> Probe:
    types, footer = parquet.read_footer(file)
    strings = [path for path, kind in types.items() if holds_text(kind)]
    lists = [path for path, kind in types.items() if pa.types.is_nested(kind)]
    file = _with_text_field(file, list(types), strings, lists, options.text_field)
    groups = parquet.group_sizes(file, footer, range(footer.num_row_groups)) if footer else ()
    return Probe(file, list(types), types, row_groups=list(groups))


def _probe_table(
    file: InputFile, head: str, whole: bool, suffix: str, options: ReadOptions
) -> Probe:
    layout, names, rows = table.find_dialect(
        replace(file.layout, format="csv"), head, whole, options.text_field, suffix != ".csv"
    )
    fields: list[FieldPath] = [(name,) for name in names]
    file = _with_text_field(replace(file, layout=layout), fields, fields, (), options.text_field)
    leaves = [leaf for row in rows for leaf in zip(fields, row, strict=True)]
    return Probe(file, fields, samples=_samples(fields, leaves, options))


def _probe_json(file: InputFile, options: ReadOptions, source: str) -> Probe:
    records, name = jsonl.first_records(file, options.max_record_bytes), options.text_field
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
        raise NoTextError(
            f"{file.name}: its field {field_names([listed])} does not hold text, but a list. "
            "Join each record's list into one string first, as a chat template does.",
            fields,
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
    raise NoTextError(message, fields)


def probe_file(file: InputFile, options: ReadOptions, source: str) -> Probe:
    """Return the file with its layout, and its fields. Raise NotDataError to pass it over."""
    stem, suffix = posixpath.splitext(file.path.lower())
    packed_name = suffix in _PACKED
    suffix = posixpath.splitext(stem)[1] if packed_name else suffix
    if file.size == 0 and (packed_name or suffix in _COLUMNAR):
        raise DamagedFileError(file.name, "it is empty")
    ends_in_a_footer = suffix in _COLUMNAR and not streams.is_small(file)
    start = streams.read_range(file, 0, _SIGNATURE_BYTES if ends_in_a_footer else _HEAD_BYTES)
    file = replace(file, layout=Layout("file", streams.find_compression(start)), head=start)
    head = _head(streams.unpacked(file)) if file.layout.compression else start
    if head.startswith(b"version https://git-lfs"):
        raise DamagedFileError(file.name, "it is a Git LFS pointer (run `git lfs pull`)")
    is_parquet = head.startswith(parquet.PARQUET_MAGIC) and not _is_text(head[:_SIGNATURE_BYTES])
    if file.layout.compression and (is_parquet or head.startswith(parquet.ARROW_FILE_MAGIC)):
        raise MorphtokError(
            f"{file.name}: cannot be read inside {file.layout.compression}. Unpack it first."
        )
    if is_parquet or head.startswith((parquet.ARROW_FILE_MAGIC, parquet.ARROW_STREAM_MAGIC)):
        probe = _probe_columns(file.read_as(format="parquet" if is_parquet else "arrow"), options)
    else:
        probe = _probe_text(file, head, suffix, packed_name, options, source)
    return replace(probe, file=replace(probe.file, head=b""))


def _probe_text(
    file: InputFile, head: bytes, suffix: str, packed_name: bool, options: ReadOptions, source: str
) -> Probe:
    if head.startswith(b"PK\x03\x04") or head[257:262] == b"ustar":
        raise NotDataError("an archive or a workbook: unpack it, or export it as CSV")
    foreign.refuse_web_archive(file, head)
    shown = files.find_encoding(head) or ""
    is_wide = shown.startswith(("utf-16", "utf-32"))
    text = head.removeprefix(codecs.BOM_UTF8)
    text = _head(streams.utf8(file.read_as(encoding=shown))) if is_wide else text
    if not _is_text(text) or suffix in _COLUMNAR:
        if packed_name or suffix in _COLUMNAR | _JSON | _DELIMITED | {".txt"}:
            raise DamagedFileError(file.name, "its content is not what its name says")
        raise NotDataError("not text")
    if not text.strip() and len(head) < _HEAD_BYTES:
        raise NotDataError("empty")
    is_settled = suffix in _DELIMITED or (suffix == ".txt" and options.documents != "auto")
    is_json = suffix in _JSON or (not is_settled and jsonl.looks_like_json(text))
    asked_for = source.lower().endswith(suffix)
    if not (is_json or file.layout.compression or asked_for or suffix in _DELIMITED | _PLAIN):
        raise NotDataError(f"unknown type: give {suffix} files to --input by name or glob")

    # Unicode comes first, so that --encoding cannot garble the UTF-8 files of a mixed folder.
    encoding = shown if shown.startswith("utf") else _other_encoding(file, head, options.encoding)
    mac_line_ends = b"\r" in text and b"\n" not in text.rstrip() and options.documents != "file"
    whole = len(head) < _HEAD_BYTES
    if encoding != "utf-8" or mac_line_ends:
        file = file.read_as(encoding=encoding, mac_line_ends=mac_line_ends)
        text = _head(streams.utf8(file))
        whole = len(text) < _HEAD_BYTES
    if is_json:
        return _probe_json(file.read_as(format=jsonl.find_format(text)), options, source)
    if suffix in _DELIMITED:
        return _probe_table(file, text.decode("utf-8", "replace"), whole, suffix, options)
    if options.documents != "auto":
        return Probe(file.read_as(format=options.documents))
    foreign.refuse_markup(file, text)
    paragraphs = [part for part in lines.BLANK_LINE.split(text.strip()) if part.strip()]
    file = file.read_as(format="paragraph" if paragraphs[1:] else "line")
    if table.looks_like_a_table(text.decode("utf-8", "replace"), options.text_field):
        doubt = "it begins like a table, but is read as plain text, with all its columns. "
        return Probe(file, doubt=doubt + "Name it .csv or .tsv, or give --documents if it is text.")
    return Probe(file, doubt=_stray_blank_lines(paragraphs, whole))


def _stray_blank_lines(paragraphs: list[bytes], whole: bool) -> str:
    """Return a warning if blank lines are too rare to be what separates the documents."""
    sizes = [paragraph.strip().count(b"\n") + 1 for paragraph in paragraphs]
    if len(sizes) < 2:
        return ""
    one_holds_most = len(sizes) <= _FEW_PARAGRAPHS and max(sizes) >= max(3, sum(sizes) / 2)
    if not one_holds_most and sum(sizes) < _LONG_PARAGRAPH_LINES * len(sizes):
        return ""
    return (
        f"its {'' if whole else 'first '}{sum(sizes):,} lines are read as only {len(sizes):,} "
        "documents, cut at blank lines. If each line is a document, give --documents line. "
        "Otherwise give --documents paragraph or file."
    )


def _head(pieces: Iterator[bytes]) -> bytes:
    head = b""
    while len(head) < _HEAD_BYTES and (piece := next(pieces, None)) is not None:
        head += piece
    return head[:_HEAD_BYTES]


def _is_text(head: bytes) -> bool:
    """Random bytes are one tenth control characters; a web page may hold a few."""
    sample = head[:4096]
    return len(_CONTROL.findall(sample)) <= 4 + len(sample) // 20


def _other_encoding(file: InputFile, head: bytes, given: str | None) -> str:
    """A corpus's encoding is never guessed from its start, but a few bad lines are bad records."""
    if given:
        return codecs.lookup(given).name.removesuffix("-sig")
    text = "" if head.isascii() else codecs.utf_8_decode(head, "surrogateescape")[0]
    filled = [line for line in text.splitlines() if line.strip()]
    bad = sum(1 for line in filled if re.search("[\udc80-\udcff]", line))
    if bad and (bad == len(filled) or bad > max(1, len(filled) // 20)):
        raise MorphtokError(
            f"{file.name}: is not UTF-8. Give its encoding, for example --encoding windows-1252."
        )
    return "utf-8"
