import signal

import pytest

from command import ROOT, TRIODE, eventually, report_of, run
from processes import UNPRIVILEGED, children_of, is_running, machine
from testbed import Process


@pytest.fixture
def user_namespaces():
    if run(*UNPRIVILEGED, "unshare", "-Urn", "true").returncode != 0:
        pytest.skip("needs unprivileged user namespaces")


def test_the_demo_checks_every_policy_with_no_privilege(user_namespaces, tmp_path):
    report = report_of(run(*UNPRIVILEGED, TRIODE, "demo", "--json", cwd=tmp_path))
    assert report["live"]
    assert [each["policy"] for each in report["runs"]] == ["wait", "timer", "adaptive", "share"]
    for each in report["runs"]:
        assert each["verified"]
        assert 3 in each["stragglers"]
        assert (each["contribution"] == 1) == (each["policy"] in ["wait", "share"])
        assert each["iteration_ms"]["p50"] > 0
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("how, code", [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_an_interrupted_demo_leaves_nothing(namespaces, how, code):
    before = machine()
    with Process([TRIODE, "demo"]) as demo:
        demo.await_log("running a switch")
        children = eventually(lambda: len(found := children_of(demo.pid)) == 5 and found)
        demo.send_signal(how)
        demo.finish(code)
    if how == signal.SIGKILL:
        eventually(lambda: not any(map(is_running, children)))
    assert not any(map(is_running, children))
    assert machine() == before


def test_the_demo_falls_back_to_virtual_time_and_a_lab_says_what_it_needs(user_namespaces):
    # The limit belongs to the new user namespace, not to the machine.
    script = 'echo 0 >/proc/sys/user/max_net_namespaces && exec "$0" "$@"'
    done = run("unshare", "-Ur", "sh", "-c", script, TRIODE, "demo", "--json")
    report = report_of(done)
    assert not report["live"] and "runs in virtual time" in done.stderr
    times = [each["iteration_ms"]["mean"] for each in report["runs"] if each["verified"]]
    assert times[0] == pytest.approx(50 + 350 / 10, abs=0.1) and times[0] > times[1] > times[2]
    assert times[3] < times[1]

    done = run("unshare", "-Ur", "sh", "-c", script, TRIODE, "lab", "run",
               ROOT / "examples" / "scenarios" / "two-racks.toml")
    assert done.returncode == 1 and "no permission to make network namespaces" in done.stderr
