"""Tests for the QEMU guest alone, whose eth0 and eth1 are NICs that are cabled to each other."""
from command import run
from testbed import NO_IPV6
from wire import check_stream


def test_a_nic_gets_libpcap_for_as_long_as_it_merges_no_udp(star):
    one, two = star.add_hosts(2)
    star.centre.run(*NO_IPV6)
    two.run("ip", "link", "delete", "eth0")
    for name, namespace in [("eth0", two), ("eth1", star.centre)]:
        assert run("ip", "link", "set", name, "netns", namespace.pid, "up").returncode == 0
    two.run("ip", "address", "add", "10.0.0.2/24", "dev", "eth0")
    star.hosts.pop()

    switch = star.switch("-i2@eth1")
    assert "p1 (raw), eth1 (pcap)" in switch.log
    for sender, receiver, address in [(one, two, "10.0.0.2"), (two, one, "10.0.0.1")]:
        check_stream(sender, receiver, address)
    star.centre.run("ethtool", "-K", "eth1", "rx-gro-list", "on")
    switch.await_log("'eth1' is attached (raw)")
    check_stream(two, one, "10.0.0.1")
    assert [port["io"] for port in switch.stop()["ports"]] == ["raw", "raw"]
