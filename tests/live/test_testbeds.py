"""Virtual machines, containers and Mininet."""
import json
import sys

import pytest

from captures import fields
from command import ROOT, TRIODE, eventually, require_programs
from testbed import AS_USER, Namespace
from traffic import Listener, check_transfer, ping
from wire import needs_taps

GUEST = "52:54:00:12:34:56"


def interfaces(namespace):
    return sorted(link["ifname"] for link in json.loads(namespace.run("ip", "-j", "link")))


def start_guest(star):
    """It has no disk, so its boot ROM asks the network for one."""
    return star.centre.start("qemu-system-x86_64", "-nodefaults", "-display", "none", "-boot", "n",
                             "-netdev", "tap,id=net,ifname=vm1,script=no,downscript=no",
                             "-device", f"virtio-net-pci,netdev=net,mac={GUEST}")


# It answers a DHCP request, and waits until the guest shows that the answer came.
DHCP_SERVER = """
import sys
from scapy.all import BOOTP, DHCP, IP, UDP, Ether, sendp, sniff

def answer(frame):
    options = dict(option for option in frame[DHCP].options if len(option) == 2)
    if options["message-type"] == 3:
        print(options["requested_addr"])
        return True
    sendp(Ether(dst=frame.src) / IP(src="10.0.0.1", dst="255.255.255.255") / UDP(sport=67, dport=68)
          / BOOTP(op=2, xid=frame[BOOTP].xid, yiaddr="10.0.0.77", chaddr=frame[BOOTP].chaddr)
          / DHCP(options=[("message-type", 2), ("server_id", "10.0.0.1"), "end"]),
          iface="eth0", verbose=False)

sniff(iface="eth0", lfilter=lambda frame: DHCP in frame and frame[BOOTP].op == 1,
      stop_filter=answer, started_callback=lambda: print("ready", file=sys.stderr))
"""


@needs_taps
@pytest.mark.parametrize("io", ["pcap", "raw"])
def test_a_qemu_guest_talks_both_ways_through_a_tap_that_the_switch_made(star, tmp_path, io):
    [host] = star.add_hosts(1)
    switch = star.switch("-i2@tap:vm1", "--io", io)
    server = host.python("-c", DHCP_SERVER).await_log("ready")
    listener = Listener(host, tmp_path / "in", "-c1", "-fudp dst port 67")
    guest = start_guest(star)
    assert server.finish().strip() == "10.0.0.77"
    assert listener.frames() and fields(tmp_path / "in", "eth.src") == [[GUEST]]

    guest.kill()
    guest.wait()
    switch.stop()
    assert interfaces(star.centre) == ["lo", "p1"]


@needs_taps
def test_a_tap_stays_if_it_was_there_before_or_a_guest_holds_it(star):
    star.add_hosts(1)
    star.centre.run("ip", "tuntap", "add", "theirs", "mode", "tap")
    switch = star.switch("-i2@tap:theirs", "-i3@tap:vm1")
    start_guest(star)
    eventually(lambda: "LOWER_UP" in star.centre.run("ip", "link", "show", "vm1"))
    switch.stop()
    assert "tap 'vm1' is in use, and stays" in switch.log
    assert interfaces(star.centre) == ["lo", "p1", "theirs", "vm1"]
    assert star.switch("-i3@tap:vm1").stop()["ports"][1]["source"] == "tap:vm1"


@pytest.mark.parametrize("source, code, message", [("tap:p1", 1, "'p1' is no tap"),
                                                   ("tap:a/b", 2, "1 to 15 letters")])
def test_what_cannot_be_a_tap_is_explained(star, source, code, message):
    star.add_hosts(1)
    switch = star.centre.start(TRIODE, "run", f"-i1@{source}")
    switch.finish(code)
    assert message in switch.log


def container_in(star):
    return Namespace(star.processes, [*star.centre.enter, "unshare", "--net"])


