"""One end of a conversation between two hosts. A receiver says `ready`, then prints what came."""
import hashlib
import random
import socket
import sys

PORT = 5001
LOCAL_EXPERIMENT = 0x88B5
UDP_SEGMENT = 103


def content(size):
    return random.Random(size).randbytes(size)


def digest(data):
    return hashlib.sha256(data).hexdigest()


def ready():
    print("ready", file=sys.stderr, flush=True)


def udp_socket(address):
    return socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_DGRAM)


def raw_socket():
    link = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
    link.bind(("eth0", LOCAL_EXPERIMENT))
    return link


def tcp_receive(address):
    with socket.create_server((address, PORT), family=udp_socket(address).family) as server:
        ready()
        print(digest(server.accept()[0].makefile("rb").read()))


def tcp_send(address, size):
    with socket.create_connection((address, PORT)) as link:
        link.sendall(content(int(size)))


def udp_receive(address):
    with udp_socket(address) as link:
        link.bind((address, PORT))
        ready()
        print(digest(link.recv(65536)))


def udp_send(address, size):
    udp_socket(address).sendto(content(int(size)), (address, PORT))


def merged_send(address, count, size):
    """As QUIC does, with one call."""
    link = udp_socket(address)
    link.setsockopt(socket.SOL_UDP, UDP_SEGMENT, int(size))
    link.sendto(content(int(count) * int(size)), (address, PORT))


def udp_receive_each(address, count):
    with udp_socket(address) as link:
        link.bind((address, PORT))
        ready()
        for _ in range(int(count)):
            print(digest(link.recv(65536)))


def raw_send(*frames):
    link = raw_socket()
    for frame in frames:
        link.send(bytes.fromhex(frame))


def flood(count):
    link = raw_socket()
    for _ in range(int(count)):
        link.send(bytes.fromhex("02000000000202000000000188b5").ljust(60, b"\0"))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
