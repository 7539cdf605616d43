"""`triode ctl` and --metrics."""
import os
import re
import shutil
import signal
import socket
import stat
import sys

import pytest

from command import BUILD, TRIODE, eventually, report_of, run, triode
from testbed import SWITCH
from traffic import ping

PROBE = ["--program", BUILD / "tests" / "probe.so"]
FETCH = ("import http.client, sys; link = http.client.HTTPConnection('127.0.0.1', sys.argv[1]); "
         "link.request('GET', sys.argv[2]); answer = link.getresponse(); "
         "print(answer.status, answer.read().decode(), end='')")


@pytest.fixture
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("ctl") / "sock"  # short enough for a socket


@pytest.fixture
def ctl(path):
    return lambda *words: report_of(triode("ctl", "-s", path, *words, "--json"))


def test_counters_and_tables_show_what_the_bridge_has_seen(star, path, ctl):
    one, _ = star.add_hosts(2)
    star.switch("--control", path)
    ping(one, "10.0.0.2")
    assert ctl("counters")["forwarded"] >= 4
    assert [(table["name"], table["in_use"]) for table in ctl("tables")["tables"]] == [
        ("bridge.stations", 2)]
    entries = ctl("tables", "bridge.stations")["entries"]
    stations = {entry["key"]: entry["value"] for entry in entries}
    assert stations == {"02:00:00:00:00:01": 1, "02:00:00:00:00:02": 2}
    shown = triode("ctl", "tables", "bridge.stations", env={"TRIODE_CONTROL": str(path)}).stdout
    assert re.search(r"02:00:00:00:00:02 +2\n", shown)


def test_a_large_table_comes_whole(star, path, ctl):
    star.add_hosts(1)
    star.switch("--control", path, *PROBE, "--set=program.cells=3000")
    assert ctl("tables", "cells")["entries"] == [{"key": n, "value": n} for n in range(1, 3000)]


def test_the_socket_is_its_owners_alone_and_goes_with_the_switch(star, path, ctl):
    star.add_hosts(1)
    killed = star.switch("--control", path, wrapper=["sh", "-c", 'umask 0; exec "$@"', "sh"])
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    rival = star.centre.start(TRIODE, "run", "-i1@p1", "--control", path)
    rival.finish(2)
    assert "is in use" in rival.log

    killed.kill()
    killed.finish(-signal.SIGKILL)
    switch = star.switch("--control", path)
    assert ctl("counters")["program"] == "bridge"
    switch.stop()
    assert not path.exists()
    done = triode("ctl", "-s", path, "counters")
    assert (done.returncode, "cannot reach a switch" in done.stderr) == (1, True)


def test_a_file_is_never_taken_for_a_stale_socket(star, path):
    star.add_hosts(1)
    path.write_text("precious")
    star.centre.start(TRIODE, "run", "-i1@p1", "--control", path).finish(2)
    assert path.read_text() == "precious"


def test_silent_and_senseless_clients_hold_nobody_up(star, path, ctl):
    star.add_hosts(1)
    star.switch("--control", path)
    clients = [socket.socket(socket.AF_UNIX) for _ in range(100)]
    for client in clients:
        client.connect(str(path))
    for client, nonsense in zip(reversed(clients), [b"\xff", b"[" * 60_000, b"{}", b"null"]):
        client.sendall(nonsense + b"\n")
        assert b'"error"' in client.makefile("rb").read()
    assert ctl("counters")["program"] == "bridge"
    for client in clients:
        client.close()


def test_jobs_come_change_and_go_while_another_trains(star, path, ctl):
    hosts = star.add_hosts(3)
    switch = star.switch("--control", path, workers=3, policy="wait")
    steady = [host.worker(rank, "--size=100kB", "--compute=1ms", "--iterations=100")
              for rank, host in enumerate(hosts)]
    eventually(lambda: ctl("jobs", 1)["jobs"][0]["blocks"])
    steady[0].send_signal(signal.SIGSTOP)  # which keeps job 1's blocks open through what follows

    def second_job():
        return ctl("health", 2)["jobs"][0]

    assert ctl("add-job", "id=2", "workers=3", "policy=wait")["outcome"] == "added"
    workers = [host.worker(rank, "--job=2", "--size=4kB", "--compute=1ms", "--iterations=1000000")
               for rank, host in enumerate(hosts)]
    eventually(lambda: second_job()["blocks"])
    workers[2].kill()
    eventually(lambda: second_job()["open_blocks"])
    assert ctl("change-job", 2, "policy=adaptive", "timeout=5ms")["outcome"] == "changed"
    eventually(lambda: second_job()["ranks"][2]["health"] == "permanent")
    assert (second_job()["runs"], second_job()["timeout_ms"]) == (1, 5)

    assert ctl("remove-job", 2)["outcome"] == "removed"
    for worker in workers[:2]:
        worker.finish(1)
        assert "job 2" in worker.log
    ctl("add-job", "id=2", "workers=3")
    assert ctl("change-job", 2, "workers=1")["outcome"] == "replaced"
    assert hosts[0].worker(0, "--job=2", "--iterations=1").report()["verified"]

    steady[0].send_signal(signal.SIGCONT)
    assert all(worker.report()["verified"] for worker in steady)
    job = switch.stop()["jobs"][0]
    assert (job["runs"], job["blocks"], job["contribution"]) == (1, 100 * 72, 1)


