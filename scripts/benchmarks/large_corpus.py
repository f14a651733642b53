"""Grow a small corpus into a large one for benchmarks.

Plain repetition would flatter every cache, so about 1% of the words are respelt in each copy:
new words keep arriving, as they do in a crawl.

    python scripts/benchmarks/large_corpus.py CORPUS OUT --gigabytes 5 --layout oscar
"""

import argparse
import base64
import json
import math
import sys
import uuid
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from morphtok_core.corpus import ReadOptions, Tally, plan_corpus, read_split

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ALTERED_SHARE = 0.01
FILE_BYTES = 500_000_000  # of text in one file
ROW_GROUP = 1000  # documents, as in FineWeb-Edu
SENTENCE = 60  # characters, in text without spaces
QUALITY_WARNINGS = ("tiny", "short_sentences", "header", "footer", "noisy")
CATEGORIES = ("blog", "press", "shopping", "sports", "forums")


def read_texts(corpus: str) -> pa.LargeStringArray:
    options = ReadOptions()
    splits = plan_corpus([corpus], options).splits
    return pa.concat_arrays([b.texts for s in splits for b in read_split(s, options, Tally())])


def altered_copies(texts: pa.LargeStringArray, seed: int) -> Iterator[pa.LargeStringArray]:
    """Yield copies without end. In each, some words get three random letters in place of three."""
    _, offsets, buffer = texts.buffers()
    data = np.frombuffer(buffer, np.uint8)
    space, letter = data == ord(" "), (data >= ord("a")) & (data <= ord("z"))
    # Only ASCII letters after a space are touched, so UTF-8 and JSON stay valid.
    words = np.flatnonzero(space[:-4] & letter[1:-3] & letter[2:-2] & letter[3:-1] & letter[4:])
    altered = min(len(words), math.ceil(np.count_nonzero(space) * ALTERED_SHARE))
    random = np.random.default_rng(seed)
    while True:
        places = random.choice(words, altered, replace=False)[:, None] + [2, 3, 4]
        copy = data.copy()
        copy[places] = random.integers(ord("a"), ord("z") + 1, places.shape, np.uint8)
        yield pa.Array.from_buffers(texts.type, len(texts), [None, offsets, pa.py_buffer(copy)])


def write_parquet(texts: pa.LargeStringArray, folder: Path, text_bytes: int) -> int:
    """Write about `text_bytes` of text as zstd Parquet files. Return the exact amount."""
    size = _text_bytes(texts)
    copies = max(1, round(text_bytes / size))
    files = np.array_split(range(copies), min(copies, math.ceil(text_bytes / FILE_BYTES)))
    schema = pa.schema([("text", pa.string())])

    def write(number: int) -> None:
        path = folder / f"{number:03}_00000.parquet"
        with pq.ParquetWriter(path, schema, compression="zstd", use_dictionary=False) as writer:
            for _, copy in zip(files[number], altered_copies(texts, number + 1), strict=False):
                writer.write_table(pa.table([copy], schema=schema), ROW_GROUP)

    folder.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(min(4, pa.cpu_count())) as pool:
        list(pool.map(write, range(len(files))))
    return copies * size


