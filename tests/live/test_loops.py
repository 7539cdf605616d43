"""Loops of bridges. The Linux bridge is the oracle for the Spanning Tree Protocol."""
import json
import time

import pytest
import triode as package

from command import TRIODE, eventually
from traffic import ping, reaches

TIMERS = ["--set=bridge.stp=true", "--set=bridge.hello_time=1s", "--set=bridge.max_age=6s",
          "--set=bridge.forward_delay=2s"]


def join(star, one, other):
    star.centre.run("ip", "link", "add", "name", one, "up", "type", "veth", "peer", "name", other)
    star.centre.run("ip", "link", "set", "dev", other, "up")


def start(star, *words):
    return star.centre.start(TRIODE, "run", "--json", *words).await_log("ready")


class Ring:
    """Triode's switches A and B, and the Linux bridge L, each with a host."""

    def __init__(self, star, folder, root):
        star.quieten()
        self.centre, self.hosts = star.centre, star.add_hosts(3)
        priority = {name: 4096 * (1 + "ABL".index(name)) if name != root else 0 for name in "ABL"}
        for one, other in ["ab", "al", "bl"]:
            join(star, one + other, other + one)
        star.centre.run("ip", "link", "add", "br0", "up", "type", "bridge", "stp_state", 1,
                        "priority", priority["L"], "hello_time", 100, "max_age", 600,
                        "forward_delay", 200, "mcast_snooping", 0)
        for port in ["la", "lb", "p3"]:
            star.centre.run("ip", "link", "set", "dev", port, "master", "br0")
        self.switches = {}
        for name, ports in [("A", ["p1", "ab", "al"]), ("B", ["p2", "ba", "bl"])]:
            start(star, *[f"-i{number}@{port}" for number, port in enumerate(ports, 1)], *TIMERS,
                  f"--set=bridge.priority={priority[name]}", "--control", folder / name)
            self.switches[name] = (package.Switch(folder / name), ports)

    def linux(self, interface):
        [link] = json.loads(self.centre.run("ip", "-d", "-j", "link", "show", "dev", interface))
        return link

    def states(self):
        states = {port: self.linux(port)["linkinfo"]["info_slave_data"]["state"]
                  for port in ["la", "lb", "p3"]}
        for switch, ports in self.switches.values():
            states |= {ports[number - 1]: state.split(",")[0]
                       for number, state in switch.read("stp.ports").items()}
        return states

    def settle(self):
        """Returns the ports that do not forward."""
        eventually(lambda: not {"listening", "learning"} & set(self.states().values()))
        return {port: state for port, state in self.states().items() if state != "forwarding"}


# On the link between the two that are not the root, the one with the worse priority blocks.
@pytest.mark.parametrize("root, blocked, cut", [("A", "lb", "ab"), ("L", "ba", "lb")])
def test_a_mixed_ring_elects_one_root_has_no_storm_and_heals(star, tmp_path, root, blocked, cut):
    ring = Ring(star, tmp_path, root)
    one, two, three = ring.hosts
    for host, address in [(one, "10.0.0.2"), (two, "10.0.0.3"), (three, "10.0.0.1")]:
        ping(host, address)
    assert ring.settle() == {blocked: "blocking"}
    roots = {switch.read("stp.root")[0].split(",")[0] for switch, _ in ring.switches.values()}
    assert len(roots) == 1 and roots.pop().startswith("0000.")
    assert (ring.linux("br0")["linkinfo"]["info_data"]["root_port"] == 0) == (root == "L")
    assert all(switch.counters()["frames_in"] < 200 for switch, _ in ring.switches.values())

    star.centre.run("ip", "link", "set", "dev", cut, "down")
    for address in ["10.0.0.1", "10.0.0.3"]:
        eventually(lambda: reaches(two, address))
    assert ring.states()[blocked] == "forwarding"


def test_a_cable_between_two_ports_of_one_switch_is_blocked(star, tmp_path):
    one, _ = star.add_hosts(2)
    join(star, "x", "y")
    switch = star.switch("-i3@x", "-i4@y", "--control", tmp_path / "ctl", "--set=bridge.stp=true",
                         "--set=bridge.forward_delay=300ms", "--set=bridge.hello_time=100ms")
    ping(one, "10.0.0.2")
    assert package.Switch(tmp_path / "ctl").read("stp.ports")[4] == "blocking, alternate"
    switch.stop()
    assert "warning" not in switch.log


def test_a_bpdu_that_outlives_its_link_does_not_keep_the_root_port(star, tmp_path):
    join(star, "a1", "b1")
    join(star, "a2", "b2")
    quick = ["--set=bridge.stp=true", "--set=bridge.hello_time=100ms", "--set=bridge.max_age=40s",
             "--set=bridge.forward_delay=200ms"]
    start(star, "-i1@a1", "-i2@a2", *quick, "--set=bridge.priority=0")
    start(star, "-i1@b1", "-i2@b2", *quick, "--set=port.direction=in", "--set=port.delay=300ms",
          "--control", tmp_path / "ctl")
    switch = package.Switch(tmp_path / "ctl")
    eventually(lambda: "by port 1" in switch.read("stp.root")[0])
    star.centre.run("ip", "link", "set", "a1", "down")
    expiry = time.monotonic() + 39
    eventually(lambda: switch.read("stp.ports").get(2) == "forwarding, root")
    assert time.monotonic() < expiry


def test_with_no_stp_a_loop_gets_one_warning_that_names_the_key(star):
    one, _ = star.add_hosts(2)
    join(star, "x", "y")
    switch = star.switch("-i3@x", "-i4@y", "--set=port.delay=1ms")
    reaches(one, "10.0.0.2")
    switch.await_log("bridge.stp = true")
    time.sleep(0.2)
    switch.stop()
    assert switch.log.count("keeps moving between ports") == 1
