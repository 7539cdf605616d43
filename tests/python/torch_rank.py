"""One of three ranks. It runs the case that its argument names, and fails by an assertion."""
import contextlib
import copy
import io
import math
import os
import re
import signal
import sys
import threading
import warnings
from pathlib import Path
from unittest import mock

import pytest
import torch
import torch.distributed as dist
import triode
import triode.torch
from torch import nn
from torch.distributed import all_reduce
from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import allreduce_hook
from torch.distributed.algorithms.join import Join
from torch.nn.parallel import DistributedDataParallel

dist.init_process_group("gloo")
RANK = dist.get_rank()
IS_PYTORCH_2 = torch.__version__ >= "2"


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


def wrapped(model, bucket_cap_mb=0.01, **options):
    with triode.torch.allow_bfloat16():
        ddp = DistributedDataParallel(model, bucket_cap_mb=bucket_cap_mb, **options)
    ddp.broadcast_buffers = False
    return ddp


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
        with pytest.raises(triode.WorkerError, match="missing rank 2.*waits in a collective"):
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
        hold_back(2, run)

    for images in run.steps(map(batch, range(12 * accumulate)), update=update,
                            accumulate=accumulate):
        ddp(images).backward()
    assert everyones(checksums) == [checksums] * 3 and len(set(checksums)) == 12
    assert run.skipped_batches == accumulate * len(run.skipped_steps) and run.contributions[2] < 0.6
    assert RANK < 2 or {3, 4, 5, 6, 7} <= set(run.skipped_steps)
    run.close()


def everyones(own):
    gathered = [None] * 3
    dist.all_gather_object(gathered, own)
    return gathered


@contextlib.contextmanager
def warnings_said():
    """Yields a list, which has the messages once the block has ended."""
    messages = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield messages
    messages += [str(each.message) for each in caught]


def hold_back(rank, run, last=8):
    """In `update`: stops `rank` after step 3 until the others have ended step `last`."""
    if run.step == 2 or run.step == (3 if RANK == rank else last):
        dist.barrier()


def the_manuals_recipe_is_silent():
    manual = Path(__file__).parents[2] / "docs" / "training/pytorch.md"
    attach, loop, logging = re.findall(r"```python\n(.*?)```", manual.read_text(), re.S)
    model = Awkward()
    optimiser = torch.optim.SGD(model.parameters(), lr=0.1)
    names = {"dist": mock.Mock(), "DistributedDataParallel": DistributedDataParallel,
             "model": model, "optimiser": optimiser, "loader": [(batch(0), None)] * 3,
             "scheduler": torch.optim.lr_scheduler.StepLR(optimiser, 2),
             "clip_grad_norm_": nn.utils.clip_grad_norm_, "criterion": lambda output, _: output}
    with warnings_said() as said:
        exec(attach + loop + logging + "run.close()", names)
    assert not said and names["run"].step == 6


def an_attached_model_is_copied_and_saved():
    ddp = wrapped(Awkward())
    with triode.torch.attach(ddp) as run:
        ddp(batch(0)).backward()
        file = io.BytesIO()
        torch.save(ddp, file)
        assert b"triode" not in file.getvalue()
        file.seek(0)
        loaded = torch.load(file, weights_only=False)
        averaged = torch.optim.swa_utils.AveragedModel(ddp)
        averaged.update_parameters(ddp)
        for each in ddp, loaded, averaged, copy.deepcopy(ddp):
            torch.testing.assert_close(list(each.parameters()), list(ddp.parameters()))
            each.zero_grad()
            each(batch(1)).backward()
            torch.testing.assert_close(gradients(each), gradients(ddp), rtol=1e-4, atol=1e-6)
        assert run.step == 2, "the copies sum through Gloo"
    with triode.torch.attach(loaded) as run:
        loaded(batch(0)).backward()
        assert run.step == 1


def a_compiled_model_is_attached():
    if not IS_PYTORCH_2:
        return
    stock = wrapped(Awkward())
    # The compiler takes no buckets of less than 1 MB.
    for ours in [torch.compile(wrapped(Awkward(), 1), backend="aot_eager"),
                 wrapped(torch.compile(Awkward(), backend="aot_eager"), 1)]:
        def compare():
            stock.zero_grad()
            stock(batch(run.step - 1)).backward()
            torch.testing.assert_close(gradients(ours), gradients(stock), rtol=1e-4, atol=1e-6)

        with triode.torch.attach(ours) as run:
            for images in run.steps(map(batch, range(3)), update=compare):
                ours(images).backward()
            copy.deepcopy(ours)


