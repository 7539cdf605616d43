#!/usr/bin/python3
"""Trains on Fashion-MNIST through a Triode switch. Start it on each host with torchrun."""

import argparse
import time
from pathlib import Path
from typing import Any

import fashion
import torch
import torch.distributed as dist
import triode.torch
from torch.nn.parallel import DistributedDataParallel


def save(path: Path, parts: dict[str, Any], step: int) -> None:
    draft = path.with_name(path.name + ".part")
    torch.save({"step": step, **{name: part.state_dict() for name, part in parts.items()}}, draft)
    draft.replace(path)


def restore(path: Path, parts: dict[str, Any]) -> int:
    """Returns the step to go on from. Only rank 0 needs the file."""
    saved = [torch.load(path) if dist.get_rank() == 0 and path.exists() else None]
    dist.broadcast_object_list(saved)
    if saved[0] is None:
        return 0
    for name, part in parts.items():
        part.load_state_dict(saved[0][name])
    return int(saved[0]["step"])


def start_profiler(folder: str) -> torch.profiler.profile:
    """It skips the first steps, in which DDP has yet to settle its buckets."""
    profiler = torch.profiler.profile(
        record_shapes=True, schedule=torch.profiler.schedule(wait=2, warmup=1, active=5, repeat=1),
        on_trace_ready=torch.profiler.tensorboard_trace_handler(folder, f"rank{dist.get_rank()}"))
    profiler.start()
    return profiler


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--root", help="the switch's address; by default $TRIODE_ROOT")
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--checkpoint", type=Path, help="saved every 50 steps, and resumed from")
    parser.add_argument("--pause", type=float, default=0, metavar="SECONDS",
                        help="make this rank straggle for so long, once in 20 steps")
    parser.add_argument("--profile", metavar="FOLDER",
                        help="record five steps there, for `triode import`")
    arguments = parser.parse_args()

    data = fashion.load("train")
    dist.init_process_group("gloo")
    rank = dist.get_rank()
    learner = fashion.Learner(seed=1, steps=arguments.steps)
    first = restore(arguments.checkpoint, vars(learner)) if arguments.checkpoint else 0
    ddp = DistributedDataParallel(learner.model)
    run = triode.torch.attach(ddp, root=arguments.root)

    profiler = start_profiler(arguments.profile) if arguments.profile else None

    def update() -> None:
        learner.update()
        if profiler:
            profiler.step()
        if arguments.checkpoint and rank == 0 and (first + run.step) % 50 == 0:
            save(arguments.checkpoint, vars(learner), first + run.step)

    loader = fashion.batches(data, 1, range(first, arguments.steps), rank, dist.get_world_size())
    for images, labels in run.steps(loader, update=update):
        if run.step % 20 == 10:
            time.sleep(arguments.pause)
        loss = torch.nn.functional.cross_entropy(ddp(images), labels)
        loss.backward()
        run.record("loss", loss)

    mean_loss = run.mean("loss")
    checksum = run.check_replicas()
    print(f"rank {rank}: steps {first} to {first + run.step}, "
          f"{run.skipped_batches} batches skipped, checksum {checksum[:12]}, "
          f"accuracy {fashion.accuracy(learner.model, fashion.load('t10k')):.1%}, "
          f"mean loss {mean_loss:.3f}")


if __name__ == "__main__":
    main()
