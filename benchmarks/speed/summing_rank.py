"""summing_rank.py triode|gloo: prints the milliseconds that an all-reduce takes, by megabytes."""

import json
import os
import sys
import time
from typing import Callable

import torch
import torch.distributed

import triode

AllReduce = Callable[[torch.Tensor], object]
REPEATS = {100: 5, 1: 50}  # by megabytes; 50 sums in a row still fit a float32


def milliseconds_each(all_reduce: AllReduce, megabytes: int, repeats: int) -> float:
    """Sums one tensor again and again, and then checks every value."""
    rank, ranks = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    pattern = (torch.arange(megabytes * 250_000, dtype=torch.int32) % 251).float()
    tensor = pattern * 2 ** rank
    all_reduce(torch.zeros(1))  # the ranks meet
    start = time.perf_counter()
    for _ in range(repeats):
        all_reduce(tensor)
    seconds = time.perf_counter() - start
    all_reduce(torch.zeros(1))  # so that no rank's check slows another's last sum
    if not torch.equal(tensor, pattern * ((2 ** ranks - 1) * float(ranks) ** (repeats - 1))):
        sys.exit(f"a sum of {megabytes} MB is wrong")
    return 1000 * seconds / repeats


def measure(all_reduce: AllReduce) -> None:
    times = {}
    for megabytes, repeats in REPEATS.items():
        milliseconds_each(all_reduce, megabytes, repeats)  # lets buffers and windows grow
        times[megabytes] = milliseconds_each(all_reduce, megabytes, repeats)
    print(json.dumps(times))


if __name__ == "__main__":
    if sys.argv[1] == "gloo":
        torch.distributed.init_process_group("gloo")
        measure(torch.distributed.all_reduce)
    else:
        with triode.Worker() as worker:
            measure(worker.all_reduce)
