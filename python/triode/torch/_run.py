"""One rank's part in a training run."""

import atexit
import contextlib
import os
import sys
import warnings
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, Callable, Optional, SupportsFloat, TypeVar

import torch
import torch.distributed as dist
from torch._C._distributed_c10d import GradBucket  # its public name has no type

from .. import Error, Reduction, Worker
from ._buckets import BucketReduction, Layout
from ._buffers import Buffers
from ._checksum import checksum_of
from ._collectives import allow_collectives, forbid_collectives
from ._contributions import ContributionStats
from ._failures import SAME_UPDATE, explained
from ._model_checks import (require_all_summed, require_supported, require_supported_join,
                            shared_parameters)
from ._overrides import override_methods
from ._side_calls import SideCalls

Batch = TypeVar("Batch")

# DDP orders its buckets anew for the second backward pass, and keeps them from then on.
STEPS_TO_SETTLE = 2
# A rank that sits a step out never meets its `break`, and the others never make its update.
LEFT_EARLY = ("run.steps() was left in the middle of a step, so the replicas may differ; to stop "
              "early, call run.stop() in `update`, or shorten the loader")


class Run:
    """What attach() returns."""

    def __init__(self, ddp: Any, worker: Worker) -> None:
        self.worker = worker
        self.step = 0
        """The steps whose gradients this rank has got, whether it computed them or not."""
        self.skipped_steps: list[int] = []
        """Those that it sat out, from 0."""
        self.skipped_batches = 0
        """The batches of those, which it drew from the loader and did not train on."""
        self._ddp = ddp  # untyped, as PyTorch's types take its methods for tensors
        self._in_flight: list[BucketReduction] = []
        self._layouts: list[Layout] = []
        self._in_buckets: set[torch.Tensor] = set()
        self._stats = ContributionStats(worker.rank)
        self._buffers = Buffers(ddp)
        self._side_calls = SideCalls(worker)
        self._leaves_stragglers_out = worker.job.timeout > 0
        self._process = os.getpid()
        self._is_closed = False
        # True after a step outside steps(): that loop's end is unseen, so close() must signal it.
        self._has_unmarked_steps = False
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
            if not self._sit_out_if_behind(len(group)):
                yield from self._compute(group)
            update()
            self._ddp.zero_grad()
        self._end_epoch()

    def stop(self) -> None:
        """Ends steps() after this step. Call it in `update`, at the same step on every rank."""
        self._stops = True

    def record(self, name: str, value: SupportsFloat) -> None:
        """Notes a number, such as a batch's loss, for mean(). It sends nothing."""
        number = value.detach() if isinstance(value, torch.Tensor) else value
        self._side_calls.record(name, float(number))

    def mean(self, name: str) -> float:
        """The mean of what the ranks have recorded under `name` since the last call, or NaN if
        there is nothing. Call it on every rank, in `update` or between epochs. It leaves
        stragglers out as the gradients' sums do, and every rank gets the same."""
        if self._is_in_step:
            raise Error("run.mean() was called in the body of a run.steps() loop, which a rank may "
                        "skip; call it in `update` or between epochs")
        self._settle_buckets()
        return self._side_calls.mean(name, self.step)

    @property
    def contributions(self) -> list[float]:
        """For each rank, the share of all blocks so far that hold its gradients."""
        return [self._stats.share(rank) for rank in range(self.worker.job.workers)]

    def checksum(self) -> str:
        """A digest of every bit of the parameters. After a step, it is the same on all ranks."""
        return checksum_of(parameter for _, parameter in shared_parameters(self._ddp))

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
                    f"rank 0's; {SAME_UPDATE}")

    def sync_buffers(self) -> None:
        """Gives all ranks the buffers, such as BatchNorm's, of the rank that has missed the least
        training of late. It waits for them all."""
        self._buffers.sync()

    def close(self) -> None:
        """Frees the worker, and says how much this rank was left out, if at all."""
        if self._is_closed or os.getpid() != self._process:
            return
        self._is_closed = True
        atexit.unregister(self._close_at_exit)
        allow_collectives()
        with self.worker:
            self._stats.warn_of_total()
            # A rank that is failing sends no end mark, so that the others train on without it.
            if self._has_unmarked_steps and sys.exc_info()[0] is None:
                self._side_calls.end_run(self.step)

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _close_at_exit(self) -> None:
        if hasattr(sys, "last_value"):  # an exception ended the program
            self._has_unmarked_steps = False
        self.close()

    def _compute(self, group: list[Batch]) -> Iterator[Batch]:
        before = self.step
        self._is_in_step = True
        try:
            for left, batch in zip(reversed(range(len(group))), group):
                with self._ddp.no_sync() if left else contextlib.nullcontext():
                    if self._leaves_stragglers_out:
                        forbid_collectives()
                    yield batch
        except GeneratorExit:
            warnings.warn(LEFT_EARLY)
            raise
        finally:
            allow_collectives()
        self._is_in_step = False
        if self.step != before + 1:
            raise Error(f"a step of run.steps() synchronised gradients {self.step - before} times; "
                        "run one backward pass through the DDP model for each batch")

    def _sit_out_if_behind(self, batches: int) -> bool:
        with explained(self.step):
            if not (self._layouts and self.worker.should_sit_out(len(self._layouts))):
                return False
            reductions = [layout.receive(self.worker) for layout in self._layouts]
        self.skipped_steps.append(self.step)
        self.skipped_batches += batches
        self._count_step(reductions, trained=False, sat_out=True)
        return True

    def _end_epoch(self) -> None:
        """Fails unless the other ranks end their loop here too."""
        self._has_unmarked_steps = False
        if self._ddp._join_config.enable or self._is_closed:
            return
        self._settle_buckets()
        trained = (each for each in self._ddp.parameters() if each in self._in_buckets)
        self._side_calls.end_epoch(checksum_of(trained), self.step)

    def _settle_buckets(self) -> None:
        """Joins the collective in which DDP rebuilds its buckets before the second step. A rank
        that starts that step would otherwise block there, and never learn that this one stopped."""
        if self.step == STEPS_TO_SETTLE - 1:
            self._ddp.reducer._rebuild_buckets()

    def _reduce(self, bucket: GradBucket) -> torch.futures.Future[torch.Tensor]:
        gradients = bucket.buffer()
        # `triode import` looks for this mark in a profile, and for "triode:wait".
        size = gradients.numel() * gradients.element_size()
        with torch.profiler.record_function(f"triode:all_reduce of {size} bytes"):
            reduction = BucketReduction(self.worker, gradients)
        self._in_flight.append(reduction)
        if self.step < STEPS_TO_SETTLE:
            self._in_buckets.update(bucket.parameters())
            self._side_calls.note_bucket(gradients.numel())
        if self.step == STEPS_TO_SETTLE - 1:
            self._layouts.append(Layout.of(bucket))
        return reduction.future

    def _send_zeros(self) -> None:
        """The step of a rank that has run out of batches under ddp.join()."""
        for bucket in self._ddp.reducer._get_zeros_like_grad_buckets():
            self._reduce(bucket)
        self._finish_step(trained=False)

    def _finish_step(self, trained: bool = True) -> None:
        in_flight, self._in_flight = self._in_flight, []
        self._has_unmarked_steps = False
        # For a Join that was not made by ddp.join().
        require_supported_join(self._ddp, self._leaves_stragglers_out)
        with explained(self.step), torch.profiler.record_function("triode:wait"):
            reductions = [each.finish() for each in in_flight]
        require_all_summed(self._ddp, self._in_buckets)
        if self.step == STEPS_TO_SETTLE and self._leaves_stragglers_out and not self._can_catch_up:
            warnings.warn("the switch leaves stragglers out, and only in run.steps() can a rank "
                          "that has fallen behind catch up")
        self._has_unmarked_steps = not (self._is_in_step or self._ddp._join_config.enable)
        self._count_step(reductions, trained=trained, sat_out=False)

    def _count_step(self, reductions: list[Reduction], *, trained: bool, sat_out: bool) -> None:
        self.step += 1
        self._buffers.add_step(trained)
        self._stats.add_step(reductions, sat_out)


