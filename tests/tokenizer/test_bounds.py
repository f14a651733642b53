"""The kernels index raw memory, so the property tests run again with every access checked."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow
OUT_OF_BOUNDS = """
import numpy as np
from morphtok_core.tokenizer.kernels.jit import step
from morphtok_core.tokenizer.kernels.memory import load
import numba
overrun = step(lambda array: load(array, 1))
numba.njit(lambda array: overrun(array))(np.zeros(8, np.uint8))
"""


def test_the_checks_catch_a_wide_load_past_the_end():
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    command = [sys.executable, "-c", OUT_OF_BOUNDS]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert "IndexError" in result.stderr


def test_properties_hold_with_bounds_checks(checked_properties):
    process, log = checked_properties
    assert process.wait() == 0, log.read_text()
