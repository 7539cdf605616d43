"""Refuses the models that would make all ranks wait for one, or let replicas drift apart."""

import torch
from torch.nn.parallel import DistributedDataParallel

from ._buckets import TYPES

WAITS = "in every step, so each step would wait for the slowest rank"


def require_fit_module(module: torch.nn.Module) -> None:
    for name, layer in module.named_modules():
        if isinstance(layer, torch.nn.SyncBatchNorm):
            raise ValueError(f"{name!r} is a SyncBatchNorm, which runs a collective {WAITS}; use "
                             "BatchNorm with run.sync_buffers(), or GroupNorm")
        if isinstance(layer, (torch.nn.Embedding, torch.nn.EmbeddingBag)) and layer.sparse:
            raise ValueError(f"{name!r} has sparse gradients; make it with sparse=False")
    for name, parameter in module.named_parameters():
        if parameter.requires_grad and parameter.device.type != "cpu":
            raise ValueError(f"{name!r} is on the device {parameter.device}; Triode sums only "
                             "gradients that are on the CPU")
        if parameter.requires_grad and parameter.dtype not in TYPES:
            raise ValueError(f"{name!r} is {parameter.dtype}, and the switch sums float32; convert "
                             "the model to float32, float16 or bfloat16")


def require_fit(ddp: object) -> None:
    if not isinstance(ddp, DistributedDataParallel):
        raise TypeError(f"this is a {type(ddp).__name__}; wrap it in DistributedDataParallel")
    require_fit_module(ddp.module)
    if ddp.find_unused_parameters:
        raise ValueError(f"find_unused_parameters=True runs a collective {WAITS}; leave it out, "
                         "and freeze the parameters that are not used")
    if ddp.static_graph:
        raise ValueError("static_graph=True sums some gradients past the hook; leave it out")
    if ddp.broadcast_buffers and any(True for _ in ddp.module.buffers()):
        raise ValueError(f"broadcast_buffers=True, the default, runs a collective {WAITS}; pass "
                         "broadcast_buffers=False, and call run.sync_buffers() before you "
                         "evaluate or save")
