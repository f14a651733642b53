"""Checkpoints: a Hugging Face model folder, plus what training needs to carry on from it."""

import json
import os
import shutil
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, load_model, save_file

from morphtok_core import Tokenizer, storage
from morphtok_core.errors import MorphtokError
from morphtok_core.lm.export import export_tokenizer
from morphtok_core.lm.trainer import Trainer
from morphtok_core.shards.checksums import checksum_file
from morphtok_core.versions import parse_versioned

FORMAT_VERSION = 1
FINAL = "final"
PARTIAL = ".partial"
START = "start_from"  # among the settings of a run that began from a checkpoint: its checksum
_SHAPE = ("layers", "width", "mlp_width", "heads", "kv_heads")
_WEIGHTS = "model.safetensors"
_STATE = "training.json"
_COMPOSITION = "composition.safetensors"
_OPTIMIZER = "optimizer.safetensors"
_SHARD_SIZE = "1000GB"  # Keeps the weights in one file.


@dataclass(frozen=True)
class TrainingState:
    step: int
    total_steps: int
    tokenizer: str
    shards: str
    settings: Mapping[str, Any]


def save_checkpoint(
    out: Path, state: TrainingState, trainer: Trainer, tokenizer: Tokenizer
) -> None:
    partial = out / PARTIAL
    shutil.rmtree(partial, ignore_errors=True)
    export_tokenizer(tokenizer, partial)
    trainer.model.save_pretrained(partial, max_shard_size=_SHARD_SIZE)
    if trainer.composition:
        save_file(trainer.composition.state(), partial / _COMPOSITION)
    moments = {
        f"{name}/{key}": value
        for name, parameter in trainer.trained.items()
        for key, value in trainer.optimizer.state[parameter].items()
    }
    save_file(moments, partial / _OPTIMIZER)
    document = {"format_version": FORMAT_VERSION, **asdict(state)}
    (partial / _STATE).write_text(json.dumps(document, indent=2))
    for path in filter(Path.is_file, partial.rglob("*")):
        shutil.copymode(partial / _STATE, path)  # safetensors makes its files private.
        # Or a power cut could leave the new name on files that never reached the disk.
        with path.open("rb+") as file:
            os.fsync(file.fileno())
    partial.rename(out / (FINAL if state.step == state.total_steps else f"step-{state.step:06}"))


def latest_checkpoint(out: Path) -> Path | None:
    if (out / FINAL).is_dir():
        return out / FINAL
    steps = {path: path.name.removeprefix("step-") for path in out.glob("step-*")}
    numbered = [path for path, step in steps.items() if step.isdecimal()]
    return max(numbered, key=lambda path: int(steps[path]), default=None)


def read_state(checkpoint: Path) -> TrainingState:
    path = checkpoint / _STATE
    try:
        document = parse_versioned(path.read_bytes(), path, FORMAT_VERSION)
        del document["format_version"]
        return TrainingState(**document)
    except (OSError, ValueError, TypeError) as error:
        raise _damaged(checkpoint, error) from error


def find_start(name: str, wanted: TrainingState) -> Path:
    """Return the checkpoint that `start_from` names, or the latest of the run that it names."""
    if not storage.is_local(name):
        raise MorphtokError(f"start_from {storage.redact(name)}: copy it to a disk first.")
    folder = Path(storage.absolute(name))
    checkpoint = latest_checkpoint(folder) or folder
    if not all((checkpoint / file).is_file() for file in (_STATE, _WEIGHTS)):
        raise MorphtokError(
            f"start_from {name}: is not a checkpoint of `pretrain`. Give one, such as RUN/final."
        )
    saved = read_state(checkpoint)
    if saved.tokenizer != wanted.tokenizer:
        raise MorphtokError(
            f"start_from {name}: was trained with {saved.tokenizer}, and --data has "
            f"{wanted.tokenizer}. Write new data with --after, which keeps the tokenizer."
        )
    if changed := [key for key in _SHAPE if saved.settings[key] != wanted.settings[key]]:
        values = ", ".join(f"{key} = {saved.settings[key]}" for key in changed)
        raise MorphtokError(f"start_from {name}: is a model of another shape. Set {values}.")
    return checkpoint


def weights_checksum(checkpoint: Path) -> str:
    return checksum_file(checkpoint / _WEIGHTS)


def resumable_step(checkpoint: Path, wanted: TrainingState) -> int:
    """Return the checkpoint's step, if it comes from the run that `wanted` describes."""
    saved = read_state(checkpoint)
    was, now = (
        {"tokenizer": s.tokenizer, "shards": s.shards, START: None, "compose": False, **s.settings}
        for s in (saved, wanted)
    )
    if changed := [key for key in was if was[key] != now.get(key)]:
        changes = "; ".join(f"{key} was {was[key]}, now {now.get(key)}" for key in changed)
        raise MorphtokError(
            f"{checkpoint}: belongs to another run ({changes}). "
            "Restore its data and settings to resume it, or choose another --out."
        )
    return saved.step


def saved_init_std(checkpoint: Path) -> float:
    try:
        return float(json.loads((checkpoint / "config.json").read_bytes())["initializer_range"])
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise _damaged(checkpoint, error) from error


def load_weights(checkpoint: Path, trainer: Trainer, resuming: bool = False) -> None:
    """Unless it is `resuming`, the checkpoint may have composed embeddings or not."""
    try:
        load_model(trainer.model, checkpoint / _WEIGHTS)
        if trainer.composition and (resuming or (checkpoint / _COMPOSITION).exists()):
            trainer.composition.load(load_file(checkpoint / _COMPOSITION))
        elif trainer.composition:
            trainer.composition.take_embeddings()
    except (OSError, SafetensorError, RuntimeError, KeyError) as error:
        raise _damaged(checkpoint, error) from error


def load_checkpoint(checkpoint: Path, trainer: Trainer) -> None:
    load_weights(checkpoint, trainer, resuming=True)
    try:
        moments = load_file(checkpoint / _OPTIMIZER)
    except (OSError, SafetensorError, RuntimeError) as error:
        raise _damaged(checkpoint, error) from error
    trained = trainer.trained
    for label, value in moments.items():
        name, key = label.split("/")
        trainer.optimizer.state[trained[name]][key] = value.to(trained[name].device, copy=True)


def _damaged(checkpoint: Path, error: Exception) -> MorphtokError:
    return MorphtokError(
        f"{checkpoint}: is damaged or not morphtok's ({error}). Move it away to resume from the "
        "checkpoint before, or choose another --out."
    )
