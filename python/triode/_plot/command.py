"""`triode plot`. It answers the command with one JSON object: the files, or a refusal."""

import argparse
import json
import os
from pathlib import Path

from matplotlib.figure import Figure

from . import curves, inference, style, timeline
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


def figure_of_run(path: Path) -> Figure:
    report = read_json(path)
    if "first_outputs" in report:
        return inference.accuracy_against_noise(report)
    if "models" in report:
        return inference.serving_against_load(report)
    jobs = [(f"job {job['id']}, {style.short(job['policy'])}", job)
            for job in report.get("jobs", report.get("runs", [])) if "each_iteration_ms" in job]
    if not jobs:
        raise Refusal(f"{path} has no job that finished; give a report of `triode sim --json`")
    return timeline.draw(jobs[:MAX_TIMELINES], "Live." if report["live"] else "Simulated.")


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
    style.apply()
    warnings = []
    if is_one_run:
        figures = {output: figure_of_run(source)}
    else:
        sweep = Sweep(source)
        layout = curves.layout_of(sweep, request.x, request.by)
        measures = [measure_named(sweep, name) for name in request.y or [default_measure(sweep)]]
        figures = {output: curves.draw(sweep, layout, list(dict.fromkeys(measures)))}
        if sweep.has_values("iteration_ms"):
            figures[output.with_stem(output.stem + "-timeline")] = timeline_of_sweep(sweep, layout)
        if short := sum(row["status"] != "ok" for row in sweep.summary):
            warnings.append(f"{short} of {len(sweep.summary)} points lack runs")
    for path, figure in figures.items():
        save(figure, path)
    return {"files": [str(path) for path in figures], "warnings": warnings}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("results", type=Path)
    parser.add_argument("--output", type=Path)
    parser.add_argument("--y", action="append")
    for flag in ("--x", "--by"):
        parser.add_argument(flag)
    request = parser.parse_args()
    try:
        answer = plot(request)
    except Refusal as refusal:
        answer = {"refusal": str(refusal)}
    except (KeyError, ValueError, TypeError) as error:
        answer = {"refusal": f"{request.results} is not as Triode wrote it: {error!r}"}
    print(json.dumps(answer))
