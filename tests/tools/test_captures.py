"""Whatever Wireshark and tcpdump save."""
import csv
import gzip
import json
import os
import subprocess
from decimal import Decimal

import pytest
from scapy.layers.inet import IP, UDP
from scapy.layers.inet6 import IPv6

from captures import departures, fields, frame, frames_in, replay, write_pcap
from command import TRIODE, report_of, triode
from pcapng import Blocks

DATA = bytes(frame(1))


def through_wire(tmp_path, content):
    (tmp_path / "in").write_bytes(content)
    return replay(tmp_path / "in", "--program=wire", "-o", tmp_path / "out")


def test_every_public_capture_passes_a_wire_with_its_manifests_counts(public_captures, tmp_path):
    with open(public_captures / "MANIFEST.tsv") as manifest:
        rows = list(csv.DictReader(manifest, delimiter="\t"))
    assert len(rows) > 20
    for row in rows:
        source, output = public_captures / row["file"], tmp_path / "out"
        report = replay(f"-i1@{source}", "--program", "wire", "-o", output)
        assert (report["frames_in"], report["forwarded"], report["cut_frames"]) == (
            int(row["frames"]), int(row["frames"]), int(row["cut_frames"])), row["file"]

        wanted = ["eth.dst", "frame.md5_hash", "frame.len", "ip.dst", "ipv6.dst",
                  "frame.time_epoch"]
        before = [each for each in fields(source, "frame.encap_type", *wanted) if each[0]]
        after = fields(output, *wanted)
        assert len(before) == len(after), row["file"]
        for (_, *old), new in zip(before, after):
            same = slice(0 if old[0] else 3, 6 if old[5] and row["backward_steps"] == "0" else 5)
            assert old[same] == new[same], row["file"]


def test_gzip_and_standard_input_are_known_by_their_content(tmp_path):
    plain = write_pcap(tmp_path / "plain.gz", [(1, frame(1)), (2, frame(2))])
    packed = tmp_path / "packed.pcap"
    content = plain.read_bytes()
    packed.write_bytes(gzip.compress(content[:50]) + gzip.compress(content[50:]))
    for path in [plain, packed]:
        assert replay(path)["forwarded"] == 2
        piped = subprocess.run([TRIODE, "replay", "--json", "-i1@-"], input=path.read_bytes(),
                               capture_output=True)
        assert report_of(piped)["forwarded"] == 2


def test_each_interface_has_a_clock_of_its_own(tmp_path):
    big, little = Blocks(">"), Blocks("<")
    through_wire(tmp_path, b"".join([
        big.section(), big.interface(1), big.interface(1, 0, (9, b"\x8a"), (14, big.pack("q", 7))),
        big.packet(0, 1_500_000, DATA), big.block(0x0BAD, b"unknown"), big.packet(1, 256, DATA),
        big.simple_packet(DATA, len(DATA)), little.section(), little.interface(1, 0, (9, b"\x0c")),
        little.obsolete_packet(0, 9 * 10**12 + 1000, DATA)]))
    assert [Decimal(time) for [time] in fields(tmp_path / "out", "frame.time_epoch")] == [
        Decimal(time) for time in ["1.5", "7.25", "7.25", "9.000000001"]]


IPV4 = bytes(IP(src="10.0.0.1", dst="239.129.2.3") / UDP())
IPV6 = bytes(IPv6(src="fd00::1:2", dst="fd00::3:4") / UDP())


@pytest.mark.parametrize("link, header, packet, ethernet", [
    (101, "", IPV4, "01005e010203 02000a000001 0800"),
    (229, "", IPV6, "020000030004 020000010002 86dd"),
    (0, "1e000000", IPV6, "020000030004 020000010002 86dd"),
    (108, "00000002", IPV4, "01005e010203 02000a000001 0800"),
    (113, "0001 0001 0006 aabbccddeeff0000 0806", b"ask", "ffffffffffff aabbccddeeff 0806"),
    (276, "0800 0000 00000002 0304 00 06 0000000000000000", IPV4, "01005e010203 02000a000001 0800"),
])
def test_other_links_get_an_ethernet_header(tmp_path, link, header, packet, ethernet):
    blocks = Blocks()
    through_wire(tmp_path, blocks.section() + blocks.interface(link)
                 + blocks.packet(0, 0, bytes.fromhex(header) + packet))
    assert list(map(bytes, frames_in(tmp_path / "out"))) == [bytes.fromhex(ethernet) + packet]


