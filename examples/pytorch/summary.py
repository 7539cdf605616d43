"""The table and the figure of compare.py's runs."""

from pathlib import Path
from statistics import mean
from typing import Any, Optional

from matplotlib.figure import Figure

Record = dict[str, Any]
MARGIN = 0.01  # of the target, below Gloo's final accuracy
COLOURS = {"gloo": "#000000", "wait": "#D55E00", "timer": "#E69F00", "adaptive": "#0072B2",
           "share": "#009E73"}


def label(run: Record) -> str:
    return str(run["method"]) + (f", quorum {run['quorum']}" if run["quorum"] else "")


def grouped(records: list[Record]) -> dict[float, dict[str, list[Record]]]:
    """By the probability of a pause, and then by method. Each list has the seeds in order."""
    groups: dict[float, dict[str, list[Record]]] = {}
    for run in records:
        groups.setdefault(run["probability"], {}).setdefault(label(run), []).append(run)
    return groups


def target(gloo: Record) -> float:
    return round(float(gloo["curve"][-1]["accuracy"]) - MARGIN, 6)


def seconds_to(accuracy: float, run: Record) -> Optional[float]:
    return next((each["seconds"] for each in run["curve"] if each["accuracy"] >= accuracy), None)


def spread(values: list[float], form: str) -> str:
    return f"{mean(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def row(runs: list[Record], gloos: list[Record]) -> list[str]:
    pairs = [(seconds_to(target(gloo), gloo), seconds_to(target(gloo), run))
             for gloo, run in zip(gloos, runs)]
    reached = [(theirs, own) for theirs, own in pairs if theirs and own]
    ends = [run["curve"][-1] for run in runs]
    return [str(runs[0]["probability"]), label(runs[0]),
            f"{mean(1000 * end['seconds'] / end['step'] for end in ends):.0f}",
            f"{mean(run['contribution'] for run in runs):.1%}",
            f"{mean(run['skipped_batches'] for run in runs):.0f}",
            spread([100 * end["accuracy"] for end in ends], ".1f"),
            *([f"{mean(own for _, own in reached):.1f}",
               spread([theirs / own for theirs, own in reached], ".2f")]
              if len(reached) == len(runs) else [f"missed in {len(runs) - len(reached)}", ""])]


def table(records: list[Record]) -> str:
    heading = ["p", "method", "step, ms", "gradients kept", "batches skipped", "final accuracy, %",
               "seconds to target", "times sooner than Gloo"]
    rows = [row(runs, methods["gloo"])
            for methods in grouped(records).values() for runs in methods.values()]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [heading, ["---"] * 8, *rows])


def draw(records: list[Record], path: Path) -> None:
    groups = grouped(records)
    figure = Figure(figsize=(4.6 * len(groups), 3.6), layout="constrained")
    panels = figure.subplots(1, len(groups), sharex=True, sharey=True, squeeze=False)[0]
    for panel, (probability, methods) in zip(panels, groups.items()):
        for name, runs in methods.items():
            points = list(zip(*(run["curve"] for run in runs)))
            panel.plot([mean(each["seconds"] for each in seeds) for seeds in points],
                       [mean(100 * each["accuracy"] for each in seeds) for seeds in points],
                       "--" if runs[0]["quorum"] == 3 else "-", linewidth=1.2, label=name,
                       color=COLOURS[runs[0]["method"]])
        goal = mean(100 * target(run) for run in methods["gloo"])
        panel.axhline(goal, color="grey", linestyle=":", label="target")
        panel.set(title=f"pauses with p = {probability}" if probability else "no stragglers",
                  xlabel="wall time (s), with emulated compute", ylim=(goal - 12, goal + 3))
        panel.spines[["top", "right"]].set_visible(False)
        panel.legend(frameon=False, fontsize=8, loc="lower right")
    panels[0].set_ylabel("test accuracy (%), mean of the seeds")
    figure.savefig(path, dpi=150)
