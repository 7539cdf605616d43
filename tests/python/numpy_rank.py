"""One of three ranks. It runs the case that its argument names, and fails by an assertion."""
import array
import gc
import os
import signal
import sys
import threading
import time

import numpy
import pytest
import triode

RANK = int(os.environ["RANK"])


def values_of(rank, length=5000):
    return numpy.random.default_rng(rank).integers(-999, 999, length).astype("float32")


def sums():
    total = sum(map(values_of, range(3)))
    with triode.Worker() as worker:
        assert (worker.job.workers, worker.job.values, worker.rank) == (3, "float32", RANK)
        whole = numpy.concatenate([[7], values_of(RANK), [7]]).astype("float32")
        reduction = worker.all_reduce(whole[1:-1].reshape(50, 100))
        assert (whole[1:-1] == total).all() and whole[0] == whole[-1] == 7
        assert reduction.complete and len(reduction.blocks) == -(-5000 // reduction.block_size)
        assert set(reduction.blocks) == {triode.Block(frozenset({0, 1, 2}), False, False)}

        tensors = [values_of(RANK), numpy.zeros(0, "float32"), array.array("f", [RANK])]
        calls = [worker.all_reduce_async(each, average=True) for each in tensors]
        assert [call.result().generation for call in reversed(calls)] == [3, 2, 1]
        assert (tensors[0] == total / 3).all() and tensors[2][0] == 1 and calls[0].done()

        # Nobody else holds this one, and it is large enough to be unmapped when it is freed.
        worker.all_reduce_async(values_of(RANK, 300_000))
        gc.collect()
        if os.fork() == 0:
            with pytest.raises(triode.WorkerError, match="fork"):
                worker.all_reduce(whole)
            sys.exit()
        assert os.wait()[1] == 0 and worker.all_reduce(whole).generation == 5
    with pytest.raises(triode.WorkerError, match="closed"):
        worker.all_reduce(whole)


def joining_again():
    """As a notebook does: the old worker lives until the new one has joined."""
    with pytest.raises(triode.WorkerError, match="has 3 workers, but this launch has 2"):
        triode.Worker(workers=2)
    for _ in range(2):
        worker = triode.Worker(workers=3)
        tensor = numpy.ones(5, "float32")
        assert worker.all_reduce(tensor).generation == 0 and (tensor == 3).all()


def integers():
    with triode.Worker() as worker:
        small, large = numpy.full(3, RANK, "int32"), numpy.full(3, 2 ** 30, "int32")
        assert not worker.all_reduce(small).overflowed and small.tolist() == [3, 3, 3]
        assert worker.all_reduce(large).overflowed
        with pytest.raises(ValueError, match="only floats"):
            worker.all_reduce(small, average=True)


def refusals():
    floats = numpy.ones((4, 6), "float32")
    with triode.Worker() as worker:
        for tensor, cause in [
                (floats.astype("float64"), "float64"), (floats.astype("float16"), "float16"),
                (floats.astype(">f4"), ">f4"), (floats.astype("uint32"), "uint32"),
                (numpy.zeros(2, "datetime64[s]"), "datetime64"), ([1.0], "list"),
                (floats.T, "not C-contiguous"), (floats[:, ::2], "not C-contiguous"),
                (numpy.frombuffer(bytes(8), "float32"), "read-only"),
                (numpy.frombuffer(bytearray(9), "float32", offset=1), "aligned"),
                (floats.astype("int32"), "this job sums float32")]:
            with pytest.raises((TypeError, ValueError), match=cause):
                worker.all_reduce(tensor)
        assert worker.all_reduce(floats).generation == 0 and (floats == 3).all()

        with pytest.raises(triode.WorkerError, match="700 values against 900") as failure:
            worker.all_reduce(numpy.ones(900 if RANK == 1 else 700, "float32"))
        assert failure.value.cause == "length_mismatch"


def interrupts():
    """Rank 0 waits for the others, who wait for a line. Its signals come from a second thread,
    which could not run if a wait held the GIL."""
    def interrupted(wait):
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            wait()
        print("interrupted", file=sys.stderr, flush=True)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    interrupted(triode.Worker) if RANK == 0 else input()
    with triode.Worker() as worker:
        tensor = numpy.ones(9, "float32")
        if RANK > 0:
            input()
        call = worker.all_reduce_async(tensor)
        if RANK == 0:
            interrupted(call.result)
            print("again", file=sys.stderr, flush=True)
        assert call.result().generation == 0 and (tensor == 3).all()


def sitting_out():
    """Rank 2 waits for a line, which comes when the others have ended."""
    with triode.Worker() as worker:
        if RANK == 2:
            input()
        for step in range(3):
            tensor = numpy.full(2000, step + RANK, "float32")
            if RANK == 2:
                assert worker.should_sit_out()
            call = worker.receive if RANK == 2 else worker.all_reduce
            reduction = call(tensor, average=True)
            assert reduction.blocks[-1].contributors == {0, 1} and not reduction.complete
            assert (tensor == step + 0.5).all()


def skipping_ahead():
    with triode.Worker(early_results=0) as worker:
        tensor = numpy.zeros(20_000, "float32")
        if RANK < 2:
            for _ in range(5):
                worker.all_reduce(tensor)
            return
        input()
        with pytest.raises(triode.WorkerError) as failure:
            worker.receive(tensor)
        assert failure.value.cause == "too_much_lag" and worker.skip_ahead() == 5


def no_switch():
    start = time.monotonic()
    with pytest.raises(triode.WorkerError, match="10.0.0.99") as failure:
        triode.Worker("10.0.0.99", deadline=0.3)
    assert failure.value.cause == "no_switch" and time.monotonic() - start >= 0.3


globals()[sys.argv[1]]()
