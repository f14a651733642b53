"""Pretraining a Llama of SmolLM's shape on an output's shards, on any number of ranks."""

import contextlib
import math
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader
from transformers import LlamaConfig, LlamaForCausalLM

from morphtok_core import Tokenizer, storage
from morphtok_core.errors import MorphtokError
from morphtok_core.lm import checkpoints
from morphtok_core.lm.dataset import TokenWindows, WindowSampler
from morphtok_core.lm.heldout import HeldOutText
from morphtok_core.lm.ranks import Rank, join_ranks
from morphtok_core.lm.recipe import Recipe
from morphtok_core.lm.training_log import Entry, TrainingLog

_MAX_GRADIENT_NORM = 1.0


def build_model(recipe: Recipe, tokenizer: Tokenizer) -> LlamaForCausalLM:
    settings: dict[str, Any] = {
        "vocab_size": tokenizer.vocab_size,
        "num_hidden_layers": recipe.layers,
        "hidden_size": recipe.width,
        "intermediate_size": recipe.mlp_width,
        "num_attention_heads": recipe.heads,
        "num_key_value_heads": recipe.kv_heads,
        "max_position_embeddings": recipe.context,
        "rope_parameters": {"rope_type": "default", "rope_theta": 10_000.0},
        "rms_norm_eps": 1e-5,
        "tie_word_embeddings": True,
        # In the shards, what comes before a document is the end of the one before.
        "bos_token_id": tokenizer.eos_id,
        "eos_token_id": tokenizer.eos_id,
        "pad_token_id": tokenizer.pad_id,
    }
    torch.manual_seed(recipe.seed)
    return LlamaForCausalLM(LlamaConfig(**settings))


class _Trainer:
    """The model and its optimiser, on one rank."""

    def __init__(self, recipe: Recipe, tokenizer: Tokenizer, rank: Rank) -> None:
        self._recipe, self._rank = recipe, rank
        self.model: Any = build_model(recipe, tokenizer)
        self.model.to(rank.device)
        parameters = list(self.model.parameters())
        groups: list[dict[str, Any]] = [
            {"params": [p for p in parameters if p.dim() > 1], "weight_decay": recipe.weight_decay},
            {"params": [p for p in parameters if p.dim() == 1], "weight_decay": 0.0},
        ]
        self.optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.95), eps=1e-8, fused=True)
        self._forward: Any = self.model
        if rank.world_size > 1:
            self._forward = DistributedDataParallel(self.model, gradient_as_bucket_view=True)
        self._no_sync = getattr(self._forward, "no_sync", contextlib.nullcontext)
        if recipe.compile:
            self._forward = torch.compile(self._forward)

    def autocast(self) -> torch.autocast:
        device, precision = self._rank.device.type, self._recipe.precision
        native = device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        enabled = native if precision == "auto" else precision == "bf16"
        return torch.autocast(device, torch.bfloat16, enabled=enabled)

    def step(self, windows: torch.Tensor, rate: float) -> Entry:
        """Make one optimiser step, given this rank's share of the batch."""
        device, world_size = self._rank.device, self._rank.world_size
        windows = windows.to(device, non_blocking=True)
        micro_batches = torch.split(windows, self._recipe.micro_batch_size)
        mean_loss = torch.zeros((), device=device)
        for micro in micro_batches:
            inputs, targets = micro[:, :-1], micro[:, 1:].contiguous()
            with contextlib.nullcontext() if micro is micro_batches[-1] else self._no_sync():
                with self.autocast():
                    loss = self._forward(
                        inputs, labels=targets, shift_labels=targets, use_cache=False
                    ).loss
                # Weighted by windows, so that no division of the batch changes the gradient.
                loss = loss * (len(micro) / self._recipe.batch_size)
                (loss * world_size).backward()  # DDP takes the mean over ranks.
            mean_loss += loss.detach()
        norm = torch.nn.utils.clip_grad_norm_(self.model.parameters(), _MAX_GRADIENT_NORM)
        for group in self.optimizer.param_groups:
            group["lr"] = rate
        self.optimizer.step()
        self.optimizer.zero_grad()
        return {"loss": self._rank.sum(mean_loss), "gradient_norm": norm.item()}


