"""Ordinary traffic between a testbed's hosts."""
import peer

OFFLOADS_OFF = ["tx", "off", "rx", "off", "tso", "off", "gso", "off"]


def ping(host, address, size=56):
    """Tries until one is answered."""
    host.run("ping", "-c1", "-i0.2", "-w20", "-Mdo", "-s", size, address)


def check_transfer(protocol, sender, receiver, address, size):
    server = receiver.python(peer.__file__, f"{protocol}_receive", address).await_log("ready")
    sender.python(peer.__file__, f"{protocol}_send", address, size).finish()
    assert server.finish().strip() == peer.digest(peer.content(size))
