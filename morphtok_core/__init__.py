"""The morphtok library. The names in `__all__` are public; every submodule is internal."""

from typing import TYPE_CHECKING, Any

from morphtok_core.errors import MorphtokError

if TYPE_CHECKING:
    from morphtok_core.tokenizer.tokenizer import Tokenizer

__all__ = ["MorphtokError", "Tokenizer"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `morphtok --help` does not wait for NumPy.
    if name == "Tokenizer":
        from morphtok_core.tokenizer.tokenizer import Tokenizer

        return Tokenizer
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
