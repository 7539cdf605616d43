"""One rank of one of compare.py's runs. Rank 0 prints the run's record, as JSON."""

import copy
import json
import random
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, Callable

import fashion
import torch
import torch.distributed as dist
import triode.torch
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import TensorDataset

Record = dict[str, Any]
STEP = 0.150  # seconds of emulated compute
MICRO_BATCHES = 8  # as in lab.toml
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


def with_ddp(learner: fashion.Learner, loader: Iterable[fashion.Data], own_pauses: list[float],
             update: Callable[[], None], *, through_switch: bool) -> Iterator[Record]:
    """It yields once when it is ready, and then what it knows of the run."""
    ddp = DistributedDataParallel(learner.model)
    run = triode.torch.attach(ddp) if through_switch else None
    numbered = enumerate(loader)
    yield {}
    for step, (images, labels) in run.steps(numbered, update=update) if run else numbered:
        compute(ddp, images, labels, STEP + own_pauses[step])
        if not run:
            update()
            ddp.zero_grad()
    yield {"contribution": sum(run.contributions) / dist.get_world_size() if run else 1.0,
           "skipped_batches": sum(gathered(run.skipped_batches if run else 0)),
           "checksum": run.check_replicas() if run else None}


def with_share(learner: fashion.Learner, loaders: list[Iterable[fashion.Data]],
               own_pauses: list[float], update: Callable[[], None], seed: int) -> Iterator[Record]:
    """The same, with each rank's batch in micro-batches. A pause falls in one of them at random."""
    # With no shuffling, rank r gets samples r, r + ranks, and so on.
    by_rank = [[torch.cat(part) for part in zip(*loader)] for loader in loaders]
    samples = TensorDataset(*(torch.stack(part, dim=1).flatten(0, 1) for part in zip(*by_rank)))
    rng = random.Random(seed * len(loaders) + dist.get_rank())
    due = {step: (rng.randrange(MICRO_BATCHES), pause) for step, pause in enumerate(own_pauses)}
    computed: Counter[int] = Counter()

    def update_and_pause() -> None:
        update()
        # A rank that had too few micro-batches to reach its pause takes it now.
        if computed[run.step - 1] and run.step - 1 in due:
            time.sleep(due.pop(run.step - 1)[1])

    run = triode.torch.share(learner.model, samples, fashion.BATCH // MICRO_BATCHES,
                             update_and_pause, state=[learner.optimiser, learner.schedule],
                             steps=len(own_pauses), shuffle=False, num_workers=0)
    yield {}
    for images, labels in run:
        is_due = run.step in due and due[run.step][0] == computed[run.step]
        computed[run.step] += 1
        compute(learner.model, images, labels,
                STEP / MICRO_BATCHES + (due.pop(run.step)[1] if is_due else 0))
    [checksum] = set(gathered(run.checksum()))
    yield {"contribution": 1.0, "skipped_batches": 0, "checksum": checksum}


def compute(model: torch.nn.Module, images: torch.Tensor, labels: torch.Tensor,
            seconds: float) -> None:
    computed_at = time.monotonic() + seconds
    loss = torch.nn.functional.cross_entropy(model(images), labels)
    time.sleep(max(computed_at - time.monotonic(), 0))
    loss.backward()


def train(method: str, seed: int, probability: float, steps: int) -> Record:
    rank, ranks = dist.get_rank(), dist.get_world_size()
    learner = fashion.Learner(seed, steps)
    data = fashion.load("train")
    loaders: list[Iterable[fashion.Data]] = [
        fashion.batches(data, seed, range(steps), each, ranks) for each in range(ranks)]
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

    training = (with_share(learner, loaders, own_pauses, update, seed) if method == "share" else
                with_ddp(learner, loaders[rank], own_pauses, update,
                         through_switch=method != "gloo"))
    next(training)
    dist.barrier()
    start = time.monotonic()
    outcome = next(training)

    # A step counts as done when the last replica has it.
    done_at = [max(each) for each in zip(*gathered(times))]
    test = fashion.load("t10k")
    scores = gathered([(step, fashion.accuracy(model, test)) for step, model in snapshots.items()])
    return {"curve": [{"step": step, "seconds": round(done_at[step - 1], 3), "accuracy": accuracy}
                      for step, accuracy in sorted(sum(scores, []))],
            **outcome}


if __name__ == "__main__":
    dist.init_process_group("gloo")
    record = train(**json.loads(sys.argv[1]))
    if dist.get_rank() == 0:
        print(json.dumps(record))
    # Gloo's threads abort the process if they free a tensor while the interpreter exits.
    dist.barrier()
    dist.destroy_process_group()
