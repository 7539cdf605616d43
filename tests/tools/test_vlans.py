"""The bridge's VLANs, against the rules of IEEE 802.1Q written out on Scapy's frames."""
import random
from functools import partial

import pytest
from scapy.layers.l2 import Dot1Q, Ether

from captures import MS, PLAIN_JOB, fields, frames_in, replay, write_pcap
from command import triode
from scenarios import saved
from trio_ml import contribution

CONFIG = """port = [{ number = 1, vlan = 10 }, { number = 2, vlan = 20 },
                    { number = 3, trunk = [10, 20] },
                    { number = 4, trunk = ["10-12"], native_vlan = 20 },
                    { number = 5, trunk = ["all"], native_vlan = 1 }]"""
NATIVE = {1: 10, 2: 20, 3: None, 4: 20, 5: 1, 6: 1}
MEMBER = {1: [10], 2: [20], 3: [10, 20], 4: [10, 11, 12, 20], 5: range(1, 4095), 6: [1]}


def built(source, destination, priority, number, tag):
    head = Ether(src=source, dst=destination)
    head = head / Dot1Q(vlan=tag, prio=priority, type=0x88B5) if tag is not None else head
    head.lastlayer().type = 0x88B5
    return bytes(head / number.to_bytes(60, "big"))


def test_random_traffic_goes_where_the_standard_says(tmp_path):
    rng = random.Random(1)
    stations = [f"02:00:00:00:00:0{n}" for n in range(1, 5)]
    arrivals, expected, learnt = {port: [] for port in NATIVE}, [], {}
    for number in range(600):
        port, source = rng.choice(list(NATIVE)), rng.choice(stations)
        destination = rng.choice([*stations, "ff:ff:ff:ff:ff:ff"])
        tag = rng.choice([None, None, None, 0, 1, 10, 11, 20, 4095])
        priority = 0 if tag is None else rng.randrange(8)
        tagged = partial(built, source, destination, priority, number)
        arrivals[port].append((100 * number * MS, tagged(tag)))
        vlan = tag or NATIVE[port]
        if vlan not in MEMBER[port]:
            continue
        learnt[source, vlan] = port
        known = learnt.get((destination, vlan))
        expected += [
            (out, tagged(None if vlan == NATIVE[out] else vlan))
            for out in ([known] if known else NATIVE) if out != port and vlan in MEMBER[out]]
    inputs = [f"-i{port}@{write_pcap(tmp_path / f'in{port}', frames)}"
              for port, frames in arrivals.items()]
    report = replay(*inputs, "-c", saved(tmp_path, CONFIG), "-o", tmp_path / "out")
    ports = [int(index) + 1 for [index] in fields(tmp_path / "out", "frame.interface_id")]
    assert sorted(zip(ports, map(bytes, frames_in(tmp_path / "out")))) == sorted(expected)
    assert len(expected) > 300 and report["dropped"]["wrong_vlan"] > 100


def test_a_jobs_results_stay_in_the_vlan_of_its_workers(tmp_path):
    def sent(rank, tag):
        ether = contribution(1, rank, 0, [1 + rank])
        if tag:
            ether = Ether(src=ether.src, dst=ether.dst) / Dot1Q(vlan=tag) / ether.payload
        return [(rank * MS, ether)]

    inputs = {1: sent(0, None), 2: sent(1, 10), 3: sent(1, 10), 4: sent(2, 10)}
    report = replay(*[f"-i{port}@{write_pcap(tmp_path / f'in{port}', frames)}"
                      for port, frames in inputs.items()], "--ports=6", *PLAIN_JOB,
                    "-c", saved(tmp_path, CONFIG), "-o", tmp_path / "out")
    assert report["dropped"] == {"wrong_vlan": 1} and report["jobs"][0]["contribution"] == 1
    assert fields(tmp_path / "out", "frame.interface_id", "vlan.id") == [
        ["0", ""], ["2", "10"], ["3", "10"], ["4", "10"]]


@pytest.mark.parametrize("keys, cause", [
    ("port.vlan=4095", "4094"), ("port.vlan=2 port.trunk=3", "access port"),
    ("port.native_vlan=2", "trunk"), ("port.trunk=9-3", "lower end"),
    ("port.stp_priority=100", "multiple of 16"),
    ("bridge.hello_time=10s bridge.max_age=6s", "twice")])
def test_bad_keys_are_refused_by_name(keys, cause):
    done = triode("replay", "--linger=1ms", *[f"--set={key}" for key in keys.split()])
    assert done.returncode == 2 and cause in done.stderr
