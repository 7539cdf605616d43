"""Plans on real switches. Nothing here depends on how fast the machine is."""

import fcntl
import json
import tempfile
from pathlib import Path

import pytest
from command import TRIODE, eventually, report_of, run, triode
from scenarios import links_of, saved, sets
from testbed import Process

# Only leaf2 has room for a root's window, so the plan is not the obvious one.
RACKS = """
iterations = 8
node = [{ name = "leaf2", memory = "256KiB" }]

[topology]
kind = "leaf-spine"
leaves = 2
spines = 1
hosts_per_leaf = 3
rate = "200Mbps"
switch_memory = "64KiB"

[[job]]
workers = ["h1", "h2", "h4", "h5"]
server = "h6"
size = "500kB"
compute = "50ms"
window = 16
policy = "wait"
stragglers = { pattern = "periodic", rank = 1, pause = "300ms" }
"""


def plan(folder, name, *words):
    return report_of(triode("plan", "--json", saved(folder, RACKS), "-o", folder / name, *words))


def test_planned_roles_work_live_with_a_straggler_and_the_predicted_bytes(namespaces, tmp_path):
    planned = plan(tmp_path, "plan.json")
    assert [(role["node"], role["role"]) for role in planned["roles"]] == [
        ("leaf1", "partial"), ("leaf2", "root")]
    words = ["lab", "run", "--json", tmp_path / "scenario.toml", "--plan", tmp_path / "plan.json"]
    report = report_of(triode(*words, *sets("job.hold=1s")))
    job, = report["jobs"]
    assert job["verified"] and job["root"] == "leaf2" and 1 in job["stragglers"]
    leaf1, = (box["partials"][0] for box in report["switches"] if box["name"] == "leaf1")
    assert leaf1["slots"] == 16 and leaf1["summed"] > 1.8 * leaf1["parts"]
    # A worker that is kept waiting probes, which adds a little.
    for link, predicted in links_of(planned, "bytes").items():
        assert 0.98 <= links_of(report, "bytes")[link] / (8 * predicted) <= 1.2, link

    job, = report_of(triode(*words, *sets("job.policy=adaptive", "job.timeout=50ms",
                                          "job.memory=256KiB")))["jobs"]
    assert job["verified"] and 1 in job["ranks"][1]["left_out"]


@pytest.fixture
def lab(namespaces):
    with tempfile.TemporaryDirectory() as folder:
        def words(*more):
            return ["env", f"XDG_RUNTIME_DIR={folder}", TRIODE, "lab", *more]

        yield words
        run(*words("down"))


def test_a_running_job_moves_from_plan_to_plan_and_loses_nothing(lab, tmp_path):
    plan(tmp_path, "dina.json")
    plan(tmp_path, "atp.json", "-a", "atp", "--trees=unicast")
    plan(tmp_path, "copied.json", "-a", "server", "--trees=inmnt", *sets("job.window=4"))
    described = report_of(run(*lab("up", "--json", tmp_path / "scenario.toml")))
    folder = Path(described["folder"])

    def start_workers(steps, *words):
        return [Process(lab("exec", host, "--", TRIODE, "worker", "--json", "--size=100kB",
                            f"--iterations={steps}", "--compute=10ms", *words))
                for host in described["jobs"][0]["hosts"]]

    def has_summed(node):
        jobs = report_of(triode("ctl", "--json", "-s", folder / f"{node}.sock", "jobs"))["jobs"]
        return jobs and jobs[0]["blocks"] > 0

    workers = start_workers(300)
    eventually(lambda: has_summed("leaf2"))
    for name, root in [("atp", "h6"), ("copied", "h6"), ("dina", "leaf2"), ("atp", "h6")]:
        applied = report_of(triode("ctl", "--json", "-s", folder, "apply", "--patience=20s",
                                   tmp_path / f"{name}.json"))
        assert applied["steps"] == [{"paused": [], "moved": [1]}] and applied["warnings"] == []
        eventually(lambda: has_summed(root))
    for report in (worker.report() for worker in workers):
        assert report["verified"] and report["contribution"] == 1

    first_root = described["jobs"][0]["address"]
    assert all(worker.report()["verified"] for worker in start_workers(2, "--root", first_root))
    assert run(*lab("exec", "h1", "--", "printenv", "TRIODE_CONTROL")).stdout.endswith("h6.sock\n")
    again = run(*lab("exec", "h1", "--", TRIODE, "ctl", "apply", tmp_path / "atp.json"))
    assert "nothing changes" in again.stdout

    with open(folder / "leaf2.sock.lock", "w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        refused = triode("ctl", "-s", folder, "apply", tmp_path / "dina.json")
        assert refused.returncode == 2 and "another `triode ctl apply`" in refused.stderr

    plan(tmp_path, "other.json", *sets("topology.rate=1Gbps"))
    plan(tmp_path, "blocks.json", *sets("job.block=100"))
    for name, cause in [("other", "another topology"), ("blocks", "remove-job 1")]:
        refused = triode("ctl", "-s", folder, "apply", tmp_path / f"{name}.json")
        assert refused.returncode == 2 and cause in refused.stderr


def test_a_job_that_the_plan_lacks_is_removed_only_on_request(lab, tmp_path):
    plan(tmp_path, "other.json", *sets("job.id=2"))
    report_of(run(*lab("up", "--json", tmp_path / "scenario.toml")))

    def ctl(*words):
        return run(*lab("exec", "h1", "--", TRIODE, "ctl", "--json", *words))

    refused = ctl("apply", tmp_path / "other.json")
    assert refused.returncode == 2 and "the plan lacks: job 1" in refused.stderr
    assert [job["id"] for job in report_of(ctl("jobs"))["jobs"]] == [1]
    assert report_of(ctl("apply", "--remove-jobs", tmp_path / "other.json"))["removed"] == [1]


def test_a_switch_takes_its_role_in_any_testbed(star, tmp_path):
    scenario = saved(tmp_path, '[topology]\nhosts = 3\n[[job]]\nworkers = 3\nsize = "1MB"\n'
                     "block = 300\nwindow = 8\n")
    report_of(triode("plan", "--json", scenario, "-o", tmp_path / "plan.json"))
    hosts = star.add_hosts(3)
    role = [TRIODE, "run", "--json", "--plan", tmp_path / "plan.json", "--node", "s1"]
    short = star.centre.start(*role, "-i1@p1")
    short.finish(2)
    assert "1 to h1, 2 to h2, 3 to h3" in short.log

    switch = star.centre.start(*role, "-i1@p1", "-i2@p2", "-i3@p3").await_log("ready")
    workers = [host.worker(rank) for rank, host in enumerate(hosts)]
    assert all(json.loads(worker.finish())["window"] == 8 for worker in workers)
    assert switch.stop()["jobs"][0]["blocks"] > 0
