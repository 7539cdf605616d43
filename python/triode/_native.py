"""The C API of aggregation/worker/c_api.h. ctypes releases the GIL in each of its functions."""

import ctypes
import functools
from ctypes import (POINTER, c_bool, c_char_p, c_double, c_int, c_size_t, c_uint, c_uint16,
                    c_uint32, c_uint64, c_void_p)
from typing import Any, Callable

from ._errors import Error, WorkerError
from ._home import home_file

OK, PENDING, MISUSE = 0, 1, 2
TYPES = ("float32", "int32")
AVERAGE, RECEIVE = 1, 2
COMPUTE, APPLY, SAVE_STATE, LOAD_STATE = range(4)
# Python sees a signal only between two waits.
SLICE_MS = 50


class Options(ctypes.Structure):
    _fields_ = [("root", c_char_p), ("job", c_uint32), ("rank", c_uint32), ("udp_port", c_uint16),
                ("workers", c_uint32), ("deadline_s", c_double), ("early_results", c_uint64)]


class Job(ctypes.Structure):
    _fields_ = [("workers", c_size_t), ("block", c_size_t), ("window", c_size_t),
                ("values", c_int), ("timeout_s", c_double)]


class Block(ctypes.Structure):
    _fields_ = [("contributors", c_uint64 * 4), ("aged", c_bool), ("overflow", c_bool)]


class Reduction(ctypes.Structure):
    _fields_ = [("generation", c_uint32), ("complete", c_bool), ("block_size", c_size_t),
                ("block_count", c_size_t), ("blocks", c_void_p)]


class Turn(ctypes.Structure):
    _fields_ = [("task", c_int), ("step", c_uint64), ("owner", c_uint32), ("index", c_uint32),
                ("starts_afresh", c_bool), ("state", c_void_p), ("state_size", c_size_t)]


# The result, and then the arguments.
SIGNATURES: dict[str, list[Any]] = {
    "last_error": [c_char_p],
    "status_name": [c_char_p, c_int],
    "default_options": [Options],
    "worker_open": [c_int, POINTER(Options), POINTER(c_void_p)],
    "worker_join": [c_int, c_void_p, c_int, POINTER(Job)],
    "worker_close": [None, c_void_p],
    "worker_start": [c_int, c_void_p, c_void_p, c_size_t, c_int, c_uint, POINTER(c_void_p)],
    "worker_should_sit_out": [c_int, c_void_p, c_size_t, c_int, POINTER(c_bool)],
    "worker_skip_ahead": [c_int, c_void_p, POINTER(c_uint32)],
    "worker_micro_batches": [c_size_t, c_void_p],
    "worker_draw": [c_int, c_void_p, c_void_p, c_size_t, c_int, c_bool, c_int, POINTER(Turn)],
    "worker_give_state": [c_int, c_void_p, c_char_p, c_size_t],
    "call_wait": [c_int, c_void_p, c_int, POINTER(Reduction)],
    "call_free": [None, c_void_p],
}


@functools.cache
def library() -> ctypes.CDLL:
    try:
        loaded = ctypes.CDLL(str(home_file("libtriode_worker.so")))
    except OSError as error:
        raise Error(f"cannot load Triode's library: {error}") from None
    for name, (result, *arguments) in SIGNATURES.items():
        function = getattr(loaded, f"triode_{name}")
        function.restype, function.argtypes = result, arguments
    return loaded


def error_of(status: int) -> Exception:
    """The exception for the C function that has just failed in this thread."""
    message = library().triode_last_error().decode(errors="replace")
    if status == MISUSE:
        return ValueError(message)
    return WorkerError(message, library().triode_status_name(status).decode())


def check(status: int) -> None:
    if status != OK:
        raise error_of(status)


def wait(attempt: Callable[[int], int]) -> None:
    """Calls `attempt` with a time-out until it has an answer."""
    while (status := attempt(SLICE_MS)) == PENDING:
        pass
    check(status)
