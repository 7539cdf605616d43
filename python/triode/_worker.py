"""One rank of a job."""

import ctypes
import operator
import os
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Callable, Optional

from . import _native
from ._connection import Connection, PendingReduction
from ._native import check, library
from ._reduction import Reduction
from ._tensors import values_of
from ._tickets import Ticket, TicketDrawer


@dataclass(frozen=True)
class Job:
    workers: int
    block: int
    """Values in a packet."""
    window: int
    """Packets in flight."""
    values: str
    """What the switch sums: "float32" or "int32"."""
    timeout: float
    """The seconds that a block waits for a straggler; zero means for ever."""
    micro_batches: int = 0
    """Of each rank in a step. Zero unless the policy is `share`."""


def unsigned(name: str, value: int, bits: int) -> int:
    """Checks an argument's range, because ctypes would silently wrap a number that is too large."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be a whole number, not {value!r}") from None
    if not 0 <= number < 2 ** bits:
        raise ValueError(f"{name} = {number} is out of range")
    return number


def number_in_environment(*names: str) -> Optional[int]:
    for name in filter(os.environ.__contains__, names):
        if not os.environ[name].isdecimal():
            raise ValueError(f"{name} must be a whole number, not {os.environ[name]!r}")
        return int(os.environ[name])
    return None


class Worker:
    """One rank of a job. A thread of its own sends and receives, also while you compute.

    Every rank must make the same calls in the same order, with tensors of the same lengths. A
    tensor is a contiguous NumPy array, CPU tensor or other buffer of float32 or int32, and is
    summed where it lies.
    """

    def __init__(self, root: Optional[str] = None, *, job: Optional[int] = None,
                 rank: Optional[int] = None, port: Optional[int] = None,
                 deadline: Optional[float] = None, early_results: Optional[int] = None,
                 workers: Optional[int] = None) -> None:
        """Joins the job, and returns once every rank has. docs/training/python.md gives the
        defaults."""
        root = os.environ.get("TRIODE_ROOT") if root is None else root
        job = number_in_environment("TRIODE_JOB") if job is None else job
        rank = number_in_environment("RANK", "TRIODE_RANK") if rank is None else rank
        if not isinstance(root, str) or "\0" in root:
            raise ValueError("give the switch's address as root=\"10.0.0.254\", or in TRIODE_ROOT")
        if rank is None:
            raise ValueError("give this worker's rank as rank=N, or in RANK or TRIODE_RANK")

        options = library().triode_default_options()
        options.root = root.encode()
        options.rank = self.rank = unsigned("rank", rank, 32)
        if job is not None:
            options.job = unsigned("job", job, 32)
        if port is not None:
            options.udp_port = unsigned("port", port, 16)
        if deadline is not None:
            options.deadline_s = deadline
        if early_results is not None:
            options.early_results = unsigned("early_results", early_results, 64)
        if workers is not None:
            options.workers = unsigned("workers", workers, 32)

        self._connection = Connection(options)
        weakref.finalize(self, self._connection.close)
        terms = _native.Job()
        try:
            _native.wait(lambda ms: self._connection.ask(library().triode_worker_join, ms, terms))
        except BaseException:
            self.close()
            raise
        self.job = Job(terms.workers, terms.block, terms.window, _native.TYPES[terms.values],
                       terms.timeout_s,
                       self._connection.ask(library().triode_worker_micro_batches))
        self._drawer = TicketDrawer(self._connection)

    def all_reduce(self, tensor: Any, *, average: bool = False) -> Reduction:
        """Replaces each value by its sum, or its mean, over its block's contributors."""
        return self._finish(self.all_reduce_async(tensor, average=average))

    def all_reduce_async(self, tensor: Any, *, average: bool = False) -> PendingReduction:
        """The same, with any number of calls in flight."""
        return self._start(tensor, _native.AVERAGE if average else 0)

    def should_sit_out(self, calls_in_step: int = 1) -> bool:
        """Ask between steps. If so, the next step has finished without this worker: do not compute
        it, but receive() in place of each of its calls."""
        calls, answer = unsigned("calls_in_step", calls_in_step, 32), ctypes.c_bool()
        _native.wait(lambda ms: self._connection.ask(library().triode_worker_should_sit_out, calls,
                                                     ms, answer))
        return answer.value

    def receive(self, tensor: Any, *, average: bool = False) -> Reduction:
        """Takes the next call's result, and adds nothing to it."""
        flags = _native.RECEIVE | (_native.AVERAGE if average else 0)
        return self._finish(self._start(tensor, flags))

    def skip_ahead(self) -> int:
        """After "too_much_lag": gives up the missed calls, and returns the next one's generation.
        You must restore your model to that point by other means."""
        generation = ctypes.c_uint32()
        check(self._connection.ask(library().triode_worker_skip_ahead, generation))
        return generation.value

    def tickets(self, gradient: Any) -> Iterator[Ticket]:
        """One step under the policy `share`. For each ticket, add that micro-batch's gradient to
        `gradient`, which the worker clears whenever it must. When the loop ends, it holds the sum
        over all micro-batches of the step, whoever computed them."""
        return self._drawer.tickets(values_of(gradient))

    def set_state(self, save: Callable[[], bytes], load: Callable[[bytes], object], *,
                  starts_from_rank_0: bool = True) -> None:
        """Call it before the first step, on every rank, so that a rank can restart: it then gets
        what another has saved. By default, all ranks begin by loading rank 0's state."""
        self._drawer.set_state(save, load, starts_from_rank_0)

    @property
    def step(self) -> int:
        """The steps of a `share` job that this rank's model holds. Loading the state moves it."""
        return self._drawer.step

    def close(self) -> None:
        """Calls that are still in flight fail as "closed"."""
        self._connection.close()

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _start(self, tensor: object, flags: int) -> PendingReduction:
        values = values_of(tensor)
        pending = PendingReduction(values)

        def start(handle: ctypes.c_void_p) -> int:
            self._connection.forget_finished_calls()
            # Held first, so that no interrupt can leave a call whose tensor nobody holds.
            self._connection.calls.append(pending)
            return int(library().triode_worker_start(handle, values.address, values.count,
                                                     _native.TYPES.index(values.type), flags,
                                                     pending._call))

        check(self._connection.ask(start))
        return pending

    def _finish(self, pending: PendingReduction) -> Reduction:
        reduction = pending.result()
        self._connection.forget_finished_calls()
        return reduction
