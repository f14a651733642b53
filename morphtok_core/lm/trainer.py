"""A Llama of SmolLM's shape, its attention, and one optimiser step of it."""

import contextlib
from typing import Any

import torch
from torch.nn.parallel import DistributedDataParallel
from transformers import AttentionInterface, LlamaConfig, LlamaForCausalLM, PreTrainedModel

from morphtok_core import Tokenizer
from morphtok_core.lm.composition import PACE, Composition
from morphtok_core.lm.export import TURN_END
from morphtok_core.lm.loss import WindowLoss
from morphtok_core.lm.ranks import Rank
from morphtok_core.lm.recipe import Recipe
from morphtok_core.lm.training_log import Entry

_MAX_GRADIENT_NORM = 1.0

_EMBEDDINGS = "model.embed_tokens.weight"  # The output layer is tied to them.
_NAME = "morphtok_windows"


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
        "initializer_range": recipe.init_std,
        # In the shards, what comes before a document is the end of the one before.
        "bos_token_id": tokenizer.eos_id,
        "eos_token_id": tokenizer.eos_id,
        # The padding's embedding starts at zero and takes no gradient, which end-of-text needs.
        "pad_token_id": None if tokenizer.pad_id == tokenizer.eos_id else tokenizer.pad_id,
    }
    torch.manual_seed(recipe.seed)
    model = LlamaForCausalLM(LlamaConfig(**settings))
    turn_ends = [number for number, name in enumerate(tokenizer.token_names) if name == TURN_END]
    if turn_ends not in ([], [tokenizer.eos_id]):  # A fine-tuned model inherits these.
        model.generation_config.eos_token_id = [tokenizer.eos_id, *turn_ends]
    return model


class Trainer:
    """The model and its optimiser, on one rank."""

    def __init__(self, recipe: Recipe, tokenizer: Tokenizer, rank: Rank) -> None:
        self._recipe, self._rank = recipe, rank
        self.model: Any = build_model(recipe, tokenizer)
        use_window_attention(self.model)
        self.model.to(rank.device)
        self.composition = None
        if recipe.compose:
            embeddings = self.model.get_parameter(_EMBEDDINGS)
            self.composition = Composition(embeddings, tokenizer, recipe.init_std)
        self.optimizer = self._new_optimizer()
        # Blocks round differently, as `compile` does anyway. They pay on a CPU in 32 bits.
        in_blocks = recipe.compile and rank.device.type == "cpu" and recipe.precision != "bf16"
        self._forward: Any = WindowLoss(self.model, in_blocks)
        if rank.world_size > 1:
            self._forward = DistributedDataParallel(self._forward, gradient_as_bucket_view=True)
        self._no_sync = getattr(self._forward, "no_sync", contextlib.nullcontext)
        if recipe.compile:
            self._forward = torch.compile(self._forward)

    @property
    def trained(self) -> dict[str, torch.Tensor]:
        """What the optimiser changes, by name."""
        parameters: dict[str, torch.Tensor] = dict(self.model.named_parameters())
        if self.composition:
            del parameters[_EMBEDDINGS]
            parameters |= self.composition.vectors
        return parameters

    def _new_optimizer(self) -> torch.optim.Optimizer:
        vectors = self.composition.vectors if self.composition else {}
        others = [weights for name, weights in self.trained.items() if name not in vectors]
        decay = self._recipe.weight_decay
        groups: list[dict[str, Any]] = [
            {"params": [p for p in others if p.dim() > 1], "weight_decay": decay, "pace": 1},
            {"params": [p for p in others if p.dim() == 1], "weight_decay": 0.0, "pace": 1},
            {"params": list(vectors.values()), "weight_decay": decay / PACE, "pace": PACE},
        ]
        return torch.optim.AdamW(groups, betas=(0.9, 0.95), eps=1e-8, fused=True)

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
            with contextlib.nullcontext() if micro is micro_batches[-1] else self._no_sync():
                with self.autocast():
                    loss = self._forward(micro)
                # Weighted by windows, so that no division of the batch changes the gradient.
                loss = loss * (len(micro) / self._recipe.batch_size)
                (loss * world_size).backward()  # DDP takes the mean over ranks.
            mean_loss += loss.detach()
        if self.composition:
            self.composition.pass_gradient()
        norm = torch.nn.utils.clip_grad_norm_(self.trained.values(), _MAX_GRADIENT_NORM)
        for group in self.optimizer.param_groups:
            group["lr"] = rate * group["pace"]
        self.optimizer.step()
        self.optimizer.zero_grad()
        if self.composition:
            self.composition.compose()
        return {"loss": self._rank.sum(mean_loss).item(), "gradient_norm": norm.item()}


def use_window_attention(model: PreTrainedModel) -> None:
    """The choice is not saved, so a checkpoint loads with transformers' own attention."""
    AttentionInterface.register(_NAME, _attend)
    model.set_attn_implementation(_NAME)


def _attend(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: None,
    scaling: float,
    **_: Any,
) -> tuple[torch.Tensor, None]:
    group = query.shape[1] // key.shape[1]
    key, value = key.repeat_interleave(group, dim=1), value.repeat_interleave(group, dim=1)
    attended = torch.nn.functional.scaled_dot_product_attention(
        query, key, value, is_causal=True, scale=scaling
    )
    return attended.transpose(1, 2), None
