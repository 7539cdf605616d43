"""Patterns of straggling, traces, and policies of one's own, in simulation."""

import json
import shutil

import pytest
from command import BUILD, ROOT, triode
from scenarios import NO_POLICY, SLOW_WORKER, SMALL, job_of, saved, sets, simulate

PROBE = BUILD / "tests" / "probe_policy.so"
FASTEST_K = BUILD / "examples" / "fastest_k.so"
SPREAD = BUILD / "examples" / "spread_timeout.so"
PERIODIC = SMALL + '[job.stragglers]\npattern = "periodic"\npause = "150ms"\nevery = 5\n'


def pauses_of(job):
    return {(rank["rank"], pause["step"]): pause["ms"]
            for rank in job["ranks"] for pause in rank["pauses"]}


def test_under_wait_each_step_takes_its_longest_pause(tmp_path):
    job = job_of(tmp_path, SLOW_WORKER, "job.policy=wait", "iterations=100")
    pauses = pauses_of(job)
    assert len(pauses) > 20 and job["contribution"] == 1
    for step, time in enumerate(job["each_iteration_ms"]):
        longest = max(pauses.get((rank, step), 0) for rank in range(4))
        assert time == pytest.approx(100 + longest, abs=0.02)


@pytest.mark.parametrize("policy", ["timer", "adaptive"])
def test_every_policy_meets_the_same_pauses_but_for_steps_sat_out(tmp_path, policy):
    waited = pauses_of(job_of(tmp_path, SLOW_WORKER, "job.policy=wait", "iterations=200"))
    job = job_of(tmp_path, SLOW_WORKER, f"job.policy={policy}", "iterations=200")
    assert pauses_of(job).items() < waited.items()
    assert all(step in job["ranks"][rank]["left_out"]
               for rank, step in waited.keys() - pauses_of(job).keys())


@pytest.mark.parametrize("timeout", [1, 10, 40])
def test_a_straggler_is_found_in_one_to_two_time_outs(tmp_path, timeout):
    job = job_of(tmp_path, PERIODIC, f"job.timeout={timeout}ms", "iterations=50")
    found = job["detection_ms"]
    assert found["count"] == 10 and job["stragglers"] == [3]
    assert timeout <= found["min"] <= found["mean"] <= found["max"] <= 2 * timeout
    first_steps = job["each_iteration_ms"][1::5]
    assert sum(first_steps) / 10 - 100 == pytest.approx(found["mean"], abs=0.02)


def test_a_steadily_slow_rank_is_waited_for_or_shut_out_with_a_warning(tmp_path):
    slow = ["job.stragglers.pattern=slow-rank", "job.stragglers.rank=1",
            "job.stragglers.factor=1.5"]
    waited = job_of(tmp_path, SMALL, *slow, "job.policy=wait")
    assert waited["iteration_ms"]["p50"] == pytest.approx(150, abs=0.01)
    done = triode("sim", "--json", saved(tmp_path, SMALL), *sets(*slow))
    report = json.loads(done.stdout)
    assert [rank["contribution"] for rank in report["jobs"][0]["ranks"]] == [1, 0, 1, 1]
    assert "rank 1 is nearly shut out" in report["warnings"][0]
    assert report["warnings"][0] in done.stderr


CRASH = SMALL + '[[job.stragglers]]\npattern = "crash"\nrank = 2\nat = "450ms"\n'


def test_the_rest_go_on_after_a_crash(tmp_path):
    job = job_of(tmp_path, CRASH)
    assert [(rank["crashed"], rank["contribution"]) for rank in job["ranks"]] == [
        (False, 1), (False, 1), (True, 0.4), (False, 1)]


@pytest.mark.parametrize("text, policy, why", [
    (CRASH, "wait", "rank 2 crashed and `wait` waits for every rank"),
    (CRASH + '[[job.stragglers]]\npattern = "crash"\nrank = 0\nat = "0s"\n', "adaptive",
     "ranks 0, 2 crashed and the rest are short of the `quorum` of 3")])
def test_a_run_that_can_never_end_stops_and_says_why(tmp_path, text, policy, why):
    done = triode("sim", "--json", saved(tmp_path, text), f"--set=job.policy={policy}")
    assert done.returncode == 1 and "can never end" in done.stderr and why in done.stderr
    assert not json.loads(done.stdout)["jobs"][0]["verified"]


TRACED = """
iterations = 4
[[job]]
workers = 2
size = 4
policy = "wait"
stragglers = { pattern = "trace", path = "steps.csv" }
"""
CLEAN = "step,rank,compute_ms\n0,0,10.5\n0,1,20\n1,0,1250.25\n1,1,20\n2,0,\n2,1,5\n"


