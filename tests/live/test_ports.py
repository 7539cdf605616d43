"""Ordinary traffic across live ports."""
import json
import signal

import pytest
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Dot1AD, Dot1Q, Ether

import peer
from command import TRIODE
from testbed import SWITCH
from traffic import OFFLOADS_OFF, check_transfer, ping


@pytest.mark.parametrize("sender_offloads", [True, False])
@pytest.mark.parametrize("program", ["wire", "bridge"])
def test_tcp_and_udp_cross_over_ipv4_and_ipv6(star, program, sender_offloads):
    one, two = star.add_hosts(2)
    if not sender_offloads:
        one.run("ethtool", "-K", "eth0", *OFFLOADS_OFF)
    switch = star.switch("--program", program)
    for address in ["10.0.0.2", "fd00::2"]:
        ping(one, address)
        check_transfer("tcp", one, two, address, 20_000_000)
        check_transfer("udp", one, two, address, 1001)
        check_transfer("udp", one, two, address, 5000)
    assert "too_big" not in switch.stop()["dropped"]


def test_the_kernel_finishes_what_offload_left_undone(star):
    """With offloads off on the way out, the receiver really checks each checksum and size."""
    one, two = star.add_hosts(2)
    star.centre.run("ethtool", "-K", "p2", *OFFLOADS_OFF)
    two.run("ethtool", "-K", "eth0", *OFFLOADS_OFF)
    star.switch()
    for address in ["10.0.0.2", "fd00::2"]:
        check_transfer("tcp", one, two, address, 5_000_000)
        check_transfer("udp", one, two, address, 1001)


def test_a_corrupt_checksum_stays_corrupt(star):
    one, two = star.add_hosts(2)
    star.switch()
    server = two.python(peer.__file__, "udp_receive", "10.0.0.2").await_log("ready")
    headers = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02") / IP(
        src="10.0.0.1", dst="10.0.0.2"
    )
    frames = [
        headers / UDP(dport=peer.PORT, chksum=0x1234) / b"corrupt",
        headers / UDP(dport=peer.PORT) / b"intact",
    ]
    one.python(peer.__file__, "raw_send", *[bytes(frame).hex() for frame in frames]).finish()
    assert server.finish().strip() == peer.digest(b"intact")


def test_the_switch_answers_ping_and_stops_on_sigint(star):
    one, _ = star.add_hosts(2, mtu=9000)
    switch = star.switch()
    ping(one, SWITCH, 8972)
    assert switch.stop(signal.SIGINT)["consumed"] >= 2


def test_a_broadcast_leaves_each_other_port_once_with_its_tags(star):
    one, two, three = star.add_hosts(3)
    star.switch()
    source = "02:00:00:00:00:77"
    start = Ether(src=source, dst="ff:ff:ff:ff:ff:ff")
    tags = [Dot1Q(vlan=5), Dot1Q(vlan=0, prio=5), Dot1AD(vlan=9) / Dot1Q(vlan=5)]
    frames = [bytes(start / tag / bytes(50)).hex() for tag in tags]
    listen = (
        "import sys; from scapy.layers.l2 import Ether; from scapy.sendrecv import sniff\n"
        f"for frame in sniff(iface='eth0', count=3, lfilter=lambda f: f.src == '{source}',"
        " started_callback=lambda: print('ready', file=sys.stderr)): print(bytes(frame).hex())"
    )
    listeners = [host.python("-c", listen).await_log("ready") for host in (two, three)]
    one.python(peer.__file__, "raw_send", *frames).finish()
    assert [listener.finish().split() for listener in listeners] == [frames, frames]


def test_a_smaller_mtu_on_the_way_out_cuts_tcp_and_drops_the_rest_by_name(star):
    star.add_hosts(1, mtu=9000)
    one, two = star.add_hosts(1, mtu=1500)
    switch = star.switch()
    ping(one, "10.0.0.2")
    for _ in range(2):
        one.python(peer.__file__, "udp_send", "10.0.0.2", 5000).finish()
    check_transfer("tcp", one, two, "10.0.0.2", 5_000_000)
    assert switch.stop()["dropped"]["too_big"] == 2
    assert switch.log.count("does not fit the MTU of 'p2'") == 1


def test_an_mtu_may_be_raised_after_the_start(star):
    hosts = star.add_hosts(2)
    switch = star.switch()
    for number, host in enumerate(hosts, 1):
        star.centre.run("ip", "link", "set", f"p{number}", "mtu", 9500)
        host.run("ip", "link", "set", "eth0", "mtu", 9500)
    ping(hosts[0], "10.0.0.2", 9472)
    assert "too_big" not in switch.stop()["dropped"]


def test_a_port_comes_back_after_its_link_goes_down_or_is_deleted(star):
    one, two, _ = star.add_hosts(3)
    switch = star.switch()
    for namespace, interface in [(star.centre, "p2"), (two, "eth0")]:
        namespace.run("ip", "link", "set", interface, "down")
        ping(one, "10.0.0.3")
        namespace.run("ip", "link", "set", interface, "up")
        ping(one, "10.0.0.2")

    star.centre.run("ip", "link", "delete", "p2")
    switch.await_log("'p2' is gone")
    ping(one, "10.0.0.3")
    star.cable(2)
    switch.await_log("'p2' is back")
    ping(one, "10.0.0.2")


def test_frames_that_the_kernel_drops_are_reported(star):
    one, _ = star.add_hosts(2)
    switch = star.switch()
    switch.send_signal(signal.SIGSTOP)
    one.python(peer.__file__, "flood", 50_000).finish()
    switch.send_signal(signal.SIGCONT)
    ping(one, SWITCH)
    port = switch.stop()["ports"][0]
    assert port["kernel_drops"] > 0
    assert port["kernel_drops"] + port["frames_in"] >= 50_000


def test_the_switch_waits_for_an_interface(star):
    switch = star.centre.start(TRIODE, "run", "--json", "-i", "1@p1", "--wait", "60s")
    switch.await_log("for interface 'p1' to appear")
    star.add_hosts(1)
    assert switch.await_log("ready").stop()["ports"][0]["source"] == "p1"


@pytest.mark.parametrize(
    "wrapper, interface, message",
    [
        ([], "absent", "interface 'absent' does not exist; make it, or use one of: lo"),
        ([], "p1", "interface 'p1' is down; bring it up: ip link set p1 up"),
        ([], "lo", "interface 'lo' is not Ethernet"),
        (["setpriv", "--bounding-set=-net_raw"], "p1", "takes CAP_NET_RAW; run as root"),
    ],
)
def test_an_interface_that_cannot_be_opened_is_explained(star, wrapper, interface, message):
    star.add_hosts(1)
    star.centre.run("ip", "link", "set", "p1", "down")
    switch = star.centre.start(*wrapper, TRIODE, "run", "--json", f"-i1@{interface}", "--wait=50ms")
    assert message in json.loads(switch.finish(code=1))["error"]
    assert message in switch.log
