"""Time and peak memory of learning a vocabulary, as the distinct chunks grow. Linux only.

    python scripts/benchmarks/benchmark_learning.py CORPUS --scratch DIR

The cases are CORPUS, CORPUS with ten times its distinct chunks, and Chinese characters without
spaces at two sizes. Each is counted first, and only `vocab` is measured.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from benchmark_scale import measure
from large_corpus import ROW_GROUP, read_texts, without_spaces

from morphtok_core.evaluation.coverage import count_chunks
from morphtok_core.textio.layout import format_table


def with_new_words(texts: pa.Array, times: int) -> list[str]:
    """Add copies of every distinct chunk, each with two random letters after it."""
    chunks = count_chunks(texts)["chunk"].to_pylist()
    random, documents = np.random.default_rng(0), texts.to_pylist()
    for _ in range(times - 1):
        ends = random.integers(ord("a"), ord("z") + 1, (len(chunks), 2), np.uint32).view("U2")
        words = [f" {chunk.strip()}{end}" for chunk, end in zip(chunks, ends[:, 0], strict=True)]
        documents += ["".join(words[n : n + 500]) for n in range(0, len(words), 500)]
    return list(documents)


def cases(corpus: str, megabytes: list[int]) -> Iterator[tuple[str, list[str], list[str]]]:
    texts = read_texts(corpus)
    yield "The corpus", texts.to_pylist(), ["--portable"]
    yield "Ten times its chunks", with_new_words(texts, 10), ["--portable"]
    for size in megabytes:
        learners = ["--portable", *["--compact"] * (size == megabytes[0])]
        yield f"{size} MB without spaces", without_spaces(size * 10**6).to_pylist(), learners


def main() -> None:
    parser = argparse.ArgumentParser(description="Time and peak memory of learning a vocabulary.")
    parser.add_argument("corpus")
    parser.add_argument("--scratch", help="where to put corpora and outputs [the system's]")
    parser.add_argument("--megabytes", type=int, nargs="+", default=[27, 270], help="[27 270]")
    options, rows = parser.parse_args(), []
    for name, documents, learners in cases(options.corpus, options.megabytes):
        with tempfile.TemporaryDirectory(dir=options.scratch) as scratch:
            corpus, out = Path(scratch, "corpus.parquet"), Path(scratch, "out")
            pq.write_table(pa.table({"text": documents}), corpus, ROW_GROUP)
            for learner in learners:
                flags = ["--input", str(corpus), "--out", str(out), "--master", "local[2]", learner]
                measure(["count", *flags])
                seconds, _, peaks = measure(["vocab", *flags])
                rows.append(
                    {
                        "Text": name,
                        "Distinct chunks": f"{pq.read_table(out / 'counts/chunks').num_rows:,}",
                        "Learner": f"`{learner}`",
                        "Seconds": f"{seconds:.0f}",
                        "Python driver": f"{max(peaks['driver']) / 1e6:,.0f} MB",
                    }
                )
    print(format_table(rows, markdown=True))


if __name__ == "__main__":
    main()
