"""One of three ranks. It runs the case that its argument names, and fails by an assertion."""
import copy
import os
import signal
import sys
import threading

import pytest
import torch
import torch.distributed as dist
import triode
import triode.torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel

dist.init_process_group("gloo")
RANK = dist.get_rank()


class Awkward(nn.Module):
    """Its layers run in another order than they were made in, and its parameters are channels_last,
    transposed, frozen, and with gaps. They fill several buckets."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(1)
        self.last = nn.Linear(600, 3)
        self.first = nn.Conv2d(3, 8, 3).to(memory_format=torch.channels_last)
        self.wide = nn.Linear(600, 600)
        self.transposed = nn.Parameter(torch.randn(600, 8 * 4).t() / 6)
        self.with_gaps = nn.Parameter(torch.ones(30, 40).t()[::2])
        self.norm = nn.BatchNorm2d(8)
        self.last.bias.requires_grad = False

    def forward(self, images):
        hidden = self.norm(self.first(images)).flatten(1) @ self.transposed
        return self.last(self.wide(hidden.tanh() * self.with_gaps.flatten()).tanh()).square().mean()


class Scales(nn.Module):
    """This PyTorch multiplies no matrices of float16 on a CPU."""

    def __init__(self, dtype):
        super().__init__()
        self.narrow = nn.Parameter(torch.ones(48, dtype=dtype))
        self.full = nn.Parameter(torch.ones(48))

    def forward(self, images):
        return (images.flatten(1) * self.narrow.float() * self.full).square().mean()


def batch(number, rank=RANK):
    return torch.randn(4, 3, 4, 4, generator=torch.Generator().manual_seed(10 * number + rank))


def wrapped(model, **options):
    with triode.torch.allow_bfloat16():
        return DistributedDataParallel(model, broadcast_buffers=False, bucket_cap_mb=0.01,
                                       **options)


def gradients(model):
    return [each.grad.clone() for each in model.parameters() if each.requires_grad]


def attach_alone_gives_stock_ddps_gradients():
    ours, stock = wrapped(Awkward()), wrapped(Awkward())
    run = triode.torch.attach(ours)
    for step in range(4):
        for ddp in ours, stock:
            ddp.zero_grad()
            with ddp.no_sync():
                ddp(batch(100 + step)).backward()
            ddp(batch(step)).backward()
        torch.testing.assert_close(gradients(ours), gradients(stock), rtol=1e-4, atol=1e-6)
    assert run.step == 4 and run.contributions == [1, 1, 1]
    assert run.worker.all_reduce(torch.zeros(1)).generation > 2 * 4, "there are several buckets"
    run.close()


def narrow_types_are_summed_as_float32():
    for dtype in torch.float16, torch.bfloat16:
        model = Scales(dtype)
        alone = [copy.deepcopy(model) for _ in range(3)]
        for rank, each in enumerate(alone):
            each(batch(0, rank)).backward()
        model.narrow.data += RANK  # which DDP's first broadcast undoes
        ddp = wrapped(model)
        run = triode.torch.attach(ddp)
        ddp(batch(0)).backward()
        mean = sum(each.narrow.grad.double() for each in alone) / 3
        torch.testing.assert_close(model.narrow.grad, mean.to(dtype))
        run.close()


def steps_accumulates():
    ours, stock = wrapped(Awkward()), wrapped(Awkward())
    run, seen = triode.torch.attach(ours), []
    for images in run.steps(map(batch, range(5)), accumulate=3,
                            update=lambda: seen.append(gradients(ours))):
        ours(images).backward()
    for group, got in zip([range(3), range(3, 5)], seen, strict=True):
        stock.zero_grad()
        for number in group:
            stock(batch(number)).backward()
        torch.testing.assert_close(got, gradients(stock), rtol=1e-4, atol=1e-6)
    with pytest.raises(triode.Error, match="one backward pass"):
        list(run.steps([batch(0)], update=print))
    run.close()


def drift_is_found_and_buffers_are_shared():
    ddp = wrapped(Awkward())
    run = triode.torch.attach(ddp)
    ddp(batch(0)).backward()
    means = [None] * 3
    for distinct in 3, 1:
        dist.all_gather_object(means, tuple(ddp.module.norm.running_mean.tolist()))
        assert len(set(means)) == distinct
        run.sync_buffers()
    run.check_replicas()
    if RANK == 2:
        weight = ddp.module.wide.weight.data
        weight[5, 5] = weight[5, 5].nextafter(torch.tensor(9.0))
    with pytest.raises(triode.Error, match=r"ranks \[2\]"):
        run.check_replicas()
    run.close()


def what_does_not_fit_is_refused():
    synchronised = wrapped(nn.Sequential(nn.Linear(2, 2)))
    synchronised.module.append(nn.SyncBatchNorm(2))  # on a CPU, DDP itself would refuse it
    for model, cause in [
            (Awkward(), "wrap it"), (synchronised, "'1' is a SyncBatchNorm"),
            (DistributedDataParallel(Awkward()), "broadcast_buffers=False"),
            (wrapped(Awkward(), find_unused_parameters=True), "find_unused_parameters"),
            (wrapped(Awkward(), static_graph=True), "static_graph"),
            (wrapped(Awkward().double()), "'transposed' is torch.float64"),
            (wrapped(nn.Embedding(3, 3, sparse=True)), "sparse=False")]:
        with pytest.raises((TypeError, ValueError), match=cause):
            triode.torch.attach(model)
    with triode.Worker() as worker:
        ones = torch.ones(2, 3)
        for tensor, cause in [(ones.to("meta"), "device meta"), (ones.to_sparse(), "sparse_coo"),
                              (ones.half(), "torch.float16"), (ones.t(), "not contiguous")]:
            with pytest.raises((TypeError, ValueError), match=cause):
                worker.all_reduce(tensor)
        worker.all_reduce(ones[1])
        assert ones.tolist() == [[1, 1, 1], [3, 3, 3]]


def ctrl_c_ends_a_backward_pass():
    ddp = wrapped(Awkward())
    run = triode.torch.attach(ddp)
    if RANK == 0:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        loss = ddp(batch(0))
        threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            loss.backward()
    dist.barrier()
    run.close()


def a_loop_is_stopped_and_not_left():
    ddp = wrapped(Awkward())
    with triode.torch.attach(ddp) as run:
        for last in 3, 5:
            for images in run.steps(map(batch, range(9)),
                                    update=lambda: run.step == last and run.stop()):
                ddp(images).backward()
            assert run.step == last
        with pytest.warns(UserWarning, match="run.stop"):
            for images in run.steps([batch(0)], update=None):
                ddp(images).backward()
                break
        with pytest.raises(triode.Error, match="left in the middle of a step"):
            next(run.steps([batch(0)], update=None))


def a_failure_keeps_its_type():
    ddp = wrapped(Awkward())
    run = triode.torch.attach(ddp, deadline=3)
    if RANK < 2:
        with pytest.raises(triode.WorkerError, match="missing rank 2"):
            ddp(batch(0)).backward()
    dist.barrier()
    run.close()


def replicas_stay_the_same(model, accumulate=1, **options):
    """Rank 2 stops in step 3 until the others have ended step 7, so it must sit out four."""
    ddp = wrapped(model, **options)
    optimiser = torch.optim.SGD(ddp.parameters(), lr=0.1, momentum=0.9)
    schedule = torch.optim.lr_scheduler.StepLR(optimiser, 2, 0.9)
    run, checksums = triode.torch.attach(ddp), []

    def update():
        nn.utils.clip_grad_norm_(ddp.parameters(), 0.01)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad(set_to_none=run.step % 2 == 0)
        checksums.append(run.checksum())
        if run.step == 2 or run.step == (3 if RANK == 2 else 8):
            dist.barrier()

    for images in run.steps(map(batch, range(12 * accumulate)), update=update,
                            accumulate=accumulate):
        ddp(images).backward()
    everyones = [None] * 3
    dist.all_gather_object(everyones, checksums)
    assert everyones == [checksums] * 3 and len(set(checksums)) == 12
    assert run.skipped_batches == accumulate * len(run.skipped_steps) and run.contributions[2] < 0.6
    assert RANK < 2 or {3, 4, 5, 6, 7} <= set(run.skipped_steps)
    run.close()


def with_no_straggler():
    for case in [attach_alone_gives_stock_ddps_gradients, narrow_types_are_summed_as_float32,
                 steps_accumulates, drift_is_found_and_buffers_are_shared,
                 what_does_not_fit_is_refused, ctrl_c_ends_a_backward_pass,
                 a_loop_is_stopped_and_not_left, a_failure_keeps_its_type]:
        case()
        dist.barrier()


def with_a_straggler():
    replicas_stay_the_same(Awkward())
    replicas_stay_the_same(Awkward(), accumulate=2, gradient_as_bucket_view=True)
    replicas_stay_the_same(Scales(torch.float16))
    replicas_stay_the_same(Scales(torch.bfloat16))


globals()[sys.argv[1]]()
