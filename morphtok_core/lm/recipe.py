"""The settings of a pretraining run. The defaults are SmolLM-135M's, but for `init_std`."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, model_validator

# These depend on the hardware or on taste, so a resumed run may change them.
_ADJUSTABLE = {
    "data",
    "out",
    "micro_batch_size",
    "precision",
    "compile",
    "loader_workers",
    "checkpoint_every",
    "validate_every",
}

_Name = Annotated[str, Field(min_length=1)]


class Recipe(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    data: _Name | Annotated[tuple[_Name, ...], Field(min_length=1)]  # one output, or several
    out: _Name
    start_from: str = ""  # the checkpoint with the first weights, if any
    tokens: PositiveInt | None = None  # None is one epoch.
    seed: int = Field(0, ge=0, lt=2**32)

    layers: PositiveInt = 30
    width: PositiveInt = 576
    mlp_width: PositiveInt = 1536
    heads: PositiveInt = 9
    kv_heads: PositiveInt = 3
    context: PositiveInt = 2048
    init_std: float = Field(0.02, gt=0, le=1)
    compose: bool = False

    batch_size: PositiveInt = 512
    learning_rate: float = Field(3e-3, gt=0)
    warmup_fraction: float = Field(0.05, ge=0, le=1)
    decay_fraction: float = Field(1 / 6, ge=0, le=1)
    weight_decay: float = Field(0.01, ge=0)

    micro_batch_size: PositiveInt = 8
    precision: Literal["auto", "bf16", "fp32"] = "auto"
    compile: bool = False
    loader_workers: NonNegativeInt = 0

    checkpoint_every: PositiveInt = 250
    validate_every: PositiveInt = 250
    validation_bytes: NonNegativeInt = 10_000_000

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        # Rotary embeddings turn each head's dimensions in pairs.
        if self.width % (2 * self.heads):
            raise ValueError(f"width ({self.width}) must be a multiple of 2 × heads ({self.heads})")
        if self.heads % self.kv_heads:
            raise ValueError(
                f"heads ({self.heads}) must be a multiple of kv_heads ({self.kv_heads})"
            )
        if self.warmup_fraction + self.decay_fraction > 1:
            raise ValueError("warmup_fraction and decay_fraction must add up to 1 or less")
        return self

    @property
    def outputs(self) -> tuple[str, ...]:
        return (self.data,) if isinstance(self.data, str) else self.data

    @property
    def step_tokens(self) -> int:
        return self.batch_size * self.context

    def total_steps(self, windows: int) -> int:
        if self.tokens is None:
            return max(1, windows // self.batch_size)
        return math.ceil(self.tokens / self.step_tokens)

    def rate_at(self, step: int, total_steps: int) -> float:
        """SmolLM's schedule, from step 0: a linear warm-up, a plateau, then `1 - sqrt` decay."""
        warmup = round(self.warmup_fraction * total_steps)
        decay = round(self.decay_fraction * total_steps)
        if step < warmup:
            return self.learning_rate * (step + 1) / warmup
        into_decay = step - (total_steps - decay)
        return self.learning_rate * (1 - math.sqrt(into_decay / decay) if into_decay > 0 else 1)

    def fixed_settings(self) -> dict[str, Any]:
        """The settings that a resumed run must share with its checkpoint."""
        # `init_std` is spent before the first step, and a checkpoint's config.json records it.
        # `start_from` is known by its weights, not by its name.
        # An earlier release refuses a key that it does not know, so `compose` is named only if set.
        unsaid = {"init_std", "start_from"} | (set() if self.compose else {"compose"})
        return self.model_dump(exclude=_ADJUSTABLE | unsaid)
