"""The timeline figure: when each rank paused, which steps left it out, and whose work it took."""

from itertools import accumulate, groupby
from math import inf
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from . import style
from .results import Report

MAX_STEPS = 40
MAX_RANKS = 16
PALE = "#d9d9d9"
TOOK = "#009E73"


def draw_sharing(axes: Any, row: int, rank: Report, ends: list[float]) -> None:
    """Micro-batches of one owner in a row make one bar, which bears that owner's number."""
    shown = (each for each in rank.get("took", []) if each["step"] < len(ends) - 1)
    for (_, owner), run in groupby(shown, lambda each: (each["step"], each["owner"])):
        tickets = list(run)
        start = tickets[0]["start_ms"] / 1e3
        end = (tickets[-1]["start_ms"] + tickets[-1]["ms"]) / 1e3
        axes.broken_barh([(start, end - start)], (row - 0.4, 0.8), color=TOOK, linewidth=0)
        if end - start > ends[-1] / 150:
            axes.text((start + end) / 2, row, str(owner), ha="center", va="center", fontsize=5,
                      color="white", zorder=4)
    revoked = [(ends[step] + ends[step + 1]) / 2 for step in rank.get("revoked", [])
               if step < len(ends) - 1]
    axes.plot(revoked, [row] * len(revoked), "kx", markersize=4, zorder=5)


def draw_job(axes: Any, job: Report) -> float:
    """Returns when the last step that it shows ended."""
    ends = [0, *accumulate(time / 1e3 for time in job["each_iteration_ms"][:MAX_STEPS])]
    steps = len(ends) - 1

    def pauses(rank: Report) -> list[tuple[float, float]]:
        return [(pause["start_ms"] / 1e3, pause["ms"] / 1e3) for pause in rank.get("pauses", [])
                if pause["step"] < steps]

    def missed(rank: Report) -> list[tuple[float, float]]:
        down, back = rank.get("crash_ms", inf) / 1e3, rank.get("back_ms", inf) / 1e3
        left_out = rank.get("left_out") or [
            step for step in range(steps) if down < ends[step + 1] <= back]
        return [(ends[step], ends[step + 1] - ends[step]) for step in left_out if step < steps]

    worst = sorted(job["ranks"], key=lambda rank: (-len(missed(rank)), -len(pauses(rank))))
    ranks = sorted(worst[:MAX_RANKS], key=lambda rank: int(rank["rank"]))
    for row, rank in enumerate(ranks):
        axes.broken_barh([(0, ends[-1])], (row - 0.4, 0.8), color=PALE, linewidth=0)
        axes.broken_barh(missed(rank), (row - 0.4, 0.8), color=style.SKY, linewidth=0)
        axes.broken_barh(pauses(rank), (row - 0.18, 0.36), color=style.RED, linewidth=0, zorder=3)
        draw_sharing(axes, row, rank, ends)
    axes.vlines(ends[1:], -0.5, len(ranks) - 0.5, color="white", linewidth=0.8)
    axes.set_yticks(range(len(ranks)),
                    [f"{rank['rank']}{' (crashed)' if rank['crashed'] else ''}" for rank in ranks])
    axes.set_ylim(len(ranks) - 0.5, -0.5)
    axes.set_ylabel("rank" if len(ranks) == len(job["ranks"])
                    else f"the {len(ranks)} worst of {len(job['ranks'])} ranks")
    return float(ends[-1])


def draw(jobs: list[tuple[str, Report]], caption: str) -> Figure:
    """A panel for each job, under its name."""
    heights = [0.5 + 0.15 * min(len(job["ranks"]), MAX_RANKS) for _, job in jobs]
    figure = Figure(figsize=(style.WIDTHS["page"], 1 + sum(heights)), layout="constrained")
    panels = figure.subplots(len(jobs), sharex=True, squeeze=False,
                             gridspec_kw={"height_ratios": heights})[:, 0]
    for axes, (name, job) in zip(panels, jobs):
        end = draw_job(axes, job)
        steps = min(len(job["each_iteration_ms"]), MAX_STEPS)
        axes.set_title(f"{name}: {steps} steps in {end:.2f} s; "
                       f"{100 * job['contribution']:.0f}% of the run's gradients kept", loc="left")
    panels[-1].set_xlabel("time (s)")
    panels[-1].set_xlim(left=0)
    key = [Patch(color=PALE, label="contributed to the step"),
           Patch(color=style.SKY, label="left out of it"),
           Line2D([], [], color=style.RED, linewidth=4, label="paused")]
    if any("sharing" in job for _, job in jobs):
        key += [Patch(color=TOOK, label="took that rank's work"),
                Line2D([], [], color="black", marker="x", linestyle="", label="revoked")]
    panels[0].legend(handles=key, ncol=len(key), loc="lower left", bbox_to_anchor=(0, 1.0),
                     borderaxespad=1.8)
    style.add_caption(figure, caption)
    return figure
