"""Ordinary traffic between a testbed's hosts."""
import peer
from captures import frames_in

OFFLOADS_OFF = ["tx", "off", "rx", "off", "tso", "off", "gso", "off"]


class Listener:
    """Captures at a host's eth0."""

    def __init__(self, host, path, *words):
        self.path = path
        self.process = host.start("dumpcap", "-q", "-P", "-ieth0", "-w", path, *words)
        self.process.await_log("File: ")

    def frames(self):
        """Once it has had as many as -c says."""
        self.process.finish()
        return [bytes(frame) for frame in frames_in(self.path)]


def send_frames(host, frames):
    host.python(peer.__file__, "raw_send", *[bytes(frame).hex() for frame in frames]).finish()


def ping(host, address, size=56):
    """Tries until one is answered."""
    host.run("ping", "-c1", "-i0.2", "-w20", "-Mdo", "-s", size, address)


def reaches(host, address):
    """Whether one ping is answered."""
    pinger = host.start("ping", "-c1", "-W0.5", address)
    return pinger.wait() == 0


def give_router_addresses(hosts):
    """Those of examples/router.toml."""
    for number, host in enumerate(hosts, 1):
        host.run("ip", "address", "flush", "dev", "eth0")
        host.run("ip", "address", "add", f"10.0.{number}.1/24", "dev", "eth0")
        host.run("ip", "route", "add", "default", "via", f"10.0.{number}.254")


def check_transfer(protocol, sender, receiver, address, size):
    server = receiver.python(peer.__file__, f"{protocol}_receive", address).await_log("ready")
    sender.python(peer.__file__, f"{protocol}_send", address, size).finish()
    assert server.finish().strip() == peer.digest(peer.content(size))
