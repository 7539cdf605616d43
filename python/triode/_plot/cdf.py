"""The distribution of step times, over all the seeds of a point."""

from typing import Optional

from matplotlib.figure import Figure

from . import curves, style
from .results import Refusal, Report, Row, Sweep, matching, read_json

# For each line, by its value of the varied key: its name, and the reports of its jobs.
Lines = dict[str, tuple[str, list[Report]]]


def draw(panels: dict[str, Lines], width: Optional[str], caption: str) -> Figure:
    figure, stacks = curves.grid_of(len(panels), [2.0], width)
    for (axes,), (title, lines) in zip(stacks, panels.items()):
        for (name, jobs), look in zip(lines.values(), style.looks_of(list(lines))):
            times = sorted(time for job in jobs for time in job["each_iteration_ms"])
            if not times:
                continue
            kept = sum(job["contribution"] for job in jobs) / len(jobs)
            axes.step(times[:1] + times, [100 * i / len(times) for i in range(len(times) + 1)],
                      where="post", color=look.color, linestyle=look.linestyle, linewidth=1.2,
                      label=", ".join(filter(None, [name, f"{kept:.0%} kept"])))
        axes.set(title=title, xlabel="step time (ms)", ylabel="steps as short, or shorter (%)",
                 ylim=(0, 102))
        axes.grid()
        axes.legend()
    longest = max(axes.dataLim.x1 for axes, in stacks)
    for axes, in stacks:
        axes.set_xlim(0, 1.04 * longest)
    style.add_caption(figure, caption)
    return figure


def of_sweep(sweep: Sweep, layout: curves.Layout, width: Optional[str]) -> Figure:
    """The key that would lie along x has a panel for each value, unless it is the only key."""
    if not sweep.has_values("iteration_ms"):
        raise Refusal("--cdf shows a job's step times, and no run has any")
    by = layout.by or layout.x
    points = layout.panels
    if layout.by and layout.x:
        points = [{**point, layout.x: value}
                  for point in points for value in sweep.varied[layout.x]]
    if len(points) > curves.MAX_PANELS:
        raise Refusal(f"--cdf would take over {curves.MAX_PANELS} panels; run the sweep again with "
                      "fewer values, which keeps its runs")

    def jobs_at(point: Row) -> list[Report]:
        return [job for run in matching(sweep.runs, {**point, "status": "ok"})
                for job in read_json(sweep.folder / run["report"])["jobs"]
                if str(job["id"]) == run["job"]]

    def lines_at(point: Row) -> Lines:
        if not by:
            return {"": ("", jobs_at(point))}
        return {value: (style.setting(by, value), jobs_at({**point, by: value}))
                for value in sweep.varied[by]}

    panels = {", ".join(style.setting(*each) for each in point.items()): lines_at(point)
              for point in points}
    seeds = sweep.manifest["seeds"]
    return draw(panels, width, f"Simulated by Triode {sweep.manifest['triode']}: the steps of "
                               f"{f'{seeds} seeds' if seeds > 1 else 'one seed'}.")
