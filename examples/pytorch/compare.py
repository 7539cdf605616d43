#!/usr/bin/python3
"""Trains on Fashion-MNIST with four ranks in a Triode lab, under Gloo and each straggler policy,
and plots accuracy against wall time. Run it again to go on where it stopped."""

import argparse
import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, Optional

import summary

HERE = Path(__file__).resolve().parent
RANKS = 4
PROBABILITY = 0.16
VERSION = 1  # of the files that it writes

# The method, its quorum, and the probability of a pause.
Setting = tuple[str, Optional[int], float]
SETTINGS: list[Setting] = [
    ("gloo", None, PROBABILITY), ("wait", None, PROBABILITY),
    *((policy, quorum, PROBABILITY) for policy in ["timer", "adaptive"] for quorum in [2, 3]),
    ("share", None, PROBABILITY),
    ("gloo", None, 0), ("wait", None, 0), ("timer", 2, 0), ("adaptive", 2, 0), ("share", None, 0)]
SHORT: list[Setting] = [("gloo", None, PROBABILITY), ("adaptive", 2, PROBABILITY),
                        ("share", None, PROBABILITY)]


def find_triode() -> Path:
    """The one that came with this file, or else the one on the PATH."""
    above = HERE.parent.parent
    for place in [above / "build" / "triode", above.parent.parent / "bin" / "triode", "triode"]:
        if found := shutil.which(str(place)):
            return Path(found).resolve()
    raise SystemExit("`triode` is neither built nor on the PATH; give --triode")


def package_beside(triode: Path) -> Optional[Path]:
    """The Python package of the same build folder or installation."""
    prefix = triode.parent.parent
    places = [triode.parent / "python", *prefix.glob("lib*/triode/python"),
              *prefix.glob("lib/*/triode/python")]
    return next((place for place in places if place.is_dir()), None)


class Lab:
    def __init__(self, triode: Path) -> None:
        self.triode = triode

    def command(self, verb: str, *words: object) -> list[str]:
        return [str(self.triode), "lab", verb, f"--name=pytorch-{os.getpid()}", *map(str, words)]

    @contextlib.contextmanager
    def standing(self, policy: str, quorum: Optional[int]) -> Iterator[None]:
        keys = [f"--set=job.policy={policy}", *([f"--set=job.quorum={quorum}"] if quorum else [])]
        try:
            up = subprocess.run(self.command("up", HERE / "lab.toml", *keys), text=True,
                                capture_output=True)
            if up.returncode != 0:
                raise SystemExit(up.stderr.strip())
            yield
        finally:
            subprocess.run(self.command("down"), capture_output=True)

    def start_rank(self, rank: int, task: dict[str, Any], log: IO[str]) -> "subprocess.Popen[str]":
        # What torchrun would set. Gloo's packets cross the same switch.
        variables = {"RANK": str(rank), "WORLD_SIZE": str(RANKS), "MASTER_ADDR": "10.0.0.1",
                     "MASTER_PORT": "29500", "GLOO_SOCKET_IFNAME": "eth0", "OMP_NUM_THREADS": "1"}
        if package := package_beside(self.triode):
            variables["PYTHONPATH"] = str(package)
        return subprocess.Popen(
            self.command("exec", f"h{rank + 1}", "--", sys.executable, HERE / "timed_rank.py",
                         json.dumps(task)),
            env={**os.environ, **variables}, stdout=subprocess.PIPE, stderr=log, text=True)

    def train(self, setting: Setting, seed: int, steps: int) -> dict[str, Any]:
        method, quorum, probability = setting
        task = {"method": method, "seed": seed, "probability": probability, "steps": steps}
        with (self.standing("wait" if method == "gloo" else method, quorum),
              tempfile.TemporaryFile("w+") as log):
            ranks = [self.start_rank(rank, task, log) for rank in range(RANKS)]
            while any(codes := [rank.poll() for rank in ranks]) or None in codes:
                if any(codes):
                    log.seek(0)
                    raise SystemExit(f"a rank failed:\n{log.read()}")
                time.sleep(0.2)
            record = json.loads(ranks[0].communicate()[0])
        return {"version": VERSION, **task, "quorum": quorum, **record}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--seeds", type=int, choices=range(1, 101), default=3, metavar="N")
    parser.add_argument("--steps", type=int, choices=range(1, 2001), default=234, metavar="N",
                        help="by default 234, which is one epoch")
    parser.add_argument("--short", action="store_true",
                        help="only Gloo, adaptive with a quorum of 2, and share")
    parser.add_argument("--triode", type=Path, help="the command")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the lab comes down

    lab = Lab(arguments.triode.resolve() if arguments.triode else find_triode())
    arguments.output.mkdir(parents=True, exist_ok=True)
    records = []
    for seed in range(1, arguments.seeds + 1):
        for setting in SHORT if arguments.short else SETTINGS:
            method, quorum, probability = setting
            name = f"{method}{quorum or ''}-p{probability}-seed{seed}-{arguments.steps}steps"
            path = arguments.output / f"{name}.json"
            if not path.exists():
                print(f"training {name}", file=sys.stderr)
                draft = path.with_suffix(".part")
                draft.write_text(json.dumps(lab.train(setting, seed, arguments.steps)))
                draft.replace(path)
            records.append(json.loads(path.read_text()))
    print(summary.table(records))
    summary.draw(records, arguments.output / "accuracy.png")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit("interrupted; the runs that ended are kept")
