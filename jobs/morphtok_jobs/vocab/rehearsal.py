"""Compiling the kernels on another core, while a first run builds its index.

Run as a program, this learns a tiny vocabulary, and Numba caches all that it compiles for that.
"""

import atexit
import subprocess
import sys

import pyarrow as pa

from morphtok_core import sample
from morphtok_core.corpus.formats.jsonl import parse_clean
from morphtok_core.corpus.formats.lines import Lines
from morphtok_core.corpus.splits import Layout
from morphtok_core.tokenizer.in_memory import learn_in_memory
from morphtok_core.tokenizer.spec import VocabularySpec, VocabularyType


def compile_in_background(spec: VocabularySpec) -> None:
    """Nothing waits for it: whoever finds a kernel missing compiles it, as without this."""
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, spec.type],  # -P: never the working folder's code
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    atexit.register(process.kill)


def _rehearse(vocabulary: VocabularyType) -> None:
    texts = pa.array(sample.documents("en"))
    parse_clean(Lines.scan(b'{"text": "a"}\n', 0), Layout("jsonl", text_field=("text",)))
    tokenizer = learn_in_memory(VocabularySpec(vocabulary, 1000), None, texts)
    tokenizer.decode(tokenizer.encode_batch(texts)[0])
    tokenizer.encode("One sentence has a kernel of its own.")


if __name__ == "__main__":
    _rehearse(VocabularyType(sys.argv[1]))
