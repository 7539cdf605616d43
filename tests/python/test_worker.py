"""The Python package's worker, and the C API under it."""

import pytest
import triode
from command import BUILD, ROOT
from ranks import start_ranks, tell

RANK = ROOT / "tests" / "python" / "numpy_rank.py"


@pytest.mark.parametrize("case, job", [("sums", {}), ("integers", {"values": "int32"}),
                                       ("refusals", {}), ("no_switch", {}), ("joining_again", {})])
def test_three_ranks(star, case, job):
    for rank in start_ranks(star, RANK, case, **job):
        rank.finish()


def test_ctrl_c_ends_a_wait_and_leaves_the_call_whole(star):
    first, *others = ranks = start_ranks(star, RANK, "interrupts")
    for sign in ["interrupted", "again"]:
        first.await_log(sign)
        tell(*others)
    for rank in ranks:
        rank.finish()


@pytest.mark.parametrize("case, job", [("sitting_out", {}),
                                       ("skipping_ahead", {"window": 8, "memory": "64KiB"})])
def test_a_rank_that_fell_behind(star, case, job):
    *others, late = start_ranks(star, RANK, case, policy="adaptive", timeout="20ms", quorum=2,
                                **job)
    for rank in others:
        rank.finish()
    tell(late)
    late.finish()


@pytest.mark.parametrize("options, cause", [
    ({"root": None}, "TRIODE_ROOT"), ({"root": "switch"}, "switch"), ({"rank": None}, "RANK"),
    ({"rank": -1}, "out of range"), ({"rank": 2 ** 32}, "out of range"), ({"rank": 255}, "254"),
    ({"job": 1.5}, "whole number"), ({"port": 70_000}, "out of range"),
    ({"deadline": float("nan")}, "deadline"), ({"deadline": 1e30}, "deadline")])
def test_bad_options_are_refused_by_name(monkeypatch, options, cause):
    for name in ["TRIODE_ROOT", "TRIODE_RANK", "RANK"]:
        monkeypatch.delenv(name, raising=False)
    with pytest.raises((TypeError, ValueError), match=cause):
        triode.Worker(**{"root": "127.0.0.1", "rank": 0, **options})


def test_the_example_in_c(star):
    hosts = star.add_hosts(2)
    star.switch(workers=2, policy="wait")
    ranks = [host.start(BUILD / "examples" / "average-c", "10.0.0.254", rank)
             for rank, host in enumerate(hosts)]
    assert [rank.finish() for rank in ranks] == ["the mean rank is 0.5\n"] * 2


def test_tickets_in_c(star):
    hosts = star.add_hosts(2)
    star.switch(workers=2, policy="share", micro_batches=3)
    ranks = [host.start(BUILD / "examples" / "share-c", "10.0.0.254", rank)
             for rank, host in enumerate(hosts)]
    assert [rank.finish() for rank in ranks] == ["trained on 60 micro-batches\n"] * 2


TICKETS = """
import numpy, pytest, triode
worker = triode.Worker()
gradient = numpy.ones(1000, numpy.int32)
for step in range(5):
    for ticket in worker.tickets(gradient):
        gradient += 1 << (4 * ticket.owner + ticket.index)
    assert (gradient == 0xFFF).all() and worker.step == step + 1
with pytest.raises(ValueError, match="draw tickets"):
    worker.all_reduce(gradient)
"""


def test_tickets_in_python(star):
    for rank in start_ranks(star, "-c", TICKETS, policy="share", micro_batches=4, values="int32"):
        rank.finish()


def test_a_job_that_does_not_share_has_no_tickets(star):
    for rank in start_ranks(star, "-c", TICKETS, values="int32"):
        rank.finish(1)
        assert 'give it policy = "share"' in rank.log
