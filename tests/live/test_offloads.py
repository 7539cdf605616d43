"""What works through a Linux bridge works through the switch, with the hosts' offloads on.

test_old_kernel.py runs these again on Debian's own kernel, which has more kinds of tunnel.
"""
import errno
import re
import socket

import pytest

from command import TRIODE, eventually
from peer import content
from wire import (DESCRIBES_MERGED_UDP, Guest, Link, check_stream, ethernet, merged_datagrams,
                  needs_taps, pieces, tcp_frame, udp_frame)

SERVICE_TAG, CUSTOMER_TAG = b"\x88\xa8\x00\x0a", b"\x81\x00\x00\x14"
EXPERIMENT = 0x88B5
LAST = ethernet(1, 2, EXPERIMENT, b"last".ljust(46))
DATA_VALID, MERGED_TCP, FRAGMENTED_UDP = 2, 1, 3
ADDRESSES = ["10.0.0.2", "fd00::2"]
SIZES = [(1000, 200), (30_001, 1200)]


def check_for_real(star):
    """From now on the kernel does all the work on the way out, and the receiver checks it."""
    star.centre.run("ethtool", "-K", "p2", "tx", "off")


def apply_the_cure(switch, host):
    """Runs the very command that the switch's warning gives."""
    switch.await_log("sctp-segmentation off`")
    [command] = re.findall("port 1: .* dropped as merged_frame.* behind it, run `(.*)`", switch.log)
    host.run(*command.split())


def test_a_veth_gets_a_packet_socket_unless_a_way_is_forced(star):
    star.add_hosts(1)
    for flags, io in [([], "raw"), (["--io=pcap"], "pcap"), (["--io=raw"], "raw")]:
        switch = star.switch(*flags)
        assert f"on p1 ({io})" in switch.log and switch.stop()["ports"][0]["io"] == io


def test_merged_udp_arrives_as_it_was_sent_or_else_with_the_cure_that_the_switch_names(star):
    one, two = star.add_hosts(2)
    switch = star.switch()
    if not DESCRIBES_MERGED_UDP:
        for total, size in SIZES:
            assert merged_datagrams(one, two, "10.0.0.2", content(total), size) == []
        apply_the_cure(switch, one)
    for address in ADDRESSES:
        for total, size in SIZES:
            data = content(total)
            assert merged_datagrams(one, two, address, data, size) == pieces(data, size)
        check_for_real(star)
    assert switch.stop()["dropped"].get("merged_frame") == (None if DESCRIBES_MERGED_UDP else 2)
    assert switch.log.count("warning") == (not DESCRIBES_MERGED_UDP)


def test_libpcap_drops_large_merged_udp_by_name(star):
    one, two = star.add_hosts(2)
    switch = star.switch("--io=pcap")
    assert merged_datagrams(one, two, "10.0.0.2", content(4800), 1200) == []
    assert "leave out `--io pcap`" in switch.await_log("off`").log
    apply_the_cure(switch, one)
    assert len(merged_datagrams(one, two, "10.0.0.2", content(4800), 1200)) == 4
    assert switch.stop()["dropped"]["merged_frame"] == 1


TUNNELS = {
    "vxlan": "vxlan id 5 dstport 4789 noudpcsum remote 10.0.0.{far}",
    "vxlan_with_checksums": "vxlan id 5 dstport 5555 udpcsum remote 10.0.0.{far}",
    "vxlan_over_ipv6": "vxlan id 5 dstport 4789 remote fd00::{far}",
    "geneve": "geneve id 5 udpcsum remote 10.0.0.{far}",
    "gre": "gre remote 10.0.0.{far} local 10.0.0.{near}",
    "gretap_with_checksums": "gretap key 7 csum remote 10.0.0.{far} local 10.0.0.{near}",
    "ipip": "ipip remote 10.0.0.{far} local 10.0.0.{near}",
}


def lay_tunnel(hosts, kind):
    for near, host in enumerate(hosts, 1):
        words = TUNNELS[kind].format(near=near, far=3 - near).split()
        making = host.start("ip", "link", "add", "tunnel", "up", "mtu", 1400, "type", *words)
        if making.wait() != 0 and b"Unknown device type" in making.stderr.read():
            pytest.skip(f"this kernel has no {words[0]}")
        host.run("ip", "address", "add", f"10.7.0.{near}/24", "dev", "tunnel")
        host.run("ip", "address", "add", f"fd07::{near}/64", "dev", "tunnel", "nodad")
    return ["10.7.0.2"] if kind == "ipip" else ["10.7.0.2", "fd07::2"]


@pytest.mark.parametrize("kind", TUNNELS)
def test_tcp_and_merged_udp_cross_inside_a_tunnel(star, kind):
    one, two = star.add_hosts(2)
    addresses = lay_tunnel(star.hosts, kind)
    if not DESCRIBES_MERGED_UDP:
        one.run(TRIODE, "lab", "prepare", "-ieth0")
    switch = star.switch()
    for address in addresses:
        check_stream(one, two, address)
        data = content(5001)
        assert merged_datagrams(one, two, address, data, 200) == pieces(data, 200)
    assert not switch.stop()["dropped"] and "warning" not in switch.log


