"""The small all-reduces that a run makes between steps. They go through the switch, so they wait
for a straggler no longer than gradients do.

Each kind of call has its own length, which no bucket has. So if one rank ends its loop while
another sends gradients, the lengths differ and the call fails at once, without len(loader).
"""

import itertools
import time
import warnings
from collections import defaultdict

import torch

from .. import Worker, WorkerError
from ._failures import SAME_UPDATE, explained

DIGITS = 8  # of the checksum
SECONDS_TO_CLOSE = 1.0


class SideCalls:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._bucket_lengths: set[int] = set()
        self._sums: defaultdict[str, float] = defaultdict(float)
        self._counts: defaultdict[str, int] = defaultdict(int)

    def note_bucket(self, length: int) -> None:
        self._bucket_lengths.add(length)

    def record(self, name: str, value: float) -> None:
        self._sums[name] += value
        self._counts[name] += 1

    def mean(self, name: str, step: int) -> float:
        values = self._padded([self._sums.pop(name, 0.0), self._counts.pop(name, 0)], kind=0)
        with explained(step):
            self._worker.all_reduce(values, average=True)
        return float(values[0] / values[1])

    def end_epoch(self, checksum: str, step: int) -> None:
        """Fails if another rank goes on, and warns if one has another checksum."""
        own = self._end_mark(checksum)
        mean = own.clone()
        try:
            with explained(step):
                self._worker.all_reduce(mean, average=True)
        except WorkerError as error:
            if error.cause == "length_mismatch":
                raise
            # This rank has all its steps, so let it save them. Any later step fails.
            warnings.warn(f"could not check that all ranks ended their loop together: {error}")
            return
        if ((mean - own).abs() > 1e-3).any():
            warnings.warn(f"after {step} steps the replicas' parameters differ; {SAME_UPDATE}")

    def end_run(self, step: int) -> None:
        """Sends the end mark, so that any rank that trains on gets an error. The others may close
        much later, if one of them evaluates first, so this waits only for a moment."""
        until = time.monotonic() + SECONDS_TO_CLOSE
        try:
            with explained(step):
                pending = self._worker.all_reduce_async(self._end_mark(""))
                while not pending.done() and time.monotonic() < until:
                    time.sleep(0.002)
                if pending.done():
                    pending.result()
        except WorkerError as error:
            if error.cause == "length_mismatch":
                raise

    def _end_mark(self, checksum: str) -> torch.Tensor:
        return self._padded([int(digit, 16) for digit in checksum[:DIGITS]], kind=1)

    def _padded(self, values: list[float], kind: int) -> torch.Tensor:
        free = (each for each in itertools.count(DIGITS) if each not in self._bucket_lengths)
        length = next(itertools.islice(free, kind, None))
        return torch.tensor(values + [0] * (length - len(values)), dtype=torch.float32,
                            device="cpu")
