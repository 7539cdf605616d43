"""The example programs, in replay."""
import ipaddress
import random

from scapy.layers.inet import ICMP, IP, UDP
from scapy.layers.l2 import ARP, Ether

from captures import MS, departures, frame, frames_in, replay, write_pcap
from command import BUILD, ROOT, report_of, triode

EXAMPLES = BUILD / "examples"


def test_the_rate_guard_is_short_and_forgets_each_second(tmp_path):
    assert len((ROOT / "examples" / "rate_guard.cpp").read_text().splitlines()) < 30
    sent = [(0, 1), (1, 1), (2, 1), (3, 2), (999, 1), (1001, 1)]
    capture = write_pcap(tmp_path / "in", [(time * MS, frame(source)) for time, source in sent])
    replay(f"-i1@{capture}", "--program", EXAMPLES / "rate_guard.so", "--set=program.limit=2",
           "-o", tmp_path / "out")
    assert [(time // MS, source) for _, time, source in departures(tmp_path / "out")] == [
        (0, 1), (1, 1), (3, 2), (1001, 1)]


def test_heavy_hitters_are_found_among_many_and_forgotten_by_timers_alone(tmp_path):
    def sending(source, size):
        return bytes(Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02") / IP(src=source)
                     / UDP()).ljust(size, b"\0")

    frames = [sending(f"10.1.{n // 250}.{n % 250}", 1000) for n in range(1000)]
    frames += [sending(source, 1000) for source in ["10.9.0.1", "10.9.0.2"]] * 60
    random.Random(1).shuffle(frames)
    # In all it sends twice the threshold, but ageing keeps its estimate near a tenth of it.
    steady = [(n * 400 * MS, sending("10.9.0.3", 1000)) for n in range(100)]
    done = triode("replay", "--json", "--program", EXAMPLES / "heavy_hitters.so",
                  f"-i1@{write_pcap(tmp_path / 'burst', enumerate(frames))}",
                  f"-i1@{write_pcap(tmp_path / 'steady', steady)}", "--set=program.threshold=50kB")
    assert report_of(done)["counters"] == {"found": 2, "forgotten": 2}
    assert {line.split()[1] for line in done.stderr.splitlines()} == {"10.9.0.1", "10.9.0.2"}


def test_the_heartbeat_finds_a_death_after_the_last_packet(tmp_path):
    beats = write_pcap(tmp_path / "in", [(time * MS, frame(1)) for time in [0, 100, 350]])
    words = [f"-i1@{beats}", "--program", EXAMPLES / "heartbeat.so", "-o", tmp_path / "out"]
    assert replay(*words, "--linger=300ms")["counters"] == {"came_up": 1, "died": 0}
    assert replay(*words, "--linger=400ms")["counters"] == {"came_up": 1, "died": 1}
    assert [(port, time // MS) for port, time, _ in departures(tmp_path / "out")] == [
        (port, time) for time in range(100, 750, 100) for port in [1, 2]]


HOST = "02:00:00:00:00:01"
ROUTER = "02:00:0a:00:01:fe"


def through_router(tmp_path, packets, routes=()):
    """What leaves when 10.0.1.1 sends the packets, once the router knows 10.0.2.1 to .9."""
    config = tmp_path / "router.toml"
    config.write_text((ROOT / "examples" / "router.toml").read_text() + "".join(
        f'[[program.route]]\nto = "{network}"\nvia = "{via}"\n' for network, via in routes))
    neighbours = [(0, Ether(src=f"02:00:00:00:02:0{n}", dst="02:00:0a:00:02:fe") / ARP(
        op=2, hwsrc=f"02:00:00:00:02:0{n}", psrc=f"10.0.2.{n}", pdst="10.0.2.254"))
        for n in range(1, 10)]
    sent = [(1, Ether(src=HOST, dst=ROUTER) / packet) for packet in packets]
    report = replay("-c", config, "--program", EXAMPLES / "router.so", "-o", tmp_path / "out",
                    f"-i1@{write_pcap(tmp_path / 'one', sent)}",
                    f"-i2@{write_pcap(tmp_path / 'two', neighbours)}")
    return frames_in(tmp_path / "out"), report["dropped"]


def test_the_router_takes_the_longest_prefix(tmp_path):
    rng = random.Random(1)
    routes = {ipaddress.ip_network("0.0.0.0/0"): 1}
    for _ in range(60):
        address = 0xAC100000 + rng.getrandbits(12)
        routes[ipaddress.ip_network((address, rng.randint(20, 32)), False)] = rng.randint(2, 9)
    targets = [ipaddress.ip_address(0xAC100000 + rng.getrandbits(13)) for _ in range(200)]

    def packet(target, ttl):
        return IP(src="10.0.1.1", dst=str(target), ttl=ttl) / UDP(dport=9) / bytes(300)

    def routed(target):
        best = max((net for net in routes if target in net), key=lambda net: net.prefixlen)
        return Ether(src="02:00:0a:00:02:fe", dst=f"02:00:00:00:02:0{routes[best]}") / packet(
            target, 63)

    left, _ = through_router(tmp_path, [packet(target, 64) for target in targets],
                             [(network, f"10.0.2.{n}") for network, n in routes.items()])
    assert list(map(bytes, left)) == [bytes(routed(target)) for target in targets]


def test_the_router_explains_what_it_cannot_forward(tmp_path):
    def to(target, **fields):
        return IP(src="10.0.1.1", dst=target, **fields)

    packets = [to("10.0.2.1", ttl=1) / UDP(dport=9), to("8.0.0.1") / UDP(dport=9),
               to("10.0.2.77") / UDP(dport=9), to("10.0.2.1", chksum=1) / UDP(dport=9),
               to("10.0.2.1", ttl=1) / ICMP(type=3)]
    (expired, unreachable, question), dropped = through_router(tmp_path, packets)
    assert dropped == {"ttl_expired": 2, "no_route": 1, "no_neighbour": 1, "bad_checksum": 1}
    assert bytes(expired[ICMP]) == bytes(ICMP(type=11) / bytes(packets[0]))
    assert bytes(unreachable[ICMP]) == bytes(ICMP(type=3) / bytes(packets[1]))
    assert (expired.dst, expired[IP].src, expired[IP].dst) == (HOST, "10.0.1.254", "10.0.1.1")
    assert (question.op, question.psrc, question.pdst) == (1, "10.0.2.254", "10.0.2.77")
