"""Replay."""
import pytest

from captures import MS, PLAIN_JOB, departures, fields, frame, replay, write_pcap
from command import BUILD, triode
from pcapng import Blocks
from trio_ml import TrioML, contribution, full, to_switch


def test_inputs_merge_by_time_and_time_never_reverses(tmp_path):
    one = write_pcap(tmp_path / "one.pcap", [(1, frame(1)), (30, frame(2)), (5, frame(3))])
    two = write_pcap(tmp_path / "two.pcap", [(20, frame(4))])
    report = replay(f"-i1@{one}", f"-i2@{two}", "--program", "wire", "-o", tmp_path / "out")
    assert departures(tmp_path / "out") == [(2, 1, 1), (1, 20, 4), (2, 30, 2), (2, 30, 3)]
    assert (report["forwarded"], report["frames_out"]) == (4, 4)


@pytest.mark.parametrize("gap_s, ports", [(290, [1]), (610, [1, 2]), (365 * 86400, [1, 2])])
def test_the_bridge_ages_across_a_silence(tmp_path, gap_s, ports):
    one = write_pcap(tmp_path / "one.pcap", [(0, frame(1))])
    three = write_pcap(tmp_path / "three.pcap", [(gap_s * 10**9, frame(3, destination=1))])
    replay(f"-i1@{one}", f"-i3@{three}", "-o", tmp_path / "out")
    assert [port for port, _, source in departures(tmp_path / "out") if source == 3] == ports


def test_ticks_in_a_long_silence_are_skipped_and_counted(tmp_path):
    year = 365 * 86400 * 10**9
    capture = write_pcap(tmp_path / "in.pcap", [(0, contribution(1, 0, 0, [1])), (year, frame(1))])
    report = replay(f"-i1@{capture}", *PLAIN_JOB, "--set=job.timeout=1ms")
    assert report["timer_ticks"] < 10**6 < report["skipped_ticks"]


def test_a_block_ages_after_the_last_frame_and_the_run_repeats_exactly(tmp_path):
    capture = write_pcap(
        tmp_path / "in.pcap",
        [(0, contribution(1, 0, 9, [1, -2])), (3 * MS, contribution(1, 2, 9, [10, -20]))],
    )
    for name in ("out", "again"):
        report = replay(f"-i1@{capture}", *PLAIN_JOB, "-o", tmp_path / name)
    assert (tmp_path / "out").read_bytes() == (tmp_path / "again").read_bytes()
    assert report["jobs"][0]["stragglers"] == [1]

    rows = fields(tmp_path / "out", "udp.checksum.status", "udp.payload")
    assert [status for status, _ in rows] == ["1", "1"]
    result = TrioML(bytes.fromhex(rows[0][1]))
    assert (result.block_id, result.age_op, result.src_cnt, result.values) == (9, 1, 2, [11, -22])
    assert 13 * MS <= departures(tmp_path / "out")[0][1] <= 23 * MS


def test_a_full_job_adopts_the_epoch_of_a_capture_that_begins_mid_run(tmp_path):
    def sent(rank, value):
        return to_switch(rank) / full(1, rank, generation=70_000, values=[value], epoch=0xE90C,
                                      seq=5000, flags=8)

    capture = write_pcap(tmp_path / "in.pcap", [(0, sent(0, 1.5)), (1, sent(1, 2.25))])
    replay(f"-i1@{capture}", "--set=switch.address=10.0.0.254", "--set=job.workers=2",
           "--set=job.congestion=none", "-o", tmp_path / "out")
    result = full(1, 255, generation=70_000, values=[3.75], ranks=[0, 1], kind=129, epoch=0xE90C,
                  seq=5000, flags=8).hex()
    assert fields(tmp_path / "out", "ip.dst", "udp.payload") == [
        ["10.0.0.1", result], ["10.0.0.2", result]]


def test_a_year_long_gap_and_time_going_backward_with_a_fast_timer(tmp_path):
    year = 365 * 86400 * 10**9
    capture = write_pcap(tmp_path / "in.pcap", [(0, frame(1)), (year, frame(2)), (5, frame(3))])
    report = replay(f"-i1@{capture}", "--program", BUILD / "examples" / "heavy_hitters.so",
                    "--set=program.half_life=1ms", "--set=program.width=1", "-o", tmp_path / "out")
    assert departures(tmp_path / "out") == [(2, 0, 1), (2, year, 2), (2, year, 3)]
    assert report["timer_ticks"] < 10**6


