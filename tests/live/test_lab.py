"""Scenarios in namespaces. Nothing here depends on how fast the machine is."""

import json
import os
import signal
import tempfile
from pathlib import Path

import pytest
from command import BUILD, TRIODE, eventually, report_of, run, triode
from processes import UNPRIVILEGED, children_of, is_running, machine
from scenarios import SMALL, job_of, links_of, rows_of, saved, sets, simulate
from testbed import Process

RACKS = """
iterations = 6

[topology]
kind = "leaf-spine"
leaves = 2
spines = 2
hosts_per_leaf = 3
rate = "1Gbps"

[[job]]
workers = ["h1", "h2", "h4", "h5"]
size = "200kB"
compute = "50ms"
window = 16
policy = "adaptive"
timeout = "100ms"
stragglers = { pattern = "periodic", rank = 1, pause = "700ms" }
"""


def live(folder, text, *words):
    return report_of(triode("lab", "run", "--json", saved(folder, text), *words))


def test_a_live_run_gives_the_report_that_a_simulation_does(namespaces, tmp_path):
    before = machine()
    report = live(tmp_path, RACKS)
    simulated = simulate(tmp_path, RACKS)
    assert report["live"] and not simulated["live"] and machine() == before
    job, = report["jobs"]
    assert report.keys() == simulated.keys() and job.keys() == simulated["jobs"][0].keys()
    assert job["verified"] and 1 in job["stragglers"] and 1 in job["ranks"][1]["left_out"]
    assert (job["root"], job["partials"]) == ("spine1", ["leaf1", "leaf2"])
    for box in report["switches"]:
        if box["name"].startswith("leaf"):
            assert box["partials"][0]["summed"] > box["partials"][0]["parts"] > 0
    frames = links_of(report)
    assert frames["spine1", "leaf2"] < 0.6 * (frames["leaf2", "h4"] + frames["leaf2", "h5"])


def test_a_server_a_policy_loss_and_traffic_all_run_live(namespaces, tmp_path):
    text = RACKS + '[[traffic]]\nfrom = "h3"\nto = "h1"\nrate = "5Mbps"\n'
    report = live(tmp_path, text, *sets("job.server=h6", "job.root=h6", "topology.loss=1%",
                                        f"job.policy={BUILD / 'examples' / 'fastest_k.so'}"))
    job, = report["jobs"]
    assert job["verified"] and job["root"] == "h6" and job["contribution"] < 1
    assert report["lost_frames"] > 0 and report["traffic"][0]["received"] > 0


@pytest.mark.parametrize("collective", ["ring", "parameter-server"])
def test_a_baseline_runs_live_with_buckets_and_loss(namespaces, tmp_path, collective):
    text = RACKS + 'buckets = [{ size = "50kB", ready = "10ms" }, { size = "4kB" }]\n'
    report = live(tmp_path, text, *sets(f"job.{collective=}", "topology.loss=1%", "iterations=3"))
    job, = report["jobs"]
    assert job["verified"] and job["buckets"] == 2 and report["lost_frames"] > 0
    assert job["each_iteration_ms"][1] > 700


def test_a_crash_kills_the_worker(namespaces, tmp_path):
    crash = sets("job.stragglers.pattern=crash", "job.stragglers.at=150ms")
    job, = live(tmp_path, SMALL, *crash)["jobs"]
    assert job["verified"] and [rank["crashed"] for rank in job["ranks"]] == [False] * 3 + [True]
    stuck = triode("lab", "run", tmp_path / "scenario.toml", *crash,
                   *sets("job.policy=wait", "job.deadline=2s"))
    assert stuck.returncode == 1 and "can never end, as rank 3 crashed" in stuck.stderr


@pytest.mark.parametrize("policy, source", [("wait", "measured"), ("adaptive", "estimated")])
def test_a_capture_becomes_a_trace_for_the_simulator(namespaces, tmp_path, policy, source):
    live(tmp_path, RACKS, "--capture", tmp_path / "run.pcapng", *sets(
        f"job.policy={policy}", "iterations=16", "job.size=8kB", "job.stragglers.every=100"))
    assert triode("analyze", tmp_path / "run.pcapng", "--steps",
                  tmp_path / "steps.csv").returncode == 0
    rows = rows_of(tmp_path / "steps.csv")
    assert len(rows) == 15 * 4
    longest = max(rows, key=lambda row: float(row["compute_ms"] or 0))
    assert (longest["step"], longest["rank"], longest["source"]) == ("1", "1", source)
    job = job_of(tmp_path, SMALL + 'stragglers = { pattern = "trace", path = "steps.csv" }',
                 "job.policy=wait")
    assert job["each_iteration_ms"][0] == pytest.approx(float(longest["compute_ms"]), abs=0.1)


