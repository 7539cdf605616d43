"""Congestion control and recovery from loss, in simulation."""

import json

import pytest
from command import ROOT, report_of, triode
from scenarios import job_of, links_of, saved, sets, simulate

ON_THE_WIRE = 4234 / 4096
RACKS = """
iterations = 2
[topology]
kind = "leaf-spine"
leaves = 2
spines = 1
hosts_per_leaf = 4
rate = "10Gbps"
"""
STAR = 'iterations = 2\n[topology]\nrate = "10Gbps"\n[[job]]\nworkers = 4\nsize = "2MB"\n'


def spread_job(size, more=""):
    return f'[[job]]\nworkers = 4\nplacement = "spread"\nsize = "{size}"\n{more}\n'


def dumbbell(jobs):
    text = 'iterations = 4\nplan = "racks"\n[topology]\nrate = "10Gbps"\n'
    text += "".join(f'[[node]]\nname = "{name}"\nkind = "switch"\n' for name in "AB")
    text += '[[link]]\nfrom = "A"\nto = "B"\nrate = "1Gbps"\n'
    for job in range(jobs):
        hosts = [f"j{job}w{rank}" for rank in range(4)]
        for host, side in zip(hosts, "AABB"):
            text += f'[[node]]\nname = "{host}"\nkind = "host"\n'
            text += f'[[link]]\nfrom = "{host}"\nto = "{side}"\n'
        text += f'[[job]]\nworkers = {hosts}\nsize = "4MB"\npayload = "lengths"\nroot = "A"\n'
    return text


def line_ms(size, gigabits):
    return size * ON_THE_WIRE * 8 / gigabits / 1e6


def use_and_fairness(report):
    times = [sum(job["each_iteration_ms"]) for job in report["jobs"]]
    rates = [1 / time for time in times]
    return (len(times) * line_ms(4 * 4e6, 1) / max(times),
            sum(rates) ** 2 / len(rates) / sum(rate ** 2 for rate in rates))


@pytest.mark.parametrize("jobs, keys", [
    (2, ["topology.queue=32KiB", "job.window=256"]),
    (8, ["topology.queue=32KiB"]),
    (4, ["job.window=4096", "job.1.window=16"]),
    (3, ["topology.queue=256KiB", "job.window=1024", "link.1.delay=500us"]),
    (4, ["topology.queue=256KiB", "job.window=1024", "topology.ecn_threshold=off"])])
def test_jobs_fill_a_bottleneck_and_share_it_fairly(tmp_path, jobs, keys):
    report = simulate(tmp_path, dumbbell(jobs), *keys)
    use, fairness = use_and_fairness(report)
    assert 0.85 <= use <= 1 and fairness >= 0.95
    assert (links_of(report, "marks")["B", "A"] > 0) == ("topology.ecn_threshold=off" not in keys)


def test_fixed_windows_that_overflow_a_queue_still_end(tmp_path):
    report = simulate(tmp_path, dumbbell(2), "topology.queue=64KiB", "job.window=256",
                      "job.congestion=none")
    assert use_and_fairness(report)[0] > 0.2 and report["marks"] == 0
    assert 'remove congestion = "none"' in report["warnings"][0]


def test_marks_keep_a_long_queue_short(tmp_path):
    fixed, responsive = (links_of(simulate(tmp_path, dumbbell(2), "job.window=512",
                                           f"job.congestion={kind}"), "peak_queue_bytes")["B", "A"]
                         for kind in ["none", "ecn"])
    assert fixed > 4e6 and responsive < 1e6


def test_a_mark_on_the_way_down_slows_every_worker(tmp_path):
    """The traffic meets only the results for one worker."""
    text = STAR + '[[traffic]]\nfrom = "h5"\nto = "h1"\nrate = "5Gbps"\n'
    report = simulate(tmp_path, text, "topology.hosts=5", "job.size=16MB")
    assert [link for link, marks in links_of(report, "marks").items() if marks] == [("s1", "h1")]
    assert links_of(report, "peak_queue_bytes")["s1", "h1"] < 2e6
    assert report["jobs"][0]["iteration_ms"]["mean"] == pytest.approx(line_ms(16e6, 5), rel=0.1)