def join_gives_stock_ddps_parameters():
    def train(ddp, batches, run=None):
        optimiser = torch.optim.SGD(ddp.parameters(), lr=0.01)
        loader = map(batch, range(batches))
        with ddp.join():
            for images in run.steps(loader, update=optimiser.step) if run else loader:
                ddp(images).backward()
                if not run:
                    optimiser.step()
                    optimiser.zero_grad()
        return list(ddp.parameters())

    for lengths, uses_steps in ((1, 5, 3), False), ((4, 2, 3), True):
        ours, stock = wrapped(Awkward()), wrapped(Awkward())
        with triode.torch.attach(ours) as run:
            with pytest.raises(ValueError, match=r"join\(\) without divide_by_initial"):
                ours.join(divide_by_initial_world_size=False)
            torch.testing.assert_close(train(ours, lengths[RANK], run if uses_steps else None),
                                       train(stock, lengths[RANK]))
            run.check_replicas()


def modes_that_bypass_the_hook_are_refused():
    hooked, optimised = wrapped(Awkward()), wrapped(Awkward())
    hooked.register_comm_hook(None, allreduce_hook)
    optimised.module.wide.weight._in_backward_optimizers = []
    models = [(hooked, "allreduce_hook"), (optimised, "optimiser in its backward pass")]
    if IS_PYTORCH_2:
        model = Awkward()
        delayed = [("wide.bias", model.wide.bias)]
        models.append((wrapped(model, 1, delay_all_reduce_named_params=delayed,
                               param_to_hook_all_reduce=model.first.weight), "delay_all_reduce"))
        with torch._dynamo.config.patch(optimize_ddp="python_reducer"):
            models.append((wrapped(Awkward()), "python_reducer"))
    for model, cause in models:
        with pytest.raises(ValueError, match=cause):
            triode.torch.attach(model)

    ddp = wrapped(Awkward())
    with triode.torch.attach(ddp):
        with pytest.raises(ValueError, match="static_graph"):
            ddp._set_static_graph()
        ddp(batch(0)).backward()
        ddp.module.last.bias.requires_grad = True
        with pytest.raises(triode.Error, match="'last.bias' was unfrozen"):
            ddp(batch(1)).backward()


def what_ddp_ignores_stays_each_ranks_own():
    model = Awkward()
    DistributedDataParallel._set_params_and_buffers_to_ignore_for_model(
        model, ["wide.bias", "norm.running_mean"])
    ddp = wrapped(model)
    with triode.torch.attach(ddp) as run:
        step = torch.optim.SGD(ddp.parameters(), lr=0.1).step
        for images in run.steps([batch(0)], update=step):
            ddp(images).backward()
        run.check_replicas()
        run.sync_buffers()
    assert len(set(everyones(model.norm.running_mean.sum().item()))) == 3


def drift_is_told_at_the_end_of_the_epoch():
    ddp = wrapped(Awkward())
    with triode.torch.attach(ddp) as run, pytest.warns(UserWarning, match="parameters differ"):
        for images in run.steps([batch(0)], update=lambda: ddp.module.wide.bias.data.add_(RANK)):
            ddp(images).backward()


def the_mean_loss_is_gloos():
    ddp = wrapped(Awkward())
    with triode.torch.attach(ddp) as run:
        total = 0
        for images in run.steps(map(batch, range(3)), update=lambda: None):
            loss = ddp(images)
            loss.backward()
            run.record("loss", loss)
            run.record("rank", RANK)
            all_reduce(loss := loss.detach().clone())  # which is safe under `wait`
            total += loss.item()
            with pytest.raises(triode.Error, match="in the body"):
                run.mean("loss")
        assert run.mean("loss") == pytest.approx(total / 9) and run.mean("rank") == 1
        assert math.isnan(run.mean("loss"))


def unequal_loaders_are_told():
    """The rank with the odd length always learns of it. So do the others, unless they were a
    quorum, and went on without it."""
    for lengths, odd in [((4, 5, 5), 0), ((4, 4, 6), 2), ((3, 1, 3), 1), ((0, 1, 1), 0)]:
        ddp, told = wrapped(Scales(torch.float32)), False
        with triode.torch.attach(ddp) as run:
            try:
                for images in run.steps(map(batch, range(lengths[RANK])), update=lambda: None):
                    ddp(images).backward()
            except triode.Error as error:
                told = "loaders differ in length" in str(error)
            assert told or (RANK != odd and run.worker.job.timeout)
            dist.barrier()


def unequal_loaders_are_told_in_a_plain_loop():
    ddp, told = wrapped(Scales(torch.float32)), False
    try:
        with triode.torch.attach(ddp):
            for number in range(4 if RANK else 3):
                ddp(batch(number)).backward()
    except triode.Error as error:
        told = "loaders differ in length" in str(error)
    assert any(everyones(told))


