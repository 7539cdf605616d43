"""A port's rate, delay, jitter, loss, queue and MTU, in replay."""
import shutil

import pytest
from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Ether

from captures import MS, departures, frame, frames_in, replay, write_pcap
from command import ROOT, triode


@pytest.fixture
def play(tmp_path):
    def through_wire(frames, *words, **port):
        report = replay(write_pcap(tmp_path / "in", frames), "--program=wire", "-o",
                        tmp_path / "out",
                        *words, *[f"--set=port.{key}={value}" for key, value in port.items()])
        return report, [time for _, time, _ in departures(tmp_path / "out")]

    return through_wire


def sized(size):
    return bytes(frame(1)).ljust(size, b"\0")


@pytest.mark.parametrize("rate", ["8Mbps", "8 Mbit/s", "8000kbit", "0.008 Gb/s"])
def test_frames_leave_at_the_rate_and_arrive_after_the_delay(play, rate):
    """At a byte a microsecond, with 24 bytes of overhead, and padding to 60."""
    _, times = play([(0, sized(976)), (0, sized(976)), (0, sized(61)[:14]), (9 * MS, sized(476))],
                    rate=rate, delay="5ms")
    assert times == [6_000_000, 7_000_000, 7_084_000, 14_500_000]


def test_fractions_of_a_nanosecond_add_up(play):
    assert play([(0, sized(61))] * 1000, rate="100Gbps")[1][-1] == 6800


def test_a_full_queue_drops_by_name(play):
    report, times = play([(0, sized(976))] * 5 + [(MS, sized(976))] * 2, rate="8Mbps", queue="3kB")
    assert times == [MS, 2 * MS, 3 * MS, 4 * MS]
    assert report["dropped"] == report["ports"][1]["dropped_out"] == {"queue_full": 3}


def test_jitter_spreads_the_delay_and_never_reorders(play):
    _, times = play([(10 * MS * i, frame(1)) for i in range(500)], delay="3ms", jitter="2ms")
    delays = sorted(time - 10 * MS * i for i, time in enumerate(times))
    assert [delays[i] / MS for i in [0, 125, 250, 375, 499]] == pytest.approx([1, 2, 3, 4, 5],
                                                                              abs=0.3)


def test_loss_is_as_asked_and_follows_the_seed(play):
    frames = [(i, frame(1)) for i in range(2000)]
    report, times = play(frames, loss="25%")
    assert report["dropped"]["link_loss"] == 2000 - len(times) == pytest.approx(500, abs=80)
    assert times == play(frames, loss=0.25)[1] != play(frames, "--set=switch.seed=2", loss=0.25)[1]


@pytest.mark.parametrize("number, direction, delay",
                         [(1, "out", 0), (1, "in", 1), (2, "out", 1), (2, "in", 0), (2, "both", 1)])
def test_a_link_lies_in_its_direction(play, number, direction, delay):
    assert play([(0, frame(1))], number=number, direction=direction, delay="1ms")[1] == [delay * MS]


def test_version_1_of_the_keys_for_ports_opens_whole(play, tmp_path):
    config = shutil.copy(ROOT / "tests" / "formats" / "switch-v1-ports.toml", tmp_path)
    report, times = play([(0, sized(976))] * 3 + [(0, sized(1015))], "-c", config)
    assert report["dropped"] == {"queue_full": 1, "too_big": 1}
    assert times == pytest.approx([8 * MS, 9 * MS], abs=1000)


@pytest.mark.parametrize("ip", [IP(src="10.0.0.1", dst="10.0.0.2", id=7), IPv6()], ids=["4", "6"])
def test_an_mtu_cuts_merged_tcp_as_a_nic_would_and_drops_the_rest(play, tmp_path, ip):
    start = Ether(src=frame(1).src, dst=frame(2).src)
    data = bytes(range(250)) * 10
    size = 1000 - len(ip) - 20

    def segment(number, flags):
        header = ip.copy()
        if IP in header:
            header.id += number
        return bytes(start / header / TCP(seq=(2**32 - 5 + number * size) % 2**32, flags=flags)
                     / data[number * size:][:size])

    def unfinished(packet):
        """Its checksum is the sum of its pseudo-header."""
        whole = bytes(packet)
        addresses = whole[26:34] if IP in packet else whole[22:54]
        total = int.from_bytes(addresses, "big") + 6 + len(packet[TCP])
        packet[TCP].chksum = total % 0xFFFF
        return packet

    merged = unfinished(start / ip / TCP(seq=2**32 - 5, flags="CAPF") / data)
    report, _ = play([(0, merged), (1, start / ip / UDP() / data)], mtu=1000)
    assert list(map(bytes, frames_in(tmp_path / "out"))) == [
        segment(0, "CA"), segment(1, "A"), segment(2, "APF")]
    assert report["dropped"] == {"too_big": 1}


@pytest.mark.parametrize("setting, message", [
    ("rate=100", "'100' is not a rate"), ("rate=100MBps", "a unit of bits"),
    ("loss=5", "from 0 to 1"), ("queue=100", "for 100 frames"), ("jitter=1ms", "that much `delay`"),
    ("direction=up", "out, in, both"), ("latency=1ms", "port.latency: unknown key")])
def test_a_bad_setting_is_explained(tmp_path, setting, message):
    done = triode("replay", write_pcap(tmp_path / "in", []), f"--set=port.{setting}")
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
