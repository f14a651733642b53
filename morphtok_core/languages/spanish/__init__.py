"""Spanish morphology: lexicon, grammar, index and segmenter."""

from pathlib import Path

DATA = Path(__file__).parent / "data"
