"""Traffic that the test's own process sends and receives, on sockets inside the hosts."""
import contextlib
import fcntl
import os
import select
import socket
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest

from command import PATIENCE
from peer import UDP_SEGMENT, content

SOL_PACKET, PACKET_AUXDATA, ALL_TYPES = 263, 8, 3
# The tests' own belief, so that it checks the product's finding.
DESCRIBES_MERGED_UDP = tuple(map(int, os.uname().release.split(".")[:2])) >= (6, 2)
needs_taps = pytest.mark.skipif(os.geteuid() != 0 or not os.access("/dev/net/tun", os.W_OK),
                                reason="needs root, and /dev/net/tun")


def family_of(address):
    return socket.AF_INET6 if ":" in address else socket.AF_INET


def check_stream(sender, receiver, address, size=300_000, protocol=0, options=()):
    """A stream's bytes arrive, every one and in order."""
    with receiver.socket(family_of(address), socket.SOCK_STREAM, protocol) as server, \
            sender.socket(family_of(address), socket.SOCK_STREAM, protocol) as client:
        server.bind((address, 0))
        server.listen()
        for option in options:
            client.setsockopt(*option)
        client.connect(server.getsockname())
        with server.accept()[0] as link, ThreadPoolExecutor() as pool:
            link.settimeout(PATIENCE)
            arrived = pool.submit(link.makefile("rb").read, size)
            for start in range(0, size, 50_000):
                client.sendall(content(size)[start:start + 50_000])
            assert arrived.result() == content(size)


def merged_datagrams(sender, receiver, address, data, size, options=()):
    """Sends the data with one call, as QUIC does, and returns the datagrams that arrive."""
    with receiver.socket(family_of(address), socket.SOCK_DGRAM) as server, \
            sender.socket(family_of(address), socket.SOCK_DGRAM) as client:
        server.bind((address, 0))
        client.connect(server.getsockname())
        for option in options:
            client.setsockopt(*option)
        client.send(b"first")
        assert server.recv(65536) == b"first"
        client.sendmsg([data], [(socket.SOL_UDP, UDP_SEGMENT, struct.pack("H", size))])
        client.send(b"last")
        return list(iter(lambda: server.recv(65536), b"last"))


def pieces(data, size):
    return [data[start:start + size] for start in range(0, len(data), size)]


class Link:
    """Whole frames, with their tags, at a host's eth0."""

    def __init__(self, host):
        self.socket = host.socket(socket.AF_PACKET, socket.SOCK_RAW)
        self.socket.setsockopt(SOL_PACKET, PACKET_AUXDATA, 1)
        self.socket.bind(("eth0", ALL_TYPES))
        self.send = self.socket.send

    def receive(self):
        while True:
            frame, [(_, _, aside)], _, origin = self.socket.recvmsg(70_000, 100)
            status, *_, control, kind = struct.unpack("IIIHHHH", aside)
            if status & 0x10:
                frame = frame[:12] + struct.pack("!HH", kind, control) + frame[12:]
            if origin[2] != socket.PACKET_OUTGOING:
                return frame

    def receive_until(self, last):
        return list(iter(self.receive, last))


class Guest:
    """The far end of a tap. It can hand the switch whatever a NIC or a virtual machine could."""

    def __init__(self, namespace, name):
        self.device = namespace.descriptor("open('/dev/net/tun', 'rb+', 0)")
        fcntl.ioctl(self.device, 0x400454CA, struct.pack("16sH", name.encode(), 0x5002))
        namespace.run("ip", "link", "set", "dev", name, "up")

    def send(self, frame, flags=0, merging=0, segment=0, checksum=(0, 0)):
        os.write(self.device, struct.pack("<BBHHHH", flags, merging, 0, segment, *checksum) + frame)

    def receive(self):
        assert select.select([self.device], [], [], PATIENCE)[0]
        return os.read(self.device, 70_000)[10:]

    def close(self):
        with contextlib.suppress(OSError):
            os.close(self.device)


def internet_checksum(data):
    return struct.pack("!H", 0xFFFF - (int.from_bytes(data + bytes(len(data) % 2), "big") % 0xFFFF
                                       or 0xFFFF))


def ethernet(source, destination, kind, payload, tags=b""):
    """Station n is 02:00:00:00:00:n, and 0xFF is everybody."""
    to = b"\xff" * 6 if destination == 0xFF else bytes([2, 0, 0, 0, 0, destination])
    return to + bytes([2, 0, 0, 0, 0, source]) + tags + struct.pack("!H", kind) + payload


def ipv4(protocol, message, checksum_at, identity=1):
    """From 10.0.0.1 to 10.0.0.2, with the message's checksum filled in."""
    addresses = bytes([10, 0, 0, 1, 10, 0, 0, 2])
    start = struct.pack("!BBHHHBB", 0x45, 0, 20 + len(message), identity, 0x4000, 64, protocol)
    checksum = internet_checksum(addresses + struct.pack("!HH", protocol, len(message)) + message)
    return (start + internet_checksum(start + addresses) + addresses
            + message[:checksum_at] + checksum + message[checksum_at + 2:])


def tcp_frame(data, sequence=0, identity=1):
    header = struct.pack("!HHIIBBHHH", 1, 2, sequence, 1, 0x50, 0x10, 999, 0, 0)
    return ethernet(1, 2, 0x0800, ipv4(6, header + data, 16, identity))


def udp_frame(data):
    return ethernet(1, 2, 0x0800, ipv4(17, struct.pack("!HHHH", 1, 2, 8 + len(data), 0) + data, 6))
