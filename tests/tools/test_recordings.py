"""Captures that carry their config."""
import gzip
import json

import pytest

from captures import MS, PLAIN_JOB, dissected, frame, replay, write_pcap
from command import BUILD, ROOT, report_of, run, triode
from pcapng import Blocks
from trio_ml import contribution


@pytest.fixture
def recording(tmp_path):
    """Of a replay in which the third worker is 30 ms late, behind a link that adds 5 ms more."""
    inputs = [f"-i{rank + 1}@" + str(write_pcap(
        tmp_path / f"rank{rank}", [(rank // 2 * 30 * MS, contribution(1, rank, 0, [10**rank]))]))
        for rank in range(3)]
    config = tmp_path / "switch.toml"
    config.write_text('[[port]]\nnumber = 3\ndelay = "5ms"\ndirection = "in"\n# ' + "é" * 100_000)
    replay(*inputs, "-c", config, *PLAIN_JOB, "--capture", tmp_path / "run")
    config.unlink()
    return tmp_path / "run"


def sums(path):
    return [int(value) for sender, value in dissected(path, "src_id", "int") if sender == "255"]


def test_a_recording_plays_again_with_no_config_and_its_links_count_once(recording, tmp_path):
    replay(recording, "--capture", tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == recording.read_bytes()
    assert sums(recording) == [11] * 4  # to each port, and again to the straggler
    assert report_of(triode("analyze", "--json", recording))["jobs"][0]["ranks"][2][
        "worst_lateness_ms"] == 35


@pytest.mark.parametrize("change", ["job.policy=wait", "job.timeout=50ms"])
def test_a_recording_can_be_tried_under_other_settings(recording, tmp_path, change):
    done = triode("replay", recording, "--set", change, "-o", tmp_path / "out")
    assert sums(tmp_path / "out") == [111] * 3
    assert "the recorded workers cannot react" in done.stderr


def test_one_output_that_fails_keeps_every_older_one(recording, tmp_path):
    (tmp_path / "older").write_text("older")
    for failing in ["--events", "--trace", "-o"]:
        done = triode("replay", recording, "--capture", tmp_path / "older", failing, "/dev/full")
        assert (done.returncode, (tmp_path / "older").read_text()) == (1, "older")


def test_recordings_that_were_joined_or_merged_are_refused(tmp_path):
    one, joined, merged = tmp_path / "one", tmp_path / "joined", tmp_path / "merged"
    replay(write_pcap(tmp_path / "in", [(0, frame(1))]), "--capture", one)
    joined.write_bytes(2 * one.read_bytes())
    run("mergecap", "-w", merged, one, one)
    for path in [joined, merged]:
        assert "replay each alone" in triode("replay", path).stderr
    run("mergecap", "-w", merged, one)
    assert replay(merged)["forwarded"] == 1


def test_a_recorded_port_keeps_its_mtu(tmp_path):
    capture = write_pcap(tmp_path / "in", [(0, frame(1) / bytes(2000))])
    replay(capture, "--set=port.mtu=1500", "--capture", tmp_path / "run")
    (tmp_path / "none.toml").write_text("[bridge]")
    assert replay(tmp_path / "run", "-c", tmp_path / "none.toml")["dropped"] == {"too_big": 1}


def test_a_capture_cannot_have_a_library_loaded(tmp_path):
    probe = BUILD / "tests" / "probe.so"
    replay(write_pcap(tmp_path / "in", [(0, frame(1))]), f"--set=switch.program={probe}",
           "--capture", tmp_path / "run")
    done = triode("replay", tmp_path / "run")
    assert (done.returncode, "give it with --program" in done.stderr) == (2, True)
    assert replay(tmp_path / "run", "--program", probe)["program"] == "probe"


def test_version_1_of_a_recording_opens_whole(tmp_path):
    path = ROOT / "tests" / "formats" / "recording-v1.pcapng.gz"
    report = replay(path, "-o", tmp_path / "out")
    [job] = report["jobs"]
    assert (job["policy"], job["blocks"], job["stragglers"]) == ("timer", 6, [2])
    (tmp_path / "run").write_bytes(gzip.decompress(path.read_bytes()))
    wanted = ["frame.interface_id", "kind", "seq", "rank", "float"]
    assert [row for row in dissected(tmp_path / "out", *wanted) if row[1] == "129"] == [
        row for row in dissected(tmp_path / "run", *wanted) if row[1] == "129"]


@pytest.mark.parametrize("text, message", [
    (json.dumps({"version": 5}), "of a later version"), ("[" * 50_000, "cannot read the recording"),
    (json.dumps({"version": 1, "start_ns": "0", "program": None, "set": [], "config": "[jobs]",
                 "ports": [{"port": 1, "mtu": None}]}), "in:1: jobs: unknown key")],
    ids=["later", "deep", "config"])
def test_a_damaged_recording_is_explained(tmp_path, text, message):
    (tmp_path / "in").write_bytes(Blocks().section((1, b"Triode recording: " + text.encode())))
    done = triode("replay", tmp_path / "in")
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert "cannot be read" in report_of(triode("analyze", "--json", tmp_path / "in"))["caveats"][0]
