"""The policy `share` in scenarios. Expected times are worked out by hand, in micro-batches."""
import sys

import pytest

from command import ROOT, report_of, run, triode
from scenarios import job_of, saved, sets, simulate

SHARING = (ROOT / "examples" / "scenarios" / "sharing.toml").read_text()
CALM = SHARING[:SHARING.index("[job.stragglers]")].replace("= 200", "= 20")
MICRO_BATCH_MS = 100 / 8


def pattern(name, **keys):
    return CALM + f'[job.stragglers]\npattern = "{name}"\n' + "".join(
        f'{key} = "{value}"\n' for key, value in keys.items())


def speed_up(folder, text, *keys):
    shared = job_of(folder, text, *keys)
    assert shared["contribution"] == 1
    return job_of(folder, text, *keys, "job.policy=wait")["full_batch_ms"] / shared["full_batch_ms"]


def test_healthy_ranks_keep_their_own_work(tmp_path):
    job = job_of(tmp_path, CALM)
    assert job["iteration_ms"]["mean"] == pytest.approx(100, rel=0.001) and not job["stragglers"]
    assert [rank["work"] for rank in job["ranks"]] == [
        {"own_tickets": 160, "took": [], "gave": 0, "revocations": 0}] * 6


def test_a_slow_rank_is_not_given_the_last_ticket(tmp_path):
    job = job_of(tmp_path, pattern("slow-rank", factor=2))
    assert job["iteration_ms"]["p99"] == pytest.approx(9 * MICRO_BATCH_MS, rel=0.001)
    assert job["ranks"][5]["work"] == {"own_tickets": 80, "took": [], "gave": 80, "revocations": 0}
    assert job["stragglers"] == [5]


def test_pauses_cost_less_than_under_wait(tmp_path):
    assert speed_up(tmp_path, SHARING, "iterations=1000") >= 1.27


@pytest.mark.parametrize("name, gain", [("timeline-SE", 1.10), ("timeline-ST", 0.99)])
def test_real_traces(tmp_path, public_traces, name, gain):
    done = run(sys.executable, ROOT / "examples" / "timeline_to_csv.py",
               public_traces / f"{name}.json.gz")
    trace = saved(tmp_path, done.stdout, "trace.csv")
    ranks = len({line.split(",")[1] for line in done.stdout.splitlines()[1:]})
    text = pattern("trace", path=trace).replace("micro_batches = 8", "")
    assert speed_up(tmp_path, text, f"job.workers={ranks}", "iterations=45") >= gain


# Rank 1's micro-batches take 10, 40 and 40 ms, and its median is 40. Rank 0 takes the last of them.
@pytest.mark.parametrize("follows, step_ms", [("data", 30 + 40), ("rank", 10 + 40)])
def test_a_slow_micro_batch_follows_its_data_or_its_rank(tmp_path, follows, step_ms):
    rows = [f"0,{rank},{index},{time}" for rank, times in enumerate([[10, 10, 10], [10, 40, 40]])
            for index, time in enumerate(times)]
    trace = saved(tmp_path, "\n".join(["step,rank,micro_batch,compute_ms", *rows]), "trace.csv")
    job = job_of(tmp_path, pattern("trace", path=trace, follows=follows), "job.workers=2",
                 "job.micro_batches=3", "iterations=1", "job.options.patience=10")
    assert job["iteration_ms"]["mean"] == pytest.approx(step_ms, abs=0.1)
    [taken] = job["ranks"][0]["took"]
    assert (taken["owner"], taken["start_ms"]) == (1, pytest.approx(30, abs=0.1))


@pytest.mark.parametrize("keys", [[], ["job.payload=lengths"], ["job.values=int32"],
                                  ["topology.loss=2%"]])
def test_a_rank_that_comes_back_works_again(tmp_path, keys):
    text = pattern("crash", rank=0, at="250ms", back="500ms")
    job = job_of(tmp_path, text, "iterations=30", *keys)
    first = job["ranks"][0]
    assert not first["crashed"] and first["crash_ms"] == 250 and 1500 < first["back_ms"] < 2000
    assert job["each_iteration_ms"][5] == pytest.approx(10 * MICRO_BATCH_MS, rel=0.05)
    assert job["each_iteration_ms"][-1] == pytest.approx(8 * MICRO_BATCH_MS, rel=0.05)


def test_a_rank_that_comes_back_too_late_stays_down(tmp_path):
    done = triode("sim", "--json", saved(tmp_path, pattern("crash", at="1s", back="1min")))
    assert report_of(done)["jobs"][0]["ranks"][5]["crashed"] and "had finished" in done.stderr


def test_a_job_whose_ranks_are_all_down_at_once_is_lost(tmp_path):
    text = pattern("crash", rank=0, at="350ms", back="500ms")
    done = triode("sim", saved(tmp_path, text), *sets("job.workers=1"))
    assert done.returncode == 1 and "every rank crashed" in done.stderr


def test_a_rank_whose_draws_queue_behind_its_gradients_is_not_revoked(tmp_path):
    text = CALM + '\n[[link]]\nfrom = "h2"\nto = "s1"\nrate = "100Mbps"\n'
    job = job_of(tmp_path, text, "job.size=4MB", "iterations=4", "job.payload=lengths",
                 "job.congestion=none", "job.gap=0s")
    assert [rank["work"]["revocations"] for rank in job["ranks"]] == [0] * 6


def test_partials_sum_though_the_sealed_ranks_change(tmp_path):
    report = simulate(tmp_path, SHARING, "topology.kind=leaf-spine", "topology.leaves=3",
                      "topology.spines=1", "topology.hosts_per_leaf=2", "iterations=60")
    job, = report["jobs"]
    assert job["verified"] and job["exposed_ms"] < 15
    assert sum(rank["work"]["revocations"] for rank in job["ranks"]) > 5
    partials = [each["partials"][0] for each in report["switches"] if each["partials"]]
    assert partials and all(each["flushed"] == each["passed"] == 0 for each in partials)


def test_one_micro_batch_and_one_worker_are_enough(tmp_path):
    assert speed_up(tmp_path, SHARING, "job.micro_batches=1") > 0.9
    assert speed_up(tmp_path, SHARING, "job.workers=1") == pytest.approx(1, abs=0.001)


@pytest.mark.parametrize("key, cause", [
    ("job.micro_batches=65", "64"), ("job.options.patience=0.5", "patience"),
    ("job.stragglers.back=1ms", "later time")])
def test_bad_values_are_refused_by_name(tmp_path, key, cause):
    done = triode("sim", saved(tmp_path, pattern("crash", at="1s")), *sets(key))
    assert done.returncode == 2 and cause in done.stderr


def test_a_misspelt_option_is_named(tmp_path):
    done = triode("sim", saved(tmp_path, CALM), *sets("job.options.patiense=2"))
    assert "patiense" in done.stderr
