"""The table of encodings: from a saved header to the class that opens it."""

import contextlib
import json
import logging
import pkgutil
from collections.abc import Mapping
from typing import Any

from morphtok_core import storage
from morphtok_core.tokenizer.encoding import Encoding
from morphtok_core.tokenizer.header import HEADER, MODEL, seal, unseal
from morphtok_core.tokenizer.portable.files import as_written

# Imported on demand, so that no tokenizer waits for another's libraries.
_ENCODINGS = {
    "morph": "marked.encoding:MarkedEncoding",
    "word": "marked.encoding:MarkedEncoding",
    "bpe": "sentencepiece:SentencePieceEncoding",
    "portable": "portable.encoding:PortableEncoding",
    "huggingface": "huggingface.encoding:HuggingFaceEncoding",
}
_log = logging.getLogger(__name__)


def load_encoding(header: Mapping[str, Any], files: Mapping[str, bytes]) -> Encoding:
    """A header of version 1 has no `encoding`, and its kind stands in."""
    name = _ENCODINGS[header.get("encoding", header["kind"])]
    encoding: Encoding = pkgutil.resolve_name(f"{__package__}.{name}").from_files(header, files)
    return encoding


def recover_files(folder: str, files: dict[str, bytes]) -> dict[str, bytes]:
    """Return sealed files for a `tokenizer.json` that transformers has saved again in `folder`."""
    with contextlib.suppress(ValueError):
        unseal(files)
        return files
    if json.loads(files[HEADER]).get("encoding") == "portable":
        return files | {MODEL: as_written(files[MODEL])}
    from morphtok_core.tokenizer.huggingface.fetching import read_encoding

    name = storage.redact(folder)
    encoding = read_encoding(storage.join(folder, MODEL), name, None)
    _log.warning(
        f"{name}: transformers has saved it again, so it is read as a new Hugging Face tokenizer, "
        "whose name differs from that in earlier shards."
    )
    return seal(*encoding.to_files())
