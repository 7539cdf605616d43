"""The network figure: each job's rate and window, and the most congested queue, over time."""

from typing import Any

from matplotlib.figure import Figure

from . import style
from .results import Report

MAX_JOBS = 8
MAX_QUEUES = 2


def has_series(report: Report) -> bool:
    return any("result_bytes" in job for job in report.get("jobs", []))


def draw_series(axes: Any, series: Report, values: list[float], look: style.Look,
                label: str) -> None:
    edges = [series["start_ms"] + place * series["interval_ms"] for place in range(len(values) + 1)]
    axes.stairs(values, edges, baseline=None, color=look.color, linestyle=look.linestyle,
                linewidth=1, label=label)


def draw(report: Report, caption: str) -> Figure:
    figure = Figure(figsize=(style.WIDTHS["page"], 5), layout="constrained")
    rates, windows, queues = figure.subplots(3, sharex=True)
    jobs = [job for job in report["jobs"] if "result_bytes" in job][:MAX_JOBS]
    names = [f"job {job['id']}" for job in jobs]
    for job, name, look in zip(jobs, names, style.looks_of(names)):
        results, window = job["result_bytes"], job["window_bytes"]
        gigabits = [8e-6 * size / results["interval_ms"] for size in results["values"]]
        draw_series(rates, results, gigabits, look, name)
        # While no result comes, nothing is known of the window.
        draw_series(windows, window,
                    [size / (4 * job["block"]) or float("nan") for size in window["values"]],
                    look, name)
    links = sorted((link for link in report["links"] if "queue_bytes" in link),
                   key=lambda link: (-link["marks"], -link["peak_queue_bytes"]))[:MAX_QUEUES]
    names = [f"{link['from']} to {link['to']}" for link in links]
    for link, name, look in zip(links, names, style.looks_of(names)):
        queue = link["queue_bytes"]
        draw_series(queues, queue, [size / 1e3 for size in queue["values"]], look, name)
    rates.set_ylabel("results (Gbit/s)")
    windows.set_ylabel("window (blocks)")
    queues.set_ylabel("peak queue (kB)")
    queues.set_xlabel("time (ms)")
    queues.set_xlim(left=0)
    for axes in (rates, windows, queues):
        axes.set_ylim(bottom=0)
    for axes, count in ((rates, len(jobs)), (queues, len(links))):
        if count > 0:
            axes.legend(ncol=count, loc="lower left", bbox_to_anchor=(0, 1))
    style.add_caption(figure, caption)
    return figure
