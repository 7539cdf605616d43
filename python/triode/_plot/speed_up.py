"""Adds to a sweep's summary the speed-up of each line over one of them."""

from . import style
from .curves import Layout
from .results import Refusal, Sweep, matching


def add_column(sweep: Sweep, layout: Layout, baseline: str, time: str) -> str:
    """Returns the column's name. Its bounds are the range over the seeds, each against its own."""
    key = layout.by or layout.x
    values = sweep.varied[key] if key else []
    found = [value for value in values if baseline in (value, style.short(value))]
    if not key or len(found) != 1:
        raise Refusal(f"--baseline {baseline}: name one of the lines, which are "
                      f"{', '.join(values) or 'none'}; --by chooses their key")
    column = style.SPEED_UP + time
    for row in sweep.summary:
        point = {each: row[each] for each in sweep.varied}
        base = {**point, key: found[0]}
        own, others = ({run["seed"]: float(run[time]) for run in matching(sweep.runs, each)
                        if run[time] and float(run[time]) > 0} for each in (point, base))
        seeds = own.keys() & others.keys()
        ratios = [others[seed] / own[seed] for seed in seeds]
        row.update({column + end: "" for end in ("", "_low", "_high")})
        if seeds:
            row[column] = str(sum(others[seed] for seed in seeds)
                              / sum(own[seed] for seed in seeds))
        if len(seeds) > 1:
            row.update({column + "_low": str(min(ratios)), column + "_high": str(max(ratios))})
    return column
