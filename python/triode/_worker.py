"""One rank of a job."""

import ctypes
import operator
import os
import threading
import weakref
from collections import deque
from dataclasses import dataclass
from typing import Any, Callable, Optional, Union

from . import _native
from ._errors import WorkerError
from ._native import check, library
from ._reduction import Reduction
from ._tensors import Values, values_of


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


class PendingReduction:
    """An all-reduce in flight. Leave its tensor alone until it is done."""

    def __init__(self, values: Values) -> None:
        self._values: Optional[Values] = values
        self._call = ctypes.c_void_p()
        self._lock = threading.Lock()
        self._outcome: Union[Reduction, Exception, None] = None

    def done(self) -> bool:
        """Whether result() would return, or raise, at once."""
        return self._poll(0) is not None

    def result(self) -> Reduction:
        """Waits. After a KeyboardInterrupt the call goes on, and you may wait again."""
        while (outcome := self._poll(_native.SLICE_MS)) is None:
            pass
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def _poll(self, timeout_ms: int) -> Union[Reduction, Exception, None]:
        with self._lock:
            if self._outcome is None:
                native = _native.Reduction()
                status = library().triode_call_wait(self._call, timeout_ms, native)
                if status == _native.PENDING:
                    return None
                self._outcome = (Reduction(native) if status == _native.OK
                                 else _native.error_of(status))
                library().triode_call_free(self._call)
                self._values = None
            return self._outcome


class Connection:
    """Owns the native worker, and holds each tensor for as long as its thread may write there."""

    def __init__(self, options: _native.Options) -> None:
        self.handle = ctypes.c_void_p()
        self.lock = threading.RLock()
        self.calls: deque[PendingReduction] = deque()
        self.process = os.getpid()
        check(library().triode_worker_open(options, self.handle))

    def ask(self, function: Callable[..., int], *arguments: object) -> int:
        if os.getpid() != self.process:
            raise WorkerError("a worker does not survive a fork; make it in the process that "
                              "uses it", "closed")
        with self.lock:
            if not self.handle:
                raise WorkerError("the worker is closed", "closed")
            return function(self.handle, *arguments)

    def forget_finished_calls(self) -> None:
        with self.lock:
            while self.calls and self.calls[0].done():
                self.calls.popleft()

    def close(self) -> None:
        # The child of a fork, such as a DataLoader's, lacks the thread that closing waits for.
        if os.getpid() != self.process:
            return
        with self.lock:
            handle, self.handle = self.handle, ctypes.c_void_p()
            library().triode_worker_close(handle)
            self.forget_finished_calls()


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
                       terms.timeout_s)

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
