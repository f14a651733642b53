"""The table of encodings: from a saved header to the class that opens it."""

import pkgutil
from collections.abc import Mapping
from typing import Any

from morphtok_core.tokenizer.encoding import Encoding

# Imported on demand, so that no tokenizer waits for another's libraries.
_ENCODINGS = {
    "morph": "marked.encoding:MarkedEncoding",
    "word": "marked.encoding:MarkedEncoding",
    "bpe": "sentencepiece:SentencePieceEncoding",
    "portable": "portable.encoding:PortableEncoding",
    "huggingface": "huggingface.encoding:HuggingFaceEncoding",
}


def load_encoding(header: Mapping[str, Any], files: Mapping[str, bytes]) -> Encoding:
    """A header of version 1 has no `encoding`, and its kind stands in."""
    name = _ENCODINGS[header.get("encoding", header["kind"])]
    encoding: Encoding = pkgutil.resolve_name(f"{__package__}.{name}").from_files(header, files)
    return encoding
