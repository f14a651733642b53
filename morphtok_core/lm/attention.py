"""Causal attention over whole windows, in the form that a GPU's fast kernels accept.

transformers' own passes grouped heads, which in fp32 only the math kernel takes, and under
`torch.compile` it builds a dense mask, which rules out the flash kernel. It builds no mask for an
attention that it does not know, so this one suits only unpadded windows with no cache.
"""

from typing import Any

import torch
from transformers import AttentionInterface, PreTrainedModel

_NAME = "morphtok_windows"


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
