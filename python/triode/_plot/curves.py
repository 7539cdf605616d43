"""A sweep's measures against one varied key, with the gradients kept below, if it has a job."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Any, Optional

from matplotlib.figure import Figure

from . import style
from .results import Refusal, Row, Scale, Sweep, matching, scale_of

MAX_PANELS = 12
PANELS_IN_A_ROW = 4


@dataclass(frozen=True)
class Layout:
    x: Optional[str]
    by: Optional[str]
    panels: list[Row]  # each combination of the other keys


@dataclass(frozen=True)
class Line:
    measure: str
    rows: list[Row]
    label: str
    look: str  # the value that chooses its colour


def layout_of(sweep: Sweep, x: Optional[str], by: Optional[str]) -> Layout:
    x = sweep.key_named(x, "--x") if x else None
    by = sweep.key_named(by, "--by") if by else None
    if x and x == by:
        raise Refusal("--x and --by name the same key")
    free = [key for key, values in sweep.varied.items() if len(values) > 1 and key not in (x, by)]
    if not x and free:
        numeric = [key for key in free
                   if key != "job" and scale_of(sweep.varied[key]).unit is not None]
        x = (numeric or [key for key in free if key != "job.policy"] or free)[-1]
        free.remove(x)
    if not by and free:
        by = "job.policy" if "job.policy" in free else free[-1]
        free.remove(by)
    if math.prod(len(sweep.varied[key]) for key in free) > MAX_PANELS:
        raise Refusal(f"the values of {', '.join(free)} would take over {MAX_PANELS} panels; run "
                      "the sweep again with fewer, which keeps its runs, or plot summary.csv")
    panels = [dict(zip(free, values)) for values in product(*(sweep.varied[key] for key in free))]
    return Layout(x, by, panels)


def draw_series(axes: Any, rows: dict[float, Row], measure: str, seeds: int, **look: Any) -> None:
    """A point that lacks some of its `seeds` is hollow, and says how many it has."""
    def at(place: float, column: str) -> float:
        return float(rows[place][column] or "nan") * (100 if measure == "contribution" else 1)

    places = sorted(rows)
    axes.plot(places, [at(place, measure) for place in places], markersize=4, linewidth=1.3, **look)
    for place in places:
        mean, low, high = (at(place, measure + end) for end in ("", "_low", "_high"))
        if low <= high:
            axes.errorbar(place, mean, [[max(mean - low, 0)], [max(high - mean, 0)]], capsize=2.5,
                          linewidth=1.1, color=look["color"])
        if rows[place]["status"] != "ok":
            axes.plot(place, mean, marker=look["marker"], color=look["color"],
                      markerfacecolor="white")
            # One with no mean at all is marked at the foot of the panel.
            has_mean = not math.isnan(mean)
            axes.annotate(f"{rows[place]['seeds']}/{seeds}", (place, mean if has_mean else 0),
                          xycoords=("data", "data" if has_mean else "axes fraction"),
                          xytext=(4, 4), textcoords="offset points", fontsize=7,
                          color=look["color"], annotation_clip=False)


def is_logarithmic(scale: Scale) -> bool:
    places = scale.positions.values()
    return scale.unit is not None and 0 < 20 * min(places) <= max(places)


def shifted(scale: Scale, value: str, lanes: float) -> float:
    """Offsets each line slightly along x, so that its error bars do not hide another's."""
    places = scale.positions.values()
    if scale.unit is None:
        return scale.positions[value] + 0.12 * lanes
    if is_logarithmic(scale):
        return float(scale.positions[value] * (max(places) / min(places)) ** (0.012 * lanes))
    return scale.positions[value] + 0.012 * lanes * (max(places) - min(places))


def label_x(axes: Any, key: Optional[str], scale: Scale) -> None:
    places = list(scale.positions.values())
    if scale.unit is None:
        axes.set_xticks(places, [style.short(name) for name in scale.positions])
        axes.set_xlim(-0.5, len(places) - 0.5)
    else:
        if is_logarithmic(scale):
            axes.set_xscale("log")
            axes.minorticks_off()
        if len(places) <= 8 or axes.get_xscale() == "log":
            axes.set_xticks(places, [f"{place:g}" for place in places])
    notes = ", ".join(filter(None, [scale.unit, "log scale" if is_logarithmic(scale) else ""]))
    axes.set_xlabel((style.name_of(key) if key else "") + (f" ({notes})" if notes else ""))


