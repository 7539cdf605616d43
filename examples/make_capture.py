#!/usr/bin/env python3
"""Writes a small capture to try programs on: make_capture.py FILE.pcap

Hosts 10.0.0.1 to 10.0.0.3 send UDP to 10.0.0.9, in 20 bursts that are 99 ms apart. In each burst
host n sends 2n frames of 200n bytes, 100 ns apart: 240 frames in all.
"""
import struct
import sys

START = 1_700_000_000 * 10**9
GAP = 99_000_000  # so that no burst meets the tick of a timer with a round period


def udp_frame(host: int, size: int) -> bytes:
    ethernet = bytes([2, 0, 0, 0, 0, 9, 2, 0, 0, 0, 0, host, 8, 0])
    addresses = bytes([10, 0, 0, host, 10, 0, 0, 9])
    start = struct.pack("!BBHIBB", 0x45, 0, size - 14, 0, 64, 17)
    checksum = 0xFFFF - sum(struct.unpack("!9H", start + addresses)) % 0xFFFF
    udp = struct.pack("!4H", 5000, 5000, size - 34, 0)
    return (ethernet + start + struct.pack("!H", checksum) + addresses + udp).ljust(size, b".")


def main(path: str) -> None:
    burst = [udp_frame(host, 200 * host) for host in (1, 2, 3) for _ in range(2 * host)]
    with open(path, "wb") as file:
        file.write(struct.pack("<IHHiIII", 0xA1B23C4D, 2, 4, 0, 0, 65535, 1))
        for burst_start in range(START, START + 20 * GAP, GAP):
            for position, frame in enumerate(burst):
                seconds, nanoseconds = divmod(burst_start + 100 * position, 10**9)
                file.write(struct.pack("<4I", seconds, nanoseconds, len(frame), len(frame)) + frame)


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    main(sys.argv[1])
