"""Users' own programs and apps, in the lab and on real sockets."""
import json
import signal

import pytest
from command import BUILD, ROOT, TRIODE, eventually, report_of, triode
from processes import machine
from scenarios import NARROW, PING, PROBE_APPS, links_of, saved, sets, simulate


def lab(folder, text, *assignments):
    return triode("lab", "run", "--json", saved(folder, text), *sets(*assignments))


@pytest.mark.parametrize("size", [0, 1472])
def test_the_same_files_give_the_same_counts_live(namespaces, tmp_path, size):
    settings = [f"app.1.options.{size=}", "app.1.options.count=200", "topology.kind=leaf-spine",
                "topology.leaves=2", "topology.spines=2", "topology.hosts_per_leaf=1"]
    live = report_of(lab(tmp_path, PING, *settings))
    simulated = simulate(tmp_path, PING, *settings)
    assert live["live"]
    for key in ["frames", "bytes", "lost", "queue_drops", "marks"]:
        assert links_of(live, key) == links_of(simulated, key)
    for key in ["counts", "values"]:
        assert [app[key] for app in live["apps"]] == [app[key] for app in simulated["apps"]]
    assert ([each["counters"] for each in live["switches"]]
            == [each["counters"] for each in simulated["switches"]])


def test_a_real_kernel_takes_the_marks_of_congestion(namespaces, tmp_path):
    report = report_of(lab(tmp_path, NARROW, "app.1.options.ecn=true", "app.1.options.count=100",
                           "topology.options.threshold=600"))
    assert 0 < report["switches"][0]["counters"]["marked"] == report["apps"][1]["counts"]["marked"]


def test_what_an_app_sent_before_it_finished_arrives(namespaces, tmp_path):
    _, echo = report_of(lab(tmp_path, PING, "app.1.options.how=leaves",
                            "topology.delay=100ms"))["apps"]
    assert echo["counts"]["bytes"] == 10 * 100


def test_a_duration_ends_a_live_run(namespaces, tmp_path):
    for more in [[], ["app.background=true"]]:
        ping, _ = report_of(lab(tmp_path, PING, "app.1.options.how=ticks", "duration=1s",
                                *more))["apps"]
        assert ping["finished_ms"] is None and ping["counts"] == {"back": 10}


@pytest.mark.parametrize("setting, code, words", [
    ("app.1.options.how=throws", 1, ["the app 'ping' on h1", "as asked"]),
    ("app.1.options.how=crashes", 1, ["the app 'ping' on h1", "SIGSEGV"]),
    ("app.1.options.when_made=crashes", 1, ["the app 'ping' on h1", "SIGSEGV"]),
    ("app.1.options.how=floods", 1, ["the app 'ping' on h1", "let no time pass"]),
    ("topology.options.how=throws", 1, ["on s1", "'marker'", "as asked"]),
    ("topology.options.how=crashes", 1, ["on s1", "'marker'", "SIGSEGV"]),
    ("app.1.options.cuont=1", 2, ["did you mean 'count'"])])
def test_a_fault_ends_a_live_run_by_name(namespaces, tmp_path, setting, code, words):
    before = machine()
    done = lab(tmp_path, PING, setting)
    assert done.returncode == code and machine() == before
    assert [word for word in words if word not in json.loads(done.stdout)["error"]] == []


def test_switchml_sums_exactly_under_loss_in_the_lab(namespaces):
    library = BUILD / "examples" / "switchml.so"
    report = report_of(triode(
        "lab", "run", "--json", ROOT / "examples" / "switchml" / "lossy.toml",
        *sets(f"topology.program={library}", f"app.program={library}", "app.options.iterations=5")))
    assert report["apps"][0]["counts"]["sums_checked"] == 4 * 5 * 125_000
    assert report["switches"][0]["counters"]["results_repeated"] > 0 < report["lost_frames"]


def test_an_app_runs_alone_and_listens_only_on_loopback_unless_asked(star):
    host, = star.add_hosts(1)
    host.run("ip", "link", "set", "lo", "up")
    app = [TRIODE, "app", PROBE_APPS, "--json"]
    echo = host.start(*app, "--entry=echo")
    assert "127.0.0.1:7 " in eventually(lambda: host.run("ss", "-Hlun"))
    ping = host.start(*app, "--entry=ping", "--set=to=127.0.0.1", "--set=count=500").report()
    assert ping["counts"] == {"back": 500} and ping["finished_ms"] > 0
    assert "--address" in host.start(*app, "--entry=ping", "--set=to=10.0.0.2").finish(1)
    assert "UDP port 7" in host.start(*app, "--entry=echo").finish(2)
    echo.send_signal(signal.SIGINT)
    assert echo.report()["counts"]["bytes"] == 500 * 100
    second = host.start(*app, "--entry=ping", "--address=10.0.0.1", "--peers=10.0.0.7,10.0.0.1",
                        "--set=to=10.0.0.1", "--duration=10ms").report()
    assert (second["values"]["index"], second["finished_ms"]) == (1, None)