def pretrain(recipe: Recipe) -> Path | None:
    """Train, or carry on from the last checkpoint. The first rank returns the final one."""
    if not storage.is_local(recipe.out):
        raise MorphtokError(
            f"{storage.redact(recipe.out)}: --out must be a folder, on a disk that all nodes share."
        )
    out = Path(recipe.out).expanduser()
    # Before the ranks join: a download from S3 may outlast a collective's timeout.
    windows = TokenWindows(recipe.data, recipe.context)
    held_out = HeldOutText(recipe.data, windows.tokenizer, recipe.validation_bytes)
    with join_ranks() as rank, _claim(out) if rank.is_first else contextlib.nullcontext():
        wanted = checkpoints.TrainingState(
            step=0,
            total_steps=recipe.total_steps(len(windows)),
            tokenizer=windows.tokenizer.name,
            shards=windows.fingerprint,
            settings=recipe.fixed_settings(),
        )
        checkpoint = checkpoints.latest_checkpoint(out)
        if len(set(rank.gather(checkpoint and checkpoint.name))) > 1:
            raise MorphtokError(f"{out}: differs between nodes. Use a disk that they all share.")
        state = replace(
            wanted, step=checkpoints.resumable_step(checkpoint, wanted) if checkpoint else 0
        )
        if state.step < state.total_steps:
            _train(recipe, rank, windows, held_out, out, state, checkpoint)
        elif rank.is_first:
            print(f"{out} is already finished.", file=sys.stderr)
    return out / checkpoints.FINAL if rank.is_first else None


def _train(
    recipe: Recipe,
    rank: Rank,
    windows: TokenWindows,
    held_out: HeldOutText,
    out: Path,
    state: checkpoints.TrainingState,
    checkpoint: Path | None,
) -> None:
    total = state.total_steps
    sampler = WindowSampler(
        len(windows),
        recipe.batch_size,
        range(state.step, total),
        seed=recipe.seed,
        rank=rank.number,
        world_size=rank.world_size,
    )
    loader = DataLoader(
        windows,
        batch_sampler=sampler,
        num_workers=recipe.loader_workers,
        pin_memory=rank.device.type == "cuda",
    )
    trainer = _Trainer(recipe, windows.tokenizer, rank)
    if checkpoint:
        checkpoints.load_checkpoint(checkpoint, trainer.model, trainer.optimizer)
    log = TrainingLog(out, state.step, total) if rank.is_first else None
    if log:
        print(
            f"{trainer.model.num_parameters():,} parameters on {rank.world_size} × "
            f"{rank.device.type}; {total:,} steps of {recipe.step_tokens:,} tokens, "
            f"{total * recipe.batch_size / len(windows):.2f} epochs"
            + (f"; resuming from {checkpoint}" if checkpoint else ""),
            file=sys.stderr,
        )
        if recipe.validation_bytes and not held_out.text_bytes:
            print("Warning: no validation documents; see run's --val-fraction.", file=sys.stderr)

    started, cpu_started = time.perf_counter(), time.process_time()
    for step, batch in enumerate(loader, state.step + 1):
        rate = recipe.rate_at(step - 1, total)
        entry: Entry = {"step": step, "tokens": step * recipe.step_tokens, "learning_rate": rate}
        entry |= trainer.step(batch, rate)
        if not math.isfinite(entry["gradient_norm"]):
            raise MorphtokError(
                f"Training diverged at step {step}. Lower learning_rate, and use a new --out."
            )
        entry["tokens_per_second"] = recipe.step_tokens / (time.perf_counter() - started)
        entry["cpu_seconds"] = time.process_time() - cpu_started
        if held_out.text_bytes and (step % recipe.validate_every == 0 or step == total):
            with trainer.autocast():
                entry["bits_per_byte"] = held_out.bits_per_byte(
                    trainer.model, recipe.context, recipe.micro_batch_size, rank
                )
        if log:
            log.add(entry)
            if step % recipe.checkpoint_every == 0 or step == total:
                log.plot()
                checkpoints.save_checkpoint(
                    out,
                    replace(state, step=step),
                    trainer.model,
                    trainer.optimizer,
                    windows.tokenizer,
                )
        started, cpu_started = time.perf_counter(), time.process_time()


@contextlib.contextmanager
def _claim(out: Path) -> Iterator[None]:
    """Hold the folder against a second run. The lock goes with the process, however it ends."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        lock = FileLock(out / ".lock").acquire(blocking=False)
    except Timeout as error:
        raise MorphtokError(f"{out}: another run is training here. Stop it first.") from error
    except OSError as error:
        raise MorphtokError(f"{out}: {error.strerror}. Choose another --out.") from error
    with lock:
        yield
