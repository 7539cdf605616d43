"""What the figures share."""

import re
from itertools import cycle, islice
from pathlib import Path

import matplotlib

# Okabe and Ito's, which stay apart for most kinds of colour blindness.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, BLACK = (
    "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000")
POLICIES = {"wait": (RED, "s"), "timer": (ORANGE, "^"), "adaptive": (BLUE, "o")}

NAMES = {
    "iteration_ms": "step time (ms)",
    "iteration_p50_ms": "median step time (ms)",
    "iteration_p99_ms": "99th percentile of step time (ms)",
    "contribution": "gradients kept (%)",
    "detection_ms": "time to detect a straggler (ms)",
    "degraded_blocks": "degraded blocks",
    "network_bytes": "bytes on all links",
    "job.stragglers.probability": "probability of a pause, p",
    "job.timeout": "time-out",
}


def name_of(key: str) -> str:
    """Of a measure, or of a varied key. Keys that vary together go by the first."""
    key = key.split("+")[0]
    return NAMES.get(key, re.sub(r"^(job|app|topology)\.(options\.)?", "", key))


def short(value: str) -> str:
    return Path(value).stem if value.endswith((".so", ".cpp")) else value


def setting(key: str, value: str) -> str:
    if key in ("job.model", "job.policy"):
        return short(value)
    return f"{'p' if key == 'job.stragglers.probability' else name_of(key)} = {value}"


def looks_of(values: list[str]) -> list[tuple[str, str]]:
    """A colour and a marker for each. A stock policy has the same in every figure."""
    if set(values).isdisjoint(POLICIES):
        colours = [BLUE, ORANGE, GREEN, RED, PURPLE, SKY, BLACK]
    else:
        colours = [GREEN, PURPLE, SKY, BLACK]
    others = islice(zip(cycle(colours), cycle("DvPX*")), len(values))
    return [POLICIES.get(value) or next(others) for value in values]


def apply() -> None:
    matplotlib.rcParams.update({
        "font.size": 9, "axes.titlesize": 10, "axes.spines.top": False, "axes.spines.right": False,
        "grid.alpha": 0.3, "legend.frameon": False, "savefig.dpi": 150,
        "pdf.fonttype": 42,  # which publishers ask for
        "text.parse_math": False,  # a dollar in a user's value is a dollar
    })
