"""A small corpus written for this project, packed as OSCAR and FineWeb-Edu are published.

In `es.txt` and `en.txt`, a line `== name metadata` opens each document. The metadata is OSCAR's
quality warnings in the first, and FineWeb-Edu's score in the second.
"""

import hashlib
import json
import re
from importlib import resources
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from morphtok_core import storage

_FILES_PER_LANGUAGE = 2
_ROW_GROUP_ROWS = 10


def documents(language: str) -> list[str]:
    """Return the texts of `es` or `en`, in the order of the packed files."""
    return [text for _, _, text in _entries(language)]


def write_sample(folder: storage.Location) -> dict[str, Path]:
    """Pack the sample below a local folder, and return each language's own folder."""
    folders = {
        "es": Path(folder, "oscar", "es_meta"),
        "en": Path(folder, "fineweb-edu", "sample", "10BT"),
    }
    checksums = []
    for part, entries in enumerate(_parts("es"), 1):
        lines = [json.dumps(_oscar(*entry), ensure_ascii=False) + "\n" for entry in entries]
        data = pa.compress("".join(lines).encode(), "zstd", asbytes=True)
        name = f"es_meta_part_{part}.jsonl.zst"
        _write_if_changed(folders["es"] / name, data)
        checksums.append(f"{hashlib.sha256(data).hexdigest()}  {name}\n")
    _write_if_changed(folders["es"] / "checksum.sha256", "".join(checksums).encode())
    for part, entries in enumerate(_parts("en")):
        table = pa.Table.from_pylist([_fineweb(*entry) for entry in entries])
        sink = pa.BufferOutputStream()
        pq.write_table(table, sink, row_group_size=_ROW_GROUP_ROWS)
        _write_if_changed(folders["en"] / f"{part:03}_00000.parquet", sink.getvalue().to_pybytes())
    return folders


def _entries(language: str) -> list[tuple[str, str, str]]:
    source = resources.files(__name__).joinpath(f"{language}.txt").read_text("utf-8")
    return re.findall(r"(?ms)^== (\S+) ?(\S*)\n(.*?)\n+(?=^== |\Z)", source)


def _parts(language: str) -> list[list[tuple[str, str, str]]]:
    entries = _entries(language)
    size = -(-len(entries) // _FILES_PER_LANGUAGE)
    return [entries[start : start + size] for start in range(0, len(entries), size)]


def _write_if_changed(path: Path, data: bytes) -> None:
    # A new modification time would make a resumed job take the file for changed input.
    if not path.exists() or path.read_bytes() != data:
        storage.write_bytes(path, data)


def _oscar(name: str, warnings: str, text: str) -> dict[str, Any]:
    spanish = {"label": "es", "prob": 0.99}
    return {
        "content": text,
        "warc_headers": {
            "warc-record-id": f"<urn:sample:{name}>",
            "warc-target-uri": f"https://example.org/es/{name}",
            "content-length": str(len(text.encode())),
        },
        "metadata": {
            "identification": spanish,
            "harmful_pp": None,
            "quality_warnings": warnings.split(",") if warnings else None,
            "categories": None,
            "sentence_identifications": [spanish if line else None for line in text.split("\n")],
        },
    }


def _fineweb(name: str, score: str, text: str) -> dict[str, Any]:
    return {
        "text": text,
        "id": f"<urn:sample:{name}>",
        "dump": "sample",
        "url": f"https://example.org/en/{name}",
        "file_path": "en.txt",
        "language": "en",
        "language_score": 0.99,
        "token_count": len(text.split()),
        "score": float(score),
        "int_score": round(float(score)),
    }
