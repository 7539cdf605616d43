"""`triode plot`. It answers the command with one JSON object: the files, or a refusal."""

import argparse
import json
import os
from pathlib import Path

from matplotlib.figure import Figure

from . import cdf, curves, inference, network, speed_up, style, timeline
from .results import Refusal, Report, Sweep, matching, read_json

FORMATS = (".png", ".pdf", ".svg")
MAX_TIMELINES = 6


def timeline_of_sweep(sweep: Sweep, layout: curves.Layout) -> Figure:
    """One seed of the first panel, at the middle of its axis, for each line and job."""
    split = [key for key in sweep.varied if key in (layout.by or layout.x, "job")]
    runs = matching(sweep.runs, {"status": "ok"})
    fixed = {key: runs[0][key] for key in sweep.varied if key not in split}
    if layout.x in fixed:
        values = list(dict.fromkeys(run[layout.x] for run in matching(
            runs, {key: value for key, value in fixed.items() if key != layout.x})))
        fixed[layout.x] = values[len(values) // 2]
    runs = matching(runs, fixed)
    jobs = []
    for run in matching(runs, {"seed": runs[0]["seed"]})[:MAX_TIMELINES]:
        report = read_json(sweep.folder / run["report"])
        job = next(job for job in report["jobs"] if str(job["id"]) == run["job"])
        name = ", ".join(style.setting(key, run[key]) for key in split)
        jobs.append((name or style.short(job["policy"]), job))
    settings = [style.setting(*each) for each in fixed.items()] + [f"seed {runs[0]['seed']}"]
    return timeline.draw(jobs, f"Simulated: {', '.join(settings)}.")


def caption_of(report: Report) -> str:
    return "Live." if report["live"] else "Simulated."


def figure_of_run(path: Path, report: Report, request: argparse.Namespace) -> Figure:
    if "first_outputs" in report:
        return inference.accuracy_against_noise(report)
    if "models" in report:
        return inference.serving_against_load(report)
    jobs = [(f"job {job['id']}, {style.short(job['policy'])}", job)
            for job in report.get("jobs", report.get("runs", [])) if "each_iteration_ms" in job]
    if not jobs:
        raise Refusal(f"{path} has no job that finished; give a report of `triode sim --json`")
    caption = caption_of(report)
    if request.cdf:
        return cdf.draw({"": {name: (name, [job]) for name, job in jobs}}, request.width, caption)
    return timeline.draw(jobs[:MAX_TIMELINES], caption)


def measure_named(sweep: Sweep, name: str) -> str:
    """Takes a whole column's name, or its end."""
    known = sweep.measures()
    short = name.removesuffix(".mean")
    found = [short] if short in known else [each for each in known if each.endswith("." + short)]
    # A counter's name means its sum over the switches.
    found = [each for each in found if not each.startswith("node.")] or found
    if len(found) != 1:
        raise Refusal(f"--y {name}: use one of {', '.join(found or known)}")
    if not sweep.has_values(found[0]):
        raise Refusal(f"no run has a value for {found[0]}; see the column `error` of summary.csv")
    # The gradients kept are below in any case, and they are never shown without the time.
    return "iteration_ms" if found[0] == "contribution" else found[0]


def default_measure(sweep: Sweep) -> str:
    """The step time; or with no job, the first distribution of the user's own, or any measure."""
    known = sweep.measures()
    own = [each for each in known if "." in each]
    if sweep.has_values("iteration_ms") or not own:
        return "iteration_ms"
    return next((each for each in own if each + ".p50" in known), own[0])


def figure_of_sweep(sweep: Sweep, layout: curves.Layout, request: argparse.Namespace) -> Figure:
    if request.cdf:
        return cdf.of_sweep(sweep, layout, request.width)
    default = default_measure(sweep)
    # A step that left gradients out would flatter the speed-up.
    if request.baseline and default == "iteration_ms":
        default = "full_batch_ms"
    measures = list(dict.fromkeys(measure_named(sweep, name) for name in request.y or [default]))
    if request.baseline:
        measures = [speed_up.add_column(sweep, layout, request.baseline, time) for time in measures]
    return curves.draw(sweep, layout, measures, request.width, request.baseline)


def save(figure: Figure, path: Path) -> None:
    """An older file is replaced only by a complete one."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        figure.savefig(draft, format=path.suffix[1:].lower())
        draft.replace(path)
    except OSError as error:
        raise Refusal(f"cannot write {path}: {error.strerror}") from error
    finally:
        if draft.exists():
            draft.unlink()


def plot(request: argparse.Namespace) -> Report:
    source: Path = request.results
    if source.name in ("summary.csv", "runs.csv", "sweep.json"):
        source = source.parent
    is_one_run = source.is_file()
    output: Path = request.output or (
        source.with_suffix(".png") if is_one_run else source / "figure.png")
    if output.suffix.lower() not in FORMATS:
        raise Refusal(f"{output}: give a name that ends in {', '.join(FORMATS)}")
    if request.width not in (None, *style.WIDTHS):
        raise Refusal(f"--width {request.width}: give {' or '.join(style.WIDTHS)}")
    if request.cdf and (request.baseline or request.y):
        raise Refusal("--cdf shows step times, so it takes neither --y nor --baseline")
    if request.baseline and is_one_run:
        raise Refusal("--baseline compares the lines of a sweep; give a sweep's folder")
    style.apply()
    warnings = []
    if is_one_run:
        report = read_json(source)
        figures = {output: figure_of_run(source, report, request)}
        if network.has_series(report) and not request.cdf:
            figures[output.with_stem(output.stem + "-network")] = network.draw(
                report, caption_of(report))
    else:
        sweep = Sweep(source)
        # The baseline is one of the lines, so its key is theirs, unless it is the only key.
        keys = [key for key, values in sweep.varied.items()
                if request.baseline in values and len(sweep.varied) > 1 and not request.x]
        layout = curves.layout_of(sweep, request.x, request.by or next(iter(keys), None))
        figures = {output: figure_of_sweep(sweep, layout, request)}
        if sweep.has_values("iteration_ms"):
            figures[output.with_stem(output.stem + "-timeline")] = timeline_of_sweep(sweep, layout)
        if short := sum(row["status"] != "ok" for row in sweep.summary):
            warnings.append(f"{short} of {len(sweep.summary)} points lack runs")
    for path, figure in figures.items():
        style.separate_ticks(figure)
        save(figure, path)
    return {"files": [str(path) for path in figures], "warnings": warnings}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("results", type=Path)
    parser.add_argument("--output", type=Path)
    parser.add_argument("--y", action="append")
    parser.add_argument("--cdf", action="store_true")
    for flag in ("--x", "--by", "--baseline", "--width"):
        parser.add_argument(flag)
    request = parser.parse_args()
    try:
        answer = plot(request)
    except Refusal as refusal:
        answer = {"refusal": str(refusal)}
    except (KeyError, ValueError, TypeError) as error:
        answer = {"refusal": f"{request.results} is not as Triode wrote it: {error!r}"}
    print(json.dumps(answer))
