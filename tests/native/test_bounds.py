"""The kernels index raw memory, so the property tests run again with every access checked."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import morphtok_core

pytestmark = pytest.mark.slow
OUT_OF_BOUNDS = """
import numba, numpy as np
from morphtok_core.native.memory import copy_plain, load
from morphtok_core.native.jit import step
for overrun in [
    step(lambda array: load(array, 33)),
    step(lambda array: copy_plain(array, 9, array, 0)),
    step(lambda array: copy_plain(array, 0, array, 9)),
]:
    try:
        numba.njit(lambda array: overrun(array))(np.zeros(40, np.uint8))
    except IndexError:
        print("caught")
"""
CACHE_KEYS = """
from morphtok_core.corpus.formats.jsonl_kernel import unescape_texts
from morphtok_core.tokenizer.marked.kernels.encode import encode_documents
print(unescape_texts.__qualname__, encode_documents.__qualname__)
"""


def test_the_checks_catch_a_wide_access_past_the_end():
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    command = [sys.executable, "-c", OUT_OF_BOUNDS]
    assert subprocess.check_output(command, env=environment, text=True).split() == ["caught"] * 3


def test_a_change_to_any_source_that_is_compiled_in_changes_the_cache_key(tmp_path):
    def keys():
        command = [sys.executable, "-B", "-c", CACHE_KEYS]
        return subprocess.check_output(command, cwd=tmp_path, text=True).split()

    copy, caches = tmp_path / "morphtok_core", shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(morphtok_core.__file__).parent, copy, ignore=caches)
    before = keys()
    for name in ("corpus/splits.py", "morphology/letters.py"):
        with (copy / name).open("a") as file:
            file.write("# Changed.\n")
    assert not set(before) & set(keys())


def test_every_kernel_keeps_within_bounds(tmp_path):
    command = [
        sys.executable,
        Path(__file__).with_name("checked_kernels.py"),
        "--basetemp",
        tmp_path,
    ]
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