def test_a_slow_aggregator_marks(tmp_path):
    text = STAR + '[[job]]\nworkers = 4\nsize = "2MB"\n'
    report = simulate(tmp_path, text, "topology.aggregation_rate=10Gbps")
    queue = report["switches"][0]["aggregation_queue"]
    assert queue["marks"] == report["marks"] > 0 and queue["peak_queue_bytes"] < 2e6
    assert max(job["iteration_ms"]["mean"] for job in report["jobs"]) < 1.1 * 8 * line_ms(2e6, 10)


@pytest.mark.parametrize("delay_ms", [0.001, 1, 50])
def test_a_job_alone_has_its_whole_link_at_any_delay(tmp_path, delay_ms):
    job = job_of(tmp_path, STAR, "topology.rate=1Gbps", f"topology.delay={delay_ms}ms",
                 "topology.queue=32KiB", "job.size=16MB")
    assert job["each_iteration_ms"][1] == pytest.approx(line_ms(16e6, 1) + 2 * delay_ms, rel=0.01)


def test_the_window_grows_past_the_usual_limit_on_a_long_fast_path(tmp_path):
    job = job_of(tmp_path, STAR, "topology.delay=10ms", "job.size=64MB", "job.workers=2")
    assert job["each_iteration_ms"][1] == pytest.approx(line_ms(64e6, 10) + 20, rel=0.01)


def test_a_burst_of_many_workers_is_no_congestion(tmp_path):
    report = simulate(tmp_path, RACKS + '[[job]]\nworkers = 64\nsize = "1MB"\nroot = "leaf1"',
                      "topology.hosts_per_leaf=32", "job.partials=[]")
    assert report["jobs"][0]["iteration_ms"]["mean"] < 1.02 * 32 * line_ms(1e6, 10)


def test_jobs_that_take_turns_each_have_the_whole_link(tmp_path):
    report = simulate(tmp_path, RACKS + spread_job("8MB") + spread_job("8MB", 'start = "1s"'))
    for job in report["jobs"]:
        assert job["iteration_ms"]["mean"] == pytest.approx(line_ms(8e6, 10), rel=0.01)


def test_a_small_job_is_quick_beside_a_large_one(tmp_path):
    small, _ = simulate(tmp_path, RACKS + spread_job("100kB", "iterations = 50")
                        + spread_job("98MB", "iterations = 1"))["jobs"]
    assert max(small["each_iteration_ms"]) < 1


def test_a_saved_plan_suits_other_sizes(tmp_path):
    path = saved(tmp_path, RACKS + spread_job("100kB") + spread_job("98MB", 'start = "1s"'))
    report_of(triode("plan", "--json", path, "-o", tmp_path / "plan.json"))
    report = report_of(triode("sim", "--json", path, "--plan", tmp_path / "plan.json",
                              *sets("job.1.size=8MB", "job.2.size=4")))
    assert report["jobs"][0]["iteration_ms"]["mean"] == pytest.approx(line_ms(8e6, 10), rel=0.01)


def test_the_planner_foresees_that_a_small_job_ends_first(tmp_path):
    path = saved(tmp_path, RACKS + spread_job("2MB") + spread_job("8MB"))
    small, large = report_of(triode("plan", "--json", "--simulate", path))["jobs"]
    assert small["predicted_ms"] == pytest.approx(2 * line_ms(2e6, 10), rel=0.05)
    for job in (small, large):
        assert job["predicted_ms"] == pytest.approx(job["simulated_ms"], rel=0.1)


