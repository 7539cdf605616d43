"""Says what a worker's failure means in a training loop."""

import contextlib
from collections.abc import Iterator

from .. import WorkerError

OUT_OF_STEP = ("the ranks' loaders differ in length: at step {step}, some have ended their loop "
               "and others have not. Give the loaders one length, as DistributedSampler does. If "
               "they have one, see that all ranks call run.stop(), run.mean() and run.worker at "
               "the same steps")
SAME_UPDATE = "change them only in `update`, in the same way on every rank"
STAYS_AWAY = ("A live rank stays away too, if its loader is shorter, or if it waits in a "
              "collective such as dist.all_reduce() that this rank did not call; a restart cures "
              "neither")


@contextlib.contextmanager
def explained(step: int) -> Iterator[None]:
    try:
        yield
    except WorkerError as error:
        if error.cause == "length_mismatch":
            raise WorkerError(OUT_OF_STEP.format(step=step), error.cause) from error
        if error.cause == "missing_ranks":
            raise WorkerError(f"{error}. {STAYS_AWAY}", error.cause) from None
        raise
