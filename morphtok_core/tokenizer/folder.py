"""Finding a saved tokenizer and reading its files."""

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.tokenizer.header import FORMAT_VERSION, HEADER
from morphtok_core.versions import parse_versioned

LATEST = "latest"
_POINTER_VERSION = 1


def holds_tokenizer(url: storage.Location) -> bool:
    """Whether `resolve` has something to go by."""
    signs = (HEADER, f"tokenizer/{HEADER}", LATEST)
    is_pointer = storage.join(url).rpartition("/")[2] == LATEST
    return is_pointer or any(storage.exists(storage.join(url, sign)) for sign in signs)


def resolve(url: storage.Location) -> str:
    """Find the tokenizer in its own folder, in a run's output or behind a store's `latest`."""
    folder = storage.join(url)
    if folder.rpartition("/")[2] == LATEST and storage.exists(
        folder.removesuffix(LATEST) + "versions"
    ):
        folder = folder.removesuffix(LATEST) or "."
    for place in (folder, storage.join(folder, "tokenizer")):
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
