#!/usr/bin/python3
"""Runs a scenario live and simulated, under each policy, and prints the two side by side."""

import argparse
import json
import subprocess
from pathlib import Path
from statistics import mean

ROOT = Path(__file__).resolve().parents[1]


def measure(command: list[str], seeds: int) -> tuple[list[float], float]:
    """Each seed's mean step time, and the mean share of gradients kept."""
    jobs = [json.loads(subprocess.check_output([*command, "--json", f"--seed={seed}"]))["jobs"][0]
            for seed in range(1, seeds + 1)]
    return [job["iteration_ms"]["mean"] for job in jobs], mean(job["contribution"] for job in jobs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenario", nargs="?", default=ROOT / "examples/scenarios/two-racks.toml")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--triode", default=ROOT / "build" / "triode")
    arguments = parser.parse_args()

    print("| policy | simulated, ms | live, ms | live is longer by | kept, simulated | live |")
    print("|---|---|---|---|---|---|")
    for policy in ("wait", "timer", "adaptive"):
        (simulated, kept), (live, kept_live) = (
            measure([arguments.triode, *way, arguments.scenario, f"--set=job.policy={policy}"],
                    arguments.seeds) for way in (["sim"], ["lab", "run"]))
        excess = [100 * (real / model - 1) for real, model in zip(live, simulated)]
        print(f"| `{policy}` | {mean(simulated):.1f} | {mean(live):.1f} "
              f"| {min(excess):.1f}% to {max(excess):.1f}% | {kept:.1%} | {kept_live:.1%} |")


if __name__ == "__main__":
    main()
