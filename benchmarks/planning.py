#!/usr/bin/env python3
"""Measures the planners, and prints the tables of docs/results/planning.md."""

import argparse
import csv
import json
import random
import subprocess
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from statistics import mean
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
BASELINES = ["greedy", "atp", "switchml", "server", "nearest"]
Report = dict[str, Any]


def plan(triode: Path, *words: object) -> Report:
    done = subprocess.run([str(word) for word in (triode, "plan", *words, "--json")],
                          capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    report: Report = json.loads(done.stdout)
    return report


def compare(triode: Path, scenario: str, *words: object) -> dict[str, Report]:
    """The plan of each algorithm that has one."""
    with tempfile.NamedTemporaryFile("w", suffix=".toml") as file:
        file.write(scenario)
        file.flush()
        plans = plan(triode, file.name, "--compare", *words)["plans"]
    return {each["algorithm"]: each for each in plans if "refusal" not in each}


def print_table(heading: list[str], rows: Iterable[list[object]]) -> None:
    lines: list[Iterable[object]] = [heading, ["---"] * len(heading), *rows]
    for row in lines:
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)


def small_case(seed: int) -> str:
    """Two jobs of three or four workers and a server, under three leaves and a spine."""
    rng = random.Random(seed)
    text = f"seed = {seed}\n[planner]\nlargest_window = 64\n"

    def add_node(name: str, kind: str, keys: str, above: str | None) -> str:
        node = f'[[node]]\nname = "{name}"\nkind = "{kind}"\n{keys}\n'
        rate = rng.choice([10, 10, 25] if kind == "host" else [10, 25, 40])
        link = (f'[[link]]\nfrom = "{name}"\nto = "{above}"\nrate = "{rate}Gbps"\n'
                f'delay = "{rng.choice([1, 2, 5])}us"\n')
        return node + (link if above else "")

    leaves = ["leaf1", "leaf2", "leaf3"]
    for name in ["spine", *leaves]:
        keys = (f"memory = {1112 * rng.choice([0, 8, 16, 32, 64])}\naggregation_latency = '1us'\n"
                f"aggregation_rate = '{rng.choice([20, 40, 100])}Gbps'")
        text += add_node(name, "switch", keys, "spine" if name in leaves else None)
    text += add_node("server", "host", "aggregation_latency = '10us'\n"
                     f"aggregation_rate = '{rng.choice([5, 10, 25])}Gbps'", rng.choice(leaves))
    for job in "ab":
        workers = [f"{job}{rank}" for rank in range(rng.choice([3, 4]))]
        text += "".join(add_node(name, "host", "", rng.choice(leaves)) for name in workers)
        text += (f'[[job]]\nworkers = {workers}\nserver = "server"\nblock = 278\n'
                 f"size = {1112 * rng.choice([500, 1000, 2000])}\n")
    return text


def print_errors(plans: list[Report]) -> None:
    slowest = [abs(each["predicted_ms"] / each["simulated_ms"] - 1) for each in plans]
    jobs = [abs(job["predicted_ms"] / job["simulated_ms"] - 1)
            for each in plans for job in each["jobs"]]
    print_table(["predicted against simulated", "count", "within 10%", "mean error", "worst"],
                [[name, len(errors), sum(error <= 0.1 for error in errors), f"{mean(errors):.1%}",
                  f"{max(errors):.1%}"] for name, errors in [("slowest job", slowest),
                                                             ("every job", jobs)]])


def small(triode: Path, cases: int) -> None:
    results = [compare(triode, small_case(seed), "--simulate") for seed in range(1, cases + 1)]
    rows: list[list[object]] = []
    for name, key in [("dina", "lower_bound_ms"), *((name, "predicted_ms")
                                                    for name in ["dina", *BASELINES])]:
        having = [each for each in results if name in each]
        ratios = [each[name][key] / each["exact"]["predicted_ms"] for each in having]
        is_bound = key == "lower_bound_ms"
        faster = sum(each[name]["predicted_ms"] < each["dina"]["predicted_ms"] for each in having)
        rows.append(["`dina`'s lower bound" if is_bound else f"`{name}`", len(having),
                     f"{mean(ratios):.3f}", f"{(min if is_bound else max)(ratios):.3f}",
                     "" if is_bound or name == "dina" else faster])
    print_table(["time / `exact`'s", "cases", "mean", "worst", "faster than `dina` in"], rows)
    print(f"`exact` proved {sum(each['exact']['optimal'] for each in results)} of {cases}, in "
          f"{max(each['exact']['planning_ms'] for each in results) / 1e3:.1f} s at most.\n")
    print_errors([each for result in results for each in result.values()])


