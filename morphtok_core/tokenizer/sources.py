"""What `--tokenizer` names: one of our folders, or a Hugging Face name, folder or file."""

import re
from pathlib import Path

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.tokenizer import folder
from morphtok_core.tokenizer.header import HEADER, MODEL
from morphtok_core.tokenizer.tokenizer import Tokenizer

_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_OTHER_FORMATS = ("tokenizer_config.json", "tokenizer.model", "vocab.json", "vocab.txt")


def is_hub_name(name: str) -> bool:
    """Whatever exists here is a path, as in transformers."""
    is_path = name.lower().endswith(".json") or Path(name).exists()
    return not is_path and _HUB_NAME.fullmatch(name) is not None


def open_tokenizer(
    name_or_path: str, eos_token: str | None = None, *, needs_eos: bool = True
) -> Tokenizer:
    """`eos_token` names the end-of-text token of a Hugging Face tokenizer.

    Without `needs_eos`, one that has none is opened too. It is fit to measure, but not to save.
    """
    name = storage.redact(name_or_path)
    storage.check_reachable(name_or_path)
    if not is_hub_name(name_or_path) and folder.holds_tokenizer(name_or_path):
        tokenizer = Tokenizer.load(name_or_path)
        if eos_token not in (None, own := tokenizer.token_names[tokenizer.eos_id]):
            raise MorphtokError(f"{name}: ends a text with {own}. Drop --eos-token.")
        return tokenizer
    from morphtok_core.tokenizer.huggingface.hub import download, read_encoding

    url = download(name_or_path) if is_hub_name(name_or_path) else storage.absolute(name_or_path)
    return Tokenizer(read_encoding(_find_model(url, name), name, eos_token, needs_eos))


def _find_model(url: str, name: str) -> str:
    if storage.exists(model := storage.join(url, MODEL)):
        return model
    if url.lower().endswith(".json"):
        return url
    if any(storage.exists(storage.join(url, file)) for file in _OTHER_FORMATS):
        raise MorphtokError(
            f"{name}: has no {MODEL}. transformers writes one: "
            "AutoTokenizer.from_pretrained(NAME).save_pretrained(FOLDER)."
        )
    raise MorphtokError(
        f"{name}: no tokenizer here ({HEADER} and {MODEL} are missing). Name the `tokenizer` "
        f"folder of a run, a rebuild store, or a Hugging Face model, folder or {MODEL}."
    )