@pytest.mark.parametrize("kind", ["vxlan", "vxlan_over_ipv6", "gretap_with_checksums"])
def test_libpcap_carries_tcp_inside_a_tunnel(star, kind):
    one, two = star.add_hosts(2)
    addresses = lay_tunnel(star.hosts, kind)
    switch = star.switch("--io=pcap")
    for address in addresses:
        check_stream(one, two, address)
    assert not switch.stop()["dropped"]


def segment_route(*addresses):
    """The last segment comes first."""
    header = bytes([0, 2 * len(addresses), 4, len(addresses) - 1, len(addresses) - 1, 0, 0, 0])
    return (socket.IPPROTO_IPV6, socket.IPV6_RTHDR,
            header + b"".join(socket.inet_pton(socket.AF_INET6, each) for each in addresses))


@pytest.mark.parametrize("io", ["auto", "pcap"])
def test_ipv6_crosses_behind_a_routing_header_or_long_options(star, io):
    one, two = star.add_hosts(2)
    two.run("sysctl", "-qw", *[f"net.ipv6.conf.{name}.seg6_enabled=1"
                               for name in ["all", "lo", "eth0"]])
    two.run("ip", "address", "add", "fd00::22/64", "dev", "eth0", "nodad")
    two.run("ip", "link", "set", "lo", "up")
    check_for_real(star)
    switch = star.switch("--io", io)
    long_options = socket.IPPROTO_IPV6, socket.IPV6_DSTOPTS, bytes([0, 31, 0x1E, 252]) + bytes(252)
    small_segments = socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1000
    for option in [segment_route("fd00::2"), segment_route("fd00::2", "fd00::22"), long_options]:
        check_stream(one, two, "fd00::2", options=[option, small_segments])
    if io == "auto" and DESCRIBES_MERGED_UDP:
        data = content(5001)
        assert merged_datagrams(one, two, "fd00::2", data, 200, [long_options]) == pieces(data, 200)
    assert not switch.stop()["dropped"]


@pytest.mark.parametrize("io", ["auto", "pcap"])
def test_tcp_crosses_in_frames_beyond_64_kib(star, io):
    one, two = star.add_hosts(2)
    one.run("ip", "link", "set", "eth0", "gso_max_size", 180_000)
    for flags in [[], ["--set=port.delay=10us"]]:  # a link has the switch itself cut them
        switch = star.switch("--io", io, *flags)
        check_stream(one, two, "fd00::2", 3_000_000)
        assert "merged_frame" not in switch.stop()["dropped"]


@pytest.mark.parametrize("io", ["auto", "pcap"])
def test_merged_tcp_is_cut_no_larger_than_the_receiver_allows(star, io):
    one, two = star.add_hosts(2)
    two.run("ip", "route", "add", "10.0.0.1", "dev", "eth0", "advmss", 1200)
    check_for_real(star)
    star.switch("--io", io)
    link = Link(two)
    check_stream(one, two, "10.0.0.2", 40_000)
    Link(one).send(LAST)
    assert max(map(len, link.receive_until(LAST))) == 14 + 40 + 1200


@pytest.mark.parametrize("io", ["auto", "pcap"])
def test_sctp_gets_its_crc(star, io):
    one, two = star.add_hosts(2)
    making = one.python("-ISc", "import _socket; _socket.socket(2, 1, 132)")
    if making.wait() != 0 and f"Errno {errno.EPROTONOSUPPORT}".encode() in making.stderr.read():
        pytest.skip("this kernel has no SCTP")
    one.run(TRIODE, "lab", "prepare", "-ieth0")
    switch = star.switch("--io", io)
    check_stream(one, two, "10.0.0.2", protocol=socket.IPPROTO_SCTP)
    assert not switch.stop()["dropped"]


def test_what_the_switchs_own_interface_merged_is_cut_apart(star):
    one, two = star.add_hosts(2)
    one.run("ethtool", "-K", "eth0", "tx", "off")
    star.centre.run("ethtool", "-K", "p1", "gro", "on", "rx-gro-list", "on")
    # So that it waits for more to merge, as a busy NIC would.
    star.centre.run("unshare", "--mount", "sh", "-c", "mount -t sysfs none /sys && "
                    "echo 20000000 >/sys/class/net/p1/gro_flush_timeout")
    check_for_real(star)
    switch = star.switch()
    if not DESCRIBES_MERGED_UDP:
        with one.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
            eventually(lambda: sender.sendto(b"again", ("10.0.0.2", 9)) and switch.has_logged("`"))
        star.centre.run(*re.findall("here, run `([^`]*)`", switch.log)[0].split())
    data = content(5000)
    with two.socket(socket.AF_INET, socket.SOCK_DGRAM) as server, \
            one.socket(socket.AF_INET, socket.SOCK_DGRAM) as client:
        server.bind(("10.0.0.2", 0))
        client.sendto(b"first", server.getsockname())  # what waits for ARP may be overtaken
        assert server.recv(65536) == b"first"
        for piece in pieces(data, 200):
            client.sendto(piece, server.getsockname())
        assert [server.recv(65536) for _ in range(25)] == pieces(data, 200)
    check_stream(one, two, "10.0.0.2", 100_000)


