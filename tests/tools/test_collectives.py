"""The ring and the parameter server, against their formulas."""
import math

import pytest
from command import triode
from scenarios import NO_POLICY, SLOW_WORKER, job_of, links_of, saved, sets, simulate

BASELINES = pytest.mark.parametrize("collective", ["ring", "parameter-server"])
RACKS = ["topology.kind=leaf-spine", "topology.leaves=2", "topology.spines=1",
         "topology.hosts_per_leaf=4"]


@BASELINES
@pytest.mark.parametrize("workers, block", [(2, 1024), (5, 256), (16, 1024)])
def test_an_idle_star_gives_the_time_of_the_formula(tmp_path, collective, workers, block):
    job = job_of(tmp_path, NO_POLICY, f"job.{collective=}", f"job.{workers=}", f"job.{block=}",
                 "job.size=16MB", "job.compute=0s", "iterations=2", "topology.rate=10Gbps",
                 "topology.delay=1us")
    headers = 28 + 8 + 20 + 14 + 24
    on_the_wire = 16e6 + math.ceil(4e6 / block) * headers
    ideal_ms = 2 * (workers - 1) / workers * 8 * on_the_wire / 10e9 * 1e3
    assert ideal_ms <= job["iteration_ms"]["mean"] <= 1.03 * ideal_ms


def test_a_ring_fills_long_links_and_recovers_on_them(tmp_path):
    words = ["job.collective=ring", "job.workers=2", "job.size=400MB", "job.compute=0s",
             "iterations=1", "topology.delay=1ms", "topology.queue=256MB"]
    assert job_of(tmp_path, NO_POLICY, *words)["iteration_ms"]["mean"] < 1.03 * 32 + 2 * 2
    job_of(tmp_path, NO_POLICY, *words, "job.size=100MB", "topology.loss=0.01%")


@BASELINES
@pytest.mark.parametrize("workers, size, values", [
    (1, "4kB", "float32"), (3, "4B", "int32"), (4, "40004B", "float32"), (7, "300kB", "int32")])
def test_sums_are_right_despite_loss(tmp_path, collective, workers, size, values):
    report = simulate(tmp_path, NO_POLICY, f"job.{collective=}", f"job.{workers=}", f"job.{size=}",
                      f"job.{values=}", "topology.loss=5%")
    job, = report["jobs"]
    assert job["verified"] and job["payload"] == "values" and job["contribution"] == 1
    assert (report["lost_frames"] > 0) == (workers > 1)


@BASELINES
def test_a_baseline_meets_the_same_pauses_as_a_switch_that_waits(tmp_path, collective):
    waiting = job_of(tmp_path, SLOW_WORKER, "job.policy=wait")
    report = simulate(tmp_path, SLOW_WORKER, f"job.{collective=}")
    assert report["jobs"][0]["each_iteration_ms"] == pytest.approx(waiting["each_iteration_ms"],
                                                                   abs=0.1)
    assert max(waiting["each_iteration_ms"]) > 150 and "`policy` is idle" in report["warnings"][0]


def test_a_ring_crosses_between_racks_once_however_its_ranks_are_placed(tmp_path):
    report = simulate(tmp_path, NO_POLICY, *RACKS, "job.collective=ring", "job.workers=8",
                      "job.placement=spread", "job.size=1MB")
    carried = links_of(report, "bytes")
    assert carried["leaf1", "spine1"] == pytest.approx(carried["h1", "leaf1"], rel=0.01)


def test_all_three_share_one_network(tmp_path):
    text = "iterations = 3\n" + "".join(
        f'[[job]]\nworkers = ["h1", "h2", "h5"]\nsize = "200kB"\ncollective = "{each}"\n'
        for each in ["ring", "switch", "parameter-server"])
    assert [(job["id"], job["collective"], job["verified"])
            for job in simulate(tmp_path, text, *RACKS)["jobs"]] == [
        (1, "ring", True), (2, "switch", True), (3, "parameter-server", True)]


@BASELINES
def test_a_crash_stops_a_baseline_and_says_why(tmp_path, collective):
    done = triode("sim", saved(tmp_path, NO_POLICY), *sets(
        f"job.{collective=}", "job.stragglers.pattern=crash", "job.stragglers.at=150ms"))
    assert done.returncode == 1 and f"rank 3 crashed and a {collective} needs every" in done.stderr