@pytest.mark.parametrize("text", [
    CLEAN,
    "\ufeff" + CLEAN.replace("\n", "\r\n") + ",,\r\n,,\r\n",
    CLEAN.replace("\n", "\r"),
    CLEAN.replace("2,0,", "2,0,NA"),
    CLEAN.replace(",", "\t"),
    "sep=;\n" + CLEAN.replace(",", ";").replace(".", ",").replace("1250", "1.250"),
    'Measured times,,\n,,\n"Step"," Rank ",Compute (ms),"Note, if any"\n'
    '2,1,5,"said ""odd""\nthen"\n'
    '0.0,0,"10,5",\n0,1,2.0E+01,\n1,0,"1,250.25",\n1,1, 20 ,\n',
    "rank,compute_s,step\n0,0.0105,7\n1,0.02,7\n0,1.25025,8\n1,0.02,8\n1,0.005,9"])
def test_a_trace_reads_alike_however_it_was_saved(tmp_path, text):
    (tmp_path / "steps.csv").write_bytes(text.encode())
    # The missing time is the median, and the trace starts again.
    assert job_of(tmp_path, TRACED)["each_iteration_ms"] == pytest.approx(
        [20, 1250.25, 20, 20], abs=0.005)


@pytest.mark.parametrize("column, times, encoding", [
    ("compute_\u00b5s", "900;1250", "utf-8"), ("compute_\u03bcs", "900;1\u202f250", "utf-8"),
    ("Compute (\u00b5s)", "900;1'250", "cp1252"), ("compute_ms", "0,900;1,250", "utf-8"),
    ("compute_ms", "0.9;1.250", "utf-8"), ("compute_ns", "900;1.250.000", "utf-8"),
    ("compute_ns", "900;1,250,000", "utf-8")])
def test_a_traces_units_and_marks(tmp_path, column, times, encoding):
    rows = "".join(f"0;{rank};{time}\n" for rank, time in enumerate(times.split(";")))
    (tmp_path / "steps.csv").write_text(f"step;rank;{column}\n{rows}", encoding=encoding)
    assert job_of(tmp_path, TRACED)["each_iteration_ms"] == pytest.approx([1.25] * 4, abs=0.005)


@pytest.mark.parametrize("text, words", [
    ("", "no header with a column `rank`"),
    ("step,rank,time\n0,0,1", "no column `compute_ms`"),
    (CLEAN + "3,0,fast", "steps.csv:8: compute_ms: give a number, not 'fast'"),
    (CLEAN + "3,0,-1", "steps.csv:8: a time is from 0"),
    (CLEAN + "3,0,inf", "give a number"),
    ("step;rank;compute_ms\n0;0;1.250\n0;1;20,5", "'1.250' could have thousands"),
    (CLEAN + "3,0,1,5", "more cells than the header"),
    (CLEAN + '3,0,"1,250"', "thousands or a decimal comma"),
    ("step;rank;compute_us\n0;0;980\n0;1;1.250", "steps.csv:3: '1.250' could have thousands"),
    ("step;rank;compute_us\n0;0;980\n0;1;1,250", "steps.csv:3: '1,250' could have thousands"),
    ("step\trank\tcompute_us\n0\t0\t1.125\n0\t1\t1.251", "'1.125' could have thousands"),
    ("step,rank,compute_us\n0,0,980\n0,1,1.250", "'1.250' could have thousands"),
    ("step;rank;compute_ms\n1.000;0;1,5\n1.000;1;2", "'1.000' could have thousands"),
    (CLEAN + '3,0,"1,2.5"', "give a number"),
    (CLEAN + "3,0,1 2", "give a number"),
    ("step,rank,compute_?s\n0,0,1", "among step, rank, compute_?s"),
    ("step,rank,compute_\xef\xbf\xbds\n0,0,1", "no column `compute_ms`"),
    ("step,rank,compute_ms\n0,0,1\n0,1,\n1,0,2\n1,1,NA", "rank 1 has no time in any step"),
    (CLEAN + '3,0,"1', "never closed"),
    (CLEAN + "2,1,6", "step 2 has a row for rank 1 already"),
    (CLEAN + "2,2,6", "the trace has 3 ranks, and the job 2 workers"),
    ("step,rank,compute_ms\n0,1,1\n0,2,1", "number them from 0"),
    ("job,step,rank,compute_ms\n1,0,0,1\n2,0,0,1", "more than one job"),
    ("version,step,rank,compute_ms\n2,0,0,1", "upgrade"),
    (CLEAN.encode("utf-16").decode("latin-1"), "save the file as UTF-8")])
