"""[[event]], and the stragglers that links make."""

import pytest
from command import report_of, triode
from scenarios import NARROW, job_of, saved, sets, simulate

ON_THE_WIRE = 4234 / 4096
STAR = """
iterations = 6
[topology]
rate = "10Gbps"
[[job]]
workers = 4
size = "5MB"
compute = "5ms"
"""
RACKS = ["topology.kind=leaf-spine", "topology.leaves=2", "topology.spines=1",
         "topology.hosts_per_leaf=2", "job.root=spine1"]
STEP_MS = 5 + 5e6 * ON_THE_WIRE * 8 / 10e6


def event(at, change, ends=("h3", "s1")):
    return f'[[event]]\nat = "{at}"\nfrom = "{ends[0]}"\nto = "{ends[1]}"\n{change}\n'


def restart(node):
    return f'[[event]]\nat = "7ms"\nnode = "{node}"\nrestart = true\n'


def slow_links(job):
    return {rank["rank"]: rank["slow_link"] for rank in job["ranks"] if rank["slow_link"]}


def test_a_link_falls_to_a_tenth_and_comes_back(tmp_path):
    text = STAR + event("40ms", 'rate = "10Gbps"') + event("10ms", 'rate = "1Gbps"')
    job = job_of(tmp_path, text, "job.compute=0s", "iterations=1", "job.size=50MB")
    assert job["iteration_ms"]["mean"] == pytest.approx(10 * (STEP_MS - 5) + 0.9 * 30, abs=0.6)


def test_heavy_loss_at_a_short_queue_leaves_no_long_timers_behind(tmp_path):
    uplink = ("leaf2", "spine1")
    text = STAR + event("50ms", 'rate = "1Gbps"', uplink)
    text += event("100ms", 'rate = "10Gbps"', uplink)
    job = job_of(tmp_path, text, *RACKS, "topology.delay=100us", "topology.queue=32KiB",
                 "job.compute=0s", "iterations=1", "job.size=150MB", "job.payload=lengths")
    assert job["iteration_ms"]["mean"] < 30 * (STEP_MS - 5) + 50 + 20


def test_a_job_uses_a_link_that_has_become_faster(tmp_path):
    text = STAR + '[[link]]\nfrom = "h3"\nto = "s1"\nrate = "1Gbps"\n'
    times = job_of(tmp_path, text + event("50ms", 'rate = "10Gbps"'))["each_iteration_ms"]
    assert times[0] > 45 and times[-1] == pytest.approx(STEP_MS, rel=0.05)


def test_a_job_fills_a_link_that_has_become_longer(tmp_path):
    times = job_of(tmp_path, STAR + event("10ms", 'delay = "1ms"'), "topology.queue=64KiB")
    assert times["each_iteration_ms"][-1] == pytest.approx(STEP_MS + 2, rel=0.02)


@pytest.mark.parametrize("policy, kept", [("wait", True), ("adaptive", False)])
def test_a_job_outlives_a_link_that_is_down_for_a_while(tmp_path, policy, kept):
    text = STAR + event("7ms", "up = false") + event("37ms", "up = true")
    report = simulate(tmp_path, text, f"job.policy={policy}")
    job, = report["jobs"]
    assert job["verified"] and (job["contribution"] == 1) == kept
    assert report["switches"][0]["dropped"]["link_down"] > 0
    assert slow_links(job) == {2: {"from": "h3", "to": "s1", "cause": "down"}}


def test_a_link_that_comes_up_does_not_wait_for_the_frames_that_it_lost(tmp_path):
    text = STAR + event("6ms", 'delay = "900ms"') + event("6.1ms", "up = false")
    job = job_of(tmp_path, text + event("6.2ms", 'up = true\ndelay = "1us"'))
    assert job["each_iteration_ms"][0] < STEP_MS + 1


def test_a_window_that_is_lost_on_a_slow_link_brings_no_storm_of_requests(tmp_path):
    text = STAR + event("0s", 'rate = "100Mbps"\nloss = 1') + event("1ms", "loss = 0")
    job = job_of(tmp_path, text, "job.congestion=none", "job.compute=0s", "job.size=1MB",
                 "iterations=1")
    assert job["iteration_ms"]["mean"] < 3 * 1e6 * ON_THE_WIRE * 8 / 1e5