def test_a_capture_cannot_have_a_policy_run(namespaces, tmp_path):
    policy = f"--set=job.policy={BUILD / 'examples' / 'fastest_k.so'}"
    live(tmp_path, SMALL, "--capture", tmp_path / "run.pcapng", policy, "--set=iterations=2")
    refused = triode("replay", tmp_path / "run.pcapng")
    assert refused.returncode == 2 and "cannot have code run" in refused.stderr
    replayed = report_of(triode("replay", "--json", tmp_path / "run.pcapng", policy))
    assert replayed["jobs"][0]["blocks"] == 20


@pytest.fixture(params=[[], UNPRIVILEGED], ids=["as it is", "unprivileged"])
def lab(request, namespaces):
    if run(*request.param, "unshare", "-Urn", "true").returncode != 0:
        pytest.skip("needs unprivileged user namespaces")
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as folder:
        def words(*more):
            return ["env", f"XDG_RUNTIME_DIR={folder}", *request.param, TRIODE, "lab", *more]

        yield words
        run(*words("down"))


def test_a_lab_stands_for_the_users_own_programs(lab, tmp_path):
    before = machine()
    described = report_of(run(*lab("up", "--json", saved(tmp_path, RACKS))))
    assert described["jobs"][0]["address"] == "10.0.2.254"
    assert "up already" in run(*lab("up", tmp_path / "scenario.toml")).stderr

    # ARP floods, on a fabric with a cycle, and the lab is then quiet.
    for address in ["10.0.0.6", "10.0.3.254"]:
        ping = run(*lab("exec", "h1", "--", "ping", "-c2", "-i0.2", address))
        assert " 0% packet loss" in ping.stdout and "DUP" not in ping.stdout
    workers = [Process(lab("exec", host, "--", TRIODE, "worker", "--json"))
               for host in described["jobs"][0]["hosts"]]
    assert all(worker.report()["verified"] for worker in workers)
    leaf = report_of(triode("ctl", "-s", Path(described["folder"]) / "leaf1.sock", "jobs",
                            "--json"))
    assert leaf["partials"][0]["parts"] > 0
    assert run(*lab("exec", "h2", "--", "sh", "-c", "exit 7")).returncode == 7
    assert "did you mean" in run(*lab("exec", "h22", "--", "true")).stderr

    with Process(lab("exec", "h3", "--", "sh", "-c", "echo inside >&2; exec sleep 600")) as guest:
        guest.await_log("inside")
        report = report_of(run(*lab("down", "--json")))
        guest.finish(-signal.SIGTERM)
    assert report["switches"]["spine2"]["frames_in"] < 1000
    assert machine() == before and not Path(described["folder"]).exists()
    assert "is not up" in run(*lab("exec", "h1", "--", "true")).stderr


def test_a_lab_and_its_guests_outlive_one_of_its_switches(lab, tmp_path):
    described = report_of(run(*lab("up", "--json", saved(tmp_path, RACKS))))
    keeper = int(described["nodes"][0]["namespace"].split("/")[2])
    [leaf] = [pid for pid in children_of(keeper)
              if b"leaf2.sock" in Path(f"/proc/{pid}/cmdline").read_bytes()]
    with Process(lab("exec", "h4", "--", "sh", "-c", "echo inside >&2; exec sleep 600")) as guest:
        guest.await_log("inside")
        os.kill(leaf, signal.SIGKILL)
        eventually(lambda: "'leaf2' has ended" in run(*lab("exec", "h1", "--", "true")).stderr)
        ping = run(*lab("exec", "h1", "--", "ping", "-c1", "-w20", "10.0.0.2"))
        assert ping.returncode == 0 and "killed by signal 9" in ping.stderr
        assert guest.poll() is None
        down = run(*lab("down", "--json"))
        guest.finish(-signal.SIGTERM)
    report = json.loads(down.stdout)
    assert down.returncode == 1 and "'leaf2' has ended" in report["error"]
    assert sorted(report["switches"]) == ["leaf1", "spine1", "spine2"]


def test_a_lab_whose_keeper_was_killed_can_be_put_up_again(lab, tmp_path):
    described = report_of(run(*lab("up", "--json", saved(tmp_path, SMALL))))
    keeper = int(described["nodes"][0]["namespace"].split("/")[2])
    os.kill(keeper, signal.SIGKILL)
    eventually(lambda: not is_running(keeper))
    assert run(*lab("up", tmp_path / "scenario.toml")).returncode == 0


def test_events_change_links_and_restart_switches(namespaces, tmp_path):
    link = '[[event]]\nat = "{}"\nfrom = "h2"\nto = "leaf1"\nup = {}\n'
    text = RACKS + link.format("0s", "false") + link.format("400ms", "true")
    text += '[[event]]\nat = "500ms"\nnode = "leaf2"\nrestart = true\n'
    report = live(tmp_path, text, *sets("job.policy=wait"))
    job, = report["jobs"]
    assert job["verified"] and job["each_iteration_ms"][0] >= 350
    assert not any("events" in warning for warning in report["warnings"])
    assert [rank["slow_link"] for rank in job["ranks"]][1]["cause"] == "down"
    summed = {each["name"]: each["partials"][0]["summed"] for each in report["switches"]
              if each["partials"]}
    assert summed["leaf2"] < 6 * 2 * 49