@pytest.fixture
def guests(star):
    star.quieten()
    near, far = Guest(star.centre, "near"), Guest(star.centre, "far")
    yield near, far
    near.close()
    far.close()


def between_guests(star, *flags):
    return star.switch("-i1@near", "-i2@far", "--program=wire", *flags)


@needs_taps
@pytest.mark.parametrize("io, size", [("auto", 1000), ("pcap", 1460)])
def test_tcp_that_lro_merged_is_cut_with_right_checksums(star, guests, io, size):
    near, far = guests
    between_guests(star, "--io", io)
    data = content(4000)
    near.send(tcp_frame(data), DATA_VALID, MERGED_TCP, 1000)
    near.send(LAST)
    assert list(iter(far.receive, LAST)) == [tcp_frame(piece, number * size, 1 + number)
                                             for number, piece in enumerate(pieces(data, size))]


@needs_taps
@pytest.mark.parametrize("io", ["auto", "pcap"])
def test_a_large_frame_with_a_corrupt_checksum_is_not_cut_into_good_ones(star, guests, io):
    near, far = guests
    switch = between_guests(star, "--io", io)
    near.send(tcp_frame(content(4000))[:-1] + b"?")
    near.send(LAST)
    assert far.receive() == LAST and switch.stop()["dropped"] == {"too_big": 1}


@needs_taps
def test_a_frame_that_no_kernel_can_describe_is_counted_and_the_port_goes_on(star, guests):
    near, far = guests
    switch = between_guests(star)
    for count in range(3):
        near.send(udp_frame(content(4000)), 1, FRAGMENTED_UDP, 1000, (34, 6))
        switch.await_log("dropped as merged_frame")
        for frame in [LAST, udp_frame(content(1400 + count))]:
            near.send(frame)
            assert far.receive() == frame
    report = switch.stop()
    assert report["dropped"] == {"merged_frame": 3} and report["ports"][0]["kernel_drops"] == 0
    assert switch.log.count("warning") == 1


FULL_SIZE = [ethernet(1, 2, EXPERIMENT, content(size), tags)
             for size in [1500, 60, 1496]
             for tags in [CUSTOMER_TAG, SERVICE_TAG, SERVICE_TAG + CUSTOMER_TAG, 2 * CUSTOMER_TAG]]


def ends_of_a_narrower_exit(star):
    """The sender's link is wider only so that its own packet socket takes the frames."""
    star.quieten()
    star.add_hosts(1, mtu=1508)
    return map(Link, star.add_hosts(1))


@needs_taps
@pytest.mark.parametrize("io", ["auto", "pcap"])
def test_full_size_frames_cross_in_order_with_any_two_tags(star, io):
    sender, receiver = ends_of_a_narrower_exit(star)
    switch = star.switch("--io", io)
    for frame in [*FULL_SIZE, ethernet(1, 2, EXPERIMENT, bytes(1501), SERVICE_TAG), LAST]:
        sender.send(frame)
    assert receiver.receive_until(LAST) == FULL_SIZE
    report = switch.stop()
    assert report["dropped"] == {"too_big": 1} and report["frames_out"] == len(FULL_SIZE) + 1
    assert "triode" not in star.centre.run("ip", "link")


def test_without_the_right_to_make_a_tap_the_switch_names_the_mtu_that_lets_them_cross(star):
    sender, receiver = ends_of_a_narrower_exit(star)
    switch = star.switch(wrapper=["setpriv", "--bounding-set=-net_admin"])
    for frame in [FULL_SIZE[2], LAST]:
        sender.send(frame)
    assert receiver.receive_until(LAST) == []
    [command] = re.findall("dropped as tags_too_big.*`(.*)`", switch.await_log("far end").log)
    star.centre.run(*command.split())
    star.hosts[1].run(*command.replace("p2", "eth0").split())
    for frame in [*FULL_SIZE, LAST]:
        sender.send(frame)
    assert receiver.receive_until(LAST) == FULL_SIZE
    assert switch.stop()["dropped"] == {"tags_too_big": 1}


def test_a_workers_merged_gradients_cross_a_plain_bridge_to_the_root(star):
    one, root = star.add_hosts(2)
    star.switch(address=None)
    root.start(TRIODE, "run", "-i1@eth0", "--set=switch.address=10.0.0.254", "--set=job.workers=1",
               ).await_log("ready")
    worker = one.worker(0, "--size=200kB", "--iterations=2")
    assert worker.report()["verified"]
    assert ("stops merging" in worker.log) == (not DESCRIBES_MERGED_UDP)
