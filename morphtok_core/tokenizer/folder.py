"""Finding a saved tokenizer, reading its files, and opening them as the encoding that they name."""

import contextlib
import json
import logging
import pkgutil
from collections.abc import Mapping
from typing import Any

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.tokenizer.encoding import Encoding
from morphtok_core.tokenizer.header import FORMAT_VERSION, HEADER, MODEL, seal, unseal
from morphtok_core.tokenizer.portable.files import as_written
from morphtok_core.versions import parse_versioned

LATEST = "latest"
INNER = "tokenizer"  # The tokenizer's folder within an output, or within a model's.
CONFIG = "tokenizer_config.json"
_POINTER_VERSION = 1

# Imported on demand, so that no tokenizer waits for another's libraries.
_ENCODINGS = {
    "morph": "marked.encoding:MarkedEncoding",
    "word": "marked.encoding:MarkedEncoding",
    "bpe": "sentencepiece:SentencePieceEncoding",
    "portable": "portable.encoding:PortableEncoding",
    "huggingface": "huggingface.encoding:HuggingFaceEncoding",
}
_log = logging.getLogger(__name__)


def holds_tokenizer(url: storage.Location) -> bool:
    """Whether `resolve` has something to go by."""
    signs = (HEADER, f"{INNER}/{HEADER}", LATEST)
    is_pointer = storage.join(url).rpartition("/")[2] == LATEST
    return is_pointer or any(storage.exists(storage.join(url, sign)) for sign in signs)


def resolve(url: storage.Location) -> str:
    """Find the tokenizer in its own folder, in a run's output or behind a store's `latest`."""
    folder = storage.join(url)
    if folder.rpartition("/")[2] == LATEST and storage.exists(
        folder.removesuffix(LATEST) + "versions"
    ):
        folder = folder.removesuffix(LATEST) or "."
    for place in (folder, storage.join(folder, INNER)):
        if storage.exists(storage.join(place, HEADER)):
            return place
    if storage.exists(pointer := storage.join(folder, LATEST)):
        version = parse_versioned(storage.read_bytes(pointer), LATEST, _POINTER_VERSION)["version"]
        return storage.join(folder, "versions", version)
    raise MorphtokError(
        f"{storage.redact(url)}: no tokenizer here ({HEADER} is missing). "
        "Name the `tokenizer` folder of a run, or a rebuild store."
    )


def read_files(folder: str) -> dict[str, bytes]:
    content = storage.read_bytes(storage.join(folder, HEADER))
    names = parse_versioned(content, HEADER, FORMAT_VERSION)["files"]
    if any("/" in name or "\\" in name for name in names):
        raise ValueError(f"{HEADER} names a file outside the folder")
    files = {name: storage.read_bytes(storage.join(folder, name)) for name in names}
    return {**files, HEADER: content}


def was_saved_again(folder: str) -> bool:
    """Whether transformers wrote the configuration. It always saves this key, and we never do."""
    url = storage.join(folder, CONFIG)
    return storage.exists(url) and b'"model_max_length"' in storage.read_bytes(url)


def warn_of_added_tokens(folder: str, size: int) -> None:
    """Name the tokens beyond `size` that transformers reads in `folder`."""
    if not was_saved_again(folder):
        return
    model, added = storage.join(folder, MODEL), []
    with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
        if storage.exists(model):
            tokens = {t["id"]: t for t in json.loads(storage.read_bytes(model))["added_tokens"]}
        else:
            config = json.loads(storage.read_bytes(storage.join(folder, CONFIG)))
            tokens = config["added_tokens_decoder"]
        added = [token["content"] for number, token in tokens.items() if int(number) >= size]
    if added:
        _log.warning(
            f"{storage.redact(folder)}: morphtok reads the tokenizer as it was trained, without "
            f"the tokens that were added later: {' '.join(added[:8])}"
            + (f". To use them, name its {MODEL}." if storage.exists(model) else "")
        )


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
    from morphtok_core.tokenizer.huggingface.hub import read_encoding

    name = storage.redact(folder)
    encoding = read_encoding(storage.join(folder, MODEL), name, None)
    _log.warning(
        f"{name}: transformers has saved it again, so it is read as a new Hugging Face tokenizer, "
        "whose name differs from that in earlier shards."
    )
    return seal(*encoding.to_files())