def lines_of(sweep: Sweep, layout: Layout, panel: Row, measures: list[str]) -> list[Line]:
    values = sweep.varied[layout.by] if layout.by else [""]
    groups = [matching(sweep.summary, {**panel, **({layout.by: value} if layout.by else {})})
              for value in values]
    lines = []
    for measure in measures:
        name = style.name_of(measure) if len(measures) > 1 else ""
        # Beside other measures, one that the key does not affect needs only one line.
        if name and len({tuple(row[measure] for row in rows) for rows in groups}) == 1:
            lines.append(Line(measure, groups[0], name, measure))
            continue
        for value, rows in zip(values, groups):
            label = ", ".join(filter(None, [layout.by and style.setting(layout.by, value), name]))
            lines.append(Line(measure, rows, label, value if measure == measures[0] else label))
    return lines


def draw_panel(stack: list[Any], sweep: Sweep, layout: Layout, panel: Row,
               measures: list[str]) -> None:
    """`stack` has the axes of the measures and, for a job, those of the gradients kept."""
    scale = scale_of(sweep.varied[layout.x]) if layout.x else Scale({"": 0}, None)
    lines = lines_of(sweep, layout, panel, measures)
    looks = style.looks_of([line.look for line in lines])
    # The gradients kept are the job's, so they go with its measure, and not with an app's.
    of_job = next((measure for measure in measures if not measure.startswith("app.")), measures[0])
    for index, (line, (colour, marker)) in enumerate(zip(lines, looks)):
        lanes = (index - (len(lines) - 1) / 2) * min(1, 5 / len(lines))
        placed = {shifted(scale, row[layout.x] if layout.x else "", lanes): row
                  for row in line.rows}
        shown = [line.measure] + ["contribution"] * (line.measure == of_job)
        for axes, measure in zip(stack, shown):
            draw_series(axes, placed, measure, sweep.manifest["seeds"], color=colour, marker=marker,
                        linestyle="" if scale.unit is None else "-", label=line.label or None)
    for axes in stack:
        label_x(axes, layout.x, scale)
        axes.grid(axis="y")
    top = stack[0]
    top.set(title=", ".join(style.setting(*each) for each in panel.items()))
    if is_logarithmic(scale) and top.dataLim.y1 >= 20 * top.dataLim.y0 > 0:
        top.set_yscale("log")
        top.yaxis.set_major_formatter("{x:g}")
    elif top.dataLim.y0 >= 0:
        top.set_ylim(0, 1.04 * top.get_ylim()[1])
    for below in stack[1:]:
        top.set(xlabel="")
        below.set_ylim(min(below.get_ylim()[0], 90), 101.5)


def caption(sweep: Sweep) -> str:
    rows = [row for row in sweep.summary if row["seeds"] != "0"]

    def span(column: str) -> str:
        counts = [int(row[column]) for row in rows]
        return str(min(counts)) + (f" to {max(counts)}" if max(counts) > min(counts) else "")

    bars = ("one seed, so no intervals" if span("seeds") == "1"
            else f"bars are 95% intervals over {span('seeds')} seeds")
    lacks_seeds = any(row["status"] != "ok" for row in sweep.summary)
    steps = "" if span("steps") == "0" else f"{span('steps')} steps a point; "
    return (f"Simulated by Triode {sweep.manifest['triode']}: {steps}{bars}."
            + "\nA point marked n/N has only n of its N seeds." * lacks_seeds)


def draw(sweep: Sweep, layout: Layout, measures: list[str]) -> Figure:
    columns = min(len(layout.panels), PANELS_IN_A_ROW)
    bands = math.ceil(len(layout.panels) / columns)
    heights = [3.0, 2.0] if sweep.has_values("contribution") else [3.5]
    figure = Figure(figsize=(max(3.3 * columns, 5.5), sum(heights) * bands), layout="constrained")
    grid = figure.subplots(len(heights) * bands, columns, squeeze=False,
                           gridspec_kw={"height_ratios": heights * bands})
    lower = []
    for index in range(bands * columns):
        band, column = divmod(index, columns)
        stack = [grid[len(heights) * band + level][column] for level in range(len(heights))]
        if index >= len(layout.panels):
            for axes in stack:
                axes.set_visible(False)
            continue
        draw_panel(stack, sweep, layout, layout.panels[index], measures)
        lower += stack[1:]
        if column == 0:
            for axes, measure in zip(stack, (measures[0], "contribution")):
                axes.set_ylabel(style.name_of(measure))
    lowest = max(min((axes.get_ylim()[0] for axes in lower), default=0), 0)
    for axes in lower:
        axes.set_ylim(bottom=lowest)
    if layout.by or len(measures) > 1:
        grid[0][0].legend()
    figure.supxlabel(caption(sweep), fontsize=8, color="dimgray")
    return figure
