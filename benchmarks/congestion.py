#!/usr/bin/env python3
"""Measures congestion control and loss recovery, for docs/results/congestion.md."""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from itertools import product
from pathlib import Path
from typing import Any

TRIODE = Path(__file__).resolve().parents[1] / "build" / "triode"
Report = dict[str, Any]
ON_THE_WIRE = 4234 / 4096
RACKS = 'kind = "leaf-spine"\nleaves = {}\nspines = 1\nhosts_per_leaf = {}\n'
TCP_PORT = 5001
TCP_CONGESTION = 13  # of Linux; the type stubs lack it


def report_of(*words: object) -> Report:
    report: Report = json.loads(subprocess.run([TRIODE, *map(str, words), "--json"], check=True,
                                               capture_output=True).stdout)
    return report


def simulate(scenario: str, *words: object) -> Report:
    with tempfile.NamedTemporaryFile("w", suffix=".toml") as file:
        file.write(scenario)
        file.flush()
        return report_of("sim", file.name, *words)


def print_table(heading: list[str], rows: Iterable[list[object]]) -> None:
    lines: list[Iterable[object]] = [heading, ["---"] * len(heading), *rows]
    for row in lines:
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)


def dumbbell(jobs: int, topology: str, link: str, job: str) -> str:
    """Each job has two workers on either side of one link, and its root on the first side."""
    text = f"[topology]\nrate = '10Gbps'\n{topology}\n"
    text += "".join(f"[[node]]\nname = '{name}'\nkind = 'switch'\n" for name in "AB")
    text += f"[[link]]\nfrom = 'A'\nto = 'B'\n{link}\n"
    for number in range(jobs):
        hosts = [f"j{number}w{rank}" for rank in range(4)]
        for host, side in zip(hosts, "AABB"):
            text += f"[[node]]\nname = '{host}'\nkind = 'host'\n"
            text += f"[[link]]\nfrom = '{host}'\nto = '{side}'\n"
        text += f"[[job]]\nworkers = {hosts}\nroot = 'A'\n{job}\n"
    return text


def use_and_fairness(report: Report, rate: float) -> tuple[float, float]:
    """Jain's index is of the bytes that each job has had when the first one ends."""
    ends = [sum(job["each_iteration_ms"]) for job in report["jobs"]]
    bits = 8 * ON_THE_WIRE * sum(job["bytes"] * job["iterations"] for job in report["jobs"])
    had = [sum(series["values"][:int((min(ends) - series["start_ms"]) / series["interval_ms"])])
           for series in (job["result_bytes"] for job in report["jobs"])]
    return bits / rate / (max(ends) / 1e3), sum(had) ** 2 / len(had) / sum(n * n for n in had)


def sharing() -> None:
    rows: list[list[object]] = []
    for marks, queue, (delay, size) in product(
            ["", "ecn_threshold = 'off'"], ["32KiB", "1MiB"],
            [("1us", "4MB"), ("1ms", "16MB"), ("5ms", "16MB")]):
        runs = [use_and_fairness(simulate(dumbbell(
            jobs, f"queue = '{queue}'\n{marks}", f"rate = '1Gbps'\ndelay = '{delay}'",
            f"size = '{size}'\npayload = 'lengths'\niterations = 8\n{window}")), 1e9)
            for jobs in (2, 4, 8) for window in ("", "window = 4096")]
        rows.append(["no" if marks else "yes", queue, delay,
                     f"{min(use for use, _ in runs):.0%}", f"{min(jain for _, jain in runs):.2f}"])
    print_table(["marks", "queue", "delay", "least use", "least Jain's index"], rows)


def loss() -> None:
    rows: list[list[object]] = []
    for name, topology in [("one switch", ""), ("four racks", RACKS.format(4, 12))]:
        times = [simulate(f"iterations = 5\n[topology]\nrate = '10Gbps'\nloss = {share}\n{topology}"
                          "[[job]]\nworkers = 48\nsize = '16MB'")["jobs"][0]["iteration_ms"]["mean"]
                 for share in (0, 0.001, 0.01)]
        rows.append([name, times[0], *(f"{each / times[0]:.2f}" for each in times[1:])])
    print_table(["network", "no loss, ms", "at 0.1%", "at 1%"], rows)


