#!/usr/bin/env python3
"""Sums one block through a `plain` job, with nothing but a UDP socket.

    plain_client.py RANK GENERATION VALUE...

The job is job 2 of examples/switch.toml. The switch takes a contribution that it has seen in the
last five seconds for a resend, and answers it with the old sum. So this adds one random value,
which makes every run a new one.
"""
import random
import socket
import struct
import sys

SWITCH = ("10.0.0.254", 12000)
GROUP = "239.0.0.1"
JOB = 2
FINAL = 0x08
# job_id, block_id, flags, src_id, src_cnt, gen_id, grad_cnt
HEADER = struct.Struct("!BIBBBHH")


def own_address() -> str:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.connect(SWITCH)
        return str(probe.getsockname()[0])


def all_reduce(rank: int, generation: int, values: list[int]) -> tuple[int, list[int]]:
    """Returns how many workers are in the sum, and the sum."""
    values = [*values, random.randrange(-2 ** 23, 2 ** 23)]  # 256 of them fit in an int32
    body = struct.Struct(f"!{len(values)}i")
    header = HEADER.pack(JOB, 0, FINAL, rank, 1, generation, len(values))
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as link:
        link.bind(("", SWITCH[1]))
        membership = socket.inet_aton(GROUP) + socket.inet_aton(own_address())
        link.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, membership)
        link.settimeout(1)
        for _ in range(30):
            link.sendto(header + body.pack(*values), SWITCH)
            try:
                result = link.recv(65536)
            except TimeoutError:
                continue
            job, block, _, _, workers, gen_id, count = HEADER.unpack_from(result)
            if (job, block, gen_id, count) == (JOB, 0, generation, len(values)):
                return workers, list(body.unpack_from(result, HEADER.size)[:-1])
    sys.exit("no result came; it takes the switch, a quorum, and values that fit the MTU")


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    numbers = [int(word) for word in sys.argv[1:]]
    contributors, sums = all_reduce(numbers[0], numbers[1], numbers[2:])
    print(f"{contributors} workers: {sums}")