@pytest.mark.parametrize("loss, slowdown", [(0.001, 1.15), (0.01, 1.5)])
def test_only_the_worker_whose_packet_was_lost_sends_it_again(tmp_path, loss, slowdown):
    report = simulate(tmp_path, STAR, "job.workers=48", "job.size=16MB", "iterations=1",
                      f"topology.loss={loss}")
    job, = report["jobs"]
    assert job["iteration_ms"]["mean"] <= slowdown * line_ms(16e6, 10)
    lost = links_of(report, "lost")
    assert all(rank["resends"] <= lost[rank["host"], "s1"] for rank in job["ranks"])
    assert sum(rank["resends"] for rank in job["ranks"]) > 0


def test_rack_mates_do_not_resend_for_each_other(tmp_path):
    text = RACKS + '[[job]]\nworkers = 8\nsize = "4MB"\n[[link]]\nfrom = "h8"\nto = "leaf2"\n'
    ranks = job_of(tmp_path, text, "link.loss=2%")["ranks"]
    assert [rank["rank"] for rank in ranks if rank["resends"]] == [7]


def test_a_loss_at_a_tensors_end_costs_a_few_round_trips(tmp_path):
    times = job_of(tmp_path, STAR, "job.size=4096", "iterations=300", "topology.loss=0.5%",
                   "topology.delay=10us")["each_iteration_ms"]
    round_trip = min(times)
    assert 2 * round_trip < max(times) < 12 * round_trip


@pytest.mark.parametrize("memory, loss", [("256KiB", 0.001), ("16KiB", 0.02)])
def test_a_slow_worker_keeps_up_however_short_the_history(tmp_path, memory, loss):
    text = RACKS + spread_job("1MB", 'compute = "100ms"\npolicy = "adaptive"\n'
                              'stragglers = { pattern = "slow-worker", probability = 0.3 }')
    for seed in range(4):
        job = job_of(tmp_path, text, f"{seed=}", "iterations=10", f"topology.{loss=}",
                     f"topology.switch_memory={memory}")
        assert job["contribution"] < 1


def test_a_dead_worker_holds_a_short_history_up_only_once(tmp_path):
    text = STAR + 'policy = "adaptive"\nstragglers = { pattern = "crash", at = "1ms" }'
    times = job_of(tmp_path, text, "job.memory=256KiB", "iterations=4")["each_iteration_ms"]
    assert 100 < times[0] < 130 and max(times[1:]) < 2


def test_with_a_long_history_a_second_dead_worker_costs_no_more_than_the_first(tmp_path):
    crash = '[[job.stragglers]]\npattern = "crash"\nrank = {}\nat = "{}"\n'
    text = STAR + 'policy = "adaptive"\n' + crash.format(0, "1ms") + crash.format(1, "500ms")
    times = job_of(tmp_path, text, "job.workers=5", "job.payload=lengths", "job.compute=2ms",
                   "job.window=64", "iterations=200")["each_iteration_ms"]
    assert sum(time > 10 for time in times) == 2 and max(times) < 25


def test_the_report_has_rates_windows_and_queues_over_time(tmp_path):
    report = report_of(triode("sim", "--json", ROOT / "examples/scenarios/shared-link.toml"))
    for job in report["jobs"]:
        assert sum(job["result_bytes"]["values"]) == job["bytes"]
        assert 0 < max(job["window_bytes"]["values"]) <= job["window"] * 4096
    assert report["jobs"][1]["result_bytes"]["start_ms"] == pytest.approx(20, abs=0.5)
    busiest = max(report["links"], key=lambda link: link["marks"])
    assert max(busiest["queue_bytes"]["values"]) == busiest["peak_queue_bytes"]
    pytest.importorskip("matplotlib")
    (tmp_path / "run.json").write_text(json.dumps(report))
    report_of(triode("plot", "--json", tmp_path / "run.json", "-o", tmp_path / "run.svg"))
    assert "window (blocks)" in (tmp_path / "run-network.svg").read_text()
