"""`triode analyze`, on runs whose every time is known."""
import csv

import pytest
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether

from captures import MS, frame, write_pcap
from command import report_of, run, triode
from trio_ml import full, plain

FINAL, DEGRADED = 8, 4
# By generation, how late rank 2 is, in ms. From 20 ms on it misses the result.
LATENESS = [0, 1, 15, 30, 0, 12]


def udp(payload, port=12000):
    return bytes(Ether(src=frame(1).src, dst=frame(2).src) / IP(src="10.0.0.1", dst="10.0.0.2")
                 / UDP(sport=port, dport=port) / payload)


def datagram(form, rank, block, generation, ranks=None, **more):
    flags = FINAL * (block == 1) + DEGRADED * (ranks is not None and len(ranks) < 3)
    if form == "plain":
        return plain(1, rank, block, generation, [1] * 20, len(ranks or [0]), flags)
    return full(1, rank, block, generation, [1] * 20, ranks, flags, 129 if ranks else 1, **more)


def training(form="full", first_generation=0, start=0, **more):
    """(time, sender, payload) of three ranks' steps, 100 ms apart. Rank 0 resends once."""
    sent = []
    for step, late in enumerate(LATENESS):
        begin, generation = start + step * 100 * MS, first_generation + step
        for block in range(2):
            for rank, time in [(0, begin), (1, begin), (2, begin + late * MS)]:
                sent.append((time, rank, datagram(form, rank, block, generation, **more)))
            result = datagram(form, 255, block, generation, [0, 1, 2][:3 - (late >= 20)], **more)
            sent += [(begin + min(late, 20) * MS + 1, 255, result)] * 3
    again = datagram(form, 0, 0, first_generation + 2, resent=True, **more)
    return sorted(sent + [(start + 205 * MS, 0, again)], key=lambda each: each[0])


@pytest.fixture
def analyze(tmp_path):
    def of(sent, *words, snap=None, port=12000):
        capture = write_pcap(tmp_path / "in", [(time, udp(data, port)) for time, _, data in sent])
        if snap:
            run("editcap", "-s", snap, capture, capture := tmp_path / "snapped")
        return report_of(triode("analyze", "--json", capture, *words))

    return of


def column(job, rank, key):
    return [generation["ranks"][rank][key] for generation in job["generations"]]


def check_the_whole_story(job, first=0):
    assert column(job, 2, "lateness_ms") == LATENESS
    assert column(job, 1, "lateness_ms") == [0] * 6
    assert column(job, 2, "status") == ["on_time", "on_time", "late", "missed", "on_time", "late"]
    assert [(episode["rank"], episode["first_generation"] - first,
             episode["last_generation"] - first,
             episode["start_ms"], episode["worst_lateness_ms"], episode["blocks_missed"])
            for episode in job["episodes"]] == [(2, 2, 3, 200, 30, 2), (2, 5, 5, 500, 12, 0)]
    assert (job["stragglers"], job["blocks"], job["degraded_blocks"]) == ([2], 12, 2)
    assert [rank["resends"] for rank in job["ranks"]] == [1, 0, 0]


@pytest.mark.parametrize("snap", [None, 96])
@pytest.mark.parametrize("form", ["full", "plain"])
def test_who_straggled_and_when(analyze, form, snap):
    [job] = analyze(training(form), snap=snap)["jobs"]
    check_the_whole_story(job)
    says_so = any("snapped short" in caveat for caveat in job["caveats"])
    assert says_so == (form == "full" and snap == 96)


@pytest.mark.parametrize("form", ["full", "plain"])
def test_a_capture_may_begin_in_mid_run_and_cross_the_wrap_of_gen_id(analyze, form):
    [job] = analyze(training(form, first_generation=65534))["jobs"]
    check_the_whole_story(job, first=65534)
    assert "begins in mid-run, so generation 65534" in job["caveats"][0]


@pytest.mark.parametrize("snap", [None, 128])
def test_datagrams_that_offload_merged_are_counted_one_by_one(analyze, snap):
    merged = {}
    for time, rank, data in training():
        merged.setdefault((time, rank), {})[data] = None
    sent = [(time, rank, b"".join(payloads)) for (time, rank), payloads in merged.items()]
    check_the_whole_story(analyze(sent, snap=snap)["jobs"][0])


