"""Pretraining on an output's shards, on any number of ranks, from the last checkpoint on."""

import contextlib
import logging
import math
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import torch
from filelock import FileLock, Timeout
from safetensors import SafetensorError
from torch.utils.data import DataLoader

from morphtok_core import storage
from morphtok_core.errors import MorphtokError
from morphtok_core.lm import checkpoints
from morphtok_core.lm.checkpoints import TrainingState
from morphtok_core.lm.dataset import TokenWindows, WindowSampler
from morphtok_core.lm.export import warn_of_edits
from morphtok_core.lm.heldout import HeldOutText
from morphtok_core.lm.ranks import Rank, join_ranks
from morphtok_core.lm.recipe import Recipe
from morphtok_core.lm.trainer import Trainer
from morphtok_core.lm.training_log import LOG, PLOT, Entry, TrainingLog
from morphtok_core.storage.overlap import refuse_overlap
from morphtok_core.textio.layout import format_count

_LOCK = ".lock"
logger = logging.getLogger(__name__)


def pretrain(recipe: Recipe, config: str | None = None) -> Path | None:
    """Train, or carry on from the last checkpoint. The first rank returns the final one.

    `config` is the file that the recipe came from, which the run must not replace.
    """
    if not storage.is_local(recipe.out):
        raise MorphtokError(
            f"{storage.redact(recipe.out)}: --out must be a folder, on a disk that all nodes share."
        )
    out = Path(storage.absolute(recipe.out))
    replaced = [out / name for name in (LOG, PLOT, _LOCK, checkpoints.PARTIAL)]
    refuse_overlap({"--data": recipe.outputs, "--config": [config]}, replaced)
    # Before the ranks join: a download from S3 may outlast a collective's timeout.
    windows = TokenWindows(recipe.data, recipe.context)
    warn_of_edits(windows.tokenizer, recipe.outputs[0])
    held_out = HeldOutText(recipe.data, windows.tokenizer, recipe.validation_bytes)
    with join_ranks() as rank, _claim(out) if rank.is_first else contextlib.nullcontext():
        try:
            _Run(recipe, out, rank, windows, held_out).finish()
        except torch.OutOfMemoryError as error:
            raise MorphtokError(
                f"The GPU ran out of memory. Lower micro_batch_size from {recipe.micro_batch_size}."
            ) from error
        except (OSError, SafetensorError) as error:
            raise MorphtokError(
                f"{out}: {error}. Check the disk and repeat the command: checkpoints are kept."
            ) from error
    return out / checkpoints.FINAL if rank.is_first else None


