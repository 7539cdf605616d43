"""Links that go down, and paths that carry less than their ends believe."""
import re
import signal

import pytest

from captures import replay
from command import TRIODE
from testbed import SWITCH
from traffic import ping
from wire import Link, ethernet

EVENTS = {"has no carrier": lambda star: star.hosts[1].run("ip", "link", "set", "eth0", "down"),
          "is down": lambda star: star.centre.run("ip", "link", "set", "p2", "down"),
          "is gone": lambda star: star.centre.run("ip", "link", "delete", "p2")}


def hello(source, destination):
    return ethernet(source, destination, 0x88B5, bytes(46))


@pytest.mark.parametrize("io", ["auto", "pcap"])
@pytest.mark.parametrize("event", EVENTS)
def test_a_station_behind_a_dead_port_is_found_at_its_new_one(star, tmp_path, event, io):
    star.quieten()
    one, two, three = map(Link, star.add_hosts(3))
    switch = star.switch("--io", io, "--capture", tmp_path / "run")
    two.send(hello(0x77, 0xFF))
    assert three.receive() == hello(0x77, 0xFF)
    EVENTS[event](star)
    switch.await_log(f"port 2: interface 'p2' {event}")
    for _ in range(5):
        one.send(hello(1, 0x77))
        assert three.receive() == hello(1, 0x77)

    for report in [switch.stop(), replay(tmp_path / "run")]:
        assert [(port["frames_out"], port["dropped_out"]) for port in report["ports"]] == [
            (1, {}), (0, {"link_down": 5}), (6, {})]


def test_a_link_that_is_down_at_the_start_is_logged_and_comes_up(star):
    star.quieten()
    one, two = star.add_hosts(2)
    two.run("ip", "link", "set", "eth0", "down")
    switch = star.switch()
    assert "'p2' has no carrier" in switch.log
    two.run("ip", "link", "set", "eth0", "up")
    switch.await_log("'p2' has its link up")
    receiver = Link(two)
    Link(one).send(hello(1, 2))
    assert receiver.receive() == hello(1, 2)


@pytest.mark.parametrize("io", ["auto", "pcap"])
def test_an_interface_that_leaves_and_returns_unseen_is_opened_again(star, io):
    one, two = star.add_hosts(2)
    switch = star.switch("--io", io)
    switch.send_signal(signal.SIGSTOP)
    star.centre.run("ip", "link", "set", "p2", "netns", one.pid)
    one.run("ip", "link", "set", "p2", "netns", star.centre.pid, "up")
    switch.send_signal(signal.SIGCONT)
    switch.await_log("'p2' is attached")
    ping(one, "10.0.0.2")


@pytest.fixture
def fabric(star):
    """All at an MTU of 9000. The third host reaches the root through a Linux bridge."""
    star.add_hosts(3, mtu=9000)
    for words in ["add bridge0 up type bridge", "add p0 up mtu 9000 type veth peer up0 mtu 9000",
                  "set dev up0 master bridge0 up", "set p3 master bridge0"]:
        star.centre.run("ip", "link", *words.split())

    def start_root(*settings):
        return star.centre.start(TRIODE, "run", "--json", "-i1@p1", "-i2@p2", "-i3@p0", *[
            f"--set={each}" for each in [f"switch.address={SWITCH}", "job.workers=3",
                                         "job.policy=wait", *settings]]).await_log("ready")
    return start_root


def narrow(star, interface):
    star.centre.run("ip", "link", "set", "dev", interface, "mtu", 1500)


@pytest.mark.parametrize("interface", ["p3", "up0"])
def test_workers_agree_on_a_block_that_a_narrow_hop_carries(star, fabric, interface):
    narrow(star, interface)
    fabric()
    workers = [host.worker(rank) for rank, host in enumerate(star.hosts)]
    for report in [worker.report() for worker in workers]:
        # Some kernels' bridges leave room for a tag, and so pass one value more.
        assert report["verified"] and report["contribution"] == 1 and report["block"] in (350, 351)


def test_a_block_that_the_job_fixes_is_refused_at_the_rank_behind_the_hop(star, fabric):
    narrow(star, "p3")
    fabric("job.block=2000")
    worker = star.hosts[2].worker(2)
    worker.finish(1)
    assert re.search("blocks of 2000 values, but the MTU .* allows 35[01];", worker.log)


def test_the_rank_behind_a_hop_that_narrows_later_says_that_it_is_the_missing_one(star, fabric):
    star.hosts[2].run("ethtool", "-K", "eth0", "tx-udp-segmentation", "off")
    fabric()
    # It narrows while they compute. A rank that loses a result instead hears nothing more at all.
    workers = [host.worker(rank, "--iterations=100000", "--compute=1s", "--deadline=4s")
               for rank, host in enumerate(star.hosts)]
    for worker in workers:
        worker.await_log("joined")
    narrow(star, "p3")
    for worker in workers:
        worker.finish(1)
    assert all("missing rank 2" in worker.log for worker in workers[:2])
    assert "this worker, rank 2, is the one that is missing" in workers[2].log
    assert re.search("packets of 9000 bytes .* carries only 150[04];", workers[2].log)


@pytest.mark.parametrize("more", [[], ["--set=job.group=239.0.0.1"]])
def test_a_worker_whose_merged_sends_are_lost_stops_merging_and_loses_no_gradient(star, more):
    one, root = star.add_hosts(2)
    bridge = star.switch("--io=pcap", address=None)
    root.start(TRIODE, "run", "-i1@eth0", f"--set=switch.address={SWITCH}", "--set=job.workers=1",
               *more).await_log("ready")
    worker = one.worker(0, "--size=50kB", "--iterations=2")
    report = worker.report()
    assert report["verified"] and report["contribution"] == 1
    assert worker.log.count("stops merging") == 1
    assert bridge.stop()["dropped"]["merged_frame"] > 0
    assert "port 1:" in bridge.log and "port 2:" not in bridge.log  # the root merged nothing either
