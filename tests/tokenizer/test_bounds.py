"""The kernels index raw memory, so the property tests run again with every access checked."""

import os
import subprocess
import sys
from pathlib import Path

OUT_OF_BOUNDS = """
import numpy as np
from morphtok_core.tokenizer.kernels.jit import step
from morphtok_core.tokenizer.kernels.memory import load
import numba
overrun = step(lambda array: load(array, 1))
numba.njit(lambda array: overrun(array))(np.zeros(8, np.uint8))
"""


def run_checked(*arguments):
    environment = {**os.environ, "NUMBA_BOUNDSCHECK": "1"}
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def test_the_checks_catch_a_wide_load_past_the_end():
    assert "IndexError" in run_checked("-c", OUT_OF_BOUNDS).stderr


def test_properties_hold_with_bounds_checks():
    properties = Path(__file__).with_name("test_properties.py")
    result = run_checked("-m", "pytest", "-qx", "-k", "not bpe and not unigram", str(properties))
    assert result.returncode == 0, result.stdout