@pytest.mark.parametrize("timing", ["fast", "chip"])
def test_a_partial_that_restarts_only_slows_its_job(tmp_path, timing):
    report = report_of(triode("sim", "--json", "--timing", timing,
                              saved(tmp_path, STAR + restart("leaf2")), *sets(*RACKS)))
    summed = {each["name"]: each["partials"][0]["summed"] for each in report["switches"]
              if each["partials"]}
    assert report["jobs"][0]["verified"] and 0 < summed["leaf2"] < summed["leaf1"]
    assert report["jobs"][0]["iteration_ms"]["mean"] < 1.1 * STEP_MS


def test_a_root_that_restarts_ends_its_job_with_the_cause(tmp_path):
    assert "restarted" in triode("sim", saved(tmp_path, STAR + restart("s1"))).stderr


def test_a_users_program_restarts_with_empty_counters(tmp_path):
    keys = ["app.1.options.ecn=true", "topology.options.threshold=600"]
    before, after = (simulate(tmp_path, NARROW + more, *keys)["switches"][0]["counters"]
                     for more in ["", restart("s1")])
    assert before["marked"] > 0 and after == before | {"marked": 0}


@pytest.mark.parametrize("change, cause", [
    ('rate = "1Gbps"', "congestion"), ('loss = "2%"', "loss"), ('delay = "1ms"', "delay")])
def test_the_report_tells_a_late_start_from_slow_packets(tmp_path, change, cause):
    text = STAR + 'stragglers = { pattern = "periodic", rank = 0, pause = "50ms" }\n'
    job = job_of(tmp_path, text + event("1ms", change))
    assert [rank["late_starts"] for rank in job["ranks"]] == [1, 0, 0, 0]
    (rank, link), = slow_links(job).items()
    assert (rank, {link["from"], link["to"]}, link["cause"]) == (2, {"h3", "s1"}, cause)


def test_a_whole_rack_is_behind_its_slow_uplink(tmp_path):
    text = STAR + event("1ms", 'rate = "1Gbps"', ("leaf2", "spine1"))
    assert slow_links(job_of(tmp_path, text, *RACKS)).keys() == {2, 3}
    assert "the packets of ranks 2, 3 came slowly, through the link from leaf2 to spine1" in triode(
        "sim", tmp_path / "scenario.toml", *sets(*RACKS)).stdout


def test_loss_on_every_link_singles_out_no_rank(tmp_path):
    assert not slow_links(job_of(tmp_path, STAR, "topology.loss=1%"))


def test_analyze_tells_them_apart_too(tmp_path):
    text = STAR + 'stragglers = { pattern = "periodic", rank = 0, pause = "50ms" }\n'
    path = saved(tmp_path, text + event("1ms", 'rate = "1Gbps"'))
    triode("sim", path, "--capture", tmp_path / "run.pcapng", *sets("job.size=2MB", "iterations=3"))
    ranks = report_of(triode("analyze", "--json", tmp_path / "run.pcapng"))["jobs"][0]["ranks"]
    assert [rank["late_starts"] for rank in ranks] == [1, 0, 0, 0]
    assert [rank["slow_link"] for rank in ranks] == [
        None, None, {"from": "10.0.0.3", "to": "10.0.0.254"}, None]


def test_an_event_after_the_end_is_warned_of(tmp_path):
    assert "before 1 of its events" in simulate(tmp_path, STAR + event("1h", "loss = 1"))[
        "warnings"][0]


@pytest.mark.parametrize("text, message", [
    (event("1ms", "loss = 1", ("h1", "h2")), "no link joins 'h1' and 'h2'"),
    (event("1ms", ""), "changes nothing"),
    (event("1ms", 'rate = "fast"'), "rate"),
    (event("1ms", 'jitter = "1s"'), "needs at least that much `delay`"),
    (event("-1ms", "up = false"), "at"),
    (restart("h1"), "only a switch"),
    (restart("s1").replace("true", "false"), "give true"),
    (restart("s1") + 'rate = "1Gbps"', "rate: unknown key")])
def test_a_bad_event_is_refused(tmp_path, text, message):
    refused = triode("sim", saved(tmp_path, STAR + text))
    assert refused.returncode == 2 and message in refused.stderr
