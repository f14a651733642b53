"""morphtok from Python. Importing it loads neither Spark nor torch."""

from morphtok._run import run
from morphtok_core import MorphtokError, Tokenizer
from morphtok_core.tokenizer.in_memory import learn

__all__ = ["MorphtokError", "Tokenizer", "learn", "run"]