def test_containers_are_cabled_to_a_running_switch_by_pid_and_by_namespace(star):
    switch = star.switch("-i1@c1", "-i2@c2", "--hotplug")
    one, two = container_in(star), container_in(star)
    for number, naming in [(1, f"--pid={one.pid}"), (2, f"--netns=/proc/{two.pid}/ns/net")]:
        star.centre.run(TRIODE, "lab", "attach", naming, f"-ic{number}", "--mtu=9000",
                        f"--address=10.0.0.{number}/24", f"--address=fd00::{number}/64")
        switch.await_log(f"'c{number}' is attached")
    ping(one, "10.0.0.2", 8972)
    check_transfer("tcp", one, two, "fd00::2", 1_000_000)


def test_an_attachment_that_fails_says_why_and_leaves_nothing(star):
    [host] = star.add_hosts(1)
    inside = f"--pid={host.pid}"
    for words, code, message in [
        ([inside, "-ic1", "--address=10.0.0.1"], 2, "such as 10.0.0.1/24"),
        ([inside, "-ic1; reboot"], 2, "an interface's name is"),
        (["-ic1"], 2, "either --pid or --netns"),
        (["--netns=absent", "-ic1"], 1, "a name that `ip netns` lists"),
        (["--netns=/dev/null", "-ic1"], 1, "is no network namespace"),
        ([f"--pid={star.centre.pid}", "-ic1"], 1, "this host's own network"),
        ([inside, "-ip1"], 1, "'p1' here already"),
        ([inside, "-ic1", "--name=eth0"], 1, "'eth0' in the container already"),
        ([inside, "-ic1", "--mtu=600", "--address=fd00::9/64"], 1, "address add"),
    ]:
        attempt = star.centre.start(TRIODE, "lab", "attach", *words)
        attempt.finish(code)
        assert message in attempt.log
    assert (interfaces(star.centre), interfaces(host)) == (["lo", "p1"], ["eth0", "lo"])


@pytest.fixture
def isolated(star):
    """Mininet gets namespaces of its own, and cannot see or signal any other process."""
    if AS_USER:
        pytest.skip("Mininet needs root")
    require_programs("mn", "iperf")
    return lambda *words: star.centre.start("unshare", "--pid", "--kill-child", "--mount-proc",
                                            *words)


# Mininet would tune the whole machine's limits, and after a failure kill processes by name.
TAMED = "from mininet.net import Mininet\nMininet.inited = True\ndef cleanup(): pass\n"
SWITCH_FILE = ROOT / "tools" / "mininet" / "triode_switch.py"


def test_mn_custom_pings_across_a_tree(isolated, tmp_path):
    (tmp_path / "tamed.py").write_text(TAMED)
    mininet = isolated("mn", "--custom", f"{tmp_path / 'tamed.py'},{SWITCH_FILE}",
                       "--controller=none",
                       "--switch",
                       f"triode,triode={TRIODE},capture={tmp_path}/{{name}},bridge.ageing=9s",
                       "--topo=tree,2,2", "--test=pingall")
    mininet.finish()
    assert "0% dropped (12/12 received)" in mininet.log
    assert all(fields(tmp_path / name, "icmp.type").count(["8"]) >= 8 for name in ["s1", "s2",
                                                                                   "s3"])


EXPERIMENT = """
import json, sys
sys.path.insert(0, sys.argv[1])
from triode_switch import TriodeSwitch
from mininet.topo import LinearTopo
from mininet.util import waitListening

def network(**params):
    return Mininet(LinearTopo(2, 2), controller=None, switch=lambda name, **own: TriodeSwitch(
        name, triode=sys.argv[2], root="s1", **own, **params))

net = network(settings={"switch.address": "10.0.0.254", "job.workers": 4, "job.policy": "wait"})
net.start()
found = {"loss": net.pingAll()}
# Not net.iperf(), which with iperf 2.1 waits for ever, even on a bare link.
near, far = net.hosts[0], net.hosts[-1]
server = far.popen(["iperf", "-s"])
waitListening(near, far, 5001)
near.pexec(["iperf", "-c", far.IP(), "-n", "100M"])
found["iperf"] = next(line.decode() for line in server.stdout if b"bits/sec" in line)
server.kill()
workers = [host.popen([sys.argv[2], "worker", "--json", "--root=10.0.0.254", f"--rank={rank}"])
           for rank, host in enumerate(net.hosts)]
found["verified"] = [json.load(worker.stdout)["verified"] for worker in workers]
net.stop()
found["blocks"] = net["s1"].report["jobs"][0]["blocks"]
try:
    network(settings={"job.wrokers": 4}).start()
except RuntimeError as error:
    found["refusal"] = str(error)
print(json.dumps(found))
"""


