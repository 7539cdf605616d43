"""The figures of `triode infer --json` and `triode serving --json`."""

from statistics import mean

from matplotlib.figure import Figure

from . import style
from .results import Refusal, Report


def accuracy_against_noise(report: Report) -> Figure:
    if report["live"] or report["accuracy"] is None:
        raise Refusal("to plot accuracy against noise, give `triode infer` --labels, and --noise "
                      "with a list")
    by_noise: dict[float, list[float]] = {}
    for run in sorted(report["runs"], key=lambda run: float(run["noise"])):
        by_noise.setdefault(run["noise"], []).append(100 * run["accuracy"])
    noises, runs = list(by_noise), list(by_noise.values())

    figure = Figure(figsize=(style.WIDTHS["column"], 2.4), layout="constrained")
    axes = figure.subplots()
    axes.fill_between(noises, [min(each) for each in runs], [max(each) for each in runs],
                      color=style.BLUE, alpha=0.2, linewidth=0, label="range over the seeds")
    axes.plot(noises, [mean(each) for each in runs], color=style.BLUE, marker="o", label="mean")
    axes.set(xlabel="noise, sigma on the scale of 0 to 255", ylabel="accuracy (%)",
             title=f"{report['model']}, {report['images']:,} images, emulated")
    axes.grid()
    axes.legend()
    return figure


def serving_against_load(report: Report) -> Figure:
    figure = Figure(figsize=(style.WIDTHS["page"], 2.8), layout="constrained")
    times, energies = figure.subplots(1, 2)
    names = list(dict.fromkeys(point["accelerator"] for point in report["points"]))
    for name, (colour, marker, _) in zip(names, style.looks_of(names)):
        points = sorted((point for point in report["points"] if point["accelerator"] == name),
                        key=lambda point: float(point["load_mbps"]))
        loads = [point["load_mbps"] for point in points]
        times.plot(loads, [point["serve_ms"]["mean"] for point in points], color=colour,
                   marker=marker, label=name)
        energies.plot(loads, [point["always_on_energy_j"] for point in points], color=colour,
                      marker=marker)
        energies.plot(loads, [point["energy_j"] for point in points], color=colour, linestyle=":")
    times.set(ylabel="mean serve time (ms)")
    energies.set(ylabel="energy of a request (J)", title="solid: always on; dotted: computing only")
    for axes in (times, energies):
        axes.set(xscale="log", yscale="log", xlabel="load (Mbit/s of inputs)")
        for axis in (axes.xaxis, axes.yaxis):  # as the style turns off the usual labels' TeX
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter("")
        axes.grid()
    times.legend()
    figure.suptitle(f"A model, and no measurement: {report['runs']} runs of "
                    f"{report['requests']} requests.")
    return figure
