"""A sweep's measures against one varied key, with the gradients kept below, if it has a job."""

import math
import textwrap
from dataclasses import dataclass
from itertools import product
from typing import Any, Optional

from matplotlib.figure import Figure

from . import style
from .results import Refusal, Row, Scale, Sweep, matching, scale_of

MAX_PANELS = 12
PANELS_IN_A_ROW = {"column": 1, "page": 4}
KEYS_OF_LINES = ("job.collective", "job.policy")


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
        x = (numeric or [key for key in free if key not in KEYS_OF_LINES]
             or [key for key in free if key != KEYS_OF_LINES[0]] or free)[-1]
        free.remove(x)
    if not by and free:
        by = next((key for key in KEYS_OF_LINES if key in free), free[-1])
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
    axes.plot(places, [at(place, measure) for place in places], markersize=3.5, linewidth=1.1,
              **look)
    for place in places:
        mean, low, high = (at(place, measure + end) for end in ("", "_low", "_high"))
        if low <= high:
            axes.errorbar(place, mean, [[max(mean - low, 0)], [max(high - mean, 0)]], capsize=2,
                          linewidth=0.8, color=look["color"])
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
    return scale.unit is not None and 0 < 16 * min(places) <= max(places)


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
        name = style.name_of(measure.removeprefix(style.SPEED_UP)) if len(measures) > 1 else ""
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
    for index, (line, look) in enumerate(zip(lines, looks)):
        lanes = (index - (len(lines) - 1) / 2) * min(1, 5 / len(lines))
        placed = {shifted(scale, row[layout.x] if layout.x else "", lanes): row
                  for row in line.rows}
        shown = [line.measure] + ["contribution"] * (line.measure == of_job)
        for axes, measure in zip(stack, shown):
            draw_series(axes, placed, measure, sweep.manifest["seeds"], color=look.color,
                        marker=look.marker, linestyle="" if scale.unit is None else look.linestyle,
                        label=line.label or None)
    for axes in stack:
        label_x(axes, layout.x, scale)
        axes.grid(axis="y")
    stack[0].set(title=", ".join(style.setting(*each) for each in panel.items()))
    if len(stack) > 1:
        stack[0].set(xlabel="")


def share_y(stacks: list[list[Any]]) -> None:
    """Panels are there to be compared, so all have the same range."""
    tops = [stack[0] for stack in stacks]
    low, high = min(axes.dataLim.y0 for axes in tops), max(axes.dataLim.y1 for axes in tops)
    for axes in tops if low <= high else []:
        if high >= 30 * low > 0:
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter("{x:g}")
            axes.set_ylim(low / 1.3, high * 1.3)
        else:
            margin = 0.08 * (max(high, 0) - min(low, 0)) or 1
            axes.set_ylim(0 if low >= 0 else low - margin, high + margin)
    kept = [axes for stack in stacks for axes in stack[1:]]
    lowest = min([90, *(axes.dataLim.y0 - 3 for axes in kept)])
    for axes in kept:
        axes.set_ylim(max(lowest, 0), 102)


def grid_of(panels: int, heights: list[float], width: Optional[str]) -> tuple[Figure, list[Any]]:
    """A figure, and for each panel a stack of axes with those heights. The first of each row alone
    has labels along y."""
    width = width or ("column" if panels == 1 else "page")
    bands = math.ceil(panels / PANELS_IN_A_ROW[width])
    columns = math.ceil(panels / bands)
    figure = Figure(figsize=(style.WIDTHS[width], 0.5 + sum(heights) * bands), layout="constrained")
    grid = figure.add_gridspec(len(heights) * bands, columns, height_ratios=heights * bands)
    stacks = []
    for index in range(panels):
        band, column = divmod(index, columns)
        stacks.append([figure.add_subplot(grid[len(heights) * band + level, column])
                       for level in range(len(heights))])
        for axes in stacks[-1]:
            axes.tick_params(labelleft=column == 0)
            axes.yaxis.label.set_visible(column == 0)
    return figure, stacks


def caption(sweep: Sweep, baseline: Optional[str]) -> str:
    rows = [row for row in sweep.summary if row["seeds"] != "0"]

    def span(column: str) -> str:
        counts = [int(row[column]) for row in rows]
        return str(min(counts)) + (f" to {max(counts)}" if max(counts) > min(counts) else "")

    bars = ("one seed, so no intervals" if span("seeds") == "1"
            else f"bars are 95% intervals over {span('seeds')} seeds")
    if baseline and span("seeds") != "1":
        bars += ", and for a speed-up their range"
    lacks_seeds = any(row["status"] != "ok" for row in sweep.summary)
    steps = "" if span("steps") == "0" else f"{span('steps')} steps a point; "
    return (f"Simulated by Triode {sweep.manifest['triode']}: {steps}{bars}."
            + f" Speed-ups are over {baseline}." * bool(baseline)
            + " A point marked n/N has only n of its N seeds." * lacks_seeds)


def draw(sweep: Sweep, layout: Layout, measures: list[str], width: Optional[str],
         baseline: Optional[str]) -> Figure:
    heights = [1.9, 1.1] if sweep.has_values("contribution") else [2.1]
    figure, stacks = grid_of(len(layout.panels), heights,
                             width or ("page" if len(measures) > 1 else None))
    for stack, panel in zip(stacks, layout.panels):
        draw_panel(stack, sweep, layout, panel, measures)
        for axes, measure in zip(stack, (measures[0], "contribution")):
            is_mixed = baseline and len(measures) > 1 and axes is stack[0]
            name = "speed-up" if is_mixed else style.name_of(measure)
            axes.set_ylabel(textwrap.fill(name, 26 if axes is stack[0] else 12))
    share_y(stacks)
    if len(measures) > 1 and len(stacks) == 1:  # its long labels would hide the lines
        stacks[0][0].legend(loc="lower left", bbox_to_anchor=(0, 1))
    elif layout.by or len(measures) > 1:
        stacks[0][0].legend()
    style.add_caption(figure, caption(sweep, baseline))
    return figure
