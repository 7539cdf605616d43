"""How much quicker a coarse grain simulates, and how far its results are off."""

import json
from typing import Any

from offline import cost_of
from star import COMMAND, HERE, require

SCENARIOS = HERE.parents[1] / "examples" / "scenarios"


def simulated(scenario: str, *assignments: str) -> tuple[dict[str, Any], int, float, float]:
    """The job's report, the grain, the seconds that it took, and the peak in megabytes."""
    output, seconds, kilobytes = cost_of(COMMAND, "sim", "--json", SCENARIOS / scenario,
                                         *(f"--set={each}" for each in assignments))
    report = json.loads(output)
    require(report["jobs"][0]["verified"], "a simulated job failed its checks")
    return report["jobs"][0], report["grain"], seconds, kilobytes * 1024 / 1e6


def verdict(is_met: bool) -> str:
    return "met" if is_met else "**missed**"


def against_packets() -> str:
    rows = ["| scenario | grain | seconds | times as fast | step, ms | gradients kept "
            "| 40x, within 1% and half a point |", "|---|---|---|---|---|---|---|"]
    for scenario in ["stragglers.toml", "fat-tree.toml"]:
        fine, _, slow, _ = simulated(scenario, "grain=1")
        coarse, grain, quick, _ = simulated(scenario, "grain=auto")
        steps = [job["iteration_ms"]["mean"] for job in (fine, coarse)]
        kept = [job["contribution"] for job in (fine, coarse)]
        is_met = (slow >= 40 * quick and abs(steps[1] / steps[0] - 1) <= 0.01
                  and abs(kept[1] - kept[0]) <= 0.005)
        rows.append(f"| `{scenario}` | 1, {grain} | {slow:.1f}, {quick:.2f} | {slow / quick:.0f} "
                    f"| {steps[0]:.2f}, {steps[1]:.2f} | {kept[0]:.2%}, {kept[1]:.2%} "
                    f"| {verdict(is_met)} |")
    _, grain, seconds, peak = simulated("stragglers.toml", "grain=auto", "job.workers=255",
                                        "job.model=llama-7b", "iterations=20")
    return "\n".join(rows) + (
        f"\n\n255 workers, llama-7b, 20 steps: grain {grain}, {seconds:.1f} s and {peak:.0f} MB; "
        f"under a minute and 2 GB: {verdict(seconds < 60 and peak < 2000)}")
