"""Plain switching between two hosts, whose offloads are on."""

import json
import re
import time
from functools import partial
from statistics import median
from typing import Callable

import switches
from contest import TRIODE, Comparison, Contest, Figures
from star import BUILD, Host, Program, require, run, star, wait_for

OVS = "Open vSwitch"
LINUX = "Linux bridge"
BARE = "a bare forwarder"
SWITCHES: dict[str, switches.Switch] = {
    TRIODE: switches.triode, OVS: switches.open_vswitch, LINUX: switches.linux_bridge,
    BARE: switches.bare_forwarder}
SECONDS = 3


def contest(figure: str, measure: Callable[[Host, Host], float],
            comparisons: list[Comparison]) -> list[Contest]:
    def through(switch: switches.Switch) -> Figures:
        with star(2) as hosts, switch(hosts):
            # The switch learns both hosts.
            run(*hosts[0].inside("ping", "-c2", "-i0.05", "-w10", hosts[1].address))
            return {figure: measure(*hosts)}

    names = [TRIODE, *(comparison.peer for comparison in comparisons)]
    return [Contest({name: partial(through, SWITCHES[name]) for name in names}, comparisons)]


def tcp_gigabits(client: Host, server: Host) -> float:
    with Program(*server.inside("iperf3", "--server", "--one-off", "--bind", server.address)):
        wait_for(lambda: run(*server.inside("ss", "-Hlt")), "iperf3's server")
        report = json.loads(run(*client.inside("iperf3", "--json", "--client", server.address,
                                               "--time", SECONDS)))
    require("error" not in report, f"iperf3: {report.get('error')}")
    return float(report["end"]["sum_received"]["bits_per_second"]) / 1e9


def flood(sender: Host, receiver: Host) -> Program:
    return Program(*sender.inside(BUILD / "flood", "eth0", sender.mac, receiver.mac))


def thousand_frames_a_second(sender: Host, receiver: Host) -> float:
    with flood(sender, receiver) as source:
        source.await_log("sending")
        time.sleep(0.3)
        start, before = time.monotonic(), receiver.frames_received()
        time.sleep(SECONDS)
        return (receiver.frames_received() - before) / (time.monotonic() - start) / 1000


def ping_microseconds(sender: Host, receiver: Host) -> float:
    output = run(*sender.inside("ping", "-c1000", "-i0.002", receiver.address))
    return 1000 * median(map(float, re.findall(r"time=([\d.]+) ms", output)))


def tcp() -> list[Contest]:
    figure = "TCP, Gbit/s"
    return contest(figure, tcp_gigabits, [Comparison(figure, OVS, at_least=1.37),
                                          Comparison(figure, LINUX, at_least=0.55)])


def small_frames() -> list[Contest]:
    figure = "64-byte frames, thousands a second"
    return contest(figure, thousand_frames_a_second, [Comparison(figure, OVS, at_least=2.16)])


def ping() -> list[Contest]:
    figure = "ping, µs"
    return contest(figure, ping_microseconds, [Comparison(figure, OVS, at_most=0.5),
                                               Comparison(figure, BARE)])
