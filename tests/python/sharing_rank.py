"""One of three ranks. `share` trains with pauses and deaths, and `ddp` is its oracle: stock DDP
with gradient accumulation, stock loaders, and no switch."""
import itertools
import json
import os
import random
import signal
import sys
import threading
import time
from pathlib import Path

import pytest
import torch
import triode
import triode.torch
from torch import nn
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset
from triode.torch._samples import MicroBatches, Place, Prefetcher
from triode.torch._step_sums import StepSums

RANK, FOLDER = int(os.environ["RANK"]), Path(sys.argv[2])
STEPS, MICRO_BATCHES, BATCH, SEED = 100, 4, 5, 7

torch.manual_seed(0)
# An epoch ends in a short step and a short batch, and is padded.
DATA = TensorDataset(torch.randn(205, 12), torch.randint(4, (205,)))
torch.manual_seed(RANK)
model = nn.Sequential(nn.Linear(12, 64, bias=False), nn.BatchNorm1d(64), nn.Tanh(), nn.Dropout(0.3),
                      nn.Linear(64, 4))
optimiser = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
schedule = torch.optim.lr_scheduler.MultiStepLR(optimiser, [20, 60, 80], gamma=0.5)


def update():
    optimiser.step()
    schedule.step()


def die():
    (FOLDER / f"died{RANK}").touch()
    os.kill(os.getpid(), signal.SIGKILL)


def check_refusals(worker):
    with pytest.raises(TypeError, match="map-style"):
        triode.torch.share(model, DataLoader(DATA), BATCH, update)
    with pytest.raises(ValueError, match="draw tickets"):
        worker.all_reduce(torch.ones(3))


def check_prefetching_after_gaps():
    batches = MicroBatches(range(50), batch_size=2, ranks=2, per_step=4, seed=1, shuffle=True,
                           collate=lambda samples: (os.getpid(), samples))
    prefetcher = Prefetcher(batches, rank=1, steps=10**9, processes=1)
    prefetcher.start(0)
    loaders = set()
    for step, index in [(0, 0), (0, 1), (1, 0), (3, 0), (500, 2), (500, 3), (10**8, 1)]:
        loader, samples = prefetcher.get(Place(step, 1, index))
        assert samples == batches[Place(step, 1, index)][1]
        loaders.add(loader)
    assert len(loaders) == 1 and os.getpid() not in loaders


def check_changing_buffers():
    layer = nn.utils.spectral_norm(nn.Linear(4, 4))
    sums = StepSums(layer)
    sums.begin_step()
    layer(torch.ones(4)).sum().backward()
    sums.add_micro_batch()
    with pytest.raises(triode.Error, match="changed the buffer 'weight_u'"):
        sums.apply(step=0, micro_batches=1)


def share():
    is_first_life = not (FOLDER / f"died{RANK}").exists()
    computed = took = 0
    pauses = random.Random(RANK)
    run = triode.torch.share(model, DATA, BATCH, update, state=[optimiser, schedule], steps=STEPS,
                             seed=SEED, deadline=100)
    check_refusals(run.worker)
    for inputs, labels in run:
        loss = nn.functional.cross_entropy(model(inputs), labels)
        loss.backward()
        run.record("loss", loss)
        computed += 1
        took += run.ticket.owner != RANK
        if run.restored_at:
            (FOLDER / f"back{RANK}").touch()
        # The job crawls while a rank is away, so that it is still running when that one is back.
        is_short = len(list(FOLDER.glob("died*"))) > len(list(FOLDER.glob("back*")))
        time.sleep(0.08 if is_short or pauses.random() < 0.02 else 0.001)
        if is_first_life and RANK == 0 and run.step >= 10:
            die()
        if is_first_life and RANK == 2 and (FOLDER / "back0").exists() and run.ticket.index == 3:
            threading.Timer(0.004, die).start()  # most likely in the all-reduce
    mean_loss = run.mean("loss")
    assert 0 < mean_loss < 2 and run.step == STEPS
    torch.save(model.state_dict(), FOLDER / f"rank{RANK}.pt")
    print(json.dumps({"checksum": run.checksum(), "restored_at": run.restored_at,
                      "mean_loss": mean_loss, "computed": computed, "took": took}))


def stock_steps():
    sampler = DistributedSampler(DATA, seed=SEED)
    for epoch in itertools.count():
        sampler.set_epoch(epoch)
        batches = iter(DataLoader(DATA, BATCH, sampler=sampler))
        while group := list(itertools.islice(batches, MICRO_BATCHES)):
            yield group


def ddp():
    torch.distributed.init_process_group("gloo")
    wrapped = nn.parallel.DistributedDataParallel(model)
    for step, group in zip(range(STEPS), stock_steps()):
        for index, (inputs, labels) in enumerate(group):
            torch.manual_seed(triode.torch.seed_of(SEED, step, RANK, index))
            with wrapped.no_sync() if index + 1 < len(group) else torch.enable_grad():
                (nn.functional.cross_entropy(wrapped(inputs), labels) / len(group)).backward()
        update()
        wrapped.zero_grad()
    shared, first = (torch.load(FOLDER / f"rank{rank}.pt") for rank in [RANK, 0])
    for name, parameter in model.named_parameters():
        assert float((shared[name] - parameter).abs().max()) < 2e-5, name
    assert all(torch.equal(shared[name], first[name]) for name in first)
    assert shared["1.num_batches_tracked"] == STEPS
    exact = model[0](DATA.tensors[0]).mean(0)
    assert torch.allclose(shared["1.running_mean"], exact, atol=0.05)
    check_prefetching_after_gaps()
    check_changing_buffers()


{"share": share, "ddp": ddp}[sys.argv[1]]()
