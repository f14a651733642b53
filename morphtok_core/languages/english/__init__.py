"""English morphology: the index generator and its grammar."""

from pathlib import Path

DATA = Path(__file__).parent / "data"
