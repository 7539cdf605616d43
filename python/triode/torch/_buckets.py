"""DDP's buckets of gradients, on their way through the switch."""

from dataclasses import dataclass

import torch
from torch._C._distributed_c10d import GradBucket

from .. import Reduction, Worker

TYPES = (torch.float32, torch.float16, torch.bfloat16)


class BucketReduction:
    """The all-reduce of a bucket that this rank computed."""

    def __init__(self, worker: Worker, gradients: torch.Tensor) -> None:
        self.future: torch.futures.Future[torch.Tensor] = torch.futures.Future()
        self._gradients = gradients
        self._floats = gradients.float()  # the same tensor, if it is float32
        self._pending = worker.all_reduce_async(self._floats, average=True)

    def finish(self) -> Reduction:
        reduction = self._pending.result()
        if self._floats is not self._gradients:
            self._gradients.copy_(self._floats)
        self.future.set_result(self._gradients)
        return reduction


def strides_in_bucket(parameter: torch.Tensor) -> tuple[int, ...]:
    """DDP keeps the strides of a parameter that has no gaps, and packs any other by rows."""
    alike = torch.empty_like(parameter, device="meta")
    return (alike if alike.stride() == parameter.stride() else alike.contiguous()).stride()


@dataclass(frozen=True)
class Layout:
    """Where each gradient lies in a bucket, for a step in which DDP does not run."""

    parameters: list[torch.Tensor]
    strides: list[tuple[int, ...]]

    @staticmethod
    def of(bucket: GradBucket) -> "Layout":
        # bucket.gradients() would not do: its views ignore the strides.
        parameters = bucket.parameters()
        return Layout(parameters, [strides_in_bucket(each) for each in parameters])

    def receive(self, worker: Worker) -> Reduction:
        """Gives each parameter the gradient that the other ranks got."""
        lengths = [each.numel() for each in self.parameters]
        floats = torch.empty(sum(lengths), dtype=torch.float32)
        reduction = worker.receive(floats, average=True)
        for parameter, strides, values in zip(self.parameters, self.strides, floats.split(lengths)):
            if parameter.grad is None:
                parameter.grad = torch.empty_strided(parameter.shape, strides,
                                                     dtype=parameter.dtype)
            parameter.grad.detach().copy_(values.as_strided(parameter.shape, strides))
        return reduction