def test_the_python_api_runs_pingall_iperf_and_an_all_reduce_across_two_switches(isolated):
    found = isolated(sys.executable, "-Bc", TAMED + EXPERIMENT, SWITCH_FILE.parent, TRIODE).report()
    assert (found["loss"], found["verified"], found["blocks"]) == (0, [True] * 4, 10 * 715)
    assert " 100 MBytes" in found["iperf"]
    assert "did you mean 'workers'?" in found["refusal"]


FROM_A_THREAD = """
import json, sys, threading
sys.path.insert(0, sys.argv[1])
from functools import partial
from triode_switch import TriodeSwitch
from mininet.topo import MinimalTopo

net = Mininet(MinimalTopo(), controller=None, switch=partial(
    TriodeSwitch, triode=sys.argv[2], settings={"switch.address": "10.0.0.254", "job.workers": 1}))
starter = threading.Thread(target=net.start)
starter.start()
starter.join()
loss = net.pingAll()
_, log, code = net["h1"].pexec([sys.argv[2], "worker", "--root=10.0.0.254", "--rank=0"])
print(json.dumps([loss, code, log, net["s1"].connected()]))
net.stop()
"""


def test_a_mininet_switch_outlives_the_thread_that_started_it(isolated):
    script = isolated(sys.executable, "-Bc", TAMED + FROM_A_THREAD, SWITCH_FILE.parent, TRIODE)
    loss, code, log, is_running = script.report()
    assert (loss, code, is_running) == (0, 0, True) and "stops merging" not in log


CHANGING = """
import json, sys
sys.path.insert(0, sys.argv[1])
from triode_switch import TriodeSwitch
from mininet.log import setLogLevel

def ring(**params):
    net = Mininet(switch=TriodeSwitch, controller=None)
    boxes = [net.addSwitch(f"s{n}", triode=sys.argv[2], **params) for n in (1, 2, 3)]
    for n, box in enumerate(boxes):
        net.addLink(net.addHost(f"h{n + 1}"), box)
        net.addLink(box, boxes[n - 1])
    net.start()
    return net

def answers(host, address, seconds):
    return host.pexec(["ping", "-c1", "-i0.2", f"-w{seconds}", address])[2] == 0

setLogLevel("warning")
net = ring(stp=1, settings={"bridge.forward_delay": "500ms", "bridge.hello_time": "200ms"})
net.waitConnected()
found = {"loss": net.pingAll()}
net.configLinkStatus("s1", "s2", "down")
found["healed"] = all(answers(net["h2"], f"10.0.0.{n}", 20) for n in (1, 3))
link = net.addLink(net.addHost("h4"), net["s1"])
net["h4"].setIP("10.0.0.4")
net["s1"].attach(link.intf2)
found["attached"] = answers(net["h1"], "10.0.0.4", 20)
net["s1"].detach(link.intf2)
found["detached"] = not answers(net["h1"], "10.0.0.4", 1)
net.stop()
found["calm"] = sum(box.report["frames_in"] for box in net.switches) < 5000
print("with no STP", file=sys.stderr, flush=True)
ring(settings={"port.delay": "10ms"}).stop()
print(json.dumps(found))
"""


def test_a_mininet_ring_runs_stp_and_changes_its_links(isolated):
    script = isolated(sys.executable, "-Bc", TAMED + CHANGING, SWITCH_FILE.parent, TRIODE)
    assert script.report() == {"loss": 0, "healed": True, "attached": True, "detached": True,
                               "calm": True}
    with_stp, without = script.log.split("with no STP")
    assert "loop" not in with_stp and "closes a loop" in without
