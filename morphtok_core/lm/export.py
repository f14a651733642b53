"""A tokenizer as other tools load it: transformers' `AutoTokenizer`, and Nanotron."""

import json
import re
import tempfile
import zipfile
from importlib import resources
from pathlib import Path

from tokenizers import Tokenizer as TableTokenizer
from tokenizers.models import WordLevel
from transformers import TokenizersBackend

from morphtok_core import Tokenizer, storage
from morphtok_core.errors import MorphtokError
from morphtok_core.lm.dataset import finished_output
from morphtok_core.lm.tokenization_morphtok import CODE_FILE, MorphtokTokenizer
from morphtok_core.shards.checksums import checksum_bytes
from morphtok_core.tokenizer.header import HEADER

_IMPORT = re.compile(r"^from morphtok_core\.([\w.]+) import", re.MULTILINE)

_TABLE_README = """\
# {name}: an ID table, unfit for encoding

Nanotron loads a tokenizer only to read its size and its end-of-text ID, and runs no code to do so.
This folder gives it those. It cannot encode or decode text: use the one that `morphtok export`
wrote beside it, with `trust_remote_code=True`.
"""

_NANOTRON_YAML = """\
# Merge into Nanotron's YAML, and start Nanotron in this folder: the tokenizer's name below is both
# what the shards' metadata must match and the relative path of the ID table.
tokenizer:
  tokenizer_name_or_path: {tokenizer.name}
model:
  model_config:
    vocab_size: {tokenizer.vocab_size}
    bos_token_id: {tokenizer.eos_id}
    eos_token_id: {tokenizer.eos_id}
data_stages:
  - name: train
    start_training_step: 1
    data:
      dataset:
        dataset_folder:
          - {folder}
      num_loading_workers: 1
      seed: 0
"""


def export_tokenizer(
    tokenizer: Tokenizer, out: storage.Location, shards: str | None = None
) -> None:
    """Write a folder for `AutoTokenizer`, and Nanotron's files if given the output `shards`."""
    _refuse_another(tokenizer, out)
    with tempfile.TemporaryDirectory() as draft:
        folder = Path(draft)
        tokenizer.save(folder)
        _bundle_code(folder / CODE_FILE)
        MorphtokTokenizer.from_pretrained(folder, local_files_only=True).save_pretrained(folder)
        if shards:
            _write_nanotron(tokenizer, shards, folder / "nanotron")
        for name in storage.list_files(folder):
            storage.write_bytes(storage.join(out, name), (folder / name).read_bytes())


def _refuse_another(tokenizer: Tokenizer, out: storage.Location) -> None:
    """A model's folder is useless without its own tokenizer, so never replace one."""
    header, config = storage.join(out, HEADER), storage.join(out, "tokenizer_config.json")
    if storage.exists(header):
        taken = storage.read_bytes(header) != tokenizer.to_files()[HEADER]
    else:
        taken = storage.exists(config)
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


def _write_nanotron(tokenizer: Tokenizer, shards: str, folder: Path) -> None:
    manifest, _ = finished_output(shards, tokenizer)
    if manifest.shard_format != "datatrove":
        raise MorphtokError(
            f"{storage.redact(shards)}: Nanotron reads datatrove shards. Write them again "
            "without --shard-format megatron."
        )
    names = tokenizer.token_names
    # With no unknown token, encoding a text fails instead of giving wrong IDs.
    ids = WordLevel({name: number for number, name in enumerate(names)}, "unfit for encoding")
    table = TokenizersBackend(  # type: ignore[no-untyped-call]
        tokenizer_object=TableTokenizer(ids),
        eos_token=names[tokenizer.eos_id],
        pad_token=names[tokenizer.pad_id],
        bos_token=names[tokenizer.bos_id],
    )
    table.save_pretrained(folder / tokenizer.name)
    (folder / tokenizer.name / "README.md").write_text(_TABLE_README.format(name=tokenizer.name))
    train = storage.redact(storage.join(storage.absolute(shards), "shards", "train"))
    quoted = json.dumps(train, ensure_ascii=False)
    text = _NANOTRON_YAML.format(tokenizer=tokenizer, folder=quoted)
    (folder / "data.yaml").write_text(text, encoding="utf-8")