def test_a_refused_change_changes_nothing(star, path, ctl):
    star.add_hosts(1)
    star.switch("--control", path, workers=3)
    before = ctl("jobs"), ctl("tables")["tables"][1:]
    for words, message in [
        (["add-job", "id=1", "workers=2"], "there is a job 1 already"),
        (["add-job", "id=2"], "workers: this key is required"),
        (["change-job", 1, "polcy=wait"], "did you mean 'policy'?"),
        (["change-job", 1, "policy=wait", "quorum=4"], "from 1 to 3"),
        (["change-job", 1, "memory=1"], "job.memory"),
        (["change-job", 1, "id=2"], "a job keeps its id"),
        (["remove-job", 7], "no job 7"),
        (["tables", "job1.slot"], "did you mean 'job1.slots'?"),
    ]:
        done = triode("ctl", "-s", path, *words)
        assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert (ctl("jobs"), ctl("tables")["tables"][1:]) == before


def scrape(star, switch, target="/metrics"):
    port = re.search(r"http://127.0.0.1:(\d+)/metrics", switch.log)[1]
    return star.centre.run(sys.executable, "-c", FETCH, port, target).split(" ", 1)


def checked_metrics(star, switch):
    promtool = shutil.which("promtool", path=f"{BUILD / 'tests'}{os.pathsep}{os.environ['PATH']}")
    if not promtool:
        pytest.skip("needs promtool")
    status, text = scrape(star, switch)
    done = run(promtool, "check", "metrics", input=text)
    assert (status, done.returncode, done.stdout + done.stderr) == ("200", 0, "")
    return text.splitlines()


def test_metrics_pass_promtool_and_agree_with_the_report(star):
    hosts = star.add_hosts(2)
    star.centre.run("ip", "link", "set", "lo", "up")
    switch = star.switch("--metrics=0", workers=2, policy="wait", timeout="5s")
    for worker in [host.worker(rank, "--size=14kB") for rank, host in enumerate(hosts)]:
        worker.finish()
    ping(hosts[0], SWITCH)
    lines = checked_metrics(star, switch)
    assert scrape(star, switch, "/other")[0] == "404"
    assert re.findall(r"(\S+):\d+ ", star.centre.run("ss", "-Hltn")) == ["127.0.0.1"]
    assert switch.stop()["jobs"][0]["blocks"] == 100
    assert 'triode_job_blocks_total{job_id="1"} 100' in lines
    assert 'triode_worker_health{job_id="1",rank="1",condition="healthy"} 1' in lines


def test_a_counters_name_stays_text_in_the_metrics(star):
    star.add_hosts(1)
    star.centre.run("ip", "link", "set", "lo", "up")
    switch = star.switch("--metrics=0", *PROBE, '--set=program.name=a"} 9\nb\\')
    assert r'triode_program_events_total{name="a\"} 9\nb\\"} 1' in checked_metrics(star, switch)


def test_a_port_changes_while_the_switch_runs(star, path, ctl):
    one, _ = star.add_hosts(2)
    switch = star.switch("--control", path)
    ping(one, "10.0.0.2")
    assert ctl("set-port", 2, "delay=200ms", "rate=10Mbps")["rate_bps"] == 10_000_000
    assert float(re.search(r"time=([\d.]+)", one.run("ping", "-c1", "10.0.0.2"))[1]) >= 200
    assert not ctl("set-port", 2, "up=false", "delay=0s")["up"]
    one.start("ping", "-c1", "-W1", "10.0.0.2").finish(1)
    for words, message in [([3, "loss=1%"], "no port 3"), ([2, "up=true", "rate=x"], "rate"),
                           ([2, "mtu=900"], "unknown key")]:
        refused = triode("ctl", "-s", path, "set-port", *words)
        assert refused.returncode == 2 and message in refused.stderr
    assert not ctl("set-port", 2, "loss=0")["up"]
    ctl("set-port", 2, "up=true")
    ping(one, "10.0.0.2")
    assert switch.stop()["ports"][1]["dropped_out"]["link_down"] > 0


def test_a_restart_leaves_only_the_configs_jobs(star, path, ctl):
    one, _ = star.add_hosts(2)
    switch = star.switch("--control", path, workers=2)
    ctl("add-job", "id=2", "workers=1")
    ctl("restart")
    assert [job["id"] for job in ctl("jobs")["jobs"]] == [1]
    ping(one, "10.0.0.2")
    switch.stop()
