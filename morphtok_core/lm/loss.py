"""A batch's loss, computed so that its logits stay in a processor's cache.

A small model's logits are far larger than the rest of its work, and writing them to memory took a
third of each step. So a block of them at a time gives its share of the loss and of the gradients.
"""

from typing import Any

import torch
from transformers import LlamaForCausalLM

_BLOCK_LOGITS, _LEAST_ROWS = 1 << 20, 64  # Fewer rows would make the products slow.


class WindowLoss(torch.nn.Module):
    """The mean loss of each window's tokens after its first."""

    def __init__(self, model: LlamaForCausalLM, in_blocks: bool) -> None:
        super().__init__()
        self.model, self._in_blocks = model, in_blocks

    def forward(self, windows: torch.Tensor) -> Any:
        inputs, targets = windows[:, :-1], windows[:, 1:].contiguous()
        if not self._in_blocks:
            return self.model(inputs, labels=targets, shift_labels=targets, use_cache=False).loss
        hidden = self.model.model(inputs, use_cache=False).last_hidden_state
        return _in_blocks(hidden.flatten(0, 1), self.model.lm_head.weight, targets.flatten())


class _BlockLoss(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, hidden: torch.Tensor, head: torch.Tensor, targets: torch.Tensor
    ) -> torch.Tensor:
        loss, of_hidden, of_head = hidden.new_zeros(()), [], torch.zeros_like(head)
        size = max(_LEAST_ROWS, _BLOCK_LOGITS // len(head))
        for rows, wanted in zip(torch.split(hidden, size), torch.split(targets, size), strict=True):
            logits, right = rows @ head.T, (torch.arange(len(rows)), wanted)
            slopes = logits.softmax(1)
            # A token's chance can be too small for a float, but the likeliest token's cannot.
            loss += (logits.amax(1) - slopes.amax(1).log() - logits[right]).sum()
            slopes[right] -= 1
            of_hidden.append(slopes @ head)
            of_head.addmm_(slopes.T, rows)
        context.save_for_backward(torch.cat(of_hidden), of_head)
        return loss / len(targets)

    @staticmethod
    def backward(context: Any, *slopes: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, None]:
        of_hidden, of_head = context.saved_tensors
        scale = slopes[0] / len(of_hidden)
        return of_hidden * scale, of_head * scale, None


_in_blocks = torch.compiler.disable(_BlockLoss.apply)  # type: ignore[no-untyped-call]
