"""Programs of a user's own, on live ports."""
import json
import signal

from command import BUILD, ROOT, TRIODE
from traffic import OFFLOADS_OFF, check_transfer, give_router_addresses, ping

EXAMPLES = BUILD / "examples"


def test_the_router_carries_tcp_between_two_networks(star):
    one, two = star.add_hosts(2)
    give_router_addresses(star.hosts)
    two.run("ip", "address", "add", "192.168.7.7/32", "dev", "eth0")
    # So that the receiver really checks each checksum.
    star.centre.run("ethtool", "-K", "p2", *OFFLOADS_OFF)
    two.run("ethtool", "-K", "eth0", *OFFLOADS_OFF)
    star.switch("-c", ROOT / "examples" / "router.toml", "--program", EXAMPLES / "router.so")

    for address in ["10.0.1.254", "10.0.2.254", "10.0.2.1", "192.168.7.7"]:
        ping(one, address)
    check_transfer("tcp", one, two, "192.168.7.7", 10_000_000)
    assert "Time to live exceeded" in one.start("ping", "-c1", "-t1", "10.0.2.1").finish(1)


def test_a_heartbeat_finds_its_neighbour_dead_and_back(star, tmp_path):
    [neighbour] = star.add_hosts(1)
    program = ["--program", EXAMPLES / "heartbeat.so", "--set=program.interval=20ms"]
    switch = star.switch(*program, "--trace", tmp_path / "trace")
    other = neighbour.start(TRIODE, "run", "-i1@eth0", *program)
    for how, state in [(signal.SIGCONT, "up"), (signal.SIGSTOP, "dead"), (signal.SIGCONT, "up")]:
        switch.log = ""
        other.send_signal(how)
        switch.await_log(f"the neighbour on port 1 is {state}")
    assert switch.stop()["counters"]["came_up"] >= 2
    events = json.loads((tmp_path / "trace").read_text())["traceEvents"]
    assert {"every 20 ms", "sweep neighbours", "packet"} < {event.get("name") for event in events}
