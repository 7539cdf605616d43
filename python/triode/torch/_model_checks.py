"""Refuses the models that would make all ranks wait for one, or let replicas drift apart."""

from typing import Any

import torch
from torch.nn.parallel import DistributedDataParallel

from .. import Error
from ._buckets import TYPES

WAITS = "in every step, so each step would wait for the slowest rank"
STATIC_GRAPH = "static_graph=True sums some gradients past the hook; leave it out"


def require_supported_module(module: torch.nn.Module) -> None:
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
        if hasattr(parameter, "_in_backward_optimizers"):
            raise ValueError(f"{name!r} has an optimiser in its backward pass, which passes the "
                             "hook by; step the optimiser after backward()")


def require_free_hook(ddp: Any) -> None:
    """Every gradient must come to our hook. Older versions of PyTorch lack some of these modes."""
    if ddp.static_graph:
        raise ValueError(STATIC_GRAPH)
    if getattr(ddp, "_delay_all_reduce_params", None):
        raise ValueError("delay_all_reduce_named_params sums those gradients past the hook; leave "
                         "it out")
    if getattr(ddp, "_use_python_reducer", False):
        raise ValueError('optimize_ddp = "python_reducer" sums gradients past the hook; leave '
                         "torch._dynamo.config.optimize_ddp at its default")
    if getattr(ddp, "mixed_precision", None) is not None:
        raise ValueError("DDP's mixed_precision takes the hook for itself; use torch.autocast")
    if hook := ddp._get_ddp_logging_data().get("comm_hook"):
        raise ValueError(f"the model has the communication hook {hook!r} already, and DDP takes "
                         "only one; wrap the module in a new DistributedDataParallel")


def require_supported(ddp: object) -> None:
    if not isinstance(ddp, DistributedDataParallel):
        raise TypeError(f"this is a {type(ddp).__name__}; wrap it in DistributedDataParallel")
    require_supported_module(ddp.module)
    if ddp.find_unused_parameters:
        raise ValueError(f"find_unused_parameters=True runs a collective {WAITS}; leave it out, "
                         "and freeze the parameters that are not used")
    require_free_hook(ddp)
    # Newer versions of PyTorch deprecate the argument, and older ones lack its successor.
    if ddp.broadcast_buffers and any(True for _ in ddp.module.buffers()):
        raise ValueError(f"by default DDP broadcasts the buffers, a collective {WAITS}; set "
                         "ddp.broadcast_buffers=False before attach(), and call "
                         "run.sync_buffers() before you evaluate or save")


def require_supported_join(ddp: Any, leaves_stragglers_out: bool) -> None:
    if not ddp._join_config.enable:
        return
    if leaves_stragglers_out:
        raise ValueError(f"ddp.join() runs a collective {WAITS}; give the job the policy `wait`, "
                         "or give the loaders one length")
    if not ddp._divide_by_initial_world_size:
        raise ValueError("the switch divides by all ranks, also those that have joined; call "
                         "ddp.join() without divide_by_initial_world_size=False")


def shared_parameters(ddp: Any) -> list[tuple[str, torch.Tensor]]:
    """All but those that DDP was told to ignore, which are each rank's own."""
    return [(name, parameter) for name, parameter in ddp.module.named_parameters()
            if name not in ddp.parameters_to_ignore]


def require_all_summed(ddp: Any, in_buckets: set[torch.Tensor]) -> None:
    for name, parameter in shared_parameters(ddp):
        if parameter.requires_grad and parameter not in in_buckets and parameter.grad is not None:
            raise Error(f"{name!r} was unfrozen or added after DistributedDataParallel was made, "
                        "so its gradient is not summed and the replicas would drift apart; close "
                        "the run, wrap the module anew, and attach that")
