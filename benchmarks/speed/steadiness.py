"""A live switch at rest, under a flood, and over a long run with faults."""

import contextlib
import json
import random
import sys
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

import forwarding
import switches
from star import COMMAND, HERE, ROOT, Host, Program, require, run, star

SOAK_S = 600


def worker(host: Host, rank: int, *flags: str) -> Program:
    return Program(*host.inside(COMMAND, "worker", "--json", "--root", ROOT, "--rank", rank,
                                *flags))


def percent_of_a_core(program: Program) -> float:
    start, before = time.monotonic(), program.processor_seconds()
    time.sleep(10)
    return 100 * (program.processor_seconds() - before) / (time.monotonic() - start)


def idle() -> str:
    with star(4) as hosts, switches.triode(hosts, workers=4, policy="adaptive") as switch, \
            contextlib.ExitStack() as stack:
        for each in [stack.enter_context(worker(host, rank)) for rank, host in enumerate(hosts)]:
            each.finish()
        share = percent_of_a_core(switch)
    return f"Idle, with an adaptive job whose workers have run: {share:.2f}% of a core."


def flood() -> str:
    timeout_ms = 10
    with star(3) as (client, sender, sink), tempfile.TemporaryDirectory() as folder:
        socket = Path(folder) / "control"
        with switches.triode([client, sender, sink], "--control", socket, workers=2, quorum=1,
                             format="plain", group="239.0.0.1", policy="timer",
                             timeout=f"{timeout_ms}ms") as switch:
            run(*sender.inside("ping", "-c1", "-w10", sink.address))
            answers_ms = []
            with forwarding.flood(sender, sink), Program(*client.inside(
                    sys.executable, HERE / "lone_contributor.py", client.address, ROOT)) as lone:
                start, before = time.monotonic(), sink.frames_received()
                while lone.process.poll() is None:
                    asked = time.monotonic()
                    run(COMMAND, "ctl", "-s", socket, "counters")
                    answers_ms.append(1000 * (time.monotonic() - asked))
                    time.sleep(0.5)
                rate = (sink.frames_received() - before) / (time.monotonic() - start)
                waits_ms = json.loads(lone.finish())
            overflowed = json.loads(switch.stop())["ports"][1]["kernel_drops"]
    return (f"Under a flood of {rate:,.0f} frames a second, and {overflowed:,} more in all that "
            f"overflowed its port, with a time-out of {timeout_ms} ms: {len(waits_ms):,} blocks "
            f"aged after a median of {median(waits_ms):.1f} ms, "
            f"{quantiles(waits_ms, n=100)[-1]:.1f} ms at the 99th percentile and "
            f"{max(waits_ms):.1f} ms at most. `triode ctl` ran {len(answers_ms)} times, in "
            f"{max(answers_ms):.0f} ms at most.")


def flap(host: Host, seconds: float) -> None:
    run("ip", "link", "set", host.port, "down")
    time.sleep(seconds)
    run("ip", "link", "set", host.port, "up")


def soak() -> str:
    rng = random.Random(1)
    steps = SOAK_S * 20
    with star(4) as hosts, contextlib.ExitStack() as stack:
        switch = stack.enter_context(switches.triode(
            hosts, "--set=port.loss=0.5%", "--set=port.direction=both", workers=4))
        workers = [stack.enter_context(worker(host, rank, f"--iterations={steps}", "--size=1MB",
                                              "--compute=50ms"))
                   for rank, host in enumerate(hosts)]
        start = time.monotonic()
        samples = []  # of the switch and of a worker, in MiB, after each flap
        while all(each.process.poll() is None for each in workers):
            samples.append([each.status_kilobytes("VmRSS") / 1024 for each in (switch, workers[0])])
            flap(rng.choice(hosts), rng.uniform(0.05, 1))
            time.sleep(5)
        reports = [json.loads(each.finish()) for each in workers]
        minutes = (time.monotonic() - start) / 60
        ledger = json.loads(switch.stop())
    require(all(report["verified"] for report in reports), "a sum was wrong")
    require(len({report["digest"] for report in reports}) == 1, "the ranks' results differ")
    memory = ["; ".join(f"{samples[(len(samples) - 1) * tenths // 10][who]:.1f}"
                        for tenths in (1, 4, 7, 10)) for who in (0, 1)]
    lost = sum(port[way]["lost"] for port in ledger["ports"] for way in ("link_in", "link_out"))
    return (f"Soak of {minutes:.1f} minutes, with {len(samples)} link flaps and {lost:,} frames "
            f"lost on purpose: all {steps:,} sums were right, and the same on all ranks. MiB in "
            f"use at 10, 40, 70 and 100% of the run: the switch {memory[0]}, and a worker "
            f"{memory[1]}.")
