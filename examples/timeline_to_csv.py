#!/usr/bin/env python3
"""Turns a timeline of ByteDance-Seed/StragglerAnalysis into a CSV file for the pattern `trace`.

A micro-batch takes as long as its forward and backward compute, on the pipeline stage where they
took longest. That ignores the filling of the pipeline.
"""

import argparse
import gzip
import json
import sys
from collections import defaultdict
from pathlib import Path

MicroBatch = tuple[int, int, int]  # its step, its data-parallel rank and its number


def microseconds_in(timeline: Path) -> dict[MicroBatch, float]:
    content = timeline.read_bytes()
    events = json.loads(gzip.decompress(content) if timeline.suffix == ".gz" else content)
    by_stage: dict[MicroBatch, dict[int, float]] = defaultdict(lambda: defaultdict(float))
    for event in events:
        if event.get("name") in ("forward-compute", "backward-compute"):
            key = int(event["args"]["step"]), int(event["pid"]), int(event["args"]["mb_id"])
            by_stage[key][event["tid"]] += event["dur"]
    if not by_stage:
        raise ValueError("it has no event called forward-compute or backward-compute")
    return {key: max(stages.values()) for key, stages in by_stage.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("timeline", type=Path, help="such as timeline-SE.json.gz")
    timeline = parser.parse_args().timeline
    try:
        times = microseconds_in(timeline)
    except (OSError, EOFError, ValueError, KeyError, TypeError, AttributeError) as error:
        sys.exit(f"cannot read {timeline} as such a timeline: {error}")
    print("step,rank,micro_batch,compute_ms")
    for (step, rank, micro_batch), time in sorted(times.items()):
        print(f"{step},{rank},{micro_batch},{time / 1e3:.4f}")


if __name__ == "__main__":
    main()
