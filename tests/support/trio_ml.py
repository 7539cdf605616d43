"""Trio-ML's header for Scapy, written from the table in docs/reference/protocol.md alone.

As a script it is one worker of a plain job: trio_ml.py JOB RANK BLOCKS_AS_JSON
"""
import json
import struct
import sys
import threading

from scapy.fields import BitField, ByteField, FieldListField, IntField, ShortField, SignedIntField
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether
from scapy.packet import Packet, bind_layers
from scapy.sendrecv import AsyncSniffer, sendp


class TrioML(Packet):
    fields_desc = [
        ByteField("job_id", 0),
        IntField("block_id", 0),
        BitField("age_op", 0, 4),
        BitField("final", 0, 1),
        BitField("degraded", 0, 1),
        BitField("unused", 0, 2),
        ByteField("src_id", 0),
        ByteField("src_cnt", 0),
        ShortField("gen_id", 0),
        BitField("unused_too", 0, 4),
        BitField("grad_cnt", 0, 12),
        FieldListField("values", [], SignedIntField("", 0), count_from=lambda p: p.grad_cnt),
    ]


bind_layers(UDP, TrioML, dport=12000)


def to_switch(rank):
    return (Ether(src=f"02:00:00:00:00:{rank + 1:02x}", dst="02:00:0a:00:00:fe")
            / IP(src=f"10.0.0.{rank + 1}", dst="10.0.0.254") / UDP(sport=12000, dport=12000))


def contribution(job, rank, block, values, **fields):
    return to_switch(rank) / TrioML(job_id=job, block_id=block, src_id=rank, grad_cnt=len(values),
                                    values=values, **fields)


def plain(job, rank, block=0, generation=0, values=(), count=1, flags=0, kind="i"):
    """A datagram's bytes, with no help from Scapy. The switch's rank is 255."""
    return struct.pack(f"!BIBBBHH{len(values)}{kind}", job, block, flags, rank, count,
                       generation % 65536, len(values), *values)


def full(job, rank, block=0, generation=0, values=(), ranks=None, flags=0, kind=1, epoch=7, seq=0,
         resent=False, length=None):
    """The same in the full format. Values are float32, or int32 if they are Python's int."""
    ranks = [rank] if ranks is None else ranks
    start = plain(job, rank, block, generation, values, len(ranks), flags,
                  "f" if values and isinstance(values[0], float) else "i")
    length = len(values) if length is None else length
    return (start + struct.pack("!BBBxIQQI", 1, kind, resent, epoch, seq, length, generation)
            + sum(1 << each for each in ranks).to_bytes(32, "big"))


def main(job, rank, blocks):
    results = {}
    listening = threading.Event()

    def has_all(packet):
        if TrioML in packet and packet[TrioML].src_id == 255:
            results[packet[TrioML].block_id] = {**packet[TrioML].fields, "to": packet[IP].dst}
        return len(results) == len(blocks)

    sniffer = AsyncSniffer(iface="eth0", stop_filter=has_all, started_callback=listening.set)
    sniffer.start()
    listening.wait()
    sendp([contribution(job, rank, number, values, final=int(number == len(blocks) - 1))
           for number, values in enumerate(blocks)], iface="eth0", verbose=False)
    sniffer.join()
    print(json.dumps([results[number] for number in range(len(blocks))]))


if __name__ == "__main__":
    main(*map(json.loads, sys.argv[1:]))
