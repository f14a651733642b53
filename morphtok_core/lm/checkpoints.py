"""Checkpoints: a Hugging Face model folder, plus what training needs to carry on from it."""

import json
import os
import shutil
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, load_model, save_file
from transformers import PreTrainedModel

from morphtok_core import Tokenizer
from morphtok_core.errors import MorphtokError
from morphtok_core.lm.export import export_tokenizer
from morphtok_core.versions import parse_versioned

FORMAT_VERSION = 1
FINAL = "final"
PARTIAL = ".partial"
_STATE = "training.json"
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
    out: Path,
    state: TrainingState,
    model: PreTrainedModel,
    optimizer: torch.optim.Optimizer,
    tokenizer: Tokenizer,
) -> None:
    partial = out / PARTIAL
    shutil.rmtree(partial, ignore_errors=True)
    export_tokenizer(tokenizer, partial)
    model.save_pretrained(partial, max_shard_size=_SHARD_SIZE)
    moments = {
        f"{name}/{key}": value
        for name, parameter in model.named_parameters()
        for key, value in optimizer.state[parameter].items()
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


def resumable_step(checkpoint: Path, wanted: TrainingState) -> int:
    """Return the checkpoint's step, if it comes from the run that `wanted` describes."""
    path = checkpoint / _STATE
    try:
        document = parse_versioned(path.read_bytes(), path, FORMAT_VERSION)
        del document["format_version"]
        saved = TrainingState(**document)
    except (OSError, ValueError, TypeError) as error:
        raise _damaged(checkpoint, error) from error
    was, now = (
        {"tokenizer": s.tokenizer, "shards": s.shards, **s.settings} for s in (saved, wanted)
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


def load_checkpoint(
    checkpoint: Path, model: PreTrainedModel, optimizer: torch.optim.Optimizer
) -> None:
    try:
        load_model(model, checkpoint / "model.safetensors")
        moments = load_file(checkpoint / _OPTIMIZER)
    except (OSError, SafetensorError, RuntimeError) as error:
        raise _damaged(checkpoint, error) from error
    parameters = dict(model.named_parameters())
    for label, value in moments.items():
        name, key = label.split("/")
        optimizer.state[parameters[name]][key] = value.to(parameters[name].device, copy=True)


def _damaged(checkpoint: Path, error: Exception) -> MorphtokError:
    return MorphtokError(
        f"{checkpoint}: is damaged or not morphtok's ({error}). Move it away to resume from the "
        "checkpoint before, or choose another --out."
    )
