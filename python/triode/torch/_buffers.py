"""Gives all ranks the buffers, such as BatchNorm's statistics, of one that trained."""

from typing import Any

import torch
import torch.distributed as dist

from ._bfloat16 import for_broadcast

# BatchNorm's default: each batch leaves this much of the older statistics.
DECAY = 0.9


class Buffers:
    def __init__(self, ddp: Any) -> None:
        self._ddp = ddp
        self._staleness = 0.0  # a decaying count of the steps that this rank missed

    def add_step(self, trained: bool) -> None:
        self._staleness = DECAY * self._staleness + (not trained)

    def sync(self) -> None:
        group = self._ddp.process_group
        everyones = torch.zeros(group.size(), dtype=torch.float64, device="cpu")
        everyones[group.rank()] = self._staleness
        dist.all_reduce(everyones, group=group)
        # If no rank missed a step this is rank 0, as in stock DDP.
        source = int(everyones.argmin())
        for name, buffer in self._ddp.module.named_buffers():
            if name not in self._ddp.parameters_to_ignore:
                packed = buffer.contiguous()
                group.broadcast(for_broadcast(packed), source).wait()
                buffer.copy_(packed)
        self._staleness = 0.0
