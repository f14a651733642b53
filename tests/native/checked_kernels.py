"""Run the kernels' property tests, and fail if a kernel is left that none of them ran."""

import importlib
import sys
from pathlib import Path

import pytest
from numba.extending import is_jitted

ROOT = Path(__file__).parents[2]
TESTS = [
    "corpus/formats/test_fast_paths.py",
    "morphology/test_tagger.py",
    "screening/test_minhash.py",
    "screening/test_quotations.py",
    "tokenizer/test_portable.py",
    "tokenizer/test_properties.py",
    "tokenizer/test_weighing.py",
]


def kernels():
    for path in sorted((ROOT / "morphtok_core").rglob("*.py")):
        if "\n@kernel\n" in path.read_text():
            module = importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
            for value in vars(module).values():
                if is_jitted(value) and not value.targetoptions.get("no_cpython_wrapper"):
                    yield value


options = ["-qx", "-k", "not bpe and not unigram", "-p", "no:cacheprovider", *sys.argv[1:]]
if code := pytest.main([*options, *(str(ROOT / "tests" / name) for name in TESTS)]):
    sys.exit(code)
if unused := {kernel.__name__ for kernel in kernels() if not kernel.signatures}:
    sys.exit(f"No test in {TESTS} runs {sorted(unused)}.")
