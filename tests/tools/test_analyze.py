"""`triode analyze`, on runs whose every time is known."""
import csv

import pytest
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether

from captures import MS, PLAIN_JOB, frame, replay, write_pcap
from command import report_of, run, triode
from trio_ml import full, plain

FINAL, DEGRADED = 8, 4
# By generation, how late rank 2 is, in ms. From 20 ms on it misses the result.
LATENESS = [0, 1, 15, 30, 0, 12]
ROOT = "10.0.0.254"


def udp(payload, port=12000, source="10.0.0.1", destination=ROOT):
    return bytes(Ether(src=frame(1).src, dst=frame(2).src) / IP(src=source, dst=destination)
                 / UDP(sport=port, dport=port) / payload)


def ends_of(sender, net="10.0.0"):
    """Results go to a group, which all jobs share."""
    return (f"{net}.254", "239.0.0.1") if sender == 255 else (f"{net}.{sender + 1}", f"{net}.254")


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
        """A sender is a rank, or a pair of addresses."""
        capture = write_pcap(tmp_path / "in", [
            (time, udp(data, port, *(ends_of(sender) if isinstance(sender, int) else sender)))
            for time, sender, data in sent])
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
        "degraded_blocks": "2", "longest_wait_ms": "20.000", "root": ROOT}
    table = [line.split() for line in triode("analyze", tmp_path / "in").stdout.splitlines()]
    assert "3 0.300 20.0 2 of 2 0.0 0.0 30.0 missed".split() in table
    assert "1 2 2-3 0.200 0.330 30.0 2".split() in table


def calm_job(form, workers=3):
    """Job 1 again, at another root, where nobody is late."""
    sent = []
    for step in range(6):
        for block in range(2):
            sent += [(step * 100 * MS + 5, ends_of(rank, "10.0.1"),
                      datagram(form, rank, block, step, epoch=9)) for rank in range(workers)]
            sent.append((step * 100 * MS + 6, ends_of(255, "10.0.1"),
                         datagram(form, 255, block, step, range(workers), epoch=9)))
    return sent


def in_order(sent):
    return sorted(sent, key=lambda each: each[0])


@pytest.mark.parametrize("snap", [None, 96])
@pytest.mark.parametrize("form", ["full", "plain"])
def test_jobs_with_one_id_at_two_roots_are_told_apart(analyze, tmp_path, form, snap):
    files = [tmp_path / "rows.csv", tmp_path / "steps.csv"]
    one, other = analyze(in_order(training(form) + calm_job(form)), "--csv", files[0],
                         "--steps", files[1], snap=snap)["jobs"]
    check_the_whole_story(one)
    assert (one["root"], other["root"], one["runs"], other["runs"]) == (ROOT, "10.0.1.254", 1, 1)
    assert (other["id"], other["stragglers"], other["blocks"], other["resends"]) == (1, [], 12, 0)
    for path in files:
        with open(path) as file:
            assert {(row["job"], row["run"], row["root"]) for row in csv.DictReader(file)} == {
                ("1", "1", ROOT), ("1", "2", "10.0.1.254")}
    assert "job 1 at 10.0.1.254:" in triode("analyze", tmp_path / "in").stdout


def relayed(data):
    return data[:-57] + b"\x01" + data[-56:]


def through_partials():
    """Ranks 0 and 1 are below one partial, and rank 2 below another. A third switch copies."""
    sent = []
    for time, rank, data in training():
        partial = f"10.0.0.{100 + rank // 2}"
        if rank == 255:
            sent += [(time, (ROOT, "10.0.0.102"), data),
                     (time + 1, ("10.0.0.102", "10.0.0.1"), relayed(data))]
        elif time == 205 * MS:
            sent.append((time, rank, data))
        else:
            sent += [(time, (ends_of(rank)[0], partial), data),
                     (time + 1, (partial, ROOT), relayed(data))]
    return sent


@pytest.mark.parametrize("snap", [None, 96])
def test_partials_and_copiers_are_of_their_roots_job(analyze, snap):
    one, other = analyze(in_order(through_partials() + calm_job("full")), snap=snap)["jobs"]
    assert column(one, 2, "lateness_ms") == LATENESS
    assert (one["root"], one["stragglers"], one["blocks"]) == (ROOT, [2], 12)
    assert (other["root"], other["stragglers"], other["blocks"]) == ("10.0.1.254", [], 12)


def test_a_run_that_moves_to_another_root_is_one_job(analyze):
    def moved(ends):
        return tuple(end.replace(".254", ".253") for end in ends)

    [job] = analyze([(time, moved(ends_of(rank)) if time >= 300 * MS else rank, data)
                     for time, rank, data in training()])["jobs"]
    check_the_whole_story(job)
    assert (job["runs"], job["root"]) == (1, "10.0.0.253")


def test_a_recordings_config_says_nothing_of_another_roots_job(tmp_path):
    sent = [(0, ends_of(0), datagram("plain", 0, 0, 0)), *calm_job("plain", workers=5)]
    capture = write_pcap(tmp_path / "in", [(time, udp(data, 12000, *ends))
                                           for time, ends, data in in_order(sent)])
    replay(capture, *PLAIN_JOB, "--set=job.policy=wait", "--set=job.timeout=50ms",
           "--capture", tmp_path / "run")
    jobs = report_of(triode("analyze", "--json", tmp_path / "run"))["jobs"]
    assert [(len(job["ranks"]), job["threshold_ms"]) for job in jobs] == [(3, 50), (5, 10)]
