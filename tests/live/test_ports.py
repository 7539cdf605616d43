"""Ordinary traffic across live ports, under both ways of receiving."""
import json
import re
import signal

import pytest
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Dot1AD, Dot1Q, Ether

import peer
from captures import frame, frames_in, replay, write_pcap
from command import BUILD, TRIODE
from testbed import SWITCH
from traffic import OFFLOADS_OFF, Listener, check_transfer, ping, send_frames


@pytest.fixture(params=["pcap", "raw"])
def io(request):
    return request.param


@pytest.fixture
def star(star, io):
    star.switch_flags = ["--io", io]
    return star


@pytest.mark.parametrize("program", ["wire", "bridge"])
def test_tcp_and_udp_cross_over_ipv4_and_ipv6_with_each_offload_on_and_off(star, program):
    one, two = star.add_hosts(2)
    switch = star.switch("--program", program)
    # GRO is off on a veth at first. On the switch's own end it merges what the sender did not.
    changes = [(one, "eth0", "tso", "on"), (one, "eth0", "tso", "off"),
               (star.centre, "p1", "gro", "on"), (one, "eth0", "gso", "off"),
               (one, "eth0", "sg", "off"), (one, "eth0", "tx", "off"), (two, "eth0", "rx", "off")]
    for namespace, *change in changes if program == "bridge" else changes[:1]:
        namespace.run("ethtool", "-K", *change)
        for address in ["10.0.0.2", "fd00::2"]:
            ping(one, address)
            check_transfer("tcp", one, two, address, 5_000_000)
            check_transfer("udp", one, two, address, 1001)
            check_transfer("udp", one, two, address, 5000)
    assert "too_big" not in switch.stop()["dropped"]


def test_the_largest_frame_arrives_whole(star):
    one, _ = star.add_hosts(2, mtu=65535)
    switch = star.switch()
    ping(one, "10.0.0.2", 65507)
    assert "truncated" not in switch.stop()["dropped"]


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
    send_frames(one, frames)
    assert server.finish().strip() == peer.digest(b"intact")


def test_the_switch_answers_ping_and_stops_on_sigint(star):
    one, _ = star.add_hosts(2, mtu=9000)
    switch = star.switch()
    ping(one, SWITCH, 8972)
    assert switch.stop(signal.SIGINT)["consumed"] >= 2


def test_a_broadcast_leaves_each_other_port_once_with_its_tags(star, tmp_path):
    star.quieten()
    one, *others = star.add_hosts(3)
    switch = star.switch()
    start = Ether(src="02:00:00:00:00:77", dst="ff:ff:ff:ff:ff:ff")
    tags = [Dot1Q(vlan=5), Dot1Q(vlan=0, prio=5), Dot1Q(vlan=0), Dot1AD(vlan=9) / Dot1Q(vlan=5)]
    frames = [bytes(start / tag / bytes(50)) for tag in tags]
    listeners = [Listener(host, tmp_path / str(host.pid), "-c4") for host in others]
    # What the switch's own host sends on a port is no input.
    star.centre.python("-c",
                       "import socket; link = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)"
                       f"; link.bind(('p1', 0)); link.send({frames[0]!r})").finish()
    send_frames(one, frames)
    assert [listener.frames() for listener in listeners] == [frames, frames]
    assert [(port["frames_in"], port["frames_out"]) for port in switch.stop()["ports"]] == [
        (4, 0), (0, 4), (0, 4)]


def test_a_program_sees_the_tags(star):
    """The bridge learns in each VLAN on its own, so it floods the last frame."""
    star.quieten()
    one, two, _ = star.add_hosts(3)
    switch = star.switch()
    send_frames(two, [Ether(src=frame(7).src, dst=frame(7).dst) / Dot1Q(vlan=5) / bytes(50)])
    ping(two, SWITCH)
    send_frames(one, [Ether(src=frame(1).src, dst=frame(7).src) / Dot1Q(vlan=vlan) / bytes(50)
                      for vlan in [5, 5, 5, 6]])
    ping(one, SWITCH)
    assert switch.stop()["ports"][2]["frames_out"] == 2


