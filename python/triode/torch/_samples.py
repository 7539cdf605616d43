"""The samples and the random draws of each micro-batch, which are the same on every rank."""

import hashlib
import random
import sys
from collections import deque
from collections.abc import Iterator
from typing import Any, Callable, NamedTuple, Optional

import torch
from torch.utils.data import DataLoader, Dataset, DistributedSampler


class Place(NamedTuple):
    step: int
    owner: int
    micro_batch: int


def seed_of(seed: int, step: int, rank: int, index: int, purpose: str = "compute") -> int:
    """What seeds the generators for micro-batch `index` of that rank and step. The other purposes
    are "load", and "update" with rank and index 0."""
    digest = hashlib.sha256(f"{purpose} {seed} {step} {rank} {index}".encode()).digest()
    return int.from_bytes(digest[:4], "big")


def seed_generators(seed: int) -> None:
    torch.default_generator.manual_seed(seed)
    random.seed(seed)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(seed)


class MicroBatches(Dataset[Any]):
    """Each rank's batches as DistributedSampler deals them, `per_step` to a step."""

    def __init__(self, dataset: Any, *, batch_size: int, ranks: int, per_step: int, seed: int,
                 shuffle: bool, collate: Callable[[list[Any]], Any]) -> None:
        self._dataset, self._batch_size, self._collate = dataset, batch_size, collate
        self._ranks, self._per_step, self._seed = ranks, per_step, seed
        # A sampler of one replica gives the whole order, which every rank's takes a stride of.
        self._sampler: DistributedSampler[Any] = DistributedSampler(
            dataset, num_replicas=1, rank=0, shuffle=shuffle, seed=seed)
        self._samples = -(-len(dataset) // ranks)  # of a rank in an epoch, with its padding
        self._batches = -(-self._samples // batch_size)
        self._order: tuple[int, list[int]] = (-1, [])
        self.steps_in_epoch: int = -(-self._batches // per_step)

    def of_each_rank(self, step: int) -> int:
        """The last step of an epoch may have fewer than the others."""
        return int(min(self._per_step, self._batches - step % self.steps_in_epoch * self._per_step))

    def __getitem__(self, place: Place) -> Any:
        epoch, turn = divmod(place.step, self.steps_in_epoch)
        if self._order[0] != epoch:
            self._sampler.set_epoch(epoch)
            self._order = (epoch, list(self._sampler))
        order = self._order[1]
        first = (turn * self._per_step + place.micro_batch) * self._batch_size
        seed_generators(seed_of(self._seed, *place, purpose="load"))
        return self._collate([
            self._dataset[order[(position * self._ranks + place.owner) % len(order)]]
            for position in range(first, min(first + self._batch_size, self._samples))])


def as_it_is(batch: Any) -> Any:
    return batch


class Prefetcher:
    """Loads a rank's own micro-batches ahead, in other processes, and any other when asked."""

    def __init__(self, batches: MicroBatches, rank: int, steps: int, processes: int) -> None:
        self._batches, self._rank, self._steps, self._processes = batches, rank, steps, processes
        self._loaded: Optional[Iterator[Any]] = None
        self._ordered: deque[Place] = deque()
        self._last = Place(-1, rank, 0)

    def get(self, place: Place) -> Any:
        if self._loaded is None or place.owner != self._rank or place <= self._last:
            return self._batches[place]
        self._last = place
        return next(batch for batch in self._loaded if self._ordered.popleft() == place)

    def start(self, step: int) -> None:
        self._last = Place(step, self._rank, -1)
        self._ordered.clear()
        if self._processes:
            # Its own generator keeps it from drawing a seed from the model's.
            self._loaded = iter(DataLoader(self._batches, batch_size=None, sampler=self._places(),
                                           num_workers=self._processes, collate_fn=as_it_is,
                                           generator=torch.Generator()))

    def close(self) -> None:
        self._loaded = None

    def _places(self) -> Iterator[Place]:
        """Skips what the rank has passed. Starting new loaders instead would take so long that the
        rank would fall behind again."""
        step, _, index = self._last
        while True:
            step, _, index = max(Place(step, self._rank, index + 1), self._last)
            if index >= self._batches.of_each_rank(step):
                step, index = step + 1, 0
            if step >= self._steps:
                return
            self._ordered.append(Place(step, self._rank, index))
            yield self._ordered[-1]
