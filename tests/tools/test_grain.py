"""Coarse grain, against the simulation of every packet."""
import os
import random

import pytest
from command import triode
from scenarios import SLOW_WORKER, saved, sets, simulate

# Set it higher to search for a scenario in which "auto" picks too much.
SEEDS = int(os.environ.get("TRIODE_GRAIN_SEEDS", 30))


def random_scenario(seed):
    pick = random.Random(seed).choice
    text = f"""{seed=}\niterations = 4\nplan = "{pick(["racks", "racks", "dina"])}"
[topology]
rate = "{pick([10, 40, 100])}Gbps"
delay = "{pick([1, 5, 50])}us"
queue = "{pick([16, 64])}MB"
""" + pick(['hosts = 12\n', 'kind = "leaf-spine"\nleaves = 3\nspines = 2\nhosts_per_leaf = 4\n'])
    for _ in range(pick([1, 2])):
        size = pick([4, 8, 12])
        text += f"""[[job]]
workers = {pick([3, 4, 5])}
placement = "{pick(["packed", "spread"])}"
compute = "{pick([20, 60, 150])}ms"
collective = "{pick(["switch"] * 4 + ["ring", "parameter-server"])}"
policy = "{pick(["wait", "timer", "adaptive"])}"
timeout = "{pick([5, 10, 20])}ms"
""" + pick([f'size = "{size}MB"\n', f'buckets = [{{ size = "{size}MB", ready = "50%" }}, '
            '{ size = "2MB" }]\n'])
        text += f'stragglers = {{ pattern = "slow-worker", probability = {pick([0, 0.2])} }}\n'
    return text + pick(["", '[[traffic]]\nfrom = "h12"\nto = "h1"\nrate = "1Gbps"\n'])


def test_auto_stays_within_two_percent_on_random_scenarios(tmp_path):
    grains = []
    for seed in range(SEEDS):
        fine, coarse = (simulate(tmp_path, random_scenario(seed), f"grain={grain}")
                        for grain in (1, "auto"))
        grains.append(coarse["grain"])
        for exact, job in zip(fine["jobs"], coarse["jobs"]):
            assert job["verified"], seed
            assert job["iteration_ms"]["mean"] == pytest.approx(exact["iteration_ms"]["mean"],
                                                                rel=0.02), seed
            assert job["contribution"] == pytest.approx(exact["contribution"], abs=0.02), seed
    assert sum(grain > 1 for grain in grains) > SEEDS / 4


def test_a_coarse_report_counts_packets_and_bytes_as_a_fine_one_does(tmp_path):
    fine, coarse = (simulate(tmp_path, SLOW_WORKER, "job.size=20MB", "iterations=3", f"{grain=}")
                    for grain in (1, 16))
    assert (fine["grain"], coarse["grain"], coarse["jobs"][0]["bytes"]) == (1, 16, 20_000_000)
    assert coarse["network_bytes"] == pytest.approx(fine["network_bytes"], rel=0.02)


@pytest.mark.parametrize("obstacle", ["topology.loss=0.1%", "job.payload=values"])
def test_auto_keeps_every_packet_where_they_matter(tmp_path, obstacle):
    assert [simulate(tmp_path, SLOW_WORKER, "job.size=4MB", "iterations=2", "grain=auto",
                     *more)["grain"] > 1 for more in ([], [obstacle])] == [True, False]


def test_a_grain_that_is_too_coarse_is_warned_of_and_one_that_cannot_be_is_refused(tmp_path):
    assert "may distort" in simulate(tmp_path, SLOW_WORKER, "grain=64")["warnings"][-1]
    for wrong, message in [(["grain=2", "job.payload=values"], "needs a grain of 1"),
                           (["grain=0"], "from 1"), (["grain=fine"], '"auto"')]:
        done = triode("sim", saved(tmp_path, SLOW_WORKER), *sets(*wrong))
        assert done.returncode == 2 and message in done.stderr
