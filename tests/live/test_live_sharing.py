"""The policy `share` on a live switch."""
import re
import signal
import sys

from captures import dissected, replay
from command import eventually, report_of, triode
from scenarios import saved

FETCH = "import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read().decode())"


def results_in(path):
    rows = dissected(path, "kind", "resent", "frame.interface_id", "seq", "rank", "values")
    return sorted(row[2:] for row in rows if row[:2] == ["129", "0"])


def test_every_view_shows_who_took_whose_work_and_the_recording_replays(star, tmp_path):
    hosts = star.add_hosts(3)
    star.centre.run("ip", "link", "set", "lo", "up")
    capture, socket = tmp_path / "run.pcapng", tmp_path / "ctl"
    switch = star.switch("--capture", capture, "--control", socket, "--metrics=0", workers=3,
                         policy="share", micro_batches=4)
    common = ["--size=14kB", "--iterations=20", "--compute=80ms", "--pause-every=100"]
    workers = [host.worker(rank, *common, f"--pause={rank // 2 * 700}ms")
               for rank, host in enumerate(hosts)]
    assert all(report["verified"] and report["contribution"] == 1
               for report in [worker.report() for worker in workers])

    health = triode("ctl", "-s", socket, "health").stdout
    metrics = star.centre.run(sys.executable, "-c", FETCH, re.search(r"http://\S+", switch.log)[0])
    work = [rank["work"] for rank in switch.stop()["jobs"][0]["ranks"]]
    taken = {each["owner"]: each["tickets"] for each in work[0]["took"]}[2]
    assert work[2]["revocations"] >= 1 and f"{taken} from 2" in health
    assert f'triode_worker_tickets_total{{job_id="1",rank="0",owner="2"}} {taken}\n' in metrics
    assert f'revocations_total{{job_id="1",rank="2"}} {work[2]["revocations"]}\n' in metrics

    [job] = report_of(triode("analyze", "--json", capture))["jobs"]
    assert [rank["work"]["took"] for rank in job["ranks"]] == [each["took"] for each in work]
    assert 2 in job["stragglers"] and job["degraded_blocks"] == 0
    lines = "\n".join(row[0] for row in dissected(capture, "_ws.col.Info"))
    assert re.search(r"ticket for rank [01], micro-batch \d of rank 2, revoked 2", lines)

    replayed = replay(capture, "-o", tmp_path / "out")["jobs"][0]
    assert [rank["work"] for rank in replayed["ranks"]] == work
    assert results_in(tmp_path / "out") == results_in(capture) != []


def test_a_worker_that_is_killed_rejoins_and_a_double_is_refused(star, tmp_path):
    hosts = star.add_hosts(3)
    socket = tmp_path / "ctl"
    switch = star.switch("--control", socket, "--capture", tmp_path / "run.pcapng", workers=2,
                         policy="share", micro_batches=2)
    words = ["--size=14kB", "--iterations=50", "--compute=60ms"]
    first, second = (hosts[rank].worker(rank, *words) for rank in range(2))
    ask = ["ctl", "--json", "-s", socket, "jobs"]
    eventually(lambda: report_of(triode(*ask))["jobs"][0]["blocks"])
    double = hosts[2].worker(0, *words)
    double.finish(1)
    assert "rank 0 of job 1 is still running" in double.log
    first.kill()
    first.finish(-signal.SIGKILL)
    again, second = hosts[2].worker(0, *words).report(), second.report()
    assert again["verified"] and again["digest"] == second["digest"]
    assert 0 < len(again["each_iteration_ms"]) < 50
    blocks = switch.stop()["jobs"][0]["blocks"]
    assert replay(tmp_path / "run.pcapng", "-o", tmp_path / "out")["jobs"][0]["blocks"] == blocks


def test_a_scenario_with_a_return_runs_in_the_lab(namespaces, tmp_path):
    scenario = saved(tmp_path, """
iterations = 40
topology = { kind = "leaf-spine", leaves = 2, spines = 1, hosts_per_leaf = 2 }

[[job]]
workers = 4
size = "40kB"
compute = "60ms"
micro_batches = 3
policy = "share"
stragglers = { pattern = "crash", rank = 0, at = "200ms", back = "300ms" }
""")
    [job] = report_of(triode("lab", "run", "--json", scenario))["jobs"]
    assert job["verified"] and job["contribution"] == 1 and job["ranks"][0]["back_ms"] > 1300
