#!/usr/bin/env python3
"""Prints the time and peak memory of `triode replay`, for captures of 50 MB to 5 GB.

replay_memory.py [FOLDER] needs 11 GB free in FOLDER, by default the temporary one.
"""
import json
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

TRIODE = Path(__file__).resolve().parents[1] / "build" / "triode"
RECORD_SIZE = 1000


def write_capture(path: Path, frames: int) -> None:
    size = RECORD_SIZE - 16
    frame = bytes.fromhex("020000000002 020000000001 88b5").ljust(size, b".")
    with open(path, "wb") as file:
        file.write(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1))
        for number in range(frames):
            file.write(struct.pack("<4I", *divmod(number, 10**6), size, size) + frame)


def peak_kilobytes(pid: int) -> int:
    """Zero once it has ended. What wait() reports would include this script's own memory."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return max((int(line.split()[1]) for line in lines if line.startswith("VmHWM")), default=0)


def measure(folder: Path, frames: int) -> str:
    write_capture(folder / "in", frames)
    start, peak = time.monotonic(), 0
    with subprocess.Popen([TRIODE, "replay", "--json", folder / "in", "-o", folder / "out"],
                          stdout=subprocess.PIPE) as replay:
        while replay.poll() is None:
            peak = max(peak, peak_kilobytes(replay.pid))
            time.sleep(0.005)
        forwarded = json.loads(replay.communicate()[0]).get("forwarded")
    if forwarded != frames:
        sys.exit(f"replay forwarded {forwarded} of {frames} frames")
    seconds, megabytes = time.monotonic() - start, frames * RECORD_SIZE // 10**6
    return f"| {megabytes:,} MB | {frames:,} | {seconds:.1f} s | {peak / 1024:.1f} MiB |"


def main(parent: str | None) -> None:
    print("| capture | frames | time | peak memory |\n|---|---|---|---|")
    for frames in [50_000, 500_000, 5_000_000]:
        with tempfile.TemporaryDirectory(dir=parent) as folder:
            print(measure(Path(folder), frames), flush=True)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else None)
