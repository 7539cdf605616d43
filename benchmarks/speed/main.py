"""Runs each case beside its peers, in interleaved rounds, and prints medians, ranges and ratios."""

import argparse
import signal
import sys
from typing import Callable

import all_reduce
import forwarding
import grain
import offline
import steadiness
import tables
from contest import HEADING, Contest
from star import BenchError

CONTESTS: dict[str, Callable[[], list[Contest]]] = {
    "tcp": forwarding.tcp, "frames": forwarding.small_frames, "ping": forwarding.ping,
    "all-reduce": all_reduce.contests, "memory": offline.aggregation, "replay": offline.replay,
    "sim": offline.simulation}
SHOWS: dict[str, Callable[[], str]] = {
    "idle": steadiness.idle, "flood": steadiness.flood, "tables": tables.load,
    "ports": offline.many_ports, "growth": offline.growth, "grain": grain.against_packets,
    "soak": steadiness.soak}


def parse_arguments() -> argparse.Namespace:
    names = [*CONTESTS, *SHOWS]
    parser = argparse.ArgumentParser(prog="tools/bench", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE",
                        help=f"{', '.join(names)}; by default all but soak, which is 11 minutes")
    parser.add_argument("--rounds", type=int, choices=range(1, 101), default=5, metavar="N",
                        help="by default 5")
    parser.add_argument("--check-arguments", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    for name in set(arguments.cases) - set(names):
        parser.error(f"there is no case '{name}'; choose from {', '.join(names)}")
    arguments.cases = arguments.cases or [name for name in names if name != "soak"]
    return arguments


def main(arguments: argparse.Namespace) -> None:
    contests = [name for name in CONTESTS if name in arguments.cases]
    if contests:
        print(HEADING, flush=True)
    for name in contests:
        for contest in CONTESTS[name]():
            print(contest.hold(arguments.rounds), flush=True)
    for name, show in SHOWS.items():
        if name in arguments.cases:
            print(f"\n{show()}", flush=True)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if not (given := parse_arguments()).check_arguments:
            main(given)
    except BenchError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