class _Run:
    def __init__(
        self, recipe: Recipe, out: Path, rank: Rank, windows: TokenWindows, held_out: HeldOutText
    ) -> None:
        self._recipe, self._out, self._rank = recipe, out, rank
        self._windows, self._held_out = windows, held_out
        self._total = recipe.total_steps(len(windows))
        self._state = TrainingState(
            step=0,
            total_steps=self._total,
            tokenizer=windows.tokenizer.name,
            shards=windows.fingerprint,
            settings=recipe.fixed_settings(),
        )

    def finish(self) -> None:
        recipe, tokenizer = self._recipe, self._windows.tokenizer
        checkpoint = checkpoints.latest_checkpoint(self._out)
        if len(set(self._rank.gather(checkpoint and checkpoint.name))) > 1:
            raise MorphtokError(f"{self._out}: differs between nodes. Use a disk that they share.")
        start = self._find_start(checkpoint)
        done = checkpoints.resumable_step(checkpoint, self._state) if checkpoint else 0
        if checkpoint and (init_std := checkpoints.saved_init_std(checkpoint)) != recipe.init_std:
            self._say(
                f"{checkpoint} comes from weights that started with init_std {init_std}, so "
                f"{recipe.init_std} has no effect. To start afresh, choose another --out.",
                logging.WARNING,
            )
            recipe = recipe.model_copy(update={"init_std": init_std})
        if done == self._total:
            self._say(f"{self._out} is already finished.")
            return

        trainer = Trainer(recipe, tokenizer, self._rank)
        self._announce(trainer.model.num_parameters())
        if checkpoint:
            self._say(f"Resuming from {checkpoint}")
            checkpoints.load_checkpoint(checkpoint, trainer)
        elif start:
            self._say(f"Starting from the weights of {start}")
            checkpoints.load_weights(start, trainer)
        log = TrainingLog(self._out, done, self._total) if self._rank.is_first else None
        batches = iter(self._loader(done))
        for step in range(done + 1, self._total + 1):
            entry = self._step(trainer, step, batches)
            if self._held_out.text_bytes and self._is_due(step, recipe.validate_every):
                with trainer.autocast():
                    entry |= self._held_out.measure(
                        trainer.model, recipe.context, recipe.micro_batch_size, self._rank
                    )
            if log:
                log.add(entry)
            if log and self._is_due(step, recipe.checkpoint_every):
                log.plot()
                state = replace(self._state, step=step)
                checkpoints.save_checkpoint(self._out, state, trainer, tokenizer)

    def _find_start(self, resumed: Path | None) -> Path | None:
        """Return the checkpoint of `start_from`, and make it part of what the run is."""
        if not (name := self._recipe.start_from):
            return None
        saved = checkpoints.read_state(resumed).settings if resumed else {}
        if checkpoints.START in saved and not storage.exists(name):  # It is no longer needed.
            start, checksum = None, saved[checkpoints.START]
        else:
            start = checkpoints.find_start(name, self._state)
            checksum = checkpoints.weights_checksum(start)
        settings = {**self._state.settings, checkpoints.START: checksum}
        self._state = replace(self._state, settings=settings)
        return start

    def _loader(self, done: int) -> DataLoader[torch.Tensor]:
        sampler = WindowSampler(
            len(self._windows),
            self._recipe.batch_size,
            range(done, self._total),
            seed=self._recipe.seed,
            rank=self._rank.number,
            world_size=self._rank.world_size,
        )
        return DataLoader(
            self._windows,
            batch_sampler=sampler,
            num_workers=self._recipe.loader_workers,
            pin_memory=self._rank.device.type == "cuda",
        )

    def _step(self, trainer: Trainer, step: int, batches: Iterator[torch.Tensor]) -> Entry:
        started, cpu_started = time.perf_counter(), time.process_time()
        rate, tokens = self._recipe.rate_at(step - 1, self._total), self._recipe.step_tokens
        measures = trainer.step(next(batches), rate)
        if not math.isfinite(measures["gradient_norm"]):
            raise MorphtokError(
                f"Training diverged at step {step}. Lower learning_rate, and use a new --out."
            )
        return {
            "step": step,
            "tokens": step * tokens,
            "learning_rate": rate,
            **measures,
            "tokens_per_second": tokens / (time.perf_counter() - started),
            "cpu_seconds": time.process_time() - cpu_started,
        }

    def _is_due(self, step: int, every: int) -> bool:
        return step % every == 0 or step == self._total

    def _announce(self, parameters: int) -> None:
        epochs = self._total * self._recipe.batch_size / len(self._windows)
        self._say(
            f"{parameters:,} parameters on {self._rank.world_size} × {self._rank.device.type}: "
            f"{format_count(self._total, 'step')} of {self._recipe.step_tokens:,} tokens, "
            f"{epochs:.2f} epochs"
        )
        if self._recipe.validation_bytes and not self._held_out.text_bytes:
            self._say(
                "no validation documents, so no bits per byte. See --val-fraction.", logging.WARNING
            )

    def _say(self, message: str, level: int = logging.INFO) -> None:
        if self._rank.is_first:
            logger.log(level, message)


@contextlib.contextmanager
def _claim(out: Path) -> Iterator[None]:
    """Hold the folder against a second run. The lock goes with the process, however it ends."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        lock = FileLock(out / _LOCK).acquire(blocking=False)
    except Timeout as error:
        raise MorphtokError(f"{out}: another run is training here. Stop it first.") from error
    except OSError as error:
        raise MorphtokError(f"{out}: {error.strerror}. Choose another --out.") from error
    with lock:
        yield
