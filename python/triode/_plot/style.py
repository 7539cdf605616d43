"""What the figures share."""

import re
import textwrap
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
from matplotlib.figure import Figure

# Okabe and Ito's, which stay apart for most kinds of colour blindness.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, BLACK = (
    "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000")
# In inches, for a paper in two columns.
WIDTHS = {"column": 3.33, "page": 7.0}


class Look(NamedTuple):
    """Lines differ in all three, so that they stay apart in grey."""

    color: str
    marker: str
    linestyle: Any


STOCK_LOOKS = {
    "wait": Look(RED, "s", "--"), "timer": Look(ORANGE, "^", ":"), "adaptive": Look(BLUE, "o", "-"),
    "ring": Look(RED, "s", "--"), "parameter-server": Look(ORANGE, "^", ":"),
    "switch": Look(BLUE, "o", "-")}
DASHES = ["-.", (0, (6, 1)), (0, (3, 1, 1, 1, 1, 1)), (0, (1, 3)), "-", "--", ":"]

NAMES = {
    "iteration_ms": "step time (ms)",
    "full_batch_ms": "time per full batch (ms)",
    "exposed_ms": "communication not hidden (ms)",
    "iteration_p50_ms": "median step time (ms)",
    "iteration_p99_ms": "99th percentile of step time (ms)",
    "contribution": "gradients kept (%)",
    "detection_ms": "time to detect a straggler (ms)",
    "degraded_blocks": "degraded blocks",
    "network_bytes": "bytes on all links",
    "job.stragglers.probability": "probability of a pause, p",
    "job.timeout": "timeout",
    "job.size": "size of the gradients",
    "job.compute": "compute time",
    "job.window": "window, in blocks",
    "job.block": "values in a packet",
    "job.jitter": "jitter of the compute time",
    "job.stragglers.factor": "slow-down of the slow rank",
    "job.stragglers.pause": "length of the pause",
    "topology.rate": "link rate",
    "topology.delay": "link delay",
    "topology.loss": "share of frames lost",
    "topology.queue": "size of each queue",
    "topology.memory": "memory of each switch",
}
SPEED_UP = "speed-up:"  # before a time's column
UNIT_ENDINGS = {"_ms": "ms", "_us": "µs", "_ns": "ns", "_s": "s", "_bytes": "bytes"}


def name_of(key: str) -> str:
    """Of a measure, or of a varied key. Keys that vary together go by the first."""
    key = key.split("+")[0]
    if key.startswith(SPEED_UP):
        return "speed-up in " + name_of(key.removeprefix(SPEED_UP)).split(" (")[0]
    if key in NAMES:
        return NAMES[key]
    parts = re.sub(r"^(job|app|topology)\.(\d+\.)?(options\.)?", "", key).split(".")
    units = [unit for ending, unit in UNIT_ENDINGS.items()
             if any(part.endswith(ending) for part in parts)]
    words = " ".join(re.sub(f"({'|'.join(UNIT_ENDINGS)})$", "", part) for part in parts)
    return words.replace("_", " ") + (f" ({units[0]})" if units else "")


def short(value: str) -> str:
    return Path(value).stem if value.endswith((".so", ".cpp")) else value


def setting(key: str, value: str) -> str:
    if key in ("job.model", "job.policy", "job.collective"):
        return short(value).replace("parameter-server", "parameter server")
    return f"{'p' if key == 'job.stragglers.probability' else name_of(key)} = {value}"


def looks_of(values: list[str]) -> list[Look]:
    """A stock policy or collective has the same in every figure."""
    if set(values).isdisjoint(STOCK_LOOKS):
        colours, dashes = [BLUE, ORANGE, GREEN, RED, PURPLE, SKY, BLACK], DASHES[4:] + DASHES[:4]
    else:
        colours, dashes = [GREEN, PURPLE, SKY, BLACK], DASHES[:4]
    others = islice(zip(cycle(colours), cycle("DvPX*"), cycle(dashes)), len(values))
    return [STOCK_LOOKS.get(value) or Look(*next(others)) for value in values]


def add_caption(figure: Figure, text: str) -> None:
    letters_in_an_inch = 20
    width = int(letters_in_an_inch * figure.get_figwidth())
    figure.supxlabel(textwrap.fill(text, width), fontsize=6, color="dimgray")


def separate_ticks(figure: Figure) -> None:
    """Where labels along x would overprint, it turns names and thins numbers."""
    figure.draw_without_rendering()
    for axes in figure.axes:
        labels = [label for label in axes.get_xticklabels() if label.get_text()]
        kept = labels[:1]
        for label in labels[1:]:
            if label.get_window_extent().x0 > kept[-1].get_window_extent().x1 + 4:
                kept.append(label)
        if len(kept) == len(labels):
            continue
        if all(re.fullmatch(r"[-−+\d.e]+", label.get_text()) for label in labels):
            axes.set_xticks([label.get_position()[0] for label in kept],
                            [label.get_text() for label in kept])
        else:
            axes.tick_params(axis="x", labelrotation=90)


def apply() -> None:
    matplotlib.rcParams.update({
        "font.size": 8, "axes.titlesize": 8, "axes.spines.top": False, "axes.spines.right": False,
        "grid.alpha": 0.3, "legend.frameon": False, "legend.fontsize": 7, "savefig.dpi": 200,
        "legend.handlelength": 2.8,
        "pdf.fonttype": 42,  # which publishers ask for
        "text.parse_math": False,  # a dollar in a user's value is a dollar
    })
