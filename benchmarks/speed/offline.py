"""The cases that need no network: aggregation in memory, replay and simulation."""

import contextlib
import json
import struct
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, Callable

import switches
from contest import TRIODE, Comparison, Contest, Figures, median_and_range
from star import BUILD, COMMAND, HERE, require, run, star

MEGABYTE = 10 ** 6


def seconds_and_output(*words: object) -> tuple[float, str]:
    start = time.perf_counter()
    output = run(*words)
    return time.perf_counter() - start, output


def aggregation() -> list[Contest]:
    def contest(where: str, blocks: int, target: float) -> Contest:
        figure = f"aggregation of frames in {where}, billion values a second"

        def rate(method: str) -> Figures:
            return {figure: float(run(BUILD / "aggregation_in_memory", method, blocks)) / 1e9}

        return Contest({TRIODE: partial(rate, "switch"), "bare add": partial(rate, "bare")},
                       [Comparison(figure, "bare add", at_least=target)])

    return [contest("main memory", 24_000, 0.6), contest("the cache", 120, 0.4)]


@contextlib.contextmanager
def capture(frames: int, frame_size: int) -> Iterator[Path]:
    """In memory, so that no disk is measured. The frames are UDP, a microsecond apart."""
    udp = struct.pack("!4H", 5000, 5001, frame_size - 34, 0)
    ip = struct.pack("!BBHIBBH8B", 0x45, 0, frame_size - 14, 0, 64, 17, 0, 10, 0, 0, 1, 10, 0, 0, 2)
    frame = (bytes.fromhex("020000000002 020000000001 0800") + ip + udp).ljust(frame_size, b".")
    record = struct.Struct(f"<4I{frame_size}s")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        path = Path(folder) / "in.pcap"
        with path.open("wb") as file:
            file.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1))
            file.writelines(record.pack(*divmod(number, 10 ** 6), frame_size, frame_size, frame)
                            for number in range(frames))
        yield path


def replay_command(path: Path) -> list[object]:
    return [COMMAND, "replay", "--json", "--program=wire", path, "-o", path.with_name("out")]


def replay() -> list[Contest]:
    def contest(frames: int, frame_size: int, target: float) -> Contest:
        figure = f"replay of {frame_size:,}-byte frames, millions a second"

        def ours() -> Figures:
            with capture(frames, frame_size) as path:
                seconds, report = seconds_and_output(*replay_command(path))
            require(json.loads(report)["frames_out"] == frames, "the replay lost frames")
            return {figure: frames / seconds / 1e6}

        def theirs() -> Figures:
            with capture(frames, frame_size) as path:
                seconds, _ = seconds_and_output("tcpdump", "-Z", "root", "-r", path,
                                                "-w", path.with_name("out"))
            return {figure: frames / seconds / 1e6}

        return Contest({TRIODE: ours, "tcpdump": theirs},
                       [Comparison(figure, "tcpdump", at_least=target)])

    return [contest(5_000_000, 64, 1.3), contest(300_000, 1514, 1.0)]


def simulation_command(*flags: str) -> list[object]:
    return [COMMAND, "sim", "--json", HERE / "star.toml", *flags]


def packets_of(report: dict[str, Any]) -> int:
    require(all(job["verified"] for job in report["jobs"]), "a simulated job failed its checks")
    return int(report["network_frames"])


def simulation() -> list[Contest]:
    figure = "simulated packets delivered, thousands a second"
    peer = BUILD / "ns3_star"
    run("c++", "-std=c++20", "-O3", HERE / "ns3_star.cpp", "-o", peer,
        *(f"-lns3-{part}" for part in ["core", "network", "internet", "point-to-point"]))

    def ours() -> Figures:
        seconds, report = seconds_and_output(*simulation_command("--set=iterations=40"))
        return {figure: packets_of(json.loads(report)) / seconds / 1000}

    def theirs(route: str) -> Figures:
        seconds, packets = seconds_and_output(peer, route)
        return {figure: int(packets) / seconds / 1000}

    across, echo = "ns-3, host to host", "ns-3, to the hub and back"
    return [Contest({TRIODE: ours, across: partial(theirs, "across"),
                     echo: partial(theirs, "echo")},
                    [Comparison(figure, across, at_least=40), Comparison(figure, echo)])]


Cost = tuple[float, float, float]  # the work, its seconds, and its peak in kilobytes


def cost_of(*words: object) -> tuple[str, float, float]:
    with tempfile.NamedTemporaryFile("r") as peak:
        seconds, output = seconds_and_output("time", "-f%M", "-o", peak.name, *words)
        return output, seconds, float(peak.read())


def cost_of_jobs(jobs: int, workers: int) -> Cost:
    job = f'[[job]]\nworkers = {workers}\nsize = "20MB"\ncompute = "10ms"\n'
    with tempfile.NamedTemporaryFile("w", suffix=".toml") as scenario:
        scenario.write(f"iterations = 10\n{job * jobs}")
        scenario.flush()
        report, seconds, peak = cost_of(COMMAND, "sim", "--json", scenario.name)
    return packets_of(json.loads(report)), seconds, peak


def cost_of_ports(ports: int, *flags: str) -> Cost:
    with star(ports) as hosts:
        start = time.perf_counter()
        with switches.triode(hosts, *flags) as switch:
            return ports, time.perf_counter() - start, switch.status_kilobytes("VmHWM")


def many_ports() -> str:
    rows = ["| 48 ports | seconds to open | peak MB | target |", "|---|---|---|---|"]
    for name, flag, limits in [("by default", "--io=auto", (1, 200)),
                               ("`--io pcap`", "--io=pcap", (2, 1000))]:
        costs = [cost_of_ports(48, flag) for _ in range(5)]
        seconds = [each[1] for each in costs]
        megabytes = max(each[2] for each in costs) * 1024 / MEGABYTE
        is_met = median(seconds) < limits[0] and megabytes < limits[1]
        rows.append(f"| {name} | {median_and_range(seconds)} | {megabytes:.0f} | "
                    f"under {limits[0]} s and {limits[1]:,} MB: "
                    f"{'met' if is_met else '**missed**'} |")
    return "\n".join(rows)


def cost_of_capture(megabytes: int) -> Cost:
    with capture(megabytes * MEGABYTE // 1000, 984) as path:
        report, seconds, peak = cost_of(*replay_command(path))
    return json.loads(report)["frames_out"], seconds, peak


def growth() -> str:
    rows = ["| what grows | work | seconds | peak MiB |", "|---|---|---|---|"]
    cases: list[tuple[str, int, Callable[[int], Cost]]] = [
        ("workers in `sim`", 6, partial(cost_of_jobs, 1)),
        ("jobs in `sim`", 2, partial(cost_of_jobs, workers=6)),
        ("ports that `run` opens", 4, cost_of_ports),
        ("megabytes in `replay`", 100, cost_of_capture)]
    for name, usual, cost in cases:
        small, large = (min((cost(size) for _ in range(3)), key=lambda each: each[1])
                        for size in (usual, 10 * usual))
        work, seconds, peak = (after / before for before, after in zip(small, large))
        rows.append(f"| {name}, {usual} to {10 * usual:,} | {work:.1f}x "
                    f"| {small[1]:.2f} to {large[1]:.2f}: {seconds:.1f}x "
                    f"| {small[2] / 1024:.0f} to {large[2] / 1024:,.0f}: {peak:.1f}x |")
    return "\n".join(rows)
