"""The views of IPv6 and TCP, and ECN, against Scapy."""
import random

from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.inet6 import IPv6, IPv6ExtHdrDestOpt, IPv6ExtHdrFragment, IPv6ExtHdrHopByHop
from scapy.layers.l2 import ARP, Dot1Q, Ether

from captures import frames_in, write_pcap
from command import BUILD, triode

LINK = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")


def seen_and_sent(folder, frames):
    done = triode("replay", write_pcap(folder / "in", enumerate(frames)), "-o", folder / "out.pcap",
                  "--program", BUILD / "tests" / "probe_views.so")
    assert done.returncode == 0 and "warning" not in done.stderr, done.stderr
    return ([line.removeprefix("triode: ") for line in done.stderr.splitlines()],
            [packet.original for packet in frames_in(folder / "out.pcap")])


def random_case(rng):
    """A frame, the same once it is marked, and what the program should see."""
    dscp, ecn, label, hops = (rng.randrange(limit) for limit in (64, 4, 2**20, 256))
    data = rng.randbytes(rng.randrange(30))
    source, target, sequence, ack, flags, window = (
        rng.randrange(2**bits) for bits in (16, 16, 32, 32, 8, 16))
    options = rng.choice([[], [("MSS", 1400)], [("Timestamp", (1, 2))]])
    transport, of_transport = rng.choice([
        (UDP(sport=source, dport=9), [source, len(data)]),
        (TCP(sport=source, dport=target, seq=sequence, ack=ack, flags=flags, window=window,
             options=options),
         [source, target, sequence, ack, flags >> 1 & 1, flags >> 6 & 1, window,
          len(TCP(options=options)) - 20, len(data)])])
    link = rng.choice([LINK, LINK / Dot1Q(vlan=7)])
    extensions = rng.choice([[], [IPv6ExtHdrHopByHop()],
                             [IPv6ExtHdrHopByHop(), IPv6ExtHdrDestOpt()]])
    is_v6 = rng.random() < 0.5

    def frame(mark):
        packet = link / (IPv6(src="2001:db8::1", dst="2001:db8::2", tc=4 * dscp + mark, fl=label,
                              hlim=hops) if is_v6 else
                         IP(src="10.0.0.1", dst="10.0.0.2", tos=4 * dscp + mark, id=window))
        for header in extensions * is_v6:
            packet /= header
        return bytes(packet / transport / data).ljust(60, b"\0")

    of_ip = ["2001:db8::1", ecn, label, hops] if is_v6 else ["10.0.0.1", ecn]
    return frame(ecn), frame(3), " ".join(map(str, of_ip + of_transport))


def test_the_views_read_what_scapy_wrote_and_a_mark_changes_nothing_else(tmp_path):
    rng = random.Random(1)
    frames, marked, expected = zip(*(random_case(rng) for _ in range(300)))
    assert seen_and_sent(tmp_path, frames) == (list(expected), list(marked))


def test_no_view_reads_past_a_frame_or_into_a_fragment(tmp_path):
    v6 = IPv6(src="2001:db8::1", dst="2001:db8::2", hlim=1)
    whole = bytes(LINK / v6 / IPv6ExtHdrHopByHop() / TCP(options=[("MSS", 1)]))
    others = [bytes(LINK / v6 / IPv6ExtHdrFragment() / TCP()),
              bytes(LINK / IP(src="10.0.0.1", dst="10.0.0.2", frag=5) / TCP()),
              bytes(LINK / ARP(psrc="10.0.0.1", pdst="10.0.0.2", hwsrc=LINK.src))]
    seen, sent = seen_and_sent(tmp_path, [whole[:size] for size in range(14, len(whole))] + others)
    assert seen == ["other"] * 48 + ["2001:db8::1 0 0 1"] * 25 + ["10.0.0.1 0", "other"]
    assert sent[-1] == others[-1]
