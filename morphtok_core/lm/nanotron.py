"""What Nanotron needs to train on an output's shards."""

import json
import logging
from pathlib import Path

from tokenizers import Tokenizer as TableTokenizer
from tokenizers.models import WordLevel

from morphtok_core import Tokenizer, storage
from morphtok_core.errors import MorphtokError
from morphtok_core.lm.dataset import Outputs, finished_outputs
from morphtok_core.tokenizer.folder import CONFIG
from morphtok_core.tokenizer.header import MODEL

logger = logging.getLogger(__name__)

_TABLE_README = """\
# {name}: an ID table, unfit for encoding

Nanotron loads a tokenizer only to read its size and its end-of-text ID, and runs no code to do so.
This folder gives it those. It cannot encode or decode text: use the one that `morphtok export`
wrote beside it, with `trust_remote_code=True`.
"""

_YAML = """\
# Merge into Nanotron's YAML, and start Nanotron in this folder: the tokenizer's name below is both
# what the shards' metadata must match and the relative path of its files.
tokenizer:
  tokenizer_name_or_path: {name}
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
{folders}
        # Nanotron finds these three in the shards' metadata only on a local disk.
        tokenizer_name: {name}
        vocab_size: {tokenizer.vocab_size}
        token_size_in_bytes: {token_bytes}
        # Its default loader passes arguments that datatrove 0.10.1 does not take.
        use_old_brrr_dataloader: true
      num_loading_workers: 1
      seed: 0
"""


def write_nanotron(tokenizer: Tokenizer, shards: Outputs, folder: Path) -> None:
    outputs, _ = finished_outputs(shards, tokenizer)
    for url, manifest in outputs.items():
        if manifest.shard_format != "datatrove":
            raise MorphtokError(
                f"{storage.redact(url)}: Nanotron reads datatrove shards. Write them again "
                "without --shard-format megatron."
            )
    if tokenizer.encoding.stock:
        tokenizer.save(folder / tokenizer.name)
    else:
        _write_id_table(tokenizer, folder / tokenizer.name)
    trains = [storage.redact(storage.join(storage.absolute(u), "shards", "train")) for u in outputs]
    lines = [f"          - {json.dumps(train, ensure_ascii=False)}" for train in trains]
    if trains[1:]:  # So that every token is as likely as any other.
        tokens = [manifest.train.tokens for manifest in outputs.values()]
        lines.append(
            f"        dataset_weights: [{', '.join(f'{n / sum(tokens):.12f}' for n in tokens)}]"
        )
    if train := next((train for train in trains if not train.startswith("s3://")), None):
        logger.warning(
            f"Nanotron asserts after its first step that the shards are on S3, and {train} is not. "
            "Export from a copy on S3, or remove that assertion from its blendable_dataset.py."
        )
    text = _YAML.format(
        tokenizer=tokenizer,
        name=json.dumps(tokenizer.name),
        folders="\n".join(lines),
        token_bytes=manifest.token_bytes,
    )
    (folder / "data.yaml").write_text(text, encoding="utf-8")


def _write_id_table(tokenizer: Tokenizer, folder: Path) -> None:
    names = tokenizer.token_names
    # With no unknown token, encoding a text fails instead of giving wrong IDs.
    ids = WordLevel({name: number for number, name in enumerate(names)}, "unfit for encoding")
    config = {
        "tokenizer_class": "PreTrainedTokenizerFast",  # The name that every release knows.
        "eos_token": names[tokenizer.eos_id],
        "pad_token": names[tokenizer.pad_id],
        "bos_token": names[tokenizer.eos_id],
    }
    folder.mkdir(parents=True)
    TableTokenizer(ids).save(str(folder / MODEL))
    (folder / CONFIG).write_text(json.dumps(config, indent=2) + "\n")
    (folder / "README.md").write_text(_TABLE_README.format(name=tokenizer.name))