def test_a_thousand_frames_back_to_back_survive_even_a_paused_switch(star):
    star.quieten()
    one, _ = star.add_hosts(2)
    switch = star.switch()
    switch.send_signal(signal.SIGSTOP)
    one.python(peer.__file__, "flood", 1000).finish()
    switch.send_signal(signal.SIGCONT)
    ping(one, SWITCH)
    report = switch.stop()
    assert (report["ports"][0]["kernel_drops"], report["ports"][1]["frames_out"]) == (0, 1000)


def test_a_flow_keeps_its_order_past_slow_paths_and_drops(star, tmp_path):
    star.quieten()
    one, two = star.add_hosts(2)
    star.switch("--program", BUILD / "tests" / "probe.so")
    frames = [bytes(frame(number) / bytes([wish])) for number, wish in enumerate(b"s.x.sb.m.s" * 9)]
    kept = [each for each in frames if each[-1] in b"s."]
    listener = Listener(two, tmp_path / "out", f"-c{len(kept)}")
    send_frames(one, frames)
    assert listener.frames() == kept


def test_tcpreplay_into_a_port_gives_what_replay_gives(star, tmp_path):
    star.quieten()
    one, two = star.add_hosts(2)
    star.switch()
    sent = [frame(source, destination) / bytes(20 * source)
            for source in range(1, 20) for destination in [0xFF, source - 1, source + 1]]
    capture = write_pcap(tmp_path / "in", [(10**5 * i, each) for i, each in enumerate(sent)])
    report = replay(capture, "-o", tmp_path / "replayed")
    assert 0 < report["forwarded"] < len(sent)
    listener = Listener(two, tmp_path / "live", f"-c{report['forwarded']}")
    one.run("tcpreplay", "-ieth0", capture)
    assert listener.frames() == list(map(bytes, frames_in(tmp_path / "replayed")))


def test_two_switches_share_nothing_and_one_starts_again_after_a_kill(star, io):
    one, _, three, _ = star.add_hosts(4)

    def start(*interfaces):
        ports = [f"-i{number}@{name}" for number, name in enumerate(interfaces, 1)]
        return star.centre.start(TRIODE, "run", "--json", "--io", io, *ports).await_log("ready")

    first, second = start("p1", "p2"), start("p3", "p4")
    assert not re.search("pid=", star.centre.run("ss", "-Hlnptux"))
    first.kill()
    ping(three, "10.0.0.4")
    start("p1", "p2")
    ping(one, "10.0.0.2")
    assert second.stop()["forwarded"] > 0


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
    switch.await_log("'p2' is attached")
    ping(one, "10.0.0.2")


def test_timers_go_on_while_a_link_is_down_or_deleted(star, tmp_path):
    one, _ = star.add_hosts(2)
    star.switch("--program", BUILD / "examples" / "heartbeat.so", "--set=program.interval=10ms")
    for change in [["set", "p2", "down"], ["delete", "p2"]]:
        star.centre.run("ip", "link", *change)
        assert len(Listener(one, tmp_path / "beats", "-c30", "-fether proto 0x88b5").frames()) == 30


def test_frames_that_the_kernel_drops_are_reported(star):
    one, _ = star.add_hosts(2)
    switch = star.switch()
    switch.send_signal(signal.SIGSTOP)
    one.python(peer.__file__, "flood", 100_000).finish()
    switch.send_signal(signal.SIGCONT)
    ping(one, SWITCH)
    port = switch.stop()["ports"][0]
    assert port["kernel_drops"] > 0
    assert port["kernel_drops"] + port["frames_in"] >= 100_000


def test_the_switch_waits_for_an_interface(star, io):
    switch = star.centre.start(TRIODE, "run", "--json", "-i1@p1", "--wait=60s", "--io", io)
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
