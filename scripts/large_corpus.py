"""Grow a small corpus into a large one for benchmarks.

Plain repetition would flatter every cache, so about 1% of the words are respelt in each copy:
new words keep arriving, as they do in a crawl.

    python scripts/large_corpus.py CORPUS OUT --gigabytes 5
"""

import argparse
import json
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from morphtok_core.corpus import ReadOptions, Tally, plan_corpus, read_split

ALTERED_SHARE = 0.01
FILE_BYTES = 500_000_000  # of text in one Parquet file
ROW_GROUP = 1000  # documents, as in FineWeb-Edu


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


def write_zst(texts: pa.LargeStringArray, path: Path, file_bytes: int) -> int:
    """Write JSON Lines until the packed file has `file_bytes`. Return the bytes of text."""
    lines = [json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in texts.to_pylist()]
    copies = altered_copies(pa.array(lines, pa.large_string()), seed=0)
    path.parent.mkdir(parents=True, exist_ok=True)
    written = 0
    with pa.CompressedOutputStream(str(path), "zstd") as file:
        while path.stat().st_size < file_bytes:
            copy = next(copies)
            file.write(copy.buffers()[2][: _text_bytes(copy)])
            written += _text_bytes(texts)
    return written


def _text_bytes(texts: pa.LargeStringArray) -> int:
    return int(np.frombuffer(texts.buffers()[1], np.int64)[len(texts)])


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Grow a corpus into Parquet files.")
    parser.add_argument("corpus")
    parser.add_argument("out", type=Path)
    parser.add_argument("--gigabytes", type=float, default=1, help="of text [1]")
    options = parser.parse_args(arguments)
    written = write_parquet(read_texts(options.corpus), options.out, int(options.gigabytes * 1e9))
    print(f"{written / 1e9:.2f} GB of text in {options.out}")


if __name__ == "__main__":
    main()
