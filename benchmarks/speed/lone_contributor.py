"""lone_contributor.py OWN_ADDRESS ROOT: sends plain blocks that no other worker completes, and
prints the milliseconds until each came back aged."""

import json
import random
import socket
import struct
import sys
import time

PORT = 12000
GROUP = "239.0.0.1"
BLOCKS = 1000
SO_TIMESTAMPNS = 35
BLOCK = struct.Struct("!BIBBBHHi")  # Trio-ML's header, and one value
AGED = 0x10


def wait_ms(link: socket.socket, root: str, generation: int) -> float:
    """The kernel stamps the result, so this process's own wait for a core does not count."""
    sent = time.time_ns()
    link.sendto(BLOCK.pack(1, 0, 0, 0, 1, generation, 1, 7), (root, PORT))
    result, [(_, _, stamp)], _, _ = link.recvmsg(BLOCK.size, socket.CMSG_SPACE(16))
    _, _, flags, _, _, answered, _, value = BLOCK.unpack(result)
    if not flags & AGED or (answered, value) != (generation, 7):
        sys.exit(f"generation {generation} has a wrong result")
    seconds, nanoseconds = struct.unpack("qq", stamp)
    return float(seconds * 10 ** 9 + nanoseconds - sent) / 1e6


def main(own_address: str, root: str) -> None:
    rng = random.Random(1)
    waits = []
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as link:
        link.bind(("", PORT))
        link.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP,
                        socket.inet_aton(GROUP) + socket.inet_aton(own_address))
        link.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        link.settimeout(5)
        for generation in range(BLOCKS):
            waits.append(wait_ms(link, root, generation))
            time.sleep(rng.uniform(0, 0.01))  # so that blocks meet the sweep in every phase
    print(json.dumps(waits))


if __name__ == "__main__":
    main(*sys.argv[1:])
