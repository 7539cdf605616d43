"""The native worker, and the calls that it has in flight."""

import ctypes
import os
import threading
from collections import deque
from typing import Callable, Optional, Union

from . import _native
from ._errors import WorkerError
from ._native import check, library
from ._reduction import Reduction
from ._tensors import Values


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
        self.gradient: Optional[Values] = None  # of the latest draw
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