def test_one_hosts_capture_shows_who_was_left_out_but_not_how_late(analyze):
    [job] = analyze([each for each in training() if each[1] in (0, 255)])["jobs"]
    assert column(job, 2, "status") == ["unknown"] * 3 + ["missed"] + ["unknown"] * 2
    assert column(job, 0, "lateness_ms") == column(job, 2, "lateness_ms") == [None] * 6
    assert [each["longest_wait_ms"] for each in job["generations"]] == [0, 1, 15, 20, 0, 12]
    assert "no contribution of ranks 1, 2" in job["caveats"][0]

    [job] = analyze([each for each in training("plain") if each[1] in (0, 255)])["jobs"]
    assert (job["stragglers"], job["ranks"][2]["blocks_missed"]) == ([], None)
    assert "who is missing from 2 degraded blocks cannot be known" in job["caveats"]


def test_with_no_results_it_knows_lateness_alone(analyze):
    [job] = analyze([each for each in training() if each[1] != 255])["jobs"]
    assert column(job, 2, "lateness_ms") == LATENESS
    assert column(job, 2, "blocks_missed") == [None] * 6
    assert "holds no results" in job["caveats"][0]


def test_frames_that_wireshark_wrote_interface_by_interface_are_put_in_order(analyze):
    check_the_whole_story(analyze(sorted(training(), key=lambda each: each[1]))["jobs"][0])
    late = training(start=9000 * MS, first_generation=6)
    report = analyze(late[:1] + [(12_000 * MS, 0, b"")] + training())
    assert "run `reordercap`" in report["caveats"][0]


def test_a_rank_that_hangs_until_the_capture_ends_is_at_least_that_late(analyze):
    stuck = [(time * MS, rank, datagram("full", rank, 0, 6, resent=time > 600))
             for time in [600, 700, 900] for rank in [0, 1]]
    [job] = analyze(training() + stuck)["jobs"]
    assert [(part["status"], part["lateness_ms"]) for part in job["generations"][6]["ranks"]] == [
        ("on_time", 0), ("on_time", 0), ("late", 300)]
    assert "1 blocks have no result in the capture, and were seen to lack rank 2" in job["caveats"]


def test_a_datagram_of_no_rank_of_the_job_is_left_out(analyze):
    stray = (299 * MS, 6, datagram("plain", 6, 0, 3))
    [job] = analyze(sorted([*training("plain"), stray], key=lambda each: each[0]))["jobs"]
    check_the_whole_story(job)
    assert "1 datagrams are left out" in job["caveats"][0]


def test_one_early_rank_does_not_make_the_others_late(analyze):
    sent = [(time * MS, rank, datagram("full", rank, 0, 0)) for rank,
            time in enumerate([0, 50, 51])]
    assert [rank["worst_lateness_ms"] for rank in analyze(sent)["jobs"][0]["ranks"]] == [0, 0, 1]


@pytest.mark.parametrize("form, more", [("full", {"epoch": 8}), ("plain", {})])
def test_runs_are_told_apart(analyze, form, more):
    [job] = analyze(training(form) + training(form, start=6000 * MS, **more))["jobs"]
    assert [(each["run"], each["generation"]) for each in job["generations"]] == [
        (number, generation) for number in [1, 2] for generation in range(6)]


def test_the_threshold_and_the_port_can_be_given(analyze):
    assert analyze(training(), port=999)["jobs"][0]["episode_count"] == 2
    assert "give --port" in analyze(training("plain"), port=999)["caveats"][0]
    [job] = analyze(training("plain"), "--port=999", "--threshold=13ms", port=999)["jobs"]
    assert (job["episode_count"], job["caveats"]) == (1, [])
    assert "snapped too short" in analyze(training(), snap=50)["caveats"][0]


def test_the_table_and_the_csv_say_the_same(analyze, tmp_path):
    analyze(training(), "--csv", tmp_path / "out.csv")
    with open(tmp_path / "out.csv") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 18
    assert rows[11] == {
        "version": "1", "job": "1", "run": "1", "generation": "3", "start": "1700000000.300000",
        "end": "1700000000.330000", "rank": "2", "status": "missed", "lateness_ms": "30.000",
        "episode": "1", "blocks_sent": "2", "blocks_missed": "2", "resends": "0", "blocks": "2",
        "degraded_blocks": "2", "longest_wait_ms": "20.000"}
    table = [line.split() for line in triode("analyze", tmp_path / "in").stdout.splitlines()]
    assert "3 0.300 20.0 2 of 2 0.0 0.0 30.0 missed".split() in table
    assert "1 2 2-3 0.200 0.330 30.0 2".split() in table
