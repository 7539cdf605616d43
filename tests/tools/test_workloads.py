"""Buckets, micro-batches, presets, real traces, and the time per full batch."""
import csv
import shutil
import sys

import pytest
from command import ROOT, report_of, run, triode
from scenarios import SLOW_WORKER, job_of, rows_of, saved, sets, simulate

# A megabyte takes 8 ms, and a little more with its headers.
BUCKETS = """
iterations = 4
[topology]
rate = "1Gbps"
[[job]]
workers = 3
compute = "100ms"
buckets = [{ size = "4MB", ready = "40ms" }, { size = "1MB", ready = "100%" }]
"""
MS_PER_MB = 8 * 1.025


def step_of(job):
    return job["iteration_ms"]["mean"]


def test_a_full_batch_costs_what_was_left_out(tmp_path):
    job = job_of(tmp_path, SLOW_WORKER)
    assert job["contribution"] < 0.95
    assert job["full_batch_ms"] == pytest.approx(step_of(job) / job["contribution"], abs=0.02)
    assert f"{job['full_batch_ms']} ms" in triode("sim", tmp_path / "scenario.toml").stdout
    report_of(triode("sweep", "--json", tmp_path / "scenario.toml", "-o", tmp_path / "out"))
    row, = rows_of(tmp_path / "out" / "summary.csv")
    assert float(row["full_batch_ms"]) == job["full_batch_ms"]


@pytest.mark.parametrize("collective, cost", [("switch", 1), ("ring", 4 / 3)])
@pytest.mark.parametrize("micro_batches, first_is_ready", [(1, 40), (4, 85)])
def test_only_what_compute_does_not_hide_lengthens_a_step(
        tmp_path, collective, cost, micro_batches, first_is_ready):
    job = job_of(tmp_path, BUCKETS, f"job.{collective=}", f"job.{micro_batches=}")
    expected = max(first_is_ready + 4 * cost * MS_PER_MB, 100) + cost * MS_PER_MB
    assert step_of(job) == pytest.approx(expected, abs=0.7)
    assert job["exposed_ms"] == pytest.approx(step_of(job) - 100, abs=0.01)


def test_a_pause_delays_the_buckets_after_it(tmp_path):
    steady = job_of(tmp_path, BUCKETS)
    paused = job_of(tmp_path, BUCKETS, "job.stragglers.pattern=periodic",
                    "job.stragglers.pause=300ms")
    longer = [one - other for one, other in zip(paused["each_iteration_ms"],
                                                steady["each_iteration_ms"])]
    assert longer == pytest.approx([0, 300, 0, 0], abs=0.1)


@pytest.mark.parametrize("policy", ["timer", "adaptive"])
def test_the_sums_of_buckets_are_right_with_stragglers_and_loss(tmp_path, policy):
    job = job_of(tmp_path, BUCKETS, f"job.{policy=}", "job.size=100kB", "topology.loss=1%",
                 "iterations=30", "job.stragglers.pattern=slow-worker",
                 "job.stragglers.probability=0.2")
    assert job["payload"] == "values" and 0.67 < job["contribution"] < 1


@pytest.mark.parametrize("model, parameters", [
    ("gpt2", 124_439_808), ("bert-large", 335_141_888), ("llama-7b", 6_738_415_616)])
def test_a_preset_has_its_published_number_of_parameters(tmp_path, model, parameters):
    job = job_of(tmp_path, f'iterations = 1\ngrain = "auto"\n[[job]]\nworkers = 2\n{model=}\n')
    assert job["bytes"] == 4 * parameters and job["buckets"] > 10