def hook(run: Run, bucket: GradBucket) -> torch.futures.Future[torch.Tensor]:
    future = run._reduce(bucket)
    # This runs just before DDP waits for the futures. In the hook itself, PyTorch would turn a
    # KeyboardInterrupt or a WorkerError into a RuntimeError.
    if bucket.is_last():
        torch.autograd.Variable._execution_engine.queue_callback(run._finish_step)
    return future


def attach(ddp: Any, root: Optional[str] = None, job: Optional[int] = None, *,
           port: Optional[int] = None, deadline: Optional[float] = None,
           early_results: Optional[int] = None) -> Run:
    """Makes the model average its gradients through the switch at `root`. Call it on every rank,
    before the first step. The model is a DistributedDataParallel, compiled or not. The other
    arguments are those of `triode.Worker`."""
    ddp = getattr(ddp, "_orig_mod", ddp)  # what torch.compile() wrapped
    require_supported(ddp)
    rank, size = dist.get_rank(ddp.process_group), dist.get_world_size(ddp.process_group)
    worker = Worker(root, job=job, rank=rank, port=port, deadline=deadline,
                    early_results=early_results, workers=size)
    with contextlib.ExitStack() as undo:
        undo.enter_context(worker)
        if worker.job.micro_batches:
            raise Error("the job has the policy `share`, whose ranks draw their micro-batches from "
                        "the switch; train with triode.torch.share(), or change the policy")
        if worker.job.values == "int32":
            warnings.warn("this job sums int32, so gradients are rounded to its `scale`, and "
                          "those that overflow become NaN")
        run = Run(ddp, worker)
        run._ddp.register_comm_hook(run, hook)
        override_methods(ddp, run._leaves_stragglers_out, run._send_zeros)
        atexit.register(run._close_at_exit)
        undo.pop_all()
    return run