def recovery() -> None:
    rows: list[list[object]] = []
    for delay, queue, at in [("1us", "32KiB", 5), ("1us", "32MiB", 5), ("100us", "32KiB", 50),
                             ("100us", "32MiB", 50), ("1ms", "32MiB", 200)]:
        text = f"iterations = 1\n[topology]\nrate = '10Gbps'\ndelay = '{delay}'\n"
        text += f"queue = '{queue}'\n{RACKS.format(2, 2)}"
        text += f"[[job]]\nworkers = 4\nsize = '{3 * at}MB'\n"
        for when, rate in [(at, "1Gbps"), (2 * at, "10Gbps")]:
            text += f"[[event]]\nat = '{when}ms'\nfrom = 'leaf2'\nto = 'spine1'\nrate = '{rate}'\n"
        series = simulate(text)["jobs"][0]["result_bytes"]
        round_trip = simulate(text, "--set=job.size=4096")["jobs"][0]["iteration_ms"]["mean"]
        full = 10e9 / 8e3 / ON_THE_WIRE * series["interval_ms"]
        back = next(since for place in range(len(series["values"]))
                    if (since := series["start_ms"] + place * series["interval_ms"] - 2 * at) > 0
                    and sum(series["values"][place:place + 16]) >= 0.9 * 16 * full)
        rows.append([delay, queue, round_trip, f"{back / round_trip:.0f}"])
    print_table(["delay of a link", "queue", "round trip, ms", "round trips to 90%"], rows)


def be_tcp(address: str) -> None:
    """With no address, it receives. The sender goes on until it is ended."""
    if address:
        with socket.create_connection((address, TCP_PORT)) as sender:
            sender.setsockopt(socket.IPPROTO_TCP, TCP_CONGESTION, b"cubic")
            while True:
                sender.sendall(bytes(1 << 16))
    with socket.create_server(("", TCP_PORT)) as server:
        print("ready", flush=True)
        with server.accept()[0] as receiver:
            while receiver.recv(1 << 20):
                pass


def share_beside_tcp(scenario: Path, rate: float) -> tuple[float, float]:
    """The job's share of the link from B to A, and TCP's, over five seconds."""
    name = f"--name=tcp-{os.getpid()}"
    lab = report_of("lab", "up", name, scenario)
    address = {node["name"]: node["address"] for node in lab["nodes"]}
    started: list[subprocess.Popen[bytes]] = []

    def start(host: str, *words: object) -> subprocess.Popen[bytes]:
        started.append(subprocess.Popen(
            [str(word) for word in (TRIODE, "lab", "exec", name, host, "--", *words)],
            stdout=subprocess.PIPE, stderr=subprocess.DEVNULL))
        return started[-1]

    def delivered() -> tuple[float, int, int]:
        ports = report_of("ctl", "-s", Path(lab["folder"]) / "A.sock", "counters")["ports"]
        return time.monotonic(), ports[1]["link_out"]["bytes"], ports[-1]["link_out"]["bytes"]

    try:
        receiver = start("sink", sys.executable, __file__, "--tcp=")
        assert receiver.stdout is not None and receiver.stdout.readline()
        start("source", sys.executable, __file__, f"--tcp={address['sink']}")
        for rank in range(4):
            start(f"j0w{rank}", TRIODE, "worker", "--root", address["A"], "--rank", rank,
                  "--size=4MB", "--iterations=100000")
        time.sleep(3)
        before = delivered()
        time.sleep(5)
        seconds, job, tcp = (now - then for now, then in zip(delivered(), before))
        return 8 * job / seconds / rate, 8 * tcp / seconds / rate
    finally:
        report_of("lab", "down", name)
        for process in started:
            process.communicate()


def beside_tcp() -> None:
    rows: list[list[object]] = []
    for megabits, delay, queue in [(100, "100us", "64KiB"), (100, "5ms", "256KiB"),
                                   (100, "100us", "1MiB"), (1000, "100us", "1MiB")]:
        text = dumbbell(1, f"mtu = 1500\nqueue = '{queue}'",
                        f"rate = '{megabits}Mbps'\ndelay = '{delay}'", "size = '4MB'")
        for host, side in [("source", "B"), ("sink", "A")]:
            text += f"[[node]]\nname = '{host}'\nkind = 'host'\n"
            text += f"[[link]]\nfrom = '{host}'\nto = '{side}'\n"
        with tempfile.TemporaryDirectory() as folder:
            (scenario := Path(folder) / "tcp.toml").write_text(text)
            shares = share_beside_tcp(scenario, megabits * 1e6)
        rows.append([megabits, delay, queue, *(f"{share:.0%}" for share in shares)])
    print_table(["Mbit/s", "delay", "queue", "the job's share", "TCP's"], rows)


def main() -> None:
    measures = {each.__name__: each for each in (sharing, loss, recovery, beside_tcp)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", nargs="?", choices=measures, help="by default, all")
    parser.add_argument("--tcp", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.tcp is not None:
        be_tcp(arguments.tcp)
        return
    for name, measure in measures.items():
        if arguments.measure in (None, name):
            measure()


if __name__ == "__main__":
    main()