def test_a_stored_workload_opens_and_a_sweep_keeps_a_copy(tmp_path):
    shutil.copy(ROOT / "tests" / "formats" / "workload-v1.toml", tmp_path)
    text = BUCKETS[:BUCKETS.index("compute")] + 'workload = "workload-v1.toml"\n'
    job = job_of(tmp_path, text)
    assert job["bytes"] == 1_254_000
    assert step_of(job) == pytest.approx(100 + 1.25 * MS_PER_MB, abs=0.3)
    report_of(triode("sweep", "--json", tmp_path / "scenario.toml", "-o", tmp_path / "out"))
    (tmp_path / "workload-v1.toml").unlink()
    stored, = (tmp_path / "out" / "runs").glob("*.toml")
    assert report_of(triode("sim", "--json", stored))["jobs"] == [job]


@pytest.mark.parametrize("old, new, message", [
    ('"40ms"', '"140ms"', "no more than `compute`"),
    ('"100%"', '"10%"', "in the order of their times"),
    ('size = "4MB", ', "", "size"),
    ('ready = "40ms"', 'redy = "40ms"', "did you mean 'ready'"),
    ("workers = 3", 'workers = 3\nworkload = "absent.toml"', "absent.toml"),
    ("workers = 3", 'workers = 3\ncollective = "rign"', "did you mean 'ring'"),
    ("workers = 3", "workers = 3\nmicro_batches = 0", "micro_batches")])
def test_a_mistake_in_a_workload_is_named(tmp_path, old, new, message):
    done = triode("sim", saved(tmp_path, BUCKETS.replace(old, new)))
    assert done.returncode == 2 and message in done.stderr


def test_a_trace_adds_up_its_micro_batches_and_only_the_last_overlaps(tmp_path):
    saved(tmp_path, "step,rank,micro_batch,compute_ms\n" + "".join(
        f"0,{rank},{number},{time}\n"
        for rank in range(3) for number, time in [(1, 10), (0, 90 + 50 * rank)]), "t.csv")
    job = job_of(tmp_path, BUCKETS, "job.stragglers.pattern=trace",
                 f"job.stragglers.path={tmp_path / 't.csv'}", "iterations=1")
    assert job["micro_batches"] == 2
    assert step_of(job) == pytest.approx(190 + 0.4 * 10 + 5 * MS_PER_MB, abs=0.5)
    done = triode("sim", tmp_path / "scenario.toml", *sets(
        "job.stragglers.pattern=trace", f"job.stragglers.path={tmp_path / 't.csv'}",
        "job.micro_batches=3"))
    assert done.returncode == 2 and "trace has 2" in done.stderr


def test_each_rank_and_step_has_its_own_micro_batches(tmp_path):
    rows = "0,0,0,10\n0,0,1,10\n0,0,2,10\n0,1,0,25\n1,0,3,10\n1,0,4,10\n1,1,7,5\n"
    trace = saved(tmp_path, "step,rank,micro_batch,compute_ms\n" + rows, "t.csv")
    job = job_of(tmp_path, 'iterations = 2\n[[job]]\nworkers = 2\nsize = 4\n',
                 "job.stragglers.pattern=trace", f"job.stragglers.path={trace}")
    assert job["each_iteration_ms"] == pytest.approx([30, 20], abs=0.1)


@pytest.mark.parametrize("name", ["timeline-SE.json.gz", "timeline-ST.json.gz"])
def test_waiting_on_a_real_timeline_costs_its_slowest_ranks(public_traces, tmp_path, name):
    with open(public_traces / "MANIFEST.tsv") as file:
        known, = (row for row in csv.DictReader(file, delimiter="\t") if row["file"] == name)
    trace = saved(tmp_path, run(sys.executable, ROOT / "examples" / "timeline_to_csv.py",
                                public_traces / name).stdout, "t.csv")
    job, = simulate(tmp_path, '[[job]]\nsize = "4kB"\n', f"job.workers={known['ranks']}",
                    f"iterations={known['steps']}", "job.stragglers.pattern=trace",
                    f"job.stragglers.path={trace}")["jobs"]
    assert job["micro_batches"] == int(known["micro_batches"])
    assert step_of(job) == pytest.approx(float(known["slowest_rank_ms"]), abs=0.1)
