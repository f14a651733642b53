"""This process's place among those that torchrun started. Without torchrun, it is the only one."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as dist

from morphtok_core.errors import MorphtokError


@dataclass(frozen=True)
class Rank:
    number: int
    world_size: int
    device: torch.device

    @property
    def is_first(self) -> bool:
        return self.number == 0

    def sum(self, values: torch.Tensor) -> torch.Tensor:
        if self.world_size > 1:
            dist.all_reduce(values)
        return values

    def gather(self, value: Any) -> list[Any]:
        values = [value] * self.world_size
        if self.world_size > 1:
            dist.all_gather_object(values, value)
        return values


@contextlib.contextmanager
def join_ranks() -> Iterator[Rank]:
    rank = Rank(int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1)), _device())
    if rank.world_size == 1:
        yield rank
        return
    dist.init_process_group("nccl" if rank.device.type == "cuda" else "gloo")
    yield rank
    # Only on success: under NCCL this blocks while other ranks wait in a collective, and the error
    # would never be shown. A failed rank just exits, and torchrun stops the others.
    dist.destroy_process_group()


def _device() -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    index, gpus = int(os.environ.get("LOCAL_RANK", 0)), torch.cuda.device_count()
    if index >= gpus:
        raise MorphtokError(f"This node has {gpus} GPUs. Give torchrun --nproc-per-node {gpus}.")
    torch.cuda.set_device(index)
    return torch.device("cuda", index)