def test_what_cannot_be_ethernet_is_a_named_drop(tmp_path):
    blocks = Blocks()
    report = through_wire(tmp_path, b"".join([
        blocks.section(), blocks.interface(105), blocks.interface(101), blocks.interface(1),
        blocks.packet(0, 0, DATA), blocks.packet(1, 0, b"\x00 no IP"),
        blocks.packet(2, 0, bytes(262_145)), blocks.packet(2, 0, DATA)]))
    assert (report["dropped"], report["forwarded"]) == ({"not_ethernet": 2, "too_big": 1}, 1)


@pytest.mark.parametrize("kind", ["pcap", "pcapng", "gzip"])
def test_a_file_cut_short_gives_its_whole_frames_and_then_its_offset(tmp_path, kind):
    capture, output = tmp_path / "in", tmp_path / "out"
    frames = [(0, frame(1)), (1, frame(2) / os.urandom(500))]
    content, offset = write_pcap(capture, frames).read_bytes(), 24 + 16 + 61
    if kind == "pcapng":
        replay(capture, "--program=wire", "-o", output)
        content = output.read_bytes()
        offset = len(content) - (32 + 564)
    capture.write_bytes((gzip.compress(content) if kind == "gzip" else content)[:-100])
    output.write_text("older")
    done = triode("replay", "--json", capture, "-o", output)
    assert done.returncode == 2
    assert json.loads(done.stdout)["error"].startswith(f"{capture}: at offset {offset}")
    assert departures(output) == [(2, 0, 1)]


BLOCKS = Blocks()
SOUND = BLOCKS.section() + BLOCKS.interface(1) + BLOCKS.packet(0, 0, DATA)


@pytest.mark.parametrize("content, message", [
    (SOUND[:20], "not a capture; it ends within its header"),
    (b"\x28\xb5\x2f\xfd....", "not a capture; pipe it through `zstd -dc`"),
    (gzip.compress(b""), "not a capture; it is empty"),
    (gzip.compress(SOUND)[:-8] + bytes(8), "its gzip data is damaged"),
    (SOUND + BLOCKS.packet(1, 0, DATA), f"at offset {len(SOUND)}: a frame names interface 1"),
    (SOUND + BLOCKS.packet(0, 2**63, DATA), "time is not from 1970 to 2200"),
    (SOUND + BLOCKS.pack("III", 6, 2**31, 0), "the most is 16 MiB"),
    (SOUND + bytes(12), "no block can be 0 bytes long"),
    (SOUND[:-1] + b"\x01", "two lengths differ"),
    (SOUND + BLOCKS.block(6, b"short"), "too short for what it claims"),
    (SOUND + BLOCKS.interface(1, 0, (9, b"\x7f")), "clock is too fine"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_damaged_file_is_refused_and_the_older_output_stays(tmp_path, content, message):
    (tmp_path / "in").write_bytes(content)
    (tmp_path / "out").write_text("older")
    done = triode("replay", tmp_path / "in", "-o", tmp_path / "out")
    assert (done.returncode, (tmp_path / "out").read_text()) == (2, "older")
    assert str(tmp_path / "in") in done.stderr and message in done.stderr


def test_memory_does_not_grow_with_the_file(tmp_path):
    """tools/benchmarks/replay_memory.py shows the same at 5 GB."""
    content = write_pcap(tmp_path / "in", [(0, frame(1) / bytes(1000))] * 1000).read_bytes()

    def peak_kilobytes(megabytes):
        command = [TRIODE, "replay", "-", "-o", "/dev/null"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            process.stdin.write(content[:24])
            for _ in range(megabytes):
                process.stdin.write(content[24:])
            with open(f"/proc/{process.pid}/status") as status:
                peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
            assert f"{megabytes}000" in process.communicate()[0].decode()
        return peak

    assert peak_kilobytes(300) < peak_kilobytes(10) + 1000
