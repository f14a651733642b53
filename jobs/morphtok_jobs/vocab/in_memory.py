"""The count and vocab jobs in one process, for a few texts.

A dry run learns from its sample with it. Run as a program, it makes Numba compile and cache the
kernels, which a first run leaves to another core while it builds the index.
"""

import atexit
import subprocess
import sys

import pyarrow as pa

from morphtok_core import Tokenizer, sample
from morphtok_core.corpus.formats.jsonl import parse_clean
from morphtok_core.corpus.formats.lines import Lines
from morphtok_core.corpus.splits import Layout
from morphtok_core.morphology.index import Index
from morphtok_core.tokenizer import learners as building
from morphtok_core.tokenizer.counts import ChunkCounter
from morphtok_core.tokenizer.spec import CountTables, VocabularySpec
from morphtok_jobs.count.frequencies import derive_tables
from morphtok_jobs.count.tables import SCHEMAS, sort_order


def learn_in_memory(spec: VocabularySpec, index: Index | None, texts: pa.Array) -> Tokenizer:
    if spec.kind == "bpe":
        return building.train_sentencepiece(spec, texts.to_pylist())
    counter = ChunkCounter(verbatim=spec.portable)
    counter.add(texts)
    chunks = counter.drain()
    batches = {"chunks": chunks, **dict(derive_tables(chunks, index))}

    def table(name: str) -> pa.Table:
        rows = pa.table(batches[name]) if name in batches else SCHEMAS[name].empty_table()
        return rows.rename_columns(SCHEMAS[name].names).sort_by(sort_order(name))

    pieces = table("morphemes").rename_columns(["piece", "count"])
    tables = CountTables(pieces, table("unknown_words"), table("chunks"))
    return building.build_tokenizer(spec, tables, index)


def compile_in_background(spec: VocabularySpec) -> None:
    """Nothing waits for it: whoever finds a kernel missing compiles it, as without this."""
    learners = ["compact"] * spec.compact + ["portable"] * spec.portable
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, *learners],  # -P: never the working folder's code
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    atexit.register(process.kill)


def _rehearse(learners: list[str]) -> None:
    spec = VocabularySpec(
        "word", 1000, compact="compact" in learners, portable="portable" in learners
    )
    texts = pa.array(sample.documents("en"))
    parse_clean(Lines.scan(b'{"text": "a"}\n', 0), Layout("jsonl", text_field=("text",)))
    tokenizer = learn_in_memory(spec, None, texts)
    tokenizer.decode(tokenizer.encode_batch(texts)[0])
    tokenizer.encode("One sentence has a kernel of its own.")


if __name__ == "__main__":
    _rehearse(sys.argv[1:])