def a_straggler_with_another_length_is_told():
    for length in 5, 7:
        ddp = wrapped(Scales(torch.float32))
        with triode.torch.attach(ddp) as run:
            def update():
                if run.step == 2 or (RANK == 2 and run.step == 3):
                    dist.barrier()

            with (pytest.raises(triode.Error, match="loaders differ in length") if RANK == 2
                  else contextlib.nullcontext()):
                for images in run.steps([batch(0)] * (length if RANK == 2 else 6), update=update):
                    ddp(images).backward()
            if RANK < 2:  # so the end of their epoch has not waited for rank 2
                dist.barrier()
            dist.barrier()


def rank_0_sits_out():
    """It is warned, its loss is not in the means, and its statistics go to nobody."""
    ddp, means, losses = wrapped(Awkward()), [], {}

    def update():
        means.append(run.mean("loss"))
        hold_back(0, run, last=12)

    with warnings_said() as said, triode.torch.attach(ddp) as run:
        for images in run.steps(map(batch, range(12)), update=update):
            losses[run.step] = (loss := ddp(images)).item()
            run.record("loss", loss)
            loss.backward()
        before = everyones(list(ddp.buffers()))
        run.sync_buffers()
    assert any(all(map(torch.equal, ddp.buffers(), each)) for each in before[1:])
    assert ddp.module.norm.num_batches_tracked > 3
    assert everyones(means) == [means] * 3
    _, first, second = everyones(losses)
    assert means[3:] == pytest.approx([(first[step] + second[step]) / 2 for step in range(3, 12)])
    if RANK == 0:
        assert "rank 0 is late" in said[0] and len(said) <= 3
        missed, blocks, sat_out = map(int, re.search(
            r"in all (\d+) of (\d+) blocks .* sat out (\d+) of 12 steps", said[-1]).groups())
        assert 1 - missed / blocks == run.contributions[0]
        assert sat_out == len(run.skipped_steps) >= 9
    assert bool(said) == (run.contributions[RANK] < 1)


def collectives_that_would_deadlock_are_refused():
    ddp = wrapped(Awkward())
    with triode.torch.attach(ddp) as run:
        with pytest.raises(ValueError, match=r"ddp.join\(\)"):
            ddp.join()
        with ddp.join(enable=False):
            for images in run.steps(map(batch, range(2)), update=dist.barrier):
                ddp(images).backward()
                for call in (lambda: all_reduce(torch.ones(1)), dist.barrier, run.sync_buffers,
                             lambda: dist.broadcast(torch.ones(1), 0)):
                    with pytest.raises(triode.Error, match=r"in the body.*run.mean\(\)"):
                        call()
        with pytest.raises(ValueError, match=r"ddp.join\(\)"), Join([ddp]):
            ddp(batch(0)).backward()
        dist.barrier()


def a_run_is_never_closed():
    ddp = wrapped(Scales(torch.float32))
    run = triode.torch.attach(ddp)
    for images in run.steps(map(batch, range(8)), update=lambda: hold_back(2, run)):
        ddp(images).backward()
    dist.barrier()


def run_cases(*cases):
    for case in cases:
        case()
        dist.barrier()


def with_no_straggler():
    run_cases(attach_alone_gives_stock_ddps_gradients, narrow_types_are_summed_as_float32,
              steps_accumulates, drift_is_found_and_buffers_are_shared,
              what_does_not_fit_is_refused, ctrl_c_ends_a_backward_pass,
              a_loop_is_stopped_and_not_left, a_failure_keeps_its_type,
              the_manuals_recipe_is_silent, an_attached_model_is_copied_and_saved,
              a_compiled_model_is_attached, join_gives_stock_ddps_parameters,
              modes_that_bypass_the_hook_are_refused, what_ddp_ignores_stays_each_ranks_own,
              drift_is_told_at_the_end_of_the_epoch, the_mean_loss_is_gloos,
              unequal_loaders_are_told, unequal_loaders_are_told_in_a_plain_loop)


def with_a_straggler():
    replicas_stay_the_same(Awkward())
    replicas_stay_the_same(Awkward(), accumulate=2, gradient_as_bucket_view=True)
    replicas_stay_the_same(Scales(torch.float16))
    replicas_stay_the_same(Scales(torch.bfloat16))
    if IS_PYTORCH_2:
        replicas_stay_the_same(torch.compile(Awkward(), backend="aot_eager"), bucket_cap_mb=1)
    run_cases(unequal_loaders_are_told, unequal_loaders_are_told_in_a_plain_loop,
              a_straggler_with_another_length_is_told, rank_0_sits_out,
              collectives_that_would_deadlock_are_refused, a_run_is_never_closed)


globals()[sys.argv[1]]()