def test_the_capture_may_follow_any_option(tmp_path):
    capture = write_pcap(tmp_path / "in.pcap", [(0, frame(1))])
    assert replay("--set", "bridge.ageing=5s", capture)["frames_in"] == 1
    assert replay("-i", f"2@{capture}", capture)["frames_in"] == 2


def test_a_filter_chooses_frames_as_tcpdump_does(tmp_path):
    frames = [frame(1), contribution(1, 0, 0, [1]), contribution(1, 1, 0, [1]), frame(2)]
    capture = write_pcap(tmp_path / "in.pcap", enumerate(frames))
    report = replay(capture, "--filter", "udp port 12000 and not src 10.0.0.1 or ether[11] = 2",
                    "--program=wire", "-o", tmp_path / "out")
    assert departures(tmp_path / "out") == [(2, 2, 2), (2, 3, 2)]
    assert (report["frames_in"], report["filtered_frames"]) == (2, 2)
    done = triode("replay", capture, "--filter", "udp prot 1")
    assert (done.returncode, "--filter: 'udp prot 1': " in done.stderr) == (2, True)
    assert "`inbound`" in triode("replay", capture, "--filter", "udp and inbound").stderr


def test_a_frame_that_was_snapped_short_is_never_summed(tmp_path):
    """The second lacks only its padding, so its datagram looks whole."""
    blocks = Blocks()
    data = [bytes(contribution(1, rank, 0, [1])) for rank in range(3)]
    (tmp_path / "in").write_bytes(
        blocks.section() + blocks.interface(1, 57) + blocks.simple_packet(data[0][:57], 58)
        + blocks.section() + blocks.interface(1, 58) + blocks.simple_packet(data[1], 60)
        + blocks.simple_packet(data[2], 58))
    report = replay(tmp_path / "in", *PLAIN_JOB, "--set=job.quorum=1", "-o", tmp_path / "out")
    assert (report["cut_frames"], report["dropped"]) == (2, {"truncated": 2})
    assert TrioML(bytes.fromhex(fields(tmp_path / "out", "udp.payload")[0][0])).values == [1]


@pytest.mark.parametrize(
    "content, message",
    [(None, "No such file"), (b"", "not a capture"), (b"hello, world" * 9, "not a capture")],
)
def test_a_bad_input_leaves_an_older_output_alone(tmp_path, content, message):
    capture, output = tmp_path / "in.pcap", tmp_path / "out"
    if content is not None:
        capture.write_bytes(content)
    output.write_text("older")
    done = triode("replay", f"-i1@{capture}", "-o", output)
    assert (done.returncode, done.stdout, output.read_text()) == (2, "", "older")
    assert "in.pcap" in done.stderr and message in done.stderr


def test_damage_other_than_a_cut_leaves_an_older_output_alone(tmp_path):
    capture, output = write_pcap(tmp_path / "in.pcap", [(0, frame(1))]), tmp_path / "out"
    capture.write_bytes(capture.read_bytes() + b"\xff" * 100)
    output.write_text("older")
    done = triode("replay", f"-i1@{capture}", "-o", output)
    assert (done.returncode, output.read_text()) == (2, "older")
    assert "in.pcap: at offset 101: " in done.stderr


def test_an_output_that_cannot_be_written_is_an_error(tmp_path):
    capture = write_pcap(tmp_path / "in.pcap", [(0, frame(1))] * 5000)
    before = capture.read_bytes()
    config = tmp_path / "switch.toml"
    config.write_text("[bridge]")
    for output, code, message in [
        (capture, 2, "both an input and the output"),
        (tmp_path / "absent" / "out", 2, "No such file"),
        (config, 2, "both an input and the output"),
        ("-", 2, "standard output carries the report"),
        ("/dev/stdout", 2, "standard output carries the report"),
        ("/dev/full", 1, "No space left"),
    ]:
        done = triode("replay", "-c", config, f"-i1@{capture}", "-o", output)
        assert done.returncode == code and message in done.stderr
    with open(capture) as redirected:
        assert "both an input" in triode("replay", "-", "-o", capture, stdin=redirected).stderr
    assert capture.read_bytes() == before
