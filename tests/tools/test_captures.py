"""Whatever Wireshark and tcpdump save."""
import csv
import gzip
import json
import os
import resource
import signal
import struct
import subprocess
import zlib
from decimal import Decimal

import pytest
from scapy.layers.inet import IP, UDP
from scapy.layers.inet6 import IPv6

from captures import START, departures, fields, frame, frames_in, replay, write_pcap
from command import ROOT, TRIODE, report_of, run, triode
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
    output.unlink(missing_ok=True)
    done = triode("replay", "--json", capture, "-o", output)
    assert done.returncode == 2
    assert json.loads(done.stdout)["error"].startswith(f"{capture}: at offset {offset}")
    assert departures(output) == [(2, 0, 1)]


@pytest.mark.parametrize("command, flag", [
    ("replay", "-o"), ("replay", "--capture"), ("replay", "--events"), ("replay", "--trace"),
    ("analyze", "--csv"), ("analyze", "--steps")])
def test_a_file_cut_short_replaces_nothing(tmp_path, command, flag):
    """The input has the first name that the new output would take."""
    whole = write_pcap(tmp_path / "whole", [(0, frame(1))])
    assert triode(command, whole, flag, tmp_path / "expected").returncode == 0
    capture, older = tmp_path / "out.partial.x", tmp_path / "out.x"
    capture.write_bytes(whole.read_bytes() + bytes(5))
    older.write_text("older")
    done = triode(command, capture, flag, older)
    assert (done.returncode, older.read_text()) == (2, "older")
    assert capture.read_bytes() == whole.read_bytes() + bytes(5)
    assert f"is in {tmp_path / 'out.partial-2.x'}" in done.stderr
    assert (tmp_path / "out.partial-2.x").read_bytes() == (tmp_path / "expected").read_bytes()


BLOCKS = Blocks()
SOUND = BLOCKS.section() + BLOCKS.interface(1) + BLOCKS.packet(0, 0, DATA)


