import os
import signal
from pathlib import Path

import pytest

from command import TRIODE, eventually, report_of, run
from testbed import Process

# With no capabilities the demo must make a user namespace, as it does for an ordinary user.
UNPRIVILEGED = ["setpriv", "--bounding-set=-all,+setfcap"] if os.geteuid() == 0 else []


@pytest.fixture
def user_namespaces():
    if run(*UNPRIVILEGED, "unshare", "-Urn", "true").returncode != 0:
        pytest.skip("needs unprivileged user namespaces")


def test_the_demo_checks_every_policy_with_no_privilege(user_namespaces, tmp_path):
    report = report_of(run(*UNPRIVILEGED, TRIODE, "demo", "--json", cwd=tmp_path))
    assert report["live"]
    assert [each["policy"] for each in report["runs"]] == ["wait", "timer", "adaptive"]
    for each in report["runs"]:
        assert each["verified"]
        assert 3 in each["stragglers"]
        assert (each["contribution"] == 1) == (each["policy"] == "wait")
        assert each["iteration_ms"]["p50"] > 0
    assert not list(tmp_path.iterdir())


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    except OSError:
        return False


def children_of(parent):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            if int(stat.read_text().rsplit(")", 1)[1].split()[1]) == parent:
                found.append(int(stat.parent.name))
        except OSError:
            continue
    return found


@pytest.mark.parametrize("how, code", [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_an_interrupted_demo_leaves_nothing(namespaces, how, code):
    def machine():
        return [sorted(Path(folder).glob("*")) for folder in ("/sys/class/net", "/run/netns")]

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


def test_the_demo_says_what_it_needs(user_namespaces):
    # The limit belongs to the new user namespace, not to the machine.
    script = 'echo 0 >/proc/sys/user/max_net_namespaces && exec "$0" demo'
    done = run("unshare", "-Ur", "sh", "-c", script, TRIODE)
    assert done.returncode == 1
    assert "no permission to make network namespaces" in done.stderr
