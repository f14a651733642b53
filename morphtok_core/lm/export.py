"""A tokenizer as a folder that transformers' `AutoTokenizer` loads."""

import hashlib
import json
import logging
import re
import tempfile
import zipfile
from importlib import resources
from pathlib import Path

from morphtok_core import Tokenizer, storage
from morphtok_core.errors import MorphtokError
from morphtok_core.lm.dataset import Outputs
from morphtok_core.lm.nanotron import write_nanotron
from morphtok_core.lm.tokenization_morphtok import CODE_FILE, MorphtokTokenizer
from morphtok_core.shards.checksums import checksum_bytes
from morphtok_core.tokenizer.chat import TEMPLATE, is_outdated
from morphtok_core.tokenizer.folder import CONFIG, INNER
from morphtok_core.tokenizer.header import HEADER, MODEL

TURN_END = "<|im_end|>"  # ChatML's, at which a chat model must stop as at end-of-text.
_IMPORT = re.compile(r"^from morphtok_core\.([\w.]+) import", re.MULTILINE)
_CLASS_FILE, _NANOTRON = "tokenization_morphtok.py", "nanotron"
# The SHA-256 of each class file that an earlier release wrote, and the defaults that it saved.
_EARLIER_CLASSES = {
    "01add1ab653a6438432f0eb806caa393d0fc9f06269fe12c546b688dd89fa88d": {
        "bos_token": "<|startoftext|>",
        "split_special_tokens": True,
    },
    "6d531fec06902d077f84fc0b7ca91d383a825120444040159c881a2a4da55628": {},
}
logger = logging.getLogger(__name__)


def export_tokenizer(
    tokenizer: Tokenizer, out: storage.Location, shards: Outputs | None = None
) -> None:
    """Write a folder for `AutoTokenizer`, and Nanotron's files if given the output `shards`.

    Of the files that are there, only what an earlier release wrote and nobody changed is replaced.
    """
    _refuse_another(tokenizer, out)
    with tempfile.TemporaryDirectory() as draft:
        folder = Path(draft)
        if tokenizer.kind == "huggingface" and not storage.exists(storage.join(out, HEADER)):
            tokenizer.save(folder / INNER)
            _write_as_trained(folder / INNER, folder)
        else:
            tokenizer.save(folder)
        if not tokenizer.encoding.stock:
            _bundle_code(folder / CODE_FILE)
            MorphtokTokenizer.from_pretrained(folder, local_files_only=True).save_pretrained(folder)
        if shards:
            write_nanotron(tokenizer, shards, folder / _NANOTRON)
        files = {name: (folder / name).read_bytes() for name in storage.list_files(folder)}
    writable = _sparing_edits(files, out)
    # With the header first, an export that was cut short is not taken for another tokenizer. With
    # the class last, it is still taken for an earlier release's.
    for name in sorted(writable, key=lambda name: (not name.endswith(HEADER), name == _CLASS_FILE)):
        storage.write_bytes(storage.join(out, name), writable[name])


def warn_of_edits(tokenizer: Tokenizer, source: str) -> None:
    """An export is written from the tokenizer itself, and not from the files beside it."""
    for name, written in tokenizer.encoding.companions().items():
        urls = (storage.join(source, name), storage.join(source, INNER, name))
        url = next(filter(storage.exists, urls), None)
        if (
            url
            and (there := storage.read_bytes(url)) != written.encode()
            and not is_outdated(there)
        ):
            logger.warning(
                f"{storage.redact(url)} differs from morphtok's own, which is what is exported. "
                "To keep it, copy it into the exported folder or the checkpoint."
            )


def _refuse_another(tokenizer: Tokenizer, out: storage.Location) -> None:
    """A model's folder is useless without its own tokenizer, so never replace one."""
    headers = (storage.join(out, HEADER), storage.join(out, INNER, HEADER))
    if header := next(filter(storage.exists, headers), None):
        taken = storage.read_bytes(header) != tokenizer.to_files()[HEADER]
        problem = "holds another tokenizer"
    else:
        taken = any(storage.exists(storage.join(out, name)) for name in (CONFIG, MODEL))
        problem = "holds a tokenizer that morphtok did not write"
    if taken:
        raise MorphtokError(f"{storage.redact(out)}: {problem}. Choose another --out.")


def _write_as_trained(saved: Path, folder: Path) -> None:
    """Write standard files that encode as the shards were: whole, unframed and alike every time."""
    layout, config = (json.loads((saved / name).read_bytes()) for name in (MODEL, CONFIG))
    layout |= dict.fromkeys(["post_processor", "truncation", "padding"])
    if "dropout" in layout["model"]:
        layout["model"]["dropout"] = None
    config["bos_token"] = config["eos_token"]  # In the shards, a document follows end-of-text.
    # transformers 4 would turn this off, and give a Llama token types.
    config["add_prefix_space"] = (layout.get("pre_tokenizer") or {}).get("add_prefix_space", False)
    config["model_input_names"] = ["input_ids", "attention_mask"]
    (folder / MODEL).write_text(json.dumps(layout, ensure_ascii=False), "utf-8")
    (folder / CONFIG).write_text(json.dumps(config, indent=2) + "\n")
    (folder / "NOTICE").write_bytes((saved / "NOTICE").read_bytes())


def _sparing_edits(files: dict[str, bytes], out: storage.Location) -> dict[str, bytes]:
    """Return those of `files` that `out` lacks, and those that renew its code or its template."""
    urls = {name: storage.join(out, name) for name in files}
    there = {name: storage.read_bytes(url) for name, url in urls.items() if storage.exists(url)}
    writable = {name: content for name, content in files.items() if name not in there}
    differing = {name for name in there if there[name] != files[name]}
    if stale := sorted(name for name in differing if name.startswith(f"{_NANOTRON}/")):
        raise MorphtokError(
            f"{storage.redact(urls[stale[0]])}: was edited, or written for other shards or by "
            f"another release. Move {_NANOTRON}/ away, or choose another --out."
        )
    if TEMPLATE in differing and is_outdated(there[TEMPLATE]):
        writable[TEMPLATE] = files[TEMPLATE]
    if b'"chat_template"' in there.get(CONFIG, b""):
        writable.pop(TEMPLATE, None)  # It would hide the template in the configuration.
    defaults = _EARLIER_CLASSES.get(hashlib.sha256(there.get(_CLASS_FILE, b"")).hexdigest())
    if defaults is not None or _CLASS_FILE not in differing:
        writable |= {name: files[name] for name in differing & {_CLASS_FILE, CODE_FILE}}
    if defaults and CONFIG in differing:
        writable[CONFIG] = _without_defaults(urls[CONFIG], there[CONFIG], defaults)
    if kept := sorted(differing - writable.keys()):
        logger.warning(
            f"{storage.redact(out)}: kept its own {', '.join(kept)}. For the files as morphtok "
            "writes them, export to a new folder."
        )
    return writable


def _without_defaults(url: str, config: bytes, defaults: dict[str, object]) -> bytes:
    try:
        settings = dict(json.loads(config))
    except (ValueError, TypeError) as error:
        raise MorphtokError(f"{storage.redact(url)}: is not a JSON object: {error}.") from error
    kept = {key: value for key, value in settings.items() if (key, value) not in defaults.items()}
    return json.dumps(kept, indent=2).encode() + b"\n"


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
