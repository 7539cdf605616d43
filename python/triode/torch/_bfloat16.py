"""Lets DDP wrap a bfloat16 model where Gloo does not know that type, as in PyTorch 1.13."""

import contextlib
from collections.abc import Iterator
from unittest import mock

import torch
import torch.distributed as dist


def for_broadcast(tensor: torch.Tensor) -> torch.Tensor:
    """A broadcast only copies bits, so any type of the same size will do."""
    return tensor.detach().view(torch.float16) if tensor.dtype == torch.bfloat16 else tensor


@contextlib.contextmanager
def allow_bfloat16() -> Iterator[None]:
    """Make the DistributedDataParallel inside this block, so that its first broadcast works."""
    broadcast = getattr(dist, "_broadcast_coalesced")

    def broadcast_bits(group: object, tensors: list[torch.Tensor], *rest: object) -> None:
        broadcast(group, [for_broadcast(tensor) for tensor in tensors], *rest)

    with mock.patch.object(dist, "_broadcast_coalesced", broadcast_bits):
        yield
