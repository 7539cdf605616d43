"""One rank's part in a training run."""

import contextlib
import hashlib
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, Callable, Optional, TypeVar

import torch
import torch.distributed as dist
from torch._C._distributed_c10d import GradBucket  # its public name has no type
from torch.nn.parallel import DistributedDataParallel

from .. import Block, Error, Worker
from ._bfloat16 import for_broadcast
from ._buckets import Flight, Layout
from ._fitness import require_fit

Batch = TypeVar("Batch")

# DDP orders its buckets anew for the second backward pass, and keeps them from then on.
STEPS_TO_SETTLE = 2
# A rank that sits a step out never meets its `break`, and the others never make its update.
LEFT_EARLY = ("run.steps() was left in the middle of a step, so the replicas may differ; to stop "
              "early, call run.stop() in `update`, or shorten the loader")


class Run:
    """What attach() returns."""

    def __init__(self, ddp: DistributedDataParallel, worker: Worker) -> None:
        self.worker = worker
        self.step = 0
        """The steps whose gradients this rank has got, whether it computed them or not."""
        self.skipped_steps: list[int] = []
        """Those that it sat out, from 0."""
        self.skipped_batches = 0
        """The batches of those, which it drew from the loader and did not train on."""
        self._ddp: Any = ddp  # PyTorch's types take its methods for tensors
        self._flights: list[Flight] = []
        self._layouts: list[Layout] = []
        self._blocks: Counter[Block] = Counter()
        self._can_catch_up = False
        self._is_in_step = False
        self._stops = False

    def steps(self, loader: Iterable[Batch], *, update: Callable[[], object],
              accumulate: int = 1) -> Iterator[Batch]:
        """Yields the batches to train on, each for one backward pass, and leaves out those of the
        steps that the others have finished.

        A step is `accumulate` batches. After every step, missed or not, it calls `update` and then
        clears the gradients. So all that changes the model belongs in `update`.
        """
        if accumulate < 1:
            raise ValueError(f"accumulate must be 1 or more, not {accumulate}")
        if self._is_in_step:
            raise Error(LEFT_EARLY)
        self._can_catch_up, self._stops = True, False
        batches = iter(loader)
        while not self._stops and (group := list(islice(batches, accumulate))):
            if self._layouts and self.worker.should_sit_out(len(self._layouts)):
                self._sit_out(len(group))
            else:
                yield from self._compute(group)
            update()
            self._ddp.zero_grad()

    def stop(self) -> None:
        """Ends steps() after this step. Call it in `update`, at the same step on every rank."""
        self._stops = True

    @property
    def contributions(self) -> list[float]:
        """For each rank, the share of all blocks so far that hold its gradients."""
        total = sum(self._blocks.values())
        return [sum(count for block, count in self._blocks.items() if rank in block.contributors)
                / total if total else 1.0 for rank in range(self.worker.job.workers)]

    def checksum(self) -> str:
        """A digest of every bit of the parameters. After a step, it is the same on all ranks."""
        digest = hashlib.sha256()
        for parameter in self._ddp.parameters():
            digest.update(parameter.detach().reshape(-1).contiguous().view(torch.uint8).numpy())
        return digest.hexdigest()

    def check_replicas(self) -> str:
        """Returns the checksum, or raises an Error if the ranks' differ. It waits for them all."""
        states = [(0, "")] * self.worker.job.workers
        dist.all_gather_object(states, (self.step, self.checksum()), self._ddp.process_group)
        steps, checksums = zip(*states)
        others = [rank for rank, each in enumerate(checksums) if each != checksums[0]]
        if not others:
            return states[0][1]
        if len(set(steps)) > 1:
            raise Error(f"the ranks have made {list(steps)} steps; give their loaders one length")
        raise Error(f"after {self.step} steps, the parameters of ranks {others} differ from "
                    "rank 0's; change them only in `update`, in the same way on every rank, and "
                    "freeze or unfreeze none once the model is in DistributedDataParallel")

    def sync_buffers(self) -> None:
        """Gives all ranks the buffers of rank 0, such as BatchNorm's. It waits for them all."""
        for buffer in self._ddp.module.buffers():
            packed = buffer.contiguous()
            self._ddp.process_group.broadcast(for_broadcast(packed), 0).wait()
            buffer.copy_(packed)

    def close(self) -> None:
        self.worker.close()

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _compute(self, group: list[Batch]) -> Iterator[Batch]:
        before = self.step
        self._is_in_step = True
        try:
            for left, batch in zip(reversed(range(len(group))), group):
                with self._ddp.no_sync() if left else contextlib.nullcontext():
                    yield batch
        except GeneratorExit:
            warnings.warn(LEFT_EARLY)
            raise
        self._is_in_step = False
        if self.step != before + 1:
            raise Error(f"a step of run.steps() synchronised gradients {self.step - before} times; "
                        "run one backward pass through the DDP model for each batch")

    def _sit_out(self, batches: int) -> None:
        for layout in self._layouts:
            self._blocks.update(layout.receive(self.worker).blocks)
        self.skipped_steps.append(self.step)
        self.skipped_batches += batches
        self.step += 1

    def _reduce(self, bucket: GradBucket) -> torch.futures.Future[torch.Tensor]:
        flight = Flight(self.worker, bucket.buffer())
        self._flights.append(flight)
        if self.step == STEPS_TO_SETTLE - 1:
            self._layouts.append(Layout.of(bucket))
        # This runs just before DDP waits for the futures. In the hook itself, PyTorch would turn a
        # KeyboardInterrupt or a WorkerError into a RuntimeError.
        if bucket.is_last():
            torch.autograd.Variable._execution_engine.queue_callback(self._finish_step)
        return flight.future

    def _finish_step(self) -> None:
        flights, self._flights = self._flights, []
        for flight in flights:
            self._blocks.update(flight.land().blocks)
        if self.step == STEPS_TO_SETTLE and self.worker.job.timeout and not self._can_catch_up:
            warnings.warn("the switch leaves stragglers out, and only in run.steps() can a rank "
                          "that has fallen behind catch up")
        self.step += 1


def hook(run: Run, bucket: GradBucket) -> torch.futures.Future[torch.Tensor]:
    return run._reduce(bucket)


def attach(ddp: DistributedDataParallel, root: Optional[str] = None, job: Optional[int] = None, *,
           port: Optional[int] = None, deadline: Optional[float] = None,
           early_results: Optional[int] = None) -> Run:
    """Makes the model average its gradients through the switch at `root`. Call it on every rank,
    before the first step. The other arguments are those of `triode.Worker`."""
    require_fit(ddp)
    rank, size = dist.get_rank(ddp.process_group), dist.get_world_size(ddp.process_group)
    worker = Worker(root, job=job, rank=rank, port=port, deadline=deadline,
                    early_results=early_results)
    with contextlib.ExitStack() as undo:
        undo.enter_context(worker)
        if worker.job.workers != size:
            raise ValueError(f"the switch's job has {worker.job.workers} workers, but the model "
                             f"has {size} ranks; give the job workers = {size}")
        if worker.job.values == "int32":
            warnings.warn("this job sums int32, so gradients are rounded to its `scale`, and "
                          "those that overflow become NaN")
        run = Run(ddp, worker)
        run._ddp.register_comm_hook(run, hook)
        undo.pop_all()
    return run
