#!/usr/bin/env python3
"""Simulates `share` beside the other policies and the ring, for docs/results/sharing.md."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
METHODS = {"`wait`": ["job.policy=wait"], "`timer`": ["job.policy=timer"],
           "`adaptive`": ["job.policy=adaptive"],
           "ring": ["job.policy=wait", "job.collective=ring"],
           "`share`": ["job.policy=share"]}
STAR = 'grain = "auto"\ntopology = { kind = "star", rate = "100Gbps", delay = "1us" }\n[[job]]\n'
SMALL = ["job.size=40kB", "job.compute=100ms"]
SIX = ["job.workers=6", "job.micro_batches=8"]
PAUSES = ["job.stragglers.pattern=slow-worker", "job.stragglers.probability=0.16",
          "iterations=1000"]
CASES = {
    "no straggler": [*SIX, *SMALL],
    "`slow-worker`": [*SIX, *SMALL, *PAUSES],
    "`slow-rank`": [*SIX, *SMALL, "job.stragglers.pattern=slow-rank", "job.stragglers.factor=2"],
    "`slow-worker`, 2 micro-batches": [*SIX, *SMALL, *PAUSES, "job.micro_batches=2"],
    "`slow-worker`, 1 micro-batch": [*SIX, *SMALL, *PAUSES, "job.micro_batches=1"],
    "no straggler, bert-large": [*SIX, "job.model=bert-large", "iterations=10"],
    "`slow-worker`, bert-large": [*SIX, "job.model=bert-large", *PAUSES, "iterations=100"],
}


def trace_cases(path: Path) -> dict[str, list[str]]:
    rows = [line.split(",") for line in path.read_text().splitlines()[1:]]
    steps, ranks = (len({row[column] for row in rows}) for column in [0, 1])
    keys = ["job.size=40kB", f"job.workers={ranks}", f"iterations={steps}",
            "job.stragglers.pattern=trace", f"job.stragglers.path={path.resolve()}"]
    return {f"`{path.stem}`, following the {cause}": [*keys, f"job.stragglers.follows={cause}"]
            for cause in ["data", "rank"]}


def simulate(triode: Path, scenario: Path, keys: list[str]) -> tuple[float, float]:
    """The time of a full batch in ms, and the share of the gradients kept."""
    words = [word for key in keys for word in ["--set", key]]
    report = subprocess.run([str(triode), "sim", "--json", str(scenario), *words],
                            stdout=subprocess.PIPE, check=True).stdout
    [job] = json.loads(report)["jobs"]
    return job["full_batch_ms"], job["contribution"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", type=Path, nargs="*", help="from examples/timeline_to_csv.py")
    parser.add_argument("--triode", type=Path, default=ROOT / "build" / "triode")
    arguments = parser.parse_args()
    cases = dict(CASES)
    for trace in arguments.traces:
        cases |= trace_cases(trace)
    print("| case |", " | ".join(METHODS), "| `wait` over `share` |")
    print("|---" * (len(METHODS) + 2) + "|")
    with tempfile.TemporaryDirectory() as folder:
        scenario = Path(folder) / "star.toml"
        scenario.write_text("iterations = 200\n" + STAR)
        for name, keys in cases.items():
            runs = [simulate(arguments.triode, scenario, keys + own) for own in METHODS.values()]
            cells = [f"{time:,.1f}" + (f" ({kept:.0%})" if kept < 1 else "") for time, kept in runs]
            gain = runs[0][0] / runs[-1][0]
            print("|", name, "|", " | ".join(cells), f"| {gain:.2f} |", flush=True)


if __name__ == "__main__":
    main()
