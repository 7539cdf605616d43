"""`triode sim` and `triode sweep`, for a notebook."""

import csv
import json
import os
import signal
import subprocess
import tempfile
import warnings
from collections.abc import Iterable, Mapping
from numbers import Integral
from pathlib import Path
from typing import Any, Literal, Optional, Union

from ._errors import Error, InputError, ScenarioWarning
from ._home import home_file

Record = dict[str, Any]
File = Union[str, "os.PathLike[str]"]
EXIT_BAD_INPUT = 2
TEXT_COLUMNS = {"triode", "sources", "status", "payload", "scenario", "report", "error"}


def sim(scenario: File, *, set: Optional[Mapping[str, object]] = None, seed: Optional[int] = None,
        plan: Optional[File] = None) -> Record:
    """Runs a scenario in virtual time, and returns its report. `set` overrides keys."""
    return run("sim", scenario, overrides(set, seed, plan))


def sweep(scenario: File, *, vary: Optional[Mapping[str, Iterable[object]]] = None, seeds: int = 1,
          set: Optional[Mapping[str, object]] = None, seed: Optional[int] = None,
          plan: Optional[File] = None, output: Optional[File] = None,
          processes: Optional[int] = None, per: Literal["point", "run"] = "point") -> list[Record]:
    """Simulates every combination of the values in `vary`, and returns the rows of summary.csv, or
    with per="run" those of runs.csv. Runs that `output` holds already are not repeated."""
    if per not in ("point", "run"):
        raise InputError(f'per is "point" or "run", not {per!r}')
    if not isinstance(seeds, Integral):
        raise InputError(f"seeds is how many to run, and not {seeds!r}")
    axes = {key: axis_of(key, values) for key, values in (vary or {}).items()}
    # Without --shard, a launcher's environment variables would select only a part of the sweep.
    flags = [*overrides(set, seed, plan), f"--seeds={seeds}", "--shard=1/1",
             *(f"--vary={key}={','.join(values)}" for key, values in axes.items())]
    if processes is not None:
        flags.append(f"--jobs={processes}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch if output is None else output).absolute()
        rows: list[Record] = run("sweep", scenario, [*flags, f"--output={folder}"])["points"]
        if per == "run":
            rows = read_runs(folder / "runs.csv", axes)
    for row in rows:
        row.update({key: values[row[key]] for key, values in axes.items()})
    if failed := sum(bool(row["error"]) for row in rows):
        warnings.warn(f"runs failed in {failed} of the {len(rows)} rows; see their `error`",
                      ScenarioWarning, stacklevel=2)
    return rows


def as_text(value: object) -> str:
    if isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, (list, tuple)):
        return f"[{','.join(map(as_text, value))}]"
    if value is None or isinstance(value, Mapping):
        raise InputError(f"{value!r} is no value for a key; give each key by its whole path, as in "
                         '{"job.policy": "wait"}')
    return str(value).strip()


def overrides(keys: Optional[Mapping[str, object]], seed: Optional[int],
              plan: Optional[File]) -> list[str]:
    short = {key: value for key, value in [("seed", seed), ("plan", plan)] if value is not None}
    return [f"--set={key}={as_text(value)}" for key, value in {**(keys or {}), **short}.items()]


def axis_of(key: str, values: Iterable[object]) -> dict[str, object]:
    """Maps each value's text to the value, so that rows can hold the caller's own objects."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InputError(f"vary: give {key} a list of values, not {values!r}")
    axis: dict[str, object] = {}
    for value in values:
        text = as_text(value)
        if text in axis:
            raise InputError(f"vary: {key} has {text} twice")
        if "," in text and not text.startswith("["):
            raise InputError(f"vary: {text!r} has a comma, which only a list may have")
        axis[text] = value
    return axis


def read_runs(path: Path, axes: Mapping[str, Mapping[str, object]]) -> list[Record]:
    def typed(column: str, cell: str) -> object:
        if column in axes:
            # An apostrophe keeps a spreadsheet from running the cell.
            return cell if cell in axes[column] else cell.removeprefix("'")
        return cell if column in TEXT_COLUMNS else json.loads(cell or "null")

    with open(path, newline="", encoding="utf-8") as file:
        return [{column: typed(column, cell) for column, cell in row.items()}
                for row in csv.DictReader(file)]


def run(command: str, scenario: File, flags: list[str]) -> Record:
    words = [str(home_file("triode")), command, "--json", *flags, "--", os.fspath(scenario)]
    with subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, encoding="utf-8", errors="replace") as process:
        try:
            output, log = process.communicate()
        except BaseException:
            # A notebook interrupts only Python. This lets a sweep end its own processes.
            process.send_signal(signal.SIGINT)
            process.communicate()
            raise
    try:
        report: Record = json.loads(output)
    except ValueError:
        raise Error(f"triode {command} ended with {process.returncode}: {log.strip()}") from None
    has_good_rows = any(row["seeds"] for row in report.get("points", []))
    if process.returncode != 0 and not has_good_rows:
        raise (InputError if process.returncode == EXIT_BAD_INPUT else Error)(report["error"])
    for warning in report.get("warnings", []):
        warnings.warn(warning, ScenarioWarning, stacklevel=3)
    return report