def write_oscar(texts: pa.LargeStringArray, folder: Path, text_bytes: int) -> int:
    """Write about `text_bytes` of text in OSCAR 23.01's layout. Return the exact amount.

    The files are even in number and equal in size, so that two cores finish together.
    """
    files = 2 * max(1, math.ceil(text_bytes / (2 * FILE_BYTES)))
    copies, rest = divmod(max(1, text_bytes // files), _text_bytes(texts))
    last_texts = texts[: np.searchsorted(np.frombuffer(texts.buffers()[1], np.int64), rest)]
    random = Random(0)
    # With no spaces between the tokens, only the words of `content` get altered.
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
    records = (oscar_record(text, random) for text in (texts if copies else last_texts).to_pylist())
    lines = pa.array((encode(record) + "\n" for record in records), pa.large_string())
    line_counts = [len(texts)] * copies + [len(last_texts)]

    def write(number: int) -> None:
        with zstd.open(folder / f"es_meta_part_{number}.jsonl.zst", "wb") as file:
            for count, copy in zip(line_counts, altered_copies(lines, number), strict=False):
                file.write(copy.buffers()[2][: _text_bytes(copy[:count])])

    folder.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(min(4, pa.cpu_count())) as pool:
        list(pool.map(write, range(1, files + 1)))
    return files * (copies * _text_bytes(texts) + _text_bytes(last_texts))


def write_crawl(texts: pa.LargeStringArray, folder: Path, text_bytes: int) -> int:
    """Write new pages in OSCAR's layout, made of the corpus's sentences. Return the bytes of text.

    Altered copies would all be near duplicates. Here a tenth are, and a twentieth are exact.
    """
    files = 2 * max(1, math.ceil(text_bytes / (2 * FILE_BYTES)))
    random, pages = Random(text_bytes), texts.to_pylist()
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
    sentences = [f"{encode(own)[1:-1]}. ".encode() for page in pages for own in page.split(". ")]
    frames = [encode(oscar_record(page, random) | {"content": "\0"}).encode() for page in pages]
    shapes = [(f.split(b"\\u0000"), p.count(". ") + 1) for f, p in zip(frames, pages, strict=True)]
    written, text = 0, b""
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(1, files + 1):
        with zstd.open(folder / f"es_meta_part_{number}.jsonl.zst", "wb") as file:
            while written < text_bytes * number // files:
                (before, after), count = random.choice(shapes)
                if (lot := random.random()) > 0.15 or not text:
                    text = b"".join(random.choices(sentences, k=count))
                elif lot > 0.05:
                    text += b"Leer el resto."
                site = b"//sitio%d-" % random.randrange(100)
                file.write(before + text + after.replace(b"//sitio", site, 1) + b"\n")
                written += len(text)
    return written


def oscar_record(text: str, random: Random) -> dict[str, Any]:
    """Return a record with invented metadata, as long and as varied as a real one's."""

    def urn() -> str:
        return f"<urn:uuid:{uuid.UUID(bytes=random.randbytes(16), version=4)}>"

    def language(others: float) -> dict[str, Any]:
        label = random.choice(("en", "pt", "ca", "gl", "it")) if random.random() < others else "es"
        return {"label": label, "prob": round(1 - 0.2 * random.random() ** 3, 8)}

    day, hour, minute, second = (random.randrange(most) for most in (10, 24, 60, 60))
    page = "-".join(filter(str.isalnum, text[:60].lower().split()))
    headers = [
        ("warc-date", f"2022-12-{day + 1:02}T{hour:02}:{minute:02}:{second:02}Z"),
        ("warc-target-uri", f"https://sitio{random.randrange(10**5)}.example/{page}"),
        ("warc-record-id", urn()),
        ("warc-refers-to", urn()),
        ("warc-identified-content-language", random.choice(("spa", "spa", "spa,eng"))),
        ("warc-block-digest", "sha1:" + base64.b32encode(random.randbytes(20)).decode()),
        ("warc-type", "conversion"),
        ("content-type", "text/plain"),
        ("content-length", str(len(text.encode()))),
    ]
    random.shuffle(headers)  # OSCAR's come in a different order in each record.
    # A short line often has no language that is likely enough.
    lines = [language(0.1) if random.random() < len(x) / 40 else None for x in text.split("\n")]
    metadata = {
        "identification": language(0),
        "harmful_pp": round(random.lognormvariate(7, 1), 4),
        "tlsh": "tlsh:T1" + random.randbytes(69).hex().upper(),
        "quality_warnings": [name for name in QUALITY_WARNINGS if random.random() < 0.2] or None,
        "categories": [name for name in CATEGORIES if random.random() < 0.02] or None,
        "sentence_identifications": lines,
    }
    return {"content": text, "warc_headers": dict(headers), "metadata": metadata}


def without_spaces(text_bytes: int, seed: int = 0) -> pa.LargeStringArray:
    """Documents of 20 sentences, drawn from 5,000 Chinese characters by Zipf's law."""
    random, odds = np.random.default_rng(seed), 1 / np.arange(10, 5010)
    characters = "".join(map(chr, range(0x4E00, 0x4E00 + len(odds)))).encode()
    shares = np.rint(odds / odds.sum() * 1e6).astype(int)
    urn = np.frombuffer(characters, "V3").repeat(shares)
    text = urn[random.integers(len(urn), size=(text_bytes // (60 * SENTENCE), 20, SENTENCE))]
    text[:, :, -1] = np.frombuffer("。".encode(), "V3")
    offsets = pa.py_buffer(np.arange(len(text) + 1) * 60 * SENTENCE)
    return pa.LargeStringArray.from_buffers(len(text), offsets, pa.py_buffer(text.tobytes()))


def write_without_spaces(folder: Path, text_bytes: int) -> int:
    """Write Parquet files in which next to no sentence comes twice. Return the bytes of text."""
    files = math.ceil(text_bytes / (FILE_BYTES // 4))
    return _write_files(folder, (without_spaces(text_bytes // files, n) for n in range(files)))


def write_short(texts: pa.LargeStringArray, folder: Path, text_bytes: int) -> int:
    """Write documents of 100 bytes, a third of them copies of others. Return the bytes of text."""
    ascii_text = "".join(texts.to_pylist()).encode("ascii", "ignore")[: 90 * 100_000]
    stems = pa.array(np.frombuffer(ascii_text, "S90").astype(str))
    documents = text_bytes // 100
    numbers = np.random.default_rng(0).permutation(documents) % (documents * 2 // 3)

    def file(own: NDArray[np.int64]) -> pa.LargeStringArray:
        ends = pa.array(own + 10**9).cast(pa.string())
        joined = pc.binary_join_element_wise(stems.take(own % len(stems)), ends, "")
        return joined.cast(pa.large_string())

    return _write_files(folder, map(file, np.array_split(numbers, math.ceil(documents / 500_000))))


def _write_files(folder: Path, files: Iterable[pa.LargeStringArray]) -> int:
    folder.mkdir(parents=True, exist_ok=True)
    written = 0
    for number, texts in enumerate(files):
        table, path = pa.table({"text": texts}), folder / f"{number:03}_00000.parquet"
        pq.write_table(table, path, ROW_GROUP, use_dictionary=False)
        written += _text_bytes(texts)
    return written


def _text_bytes(texts: pa.LargeStringArray) -> int:
    return int(np.frombuffer(texts.buffers()[1], np.int64)[len(texts)])


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Grow a corpus into Parquet or OSCAR files.")
    parser.add_argument("corpus")
    parser.add_argument("out", type=Path)
    parser.add_argument("--gigabytes", type=float, default=1, help="of text [1]")
    parser.add_argument("--layout", choices=["parquet", "oscar"], default="parquet")
    options = parser.parse_args(arguments)
    write = write_oscar if options.layout == "oscar" else write_parquet
    written = write(read_texts(options.corpus), options.out, int(options.gigabytes * 1e9))
    print(f"{written / 1e9:.2f} GB of text in {options.out}")


if __name__ == "__main__":
    main()
