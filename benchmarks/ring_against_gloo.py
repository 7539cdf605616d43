#!/usr/bin/python3
"""Times one all-reduce by Triode's ring, simulated and live, and by Gloo on the same links."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

TRIODE = Path(__file__).resolve().parents[1] / "build" / "triode"
WORKERS, MEGABYTES, STEPS = 4, 16, 5
SCENARIO = f"""
iterations = {STEPS}
[topology]
rate = "200Mbps"
delay = "50us"
mtu = 1500
[[job]]
workers = {WORKERS}
size = "{MEGABYTES}MB"
collective = "ring"
"""


def be_a_gloo_rank(rank: int, store: Path) -> None:
    import torch
    import torch.distributed as dist
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=WORKERS)
    times = []
    for _ in range(STEPS):
        tensor = torch.ones(MEGABYTES * 250_000)
        dist.barrier()
        start = time.perf_counter()
        dist.all_reduce(tensor)
        times.append(1e3 * (time.perf_counter() - start))
        if not torch.all(tensor == WORKERS):
            sys.exit("Gloo's sum is wrong")
    print(median(times))


def report_of(*words: object) -> Any:
    return json.loads(subprocess.check_output([TRIODE, *map(str, words), "--json"]))


def gloo_milliseconds(scenario: Path) -> float:
    name = f"--name=gloo-{os.getpid()}"
    report_of("lab", "up", name, scenario)
    try:
        ranks = [subprocess.Popen(
            [str(TRIODE), "lab", "exec", name, f"h{rank + 1}", "--", sys.executable, __file__,
             f"--rank={rank}", f"--store={scenario.with_name('store')}"],
            env={**os.environ, "GLOO_SOCKET_IFNAME": "eth0"}, stdout=subprocess.PIPE)
            for rank in range(WORKERS)]
        return max(float(rank.communicate()[0]) for rank in ranks)
    finally:
        report_of("lab", "down", name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rank", type=int, help=argparse.SUPPRESS)
    parser.add_argument("--store", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.rank is not None:
        be_a_gloo_rank(arguments.rank, arguments.store)
        return
    with tempfile.TemporaryDirectory() as folder:
        scenario = Path(folder) / "ring.toml"
        scenario.write_text(SCENARIO)
        times = {name: report_of(*command, scenario)["jobs"][0]["iteration_ms"]["p50"]
                 for name, command in [("Triode's ring, simulated", ["sim"]),
                                       ("Triode's ring, in the lab", ["lab", "run"])]}
        times["Gloo, in the lab"] = gloo = gloo_milliseconds(scenario)
    print("| all-reduce | median, ms | over Gloo's |\n|---|---|---|")
    for name, milliseconds in times.items():
        print(f"| {name} | {milliseconds:.0f} | {milliseconds / gloo:.3f} |")


if __name__ == "__main__":
    main()
