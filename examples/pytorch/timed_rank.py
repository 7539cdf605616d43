"""One rank of one of compare.py's runs. Rank 0 prints the run's record, as JSON."""

import copy
import json
import random
import sys
import time
from typing import Any

import fashion
import torch
import torch.distributed as dist
import triode.torch
from torch.nn.parallel import DistributedDataParallel

STEP = 0.150  # seconds of emulated compute
STEPS_PER_SNAPSHOT = 4


def pauses(seed: int, probability: float, steps: int, rank: int, ranks: int) -> list[float]:
    """The pattern `slow-worker`: at three points of a step, with that probability, one rank pauses
    for a half to two steps. Every method gets the same."""
    rng = random.Random(seed)
    own = [0.0] * steps
    for step in range(steps):
        for _ in range(3):
            chance, victim, length = rng.random(), rng.randrange(ranks), rng.uniform(0.5, 2)
            if chance < probability and victim == rank:
                own[step] += length * STEP
    return own


def gathered(own: Any) -> list[Any]:
    everyones = [None] * dist.get_world_size()
    dist.all_gather_object(everyones, own)
    return everyones


def train(method: str, seed: int, probability: float, steps: int) -> dict[str, Any]:
    rank, ranks = dist.get_rank(), dist.get_world_size()
    learner = fashion.Learner(seed, steps)
    ddp = DistributedDataParallel(learner.model)
    run = None if method == "gloo" else triode.torch.attach(ddp)
    loader = enumerate(fashion.batches(fashion.load("train"), seed, range(steps), rank, ranks))
    own_pauses = pauses(seed, probability, steps, rank, ranks)
    times: list[float] = []
    snapshots: dict[int, torch.nn.Module] = {}

    def update() -> None:
        learner.update()
        times.append(time.monotonic() - start)
        # The ranks share the snapshots out, and test them once the clock has stopped.
        turn, rest = divmod(steps - len(times), STEPS_PER_SNAPSHOT)
        if rest == 0 and turn % ranks == rank:
            snapshots[len(times)] = copy.deepcopy(learner.model)

    dist.barrier()
    start = time.monotonic()
    for step, (images, labels) in run.steps(loader, update=update) if run else loader:
        computed_at = time.monotonic() + STEP + own_pauses[step]
        loss = torch.nn.functional.cross_entropy(ddp(images), labels)
        time.sleep(max(computed_at - time.monotonic(), 0))
        loss.backward()
        if not run:
            update()
            ddp.zero_grad()

    # A step counts as done when the last replica has it.
    done_at = [max(each) for each in zip(*gathered(times))]
    test = fashion.load("t10k")
    scores = gathered([(step, fashion.accuracy(model, test)) for step, model in snapshots.items()])
    return {"curve": [{"step": step, "seconds": round(done_at[step - 1], 3), "accuracy": accuracy}
                      for step, accuracy in sorted(sum(scores, []))],
            "contribution": sum(run.contributions) / ranks if run else 1.0,
            "skipped_batches": sum(gathered(run.skipped_batches if run else 0)),
            "checksum": run.check_replicas() if run else None}


if __name__ == "__main__":
    dist.init_process_group("gloo")
    record = train(**json.loads(sys.argv[1]))
    if dist.get_rank() == 0:
        print(json.dumps(record))
