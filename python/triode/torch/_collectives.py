"""Refuses torch.distributed's collectives in the body of a loop that a rank may sit out.

The ranks that run the body would wait in Gloo for ever, where nothing can tell them why. Each
function of torch.distributed, however it was imported, ends in a method of ProcessGroup, so those
methods are replaced for as long as the body runs.
"""

import threading
from typing import Any

from torch._C._distributed_c10d import ProcessGroup

from .. import Error

PREFIXES = ("all", "_all", "barrier", "broadcast", "gather", "monitored_barrier", "recv", "reduce",
            "_reduce", "scatter", "send")
STOCK = {name: method for name, method in vars(ProcessGroup).items() if name.startswith(PREFIXES)}


def guarded(name: str, thread: int) -> Any:
    def method(group: ProcessGroup, *arguments: Any, **options: Any) -> Any:
        if threading.get_ident() == thread and group.size() > 1:
            raise Error(f"a collective of torch.distributed ({name}) was called in the body of a "
                        "run.steps() loop. A rank that sits a step out skips the body, so the "
                        "ranks would deadlock. Call it in `update` or between epochs; to log a "
                        "mean loss, use run.record() and run.mean()")
        return STOCK[name](group, *arguments, **options)

    return method


def forbid_collectives() -> None:
    """In this thread only: another may be saving a checkpoint, with a group of its own."""
    for name in STOCK:
        setattr(ProcessGroup, name, guarded(name, threading.get_ident()))


def allow_collectives() -> None:
    for name, method in STOCK.items():
        setattr(ProcessGroup, name, method)
