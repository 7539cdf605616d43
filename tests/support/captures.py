"""Replay, with Scapy writing the inputs and Wireshark's tshark reading the outputs."""
import struct
from decimal import Decimal

from scapy.layers.l2 import Ether
from scapy.utils import rdpcap

from command import ROOT, check_ledger, report_of, run, triode

START = 1_700_000_000 * 10**9
MS = 10**6
PLAIN_JOB = [f"--set={setting}" for setting in (
    "switch.address=10.0.0.254", "job.workers=3", "job.format=plain", "job.group=239.0.0.1",
    "job.policy=adaptive")]


def write_pcap(path, stamped_frames):
    with open(path, "wb") as file:
        file.write(struct.pack("<IHHiIII", 0xA1B23C4D, 2, 4, 0, 0, 262144, 1))
        for time, frame in stamped_frames:
            data = bytes(frame)
            file.write(struct.pack("<IIII", *divmod(START + time, 10**9), len(data), len(data)))
            file.write(data)
    return path


def fields(path, *names, flags=()):
    preferences = ["ip.check_checksum", "udp.check_checksum", "frame.generate_md5_hash"]
    done = run("tshark", "-n", "-r", path, "-T", "fields", *flags,
               *[f"-o{name}:TRUE" for name in preferences], *[f"-e{name}" for name in names])
    assert done.returncode == 0, done.stderr
    return [line.split("\t") for line in done.stdout.splitlines()]


def dissected(path, *names):
    """With Triode's dissector, whose own fields need no `trioml.`."""
    whole = [name if name.startswith(("frame.", "_ws.")) else f"trioml.{name}" for name in names]
    return fields(path, *whole, flags=["-X", f"lua_script:{ROOT}/tools/wireshark/trioml.lua"])


def frames_in(path):
    return list(rdpcap(str(path)))


def departures(path):
    """(port, time, source) of each frame."""
    rows = fields(path, "frame.interface_id", "frame.time_epoch", "eth.src")
    return [(int(interface) + 1, int(Decimal(time) * 10**9) - START, int(source[-2:], 16))
            for interface, time, source in rows]


def frame(source, destination=0xFF):
    return Ether(src=f"02:00:00:00:00:{source:02x}", dst=f"02:00:00:00:00:{destination:02x}",
                 type=0x88B5) / bytes(47)


def replay(*words):
    return check_ledger(report_of(triode("replay", "--json", *words)))
