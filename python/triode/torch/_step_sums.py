"""The one tensor that a step all-reduces under `share`, and how a model's state goes in and out."""

import zlib
from collections.abc import Iterable

import torch
from torch.nn.modules.batchnorm import _NormBase

from .. import Error
from ._checksum import checksum_of

RECORD_SLOTS = 64
DIGITS = 8  # of the fingerprint, in base 4 so that their sums fit an int32 job too
VALUES_IN_FINGERPRINT = 16  # of each parameter


def running_statistics(model: torch.nn.Module) -> list[torch.Tensor]:
    return [buffer for layer in model.modules() if isinstance(layer, _NormBase)
            for buffer in layer.buffers(recurse=False)]


def other_buffers(model: torch.nn.Module) -> dict[str, torch.Tensor]:
    """Those that are not saved with the model are left out, as they are only caches."""
    saved, statistics = model.state_dict(), set(map(id, running_statistics(model)))
    return {name: buffer for name, buffer in model.named_buffers()
            if name in saved and id(buffer) not in statistics}


def fingerprint_of(parameters: Iterable[torch.Tensor]) -> torch.Tensor:
    """A few values from all over each parameter, since a digest of them all would take too long."""
    flat = (each.detach().reshape(-1) for each in parameters)
    number = int(checksum_of([torch.cat([
        each[::max(len(each) // VALUES_IN_FINGERPRINT, 1)].float() for each in flat])]), 16)
    return torch.tensor([(number >> 2 * digit) & 3 for digit in range(DIGITS)], dtype=torch.float32)


class StepSums:
    """Each micro-batch adds its gradients, its change to the normalisation layers' statistics, the
    numbers that it recorded, and a fingerprint of the parameters that it used."""

    def __init__(self, model: torch.nn.Module) -> None:
        self._model = model
        self._parameters = [each for each in model.parameters() if each.requires_grad]
        if not self._parameters:
            raise ValueError("the model has no parameter to train")
        self._statistics = running_statistics(model)
        tensors = [*self._parameters, *self._statistics]
        lengths = [*(each.numel() for each in tensors), 2 * RECORD_SLOTS, DIGITS]
        self.values = torch.zeros(sum(lengths), dtype=torch.float32)
        *parts, records, self._fingerprints = self.values.split(lengths)
        views = [part.view(each.shape) for part, each in zip(parts, tensors)]
        self._gradients = views[:len(self._parameters)]
        self._changes = views[len(self._parameters):]
        self._records = records.view(RECORD_SLOTS, 2)  # a sum and a count
        self._totals = torch.zeros(RECORD_SLOTS, 2, dtype=torch.float64)
        self._names: dict[int, str] = {}
        self._before: list[torch.Tensor] = []
        self._constants: dict[str, torch.Tensor] = {}
        self._fingerprint = torch.zeros(DIGITS)

    def begin_step(self) -> None:
        """Call it again whenever the model's state has been loaded."""
        self._before = [each.clone() for each in self._statistics]
        self._constants = {name: each.clone() for name, each in other_buffers(self._model).items()}
        self._fingerprint = fingerprint_of(self._parameters)
        self._model.zero_grad(set_to_none=True)

    def add_micro_batch(self) -> None:
        if all(parameter.grad is None for parameter in self._parameters):
            raise Error("a micro-batch left no gradient; call backward() once for each, and clear "
                        "no gradients in the loop")
        with torch.no_grad():
            for parameter, total in zip(self._parameters, self._gradients):
                if parameter.grad is not None:
                    total += parameter.grad
                    parameter.grad = None
            for now, before, change in zip(self._statistics, self._before, self._changes):
                change += now - before
                now.copy_(before)
        self._fingerprints += self._fingerprint

    def record(self, name: str, value: float) -> None:
        slot = self._records[self._slot_of(name)]
        slot[0] += value
        slot[1] += 1

    def mean(self, name: str) -> float:
        slot = self._totals[self._slot_of(name)]
        mean = float(slot[0] / slot[1])
        slot.zero_()
        return mean

    def state_dict(self) -> torch.Tensor:
        return self._totals

    def load_state_dict(self, totals: torch.Tensor) -> None:
        self._totals.copy_(totals)

    def apply(self, step: int, micro_batches: int) -> None:
        """Gives the model the means over all micro-batches."""
        self._require_constant_buffers()
        if not torch.equal(self._fingerprints, micro_batches * self._fingerprint):
            raise Error(f"in step {step}, the ranks' parameters differ; change them only in "
                        "`update`, in the same way on every rank, and list in `state` all that "
                        "`update` uses, such as the optimiser and the scheduler")
        for name, parameter in self._model.named_parameters():
            if parameter.grad is not None:
                raise Error(f"{name!r} was unfrozen or added after share(), so its gradient is not "
                            "summed; make it trainable from the start")
        with torch.no_grad():
            for parameter, total in zip(self._parameters, self._gradients):
                if parameter.requires_grad:
                    parameter.grad = torch.empty_like(parameter).copy_(total / micro_batches)
            for now, change in zip(self._statistics, self._changes):
                mean = change / micro_batches
                now += mean if now.is_floating_point() else mean.round().to(now.dtype)
        self._totals += self._records

    def _require_constant_buffers(self) -> None:
        for name, before in self._constants.items():
            now = self._model.get_buffer(name)
            if now.shape != before.shape or not torch.allclose(now, before, 0, 0, equal_nan=True):
                raise Error(f"a micro-batch changed the buffer {name!r}, so the gradients would "
                            "depend on who computes them; change it in `update`, or register it "
                            "with persistent=False if it is only a cache")

    def _slot_of(self, name: str) -> int:
        slot = zlib.crc32(name.encode()) % RECORD_SLOTS
        if self._names.setdefault(slot, name) != name:
            raise ValueError(f"the names {name!r} and {self._names[slot]!r} have the same hash; "
                             "rename one")
        return slot
