"""Find how to read a file from its name and its first bytes."""

import codecs
import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from morphtok_core import textfiles
from morphtok_core.corpus import columnar, delimited, foreign, jsonprobing, lines, schemas, streams
from morphtok_core.corpus.faults import DamagedFileError, NotDataError
from morphtok_core.corpus.options import ReadOptions
from morphtok_core.corpus.schemas import Probe
from morphtok_core.corpus.splits import InputFile, Layout
from morphtok_core.errors import MorphtokError

_HEAD_BYTES = streams.FIRST_READ
_SIGNATURE_BYTES = 64
_PACKED = {".gz", ".gzip", ".zst", ".zstd", ".bz2", ".xz"}
_COLUMNAR = {".parquet", ".pq", ".arrow", ".arrows", ".feather", ".ipc"}
_JSON = {".jsonl", ".json", ".ndjson", ".jsonlines"}
_DELIMITED = {".csv", ".tsv", ".tab"}
_PLAIN = {"", ".txt", ".text"}
_FEW_PARAGRAPHS, _LONG_PARAGRAPH_LINES = 10, 50
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")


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
    is_parquet = head.startswith(columnar.PARQUET_MAGIC) and not _is_text(head[:_SIGNATURE_BYTES])
    if file.layout.compression and (is_parquet or head.startswith(columnar.ARROW_FILE_MAGIC)):
        raise MorphtokError(
            f"{file.name}: cannot be read inside {file.layout.compression}. Unpack it first."
        )
    if is_parquet or head.startswith((columnar.ARROW_FILE_MAGIC, columnar.ARROW_STREAM_MAGIC)):
        probe = schemas.of_columns(
            file.read_as(format="parquet" if is_parquet else "arrow"), options
        )
    else:
        probe = _probe_text(file, head, suffix, packed_name, options, source)
    return replace(probe, file=replace(probe.file, head=b""))


def _probe_text(
    file: InputFile, head: bytes, suffix: str, packed_name: bool, options: ReadOptions, source: str
) -> Probe:
    if head.startswith(b"PK\x03\x04") or head[257:262] == b"ustar":
        raise NotDataError("an archive or a workbook: unpack it, or export it as CSV")
    foreign.refuse_web_archive(file, head)
    shown = textfiles.find_encoding(head) or ""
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
    is_json = suffix in _JSON or (not is_settled and jsonprobing.looks_like_json(text))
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
        return schemas.of_json(file.read_as(format=jsonprobing.find_format(text)), options, source)
    if suffix in _DELIMITED:
        return schemas.of_table(file, text.decode("utf-8", "replace"), whole, suffix, options)
    if options.documents != "auto":
        return Probe(file.read_as(format=options.documents))
    foreign.refuse_markup(file, text)
    paragraphs = [part for part in lines.BLANK_LINE.split(text.strip()) if part.strip()]
    file = file.read_as(format="paragraph" if paragraphs[1:] else "line")
    if delimited.looks_like_a_table(text.decode("utf-8", "replace"), options.text_field):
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
