"""One rank's part in a run under the policy `share`. It needs no process group."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any, Callable, Optional, Protocol, SupportsFloat, cast

import torch
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import IterableDataset, default_collate

from .. import Error, Ticket, Worker
from .._worker import number_in_environment
from ._checksum import checksum_of
from ._model_checks import require_supported_module
from ._plain_data import dump_plain_data, load_plain_data
from ._samples import MicroBatches, Place, Prefetcher, seed_generators, seed_of
from ._step_sums import StepSums


class Stateful(Protocol):
    def state_dict(self) -> Any: ...

    def load_state_dict(self, state: Any, /) -> Any: ...


class SharedRun:
    """What share() returns. Loop over it, and run one backward pass for each micro-batch."""

    def __init__(self, model: torch.nn.Module, worker: Worker, batches: MicroBatches, *,
                 update: Callable[[], object], state: list[Stateful], steps: int, seed: int,
                 loaders: int) -> None:
        self.worker = worker
        self.steps = steps
        self.steps_in_epoch = batches.steps_in_epoch
        self.ticket: Optional[Ticket] = None
        """That of the micro-batch in hand."""
        self.restored_at: list[int] = []
        """The steps at which this rank got the state from another, as it had lost its own."""
        self._model, self._update, self._seed, self._batches = model, update, seed, batches
        self._sums = StepSums(model)
        self._stateful: list[Stateful] = [model, self._sums, *state]
        self._prefetcher = Prefetcher(batches, worker.rank, steps, loaders)
        self._stops = False
        worker.set_state(self._save, self._load)

    @property
    def step(self) -> int:
        """The steps whose gradients the model has got. In `update`, that includes this one."""
        return self.worker.step

    def __iter__(self) -> Iterator[Any]:
        self._stops = False
        with contextlib.closing(self._prefetcher):
            self._prefetcher.start(self.step)
            while self.step < self.steps and not self._stops:
                yield from self._compute_step()
                step = self.step - 1
                self._sums.apply(step, self.worker.job.workers * self._batches.of_each_rank(step))
                seed_generators(seed_of(self._seed, step, 0, 0, "update"))
                self._update()
        self._model.zero_grad(set_to_none=True)

    def stop(self) -> None:
        """Ends the loop after this step. Call it in `update`, at the same step on every rank."""
        self._stops = True

    def record(self, name: str, value: SupportsFloat) -> None:
        """Notes a number of the micro-batch in hand, such as its loss. It travels with the
        gradients."""
        if self.ticket is None:
            raise Error("run.record() is for the body of the loop")
        self._sums.record(name, float(value.detach() if isinstance(value, torch.Tensor) else value))

    def mean(self, name: str) -> float:
        """The mean of what all ranks have recorded under `name` in the steps since the last call,
        or NaN if there is nothing. It sends nothing, so any rank may call it alone."""
        return self._sums.mean(name)

    def checksum(self) -> str:
        """A digest of every bit of the parameters. After a step, it is the same on all ranks."""
        return checksum_of(self._model.parameters())

    def close(self) -> None:
        self._prefetcher.close()
        self.worker.close()

    def __enter__(self) -> "SharedRun":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _compute_step(self) -> Iterator[Any]:
        self._sums.begin_step()
        for ticket in self.worker.tickets(self._sums.values):
            if ticket.index >= self._batches.of_each_rank(ticket.step):
                continue
            place = Place(ticket.step, ticket.owner, ticket.index)
            batch = self._prefetcher.get(place)
            seed_generators(seed_of(self._seed, *place))
            self.ticket = ticket
            yield batch
            self.ticket = None
            self._sums.add_micro_batch()

    def _save(self) -> bytes:
        return dump_plain_data([each.state_dict() for each in self._stateful])

    def _load(self, saved: bytes) -> None:
        states = load_plain_data(saved)
        if len(states) != len(self._stateful):
            raise Error(f"another rank has {len(states) - 2} things in `state`, and this one "
                        f"{len(self._stateful) - 2}; run one script on every rank")
        for each, state in zip(self._stateful, states):
            each.load_state_dict(state)
        self._sums.begin_step()
        if self.step > 0:
            self.restored_at.append(self.step)


def share(model: torch.nn.Module, dataset: Any, batch_size: int, update: Callable[[], object], *,
          state: Iterable[Stateful] = (), epochs: Optional[int] = None,
          steps: Optional[int] = None, shuffle: bool = True, seed: int = 0,
          collate_fn: Callable[[list[Any]], Any] = default_collate, num_workers: int = 1,
          root: Optional[str] = None, job: Optional[int] = None, rank: Optional[int] = None,
          port: Optional[int] = None, deadline: Optional[float] = None,
          early_results: Optional[int] = None) -> SharedRun:
    """Joins a job with the policy `share`, to train for some `epochs` or `steps`, by default one
    epoch. `batch_size` is that of a micro-batch. After every step it calls `update`, and `state`
    lists all that this uses and changes beside the model, such as the optimiser. The arguments from
    `root` on are those of `triode.Worker`."""
    require_trainable(model, dataset, batch_size)
    if epochs is not None and steps is not None:
        raise ValueError("give either `epochs` or `steps`")
    stateful = list(state)
    owner = getattr(update, "__self__", None)
    if hasattr(owner, "load_state_dict") and not any(owner is each for each in stateful):
        stateful.append(cast(Stateful, owner))
    for each in stateful:
        if not (hasattr(each, "state_dict") and hasattr(each, "load_state_dict")):
            raise TypeError(f"`state` holds a {type(each).__name__}, which lacks state_dict() or "
                            "load_state_dict()")
    worker = Worker(root, job=job, rank=rank, port=port, deadline=deadline,
                    early_results=early_results, workers=number_in_environment("WORLD_SIZE"))
    with contextlib.ExitStack() as undo:
        undo.enter_context(worker)
        if not worker.job.micro_batches:
            raise Error('the job hands out no micro-batches; give it policy = "share" and its '
                        "`micro_batches`, or train with triode.torch.attach()")
        batches = MicroBatches(dataset, batch_size=batch_size, ranks=worker.job.workers,
                               per_step=worker.job.micro_batches, seed=seed, shuffle=shuffle,
                               collate=collate_fn)
        if steps is None:
            steps = (1 if epochs is None else epochs) * batches.steps_in_epoch
        run = SharedRun(model, worker, batches, update=update, state=stateful, steps=steps,
                        seed=seed, loaders=num_workers)
        undo.pop_all()
    return run


def require_trainable(model: torch.nn.Module, dataset: Any, batch_size: int) -> None:
    if isinstance(model, DistributedDataParallel):
        raise TypeError("share() takes the model itself; leave DistributedDataParallel out")
    require_supported_module(model)
    if isinstance(dataset, IterableDataset) or not hasattr(dataset, "__getitem__"):
        raise TypeError(f"a {type(dataset).__name__} cannot give any rank any sample; pass a "
                        "map-style data set, and not its loader")
    if len(dataset) == 0:
        raise ValueError("the data set is empty")
    if batch_size < 1:
        raise ValueError(f"batch_size must be 1 or more, not {batch_size}")