def test_a_bad_trace_is_refused(tmp_path, text, words):
    (tmp_path / "steps.csv").write_bytes(text.encode("latin-1"))
    done = triode("sim", saved(tmp_path, TRACED))
    assert done.returncode == 2 and words in done.stderr


def test_a_policy_builds_and_is_found_beside_its_scenario(tmp_path):
    assert triode("build", ROOT / "examples" / "fastest_k.cpp", cwd=tmp_path).returncode == 0
    job = job_of(tmp_path, NO_POLICY + 'policy = "./fastest_k.so"\njitter = "5ms"\n')
    assert job["policy"] == "./fastest_k.so" and job["contribution"] == 0.75


@pytest.mark.parametrize("k", [2, 3, 4])
def test_fastest_k_keeps_k_and_waits_for_no_time_out(tmp_path, k):
    job = job_of(tmp_path, PERIODIC, f"job.policy={FASTEST_K}", f"job.options.k={k}",
                 "job.quorum=2")
    assert job["contribution"] == k / 4
    assert job["iteration_ms"]["p99"] == pytest.approx(250 if k == 4 else 100, abs=0.02)


def test_the_spread_sets_the_time_out(tmp_path):
    calm, rough, fixed = (
        job_of(tmp_path, SMALL, f"job.policy={policy}", f"job.jitter={jitter}", "iterations=200")
        for policy, jitter in [(SPREAD, "1ms"), (SPREAD, "30ms"), ("adaptive", "30ms")])
    assert calm["timeout_ms"] < 4 and 40 < rough["timeout_ms"] < 120
    assert calm["contribution"] == 1 and rough["contribution"] > 0.98 > 0.9 > fixed["contribution"]


def test_a_new_time_out_takes_effect(tmp_path):
    job = job_of(tmp_path, PERIODIC, f"job.policy={PROBE}", "job.options.does=double", "job.size=4",
                 "job.timeout=4ms", "job.stragglers.pause=50ms", "iterations=4",
                 "job.stragglers.every=2")
    assert job["timeout_ms"] > 8 and 4 <= job["each_iteration_ms"][1] - 100 <= 5.1
    assert job["each_iteration_ms"][2] - 100 >= 8


def test_a_policy_cannot_close_below_the_quorum(tmp_path):
    job = job_of(tmp_path, SMALL, f"job.policy={PROBE}", "job.options.does=rush")
    assert job["contribution"] == 0.75


def test_a_policy_that_throws_is_reported_and_harms_no_sum(tmp_path):
    done = triode("sim", "--json", saved(tmp_path, SMALL),
                  *sets(f"job.policy={PROBE}", "job.options.does=throw"))
    assert done.returncode == 1 and "policy failed: the program threw 'on purpose'" in done.stderr
    assert json.loads(done.stdout)["jobs"][0]["verified"]


@pytest.mark.parametrize("assignments, words", [
    ([f"job.policy={FASTEST_K}", "job.options.kk=3"],
     "job.options.kk: unknown key; did you mean 'k'?"),
    ([f"job.policy={FASTEST_K}", "job.options.k=1"], "job.options.k: give from the job's `quorum`"),
    ([f"job.policy={BUILD / 'examples' / 'census.so'}"], "holds no policy"),
    (["job.policy=./absent.so"], "absent.so"),
    (["job.policy=adaptiv"], "did you mean 'adaptive'?")])
def test_a_bad_policy_is_refused(tmp_path, assignments, words):
    done = triode("sim", saved(tmp_path, SMALL), *sets(*assignments))
    assert done.returncode == 2 and words in done.stderr


def test_a_policy_given_by_a_flag_counts_from_the_current_folder(tmp_path):
    shutil.copy(FASTEST_K, tmp_path / "mine.so")
    (tmp_path / "elsewhere").mkdir()
    scenario = saved(tmp_path / "elsewhere", SMALL)
    assert triode("sim", scenario, "--set=job.policy=./mine.so", cwd=tmp_path).returncode == 0


def test_what_has_no_effect_gets_a_warning(tmp_path):
    late = simulate(tmp_path, CRASH, "job.stragglers.at=1h", "job.model=vgg11")["warnings"]
    assert "`model` is idle" in late[0] and "finished before the time of its crash" in late[1]
    report = simulate(tmp_path, SLOW_WORKER, "job.options.k=3", "job.stragglers.pattern=none")
    assert [warning.endswith("idle") for warning in report["warnings"]] == [True, True]
