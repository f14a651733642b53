"""A tokenizer as a folder that transformers' `AutoTokenizer` loads."""

import json
import re
import tempfile
import zipfile
from importlib import resources
from pathlib import Path

from morphtok_core import Tokenizer, storage
from morphtok_core.errors import MorphtokError
from morphtok_core.lm.nanotron import write_nanotron
from morphtok_core.lm.tokenization_morphtok import CODE_FILE, MorphtokTokenizer
from morphtok_core.shards.checksums import checksum_bytes
from morphtok_core.tokenizer.header import HEADER, MODEL

TURN_END = "<|im_end|>"  # ChatML's, at which a chat model must stop as at end-of-text.
_IMPORT = re.compile(r"^from morphtok_core\.([\w.]+) import", re.MULTILINE)


def export_tokenizer(
    tokenizer: Tokenizer, out: storage.Location, shards: str | None = None
) -> None:
    """Write a folder for `AutoTokenizer`, and Nanotron's files if given the output `shards`."""
    _refuse_another(tokenizer, out)
    with tempfile.TemporaryDirectory() as draft:
        folder = Path(draft)
        tokenizer.save(folder)
        if not tokenizer.encoding.stock:
            _bundle_code(folder / CODE_FILE)
            MorphtokTokenizer.from_pretrained(folder, local_files_only=True).save_pretrained(folder)
        if shards:
            write_nanotron(tokenizer, shards, folder / "nanotron")
        # With the header first, an export that was cut short is not taken for another tokenizer.
        for name in sorted(storage.list_files(folder), key=lambda name: name != HEADER):
            target, content = storage.join(out, name), (folder / name).read_bytes()
            # So the files that the tokenizer was read from stay untouched, even if they are here.
            if not storage.exists(target) or storage.read_bytes(target) != content:
                storage.write_bytes(target, content)


def _refuse_another(tokenizer: Tokenizer, out: storage.Location) -> None:
    """A model's folder is useless without its own tokenizer, so never replace one."""
    if storage.exists(header := storage.join(out, HEADER)):
        taken = storage.read_bytes(header) != tokenizer.to_files()[HEADER]
    else:
        names = ("tokenizer_config.json", MODEL)
        taken = any(storage.exists(storage.join(out, name)) for name in names)
    if taken:
        raise MorphtokError(
            f"{storage.redact(out)}: holds another tokenizer. Remove it, or choose another --out."
        )


def _bundle_code(archive: Path) -> None:
    """Zip the standalone tokenizer and the modules that it imports, as a package of their own."""
    sources: dict[str, str] = {}
    waiting = ["tokenizer.standalone"]
    while waiting:
        path = waiting.pop().replace(".", "/") + ".py"
        if path not in sources:
            sources[path] = resources.files("morphtok_core").joinpath(path).read_text("utf-8")
            sources |= {(folder / "__init__.py").as_posix(): "" for folder in Path(path).parents}
            waiting += _IMPORT.findall(sources[path])
    package = f"morphtok_{checksum_bytes(json.dumps(sources).encode())}"
    with zipfile.ZipFile(archive, "w") as bundle:
        for path, source in sources.items():
            # A bare ZipInfo has a fixed date, so equal code gives equal bytes.
            entry = zipfile.ZipInfo(f"{package}/{path}")
            bundle.writestr(entry, _IMPORT.sub(rf"from {package}.\1 import", source))