def fabrics(triode: Path, seeds: int) -> None:
    everything: list[Report] = []
    for name in ["scarce-fat-tree", "scarce-leaf-spine"]:
        text = (ROOT / "examples" / "scenarios" / f"{name}.toml").read_text()
        algorithms = "--algorithm=" + ",".join(["dina", *BASELINES])  # `exact` would take minutes
        results = [compare(triode, text, "--simulate", algorithms, f"--seed={seed}")
                   for seed in range(1, seeds + 1)]
        everything += [each for result in results for each in result.values()]
        rows: list[list[object]] = []
        for algorithm in results[0]:
            row: list[object] = [f"`{algorithm}`"]
            for key, unit, digits in [("simulated_ms", 1, 2), ("simulated_bytes", 1e6, 0)]:
                own = [each[algorithm][key] / unit for each in results]
                saved = 1 - mean(each["dina"][key] / unit for each in results) / mean(own)
                row += [f"{mean(own):.{digits}f} ({min(own):.{digits}f} to {max(own):.{digits}f})",
                        "" if algorithm == "dina" else f"{saved:.0%}"]
            rows.append(row)
        print_table([name, "time, ms", "`dina` saves", "load, MB", "`dina` saves"], rows)
    print_errors(everything)


def scale(triode: Path, largest: int) -> None:
    rows: list[list[object]] = []
    for k in range(4, largest + 1, 4):
        job = f'[[job]]\nworkers = {k * k // 4}\nsize = "16MB"\nplacement = "random"\n'
        plans = compare(triode, f'[topology]\nkind = "fat-tree"\nk = {k}\n'
                        f'switch_memory = "256KiB"\n{job * k}', "--algorithm=greedy,dina")
        greedy, dina = (plans[name]["planning_ms"] / 1e3 for name in ["greedy", "dina"])
        rows.append([k, 5 * k * k // 4, k, k ** 3 // 4, f"{greedy:.3f}", f"{dina:.2f}",
                     f"{dina / greedy:.0f}",
                     f"{plans['dina']['predicted_ms'] / plans['greedy']['predicted_ms']:.2f}"])
    print_table(["k", "switches", "jobs", "workers", "`greedy`, s", "`dina`, s", "ratio",
                 "its plan's time / `greedy`'s"], rows)


def steiner(triode: Path, folder: Path) -> None:
    """MANIFEST.tsv gives each `file` its published `optimum`."""
    rows: list[list[object]] = []
    ratios = []
    with open(folder / "MANIFEST.tsv", newline="") as manifest:
        for case in csv.DictReader(manifest, delimiter="\t"):
            start = time.monotonic()
            tree = plan(triode, "tree", folder / case["file"])
            ratios.append(tree["cost"] / int(case["optimum"]))
            rows.append([Path(case["file"]).stem, tree["nodes"], tree["terminals"],
                         "search" if tree["lower_bound"] is None else "LP", case["optimum"],
                         tree["cost"], f"{time.monotonic() - start:.1f}"])
    print_table(["instance", "nodes", "terminals", "method", "optimum", "ours", "seconds"], rows)
    print(f"Mean {mean(ratios):.4f} of the optimum, and {max(ratios):.4f} at worst.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--triode", type=Path, default=ROOT / "build" / "triode")
    commands = parser.add_subparsers(required=True, dest="command")
    for name, flag, default in [("small", "--cases", 100), ("fabrics", "--seeds", 5),
                                ("scale", "--largest-k", 16)]:
        commands.add_parser(name).add_argument(flag, type=int, default=default, dest="count")
    commands.add_parser("steiner").add_argument("folder", type=Path)
    arguments = parser.parse_args()
    if arguments.command == "steiner":
        steiner(arguments.triode, arguments.folder)
    else:
        measure = {"small": small, "fabrics": fabrics, "scale": scale}[arguments.command]
        measure(arguments.triode, arguments.count)


if __name__ == "__main__":
    main()
