"""Filling the caches on another core, while a first run builds its index.

Run as a program, this builds the indexes of some languages and then learns a tiny vocabulary. Numba
caches all that it compiles for that.
"""

import atexit
import gc
import subprocess
import sys
from collections.abc import Sequence

import pyarrow as pa

from morphtok_core import sample
from morphtok_core.corpus.formats.jsonl import parse_clean
from morphtok_core.corpus.formats.lines import Lines
from morphtok_core.corpus.splits import Layout
from morphtok_core.languages.indexes import load_dictionary
from morphtok_core.morphology.index import Index
from morphtok_core.morphology.kernel import compile_lexicon
from morphtok_core.tokenizer.counts import word_pieces
from morphtok_core.tokenizer.in_memory import learn_in_memory
from morphtok_core.tokenizer.spec import VocabularySpec, VocabularyType


def rehearse_in_background(spec: VocabularySpec, languages: Sequence[str] = ()) -> None:
    """Nothing waits for it: whoever finds a kernel or an index missing makes it, as without this.

    It takes the later half of the `languages`, which the caller needs last.
    """
    later = languages[(len(languages) + 1) // 2 :]
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, spec.type, *later],  # -P: not the folder's own code
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    atexit.register(process.kill)


def _rehearse(vocabulary: VocabularyType) -> None:
    texts = pa.array(sample.documents("en"))
    compile_lexicon(Index.from_entries([("a", 0, 0)], []))
    word_pieces(None, ["a"])  # Summing needs its kernel, which is the slowest to compile.
    tokenizer = learn_in_memory(VocabularySpec(vocabulary, 1000), None, texts)
    tokenizer.decode(tokenizer.encode_batch(texts)[0])
    tokenizer.encode("One sentence has a kernel of its own.")
    # Last, since small files and Parquet do without it.
    parse_clean(Lines.scan(b'{"text": "a"}\n', 0), Layout("jsonl", text_field=("text",)))


if __name__ == "__main__":
    gc.disable()  # Compiling leaves little garbage.
    for code in reversed(sys.argv[2:]):
        load_dictionary(code)
    _rehearse(VocabularyType(sys.argv[1]))