@pytest.mark.parametrize("content, message", [
    (SOUND[:20], "not a capture; it ends within its header"),
    (b"\x28\xb5\x2f\xfd....", "not a capture; pipe it through `zstd -dc`"),
    (gzip.compress(b""), "not a capture; it is empty"),
    (gzip.compress(SOUND)[:-8] + bytes(8), "its gzip data is damaged"),
    (SOUND + BLOCKS.packet(1, 0, DATA), f"at offset {len(SOUND)}: a frame names interface 1"),
    (SOUND + BLOCKS.pack("III", 6, 2**31, 0), "the most is 16 MiB"),
    (SOUND + bytes(12), "no block can be 0 bytes long"),
    (SOUND[:-1] + b"\x01", "two lengths differ"),
    (SOUND + BLOCKS.block(6, b"short"), "too short for what it claims"),
    (SOUND + gzip.compress(SOUND), "a gzipped file is joined on here"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_damaged_file_is_refused_and_the_older_output_stays(tmp_path, content, message):
    (tmp_path / "in").write_bytes(content)
    (tmp_path / "out").write_text("older")
    done = triode("replay", tmp_path / "in", "-o", tmp_path / "out")
    assert (done.returncode, (tmp_path / "out").read_text()) == (2, "older")
    assert str(tmp_path / "in") in done.stderr and message in done.stderr


def pcap(*records, link=1, order="<", minor=4):
    """A record is (seconds, microseconds, the two lengths, data)."""
    return struct.pack(order + "IHHiIII", 0xA1B2C3D4, 2, minor, 0, 0, 65535, link) + b"".join(
        struct.pack(order + "4I", *numbers) + data for *numbers, data in records)


def times_in(path):
    return [float(time) for [time] in fields(path, "frame.time_epoch")]


SEALED = DATA + struct.pack("<I", zlib.crc32(DATA))
FCS_FLAGS = (2, BLOCKS.pack("I", 4 << 5 | 1))
FCS_IN_BYTES, FCS_IN_BITS = (13, b"\x04"), (13, b"\x20")


def section(*options, snap_length=0):
    return BLOCKS.section() + BLOCKS.interface(1, snap_length, *options)


@pytest.mark.parametrize("content", [
    pcap((1, 0, 65, 65, SEALED), link=0x24000001),
    pcap((1, 0, 65, 65, SEALED), link=0x24000001, order=">"),
    pcap((1, 0, 61, 61, DATA), link=0x20000001),
    section(FCS_IN_BYTES) + BLOCKS.packet(0, 0, SEALED),
    section(FCS_IN_BITS) + BLOCKS.packet(0, 0, SEALED, (2, BLOCKS.pack("I", 1))),
    section(FCS_IN_BITS) + BLOCKS.simple_packet(SEALED, 65),
    section((13, b"\x10")) + BLOCKS.packet(0, 0, SEALED, FCS_FLAGS),
    section() + BLOCKS.obsolete_packet(0, 0, SEALED, FCS_FLAGS),
    section(FCS_IN_BITS) + BLOCKS.interface(1) + BLOCKS.packet(1, 0, DATA),
], ids=range(9))
def test_a_declared_frame_check_sequence_is_not_data(tmp_path, content):
    assert through_wire(tmp_path, content)["cut_frames"] == 0
    assert list(map(bytes, frames_in(tmp_path / "out"))) == [DATA]


@pytest.mark.parametrize("snap", [40, 61, 63])
def test_a_snap_length_cuts_the_frame_check_sequence_first(tmp_path, snap):
    for content in [pcap((1, 0, snap, 65, SEALED[:snap]), link=0x24000001),
                    section() + BLOCKS.packet(0, 0, SEALED[:snap], FCS_FLAGS, original_size=65)]:
        assert through_wire(tmp_path, content)["cut_frames"] == (snap < 61)
        assert fields(tmp_path / "out", "frame.cap_len", "frame.len") == [
            [str(min(snap, 61)), "61"]]


def test_a_stamp_out_of_range_is_played_as_a_missing_one(tmp_path):
    ticks = [2**63, 5 * 10**6, 2**64 - 1, 6 * 10**6]
    content = (section() + BLOCKS.interface(1, 0, (14, BLOCKS.pack("q", -99)))
               + BLOCKS.interface(1, 0, (9, b"\x7f"))
               + b"".join(BLOCKS.packet(0, each, DATA) for each in ticks)
               + BLOCKS.packet(1, 0, DATA) + BLOCKS.packet(2, 0, DATA)
               + pcap((7, 2**32 - 1, 61, 61, DATA), (8, 0, 61, 61, DATA)))
    report = through_wire(tmp_path, content)
    assert times_in(tmp_path / "out") == [5, 5, 5, 6, 6, 6, 6, 8]
    assert (report["unstamped_frames"], report["backward_frames"]) == (5, 0)
    analysis = report_of(triode("analyze", "--json", tmp_path / "in"))
    assert analysis["start_ns"] == "5000000000" and "5 frames have no" in analysis["caveats"][0]


@pytest.mark.parametrize("stamps, played", [
    ([1, 2**32 - 1, 2, 3], [1, 1, 2, 3]), ([2**32 - 1, 1, 2], [1, 1, 2]),
    ([1, 2**30, 2**30 + 1], [1, 2**30, 2**30 + 1]),
    ([2**30, 0, 2**30 + 1], [2**30, 2**30, 2**30 + 1])])
def test_a_lone_stamp_far_from_the_others_does_not_move_them(tmp_path, stamps, played):
    frames = [bytes(frame(number)) for number in range(len(stamps))]
    through_wire(tmp_path, pcap(*[(stamp, 0, 61, 61, data) for stamp, data in zip(stamps, frames)]))
    assert times_in(tmp_path / "out") == played
    assert list(map(bytes, frames_in(tmp_path / "out"))) == frames


def test_frames_with_no_stamp_are_played_before_a_cut(tmp_path):
    (tmp_path / "in").write_bytes(section() + 3 * BLOCKS.simple_packet(DATA, 61) + bytes(4))
    done = triode("replay", "--json", tmp_path / "in")
    assert (done.returncode, json.loads(done.stdout)["frames_in"]) == (2, 3)


def unpadded(block):
    length = BLOCKS.pack("I", len(block) - 3)
    return block[:4] + length + block[8:-4] + length


@pytest.mark.parametrize("make", [
    lambda: SOUND + unpadded(BLOCKS.packet(0, 1, DATA)) + BLOCKS.packet(0, 2, DATA),
    lambda: SOUND + BLOCKS.block(0x7777, bytes(17 * 2**20)) + BLOCKS.packet(0, 2, DATA),
    lambda: pcap((1, 0, 99, 61, DATA), (2, 0, 61, 61, DATA), minor=2),
], ids=["unpadded", "huge block", "old pcap"])
def test_odd_records_read_as_in_wireshark(tmp_path, make):
    through_wire(tmp_path, make())
    wanted = ["frame.time_epoch", "frame.len", "frame.md5_hash"]
    assert fields(tmp_path / "out", *wanted) == fields(tmp_path / "in", *wanted)


@pytest.mark.parametrize("packed", [0, 1, 3, 5])
def test_files_that_cat_joined_are_read(tmp_path, packed):
    parts = [pcap((1, 0, 61, 61, DATA)), pcap(),
             pcap((2, 0, 65, 65, SEALED), link=0x24000001, order=">"),
             section() + BLOCKS.packet(0, 3 * 10**6, DATA), pcap((4, 0, 61, 61, DATA))]
    through_wire(tmp_path, b"".join([*map(gzip.compress, parts[:packed]), *parts[packed:]]))
    assert times_in(tmp_path / "out") == [1, 2, 3, 4]
    assert list(map(bytes, frames_in(tmp_path / "out"))) == [DATA] * 4


@pytest.mark.parametrize("name", ["out.pcap", "OUT.PCAP"])
def test_an_output_named_pcap_is_classic_pcap(tmp_path, name):
    capture = write_pcap(tmp_path / "in", [(1, frame(1)), (10**9 + 7, frame(2))])
    capture.write_bytes(capture.read_bytes() + struct.pack("<4I", START // 10**9 + 2, 0, 61, 99)
                        + DATA)
    assert replay(capture, "--program=wire", "-o", tmp_path / name)["warnings"] == []
    assert (tmp_path / name).read_bytes() == capture.read_bytes()
    assert "nsecpcap" in run("capinfos", "-tM", tmp_path / name).stdout
    assert "left by 2 ports" in replay(capture, "--ports=3", "-o", tmp_path / name)["warnings"][0]


@pytest.mark.parametrize("flag, name, cause", [
    ("--capture", "run.pcap", "classic pcap cannot hold a recording's ports"),
    ("-o", "out.pcap", "classic pcap cannot hold a time after 2106"),
    ("-o", "out.pcap.gz", "not written compressed")])
def test_a_name_that_would_lie_is_refused(tmp_path, flag, name, cause):
    (tmp_path / "in").write_bytes(section() + BLOCKS.packet(0, 2**32 * 10**6, DATA))
    done = triode("replay", tmp_path / "in", flag, tmp_path / name)
    assert done.returncode == 2 and cause in done.stderr and not (tmp_path / name).exists()


@pytest.mark.parametrize("frames, dropped", [([frame(1, 2), frame(2, 1)] * 10, 19),
                                             ([bytes(12) + DATA[12:]] * 20, 20)])
def test_a_bridge_that_drops_a_conversation_says_what_to_do(tmp_path, frames, dropped):
    capture = write_pcap(tmp_path / "in.pcap", enumerate(frames))
    log = triode("replay", capture).stderr
    assert f"{dropped} of 20 frames were dropped as same_port" in log and "--program wire" in log

    manual = (ROOT / "docs" / "captures/replay.md").read_text()
    _, *words = manual.split("```sh\n")[1].split("#")[0].split()
    report = report_of(triode(*words, "--json", cwd=tmp_path))
    assert (report["forwarded"], report["warnings"]) == (20, [])


@pytest.mark.unsanitized
def test_large_files_merge_whole_and_in_order_as_through_a_pipe(tmp_path):
    def numbered(number):
        return bytes(frame(1))[:14] + number.to_bytes(4, "big") * (12 + number % 400)

    odd = write_pcap(tmp_path / "odd.pcap", [(n, numbered(n)) for n in range(1, 12_000, 2)])
    even = write_pcap(tmp_path / "even.pcap", [(n, numbered(n)) for n in range(0, 12_000, 2)])
    expected = write_pcap(tmp_path / "all.pcap", [(n, numbered(n)) for n in range(12_000)])
    out = tmp_path / "out.pcap"
    replay("--program=wire", f"-i1@{odd}", f"-i2@{even}", "-o", out)
    assert out.read_bytes() == expected.read_bytes()
    subprocess.run([TRIODE, "replay", "--program=wire", f"-i1@{odd}", "-i2@-", "-o", out],
                   input=even.read_bytes(), capture_output=True, check=True)
    assert out.read_bytes() == expected.read_bytes()


@pytest.mark.parametrize("limit", [500_000, 2_500_000, 4_500_000])
def test_a_write_that_fails_at_any_point_leaves_the_older_output(tmp_path, limit):
    capture = write_pcap(tmp_path / "in.pcap", [(n, bytes(1000)) for n in range(4500)])
    out = tmp_path / "out.pcap"
    out.write_text("older")

    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    done = subprocess.run([TRIODE, "replay", "--program=wire", capture, "-o", out], text=True,
                          capture_output=True, preexec_fn=limit_file_size, check=False)
    assert (done.returncode, out.read_text()) == (1, "older")
    assert "File too large" in done.stderr


def test_memory_does_not_grow_with_the_file(tmp_path):
    """benchmarks/replay_memory.py shows the same at 5 GB."""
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
