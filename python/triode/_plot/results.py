"""Reads the folder that `triode sweep` wrote."""

import csv
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Optional

Row = dict[str, str]
Report = dict[str, Any]

VERSION = 1

# Each family's units, as multiples of the one that an axis shows.
UNITS = {
    "ms": {"ns": 1e-6, "us": 1e-3, "µs": 1e-3, "ms": 1, "s": 1e3, "min": 6e4, "h": 3.6e6},
    "MB": {"b": 1e-6, "kb": 1e-3, "mb": 1, "gb": 1e3,
           "kib": 2**10 / 1e6, "mib": 2**20 / 1e6, "gib": 2**30 / 1e6},
    "Gbit/s": {prefix + bits: scale for bits in ("bps", "bit/s")
               for prefix, scale in (("", 1e-9), ("k", 1e-6), ("m", 1e-3), ("g", 1), ("t", 1e3))},
    "": {"": 1, "%": 0.01},
}


class Refusal(Exception):
    """The user's arguments or files are at fault."""


@dataclass(frozen=True)
class Scale:
    """Where the values of a varied key lie along an axis."""

    positions: dict[str, float]
    unit: Optional[str]  # none if they are only names


def scale_of(values: list[str]) -> Scale:
    parts = [re.fullmatch(r"([-+]?[\d.]+(?:e[-+]?\d+)?)\s*(\S*)", value.lower())
             for value in values]
    for unit, family in UNITS.items():
        try:
            numbers = [float(part[1]) * family[part[2]] for part in parts if part]
        except (KeyError, ValueError):
            continue
        if len(numbers) == len(values):
            return Scale(dict(zip(values, numbers)), unit)
    return Scale({value: index for index, value in enumerate(values)}, None)


def read_json(path: Path) -> Report:
    try:
        report = json.loads(path.read_bytes())
    except OSError as error:
        raise Refusal(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{path} is not JSON: {error}") from error
    if not isinstance(report, dict) or not isinstance(report.get("version"), int):
        raise Refusal(f"{path} is none of Triode's files")
    if report["version"] > VERSION:
        raise Refusal(f"{path}: this Triode reads version {VERSION}; upgrade it")
    return report


class Sweep:
    def __init__(self, folder: Path) -> None:
        if not (folder / "sweep.json").exists():
            raise Refusal(f"{folder} has no sweep.json; give the folder of a `triode sweep`, and "
                          "if that was interrupted, run it again to its end")
        self.folder = folder
        self.manifest = read_json(folder / "sweep.json")
        self.varied: dict[str, list[str]] = {
            axis["key"]: axis["values"] for axis in self.manifest["varied"]}
        self.summary = self._table("summary.csv")
        self.runs = self._table("runs.csv")
        if "full_batch_ms" not in self.summary[0]:
            self._add_full_batch()
        jobs = sorted({row["job"] for row in self.summary} - {""}, key=int)
        if len(jobs) > 1:
            self.varied["job"] = jobs

    def _table(self, name: str) -> list[Row]:
        try:
            with open(self.folder / name, encoding="utf-8-sig", errors="replace",
                      newline="") as file:
                rows = list(csv.DictReader(file, restval=""))
        except OSError as error:
            raise Refusal(f"cannot read {self.folder / name}: {error.strerror}") from error
        if not rows or not {*self.varied, "job", "status"} <= rows[0].keys():
            raise Refusal(f"{self.folder / name} has been changed; run the sweep again, which "
                          "writes it from the runs that are there")
        # An apostrophe keeps a spreadsheet from running a value.
        return [{**row, **{key: re.sub(r"^'(?=[-=+@])", "", row[key]) for key in self.varied}}
                for row in rows]

    def _add_full_batch(self) -> None:
        """The first release's tables lack this column. It gets no interval."""
        for row in self.summary + self.runs:
            time, kept = row["iteration_ms"], row["contribution"]
            row.update(full_batch_ms=str(float(time) / float(kept)) if time else "",
                       full_batch_ms_low="", full_batch_ms_high="")

    def key_named(self, name: str, flag: str) -> str:
        """Takes a whole key, or its end."""
        found = [key for key in self.varied if key == name] or [
            key for key in self.varied if key.endswith("." + name)]
        if len(found) != 1:
            raise Refusal(f"{flag} {name}: the sweep varies {', '.join(self.varied) or 'nothing'}")
        return found[0]

    def has_values(self, measure: str) -> bool:
        return any(row[measure] for row in self.summary)

    def measures(self) -> list[str]:
        return [column for column in self.summary[0] if column + "_low" in self.summary[0]]


def matching(rows: list[Row], wanted: Row) -> list[Row]:
    return [row for row in rows if all(row[key] == value for key, value in wanted.items())]
