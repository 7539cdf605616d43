"""--capture and --events, and links, on a live switch."""
import os
import re
import signal
import time

import pytest

from captures import dissected, fields, frame, replay
from command import TRIODE, eventually, report_of, triode
from traffic import check_transfer, ping, send_frames


def results_in(path):
    rows = dissected(path, "kind", "resent", "frame.interface_id", "seq", "rank", "values")
    return sorted(row[2:] for row in rows if row[:2] == ["129", "0"])


@pytest.mark.parametrize("io, policy", [("pcap", "wait"), ("raw", "adaptive")])
def test_a_recorded_run_gives_the_same_sums_and_the_same_records(star, tmp_path, io, policy):
    hosts = star.add_hosts(3)
    capture, events = tmp_path / "run.pcapng", tmp_path / "events.csv"
    switch = star.switch("--io", io, "--capture", capture, "--events", events, workers=3,
                         policy=policy, timeout="150ms")
    common = ["--size=14kB", "--iterations=5", "--compute=30ms", "--pause-every=100"]
    for worker in [host.worker(rank, *common, f"--pause={rank // 2 * 800}ms")
                   for rank, host in enumerate(hosts)]:
        worker.finish()
    eventually(lambda: len(events.read_text().splitlines()) > 1)
    live = switch.stop()

    rows = fields(capture, "frame.interface_id", "frame.packet_flags_direction", "frame.len",
                  "udp.checksum.status")
    for port in live["ports"]:
        own = [int(row[1], 16) for row in rows if row[0] == str(port["port"] - 1)]
        assert (own.count(1), own.count(2)) == (port["frames_in"], port["frames_out"])
    assert max(int(row[2]) for row in rows) == 1514
    assert {row[3] for row in rows} == {"1", ""}

    assert replay(capture, "-o", tmp_path / "out")["jobs"][0]["blocks"] == 50
    assert results_in(tmp_path / "out") == results_in(capture) != []

    [job] = report_of(triode("analyze", "--json", capture, "--csv", tmp_path / "csv"))["jobs"]
    assert (tmp_path / "csv").read_text() == events.read_text()
    assert (job["stragglers"], job["caveats"]) == (live["jobs"][0]["stragglers"], [])
    assert job["generations"][1]["ranks"][2]["status"] == ("late" if policy == "wait" else "missed")


@pytest.mark.parametrize("policy", ["timer", "adaptive"])
def test_sums_repeat_though_the_switch_stalls_and_blocks_close_by_a_hair(star, tmp_path, policy):
    hosts = star.add_hosts(3)
    switch = star.switch("--capture", tmp_path / "run", workers=3, policy=policy, timeout="1ms")
    common = ["--size=4kB", "--iterations=100", "--compute=2ms", "--pause-every=2"]
    workers = [host.worker(rank, *common, f"--pause={3 * rank**2}ms")
               for rank, host in enumerate(hosts)]
    while any(worker.poll() is None for worker in workers):
        for how in [signal.SIGSTOP, signal.SIGCONT]:
            switch.send_signal(how)
            time.sleep(0.002)
    live = switch.stop()
    assert live["skipped_ticks"] > 0 and live["jobs"][0]["aged_blocks"] > 0
    replay(tmp_path / "run", "-o", tmp_path / "out")
    assert results_in(tmp_path / "out") == results_in(tmp_path / "run")


def test_a_reader_that_stops_does_not_stop_the_switch(star, tmp_path):
    one, two = star.add_hosts(2)
    os.mkfifo(tmp_path / "pipe")
    with open(tmp_path / "pipe", "r+b", buffering=0):
        switch = star.switch("--capture", tmp_path / "pipe")
        check_transfer("tcp", one, two, "10.0.0.2", 1_000_000)
        switch.await_log("its reader has stopped")


def test_what_a_link_holds_at_the_end_or_cannot_deliver_is_accounted_for(star, tmp_path):
    star.quieten()
    star.add_hosts(1, mtu=9000)
    one, two = star.add_hosts(1)
    (tmp_path / "switch.toml").write_text('[[port]]\nnumber = 2\ndelay = "1h"\ndirection = "both"')
    switch = star.switch("-c", tmp_path / "switch.toml", "--capture", tmp_path / "run")
    send_frames(two, [frame(2)] * 3)
    send_frames(one, [frame(1), frame(1), frame(1) / bytes(5000)])
    switch.await_log("does not fit the MTU")
    report = switch.stop()
    assert report["dropped"] == {"too_big": 1, "switch_stopped": 3}
    assert report["ports"][1]["dropped_out"] == {"too_big": 1, "switch_stopped": 2}


def test_a_capture_is_whole_after_a_kill(star, tmp_path):
    one, _ = star.add_hosts(2)
    switch = star.switch("--capture", tmp_path / "run")
    ping(one, "10.0.0.2")
    switch.kill()
    switch.finish(-signal.SIGKILL)
    assert [kind for [kind] in fields(tmp_path / "run", "icmp.type") if kind][:4] == list("8800")


def test_a_switch_that_cannot_start_leaves_an_older_capture(star, tmp_path):
    (tmp_path / "run").write_text("older")
    star.centre.start(TRIODE, "run", "-i1@absent", "--wait=0s", "--capture",
                      tmp_path / "run").finish(1)
    assert (tmp_path / "run").read_text() == "older"


def test_a_full_disk_ends_the_capture_at_a_whole_frame_but_not_the_switch(star, tmp_path):
    one, two = star.add_hosts(2)
    no_room = ["env", "--ignore-signal=XFSZ", "prlimit", "--fsize=100000"]
    switch = star.switch("--capture", tmp_path / "run", wrapper=no_room)
    check_transfer("tcp", one, two, "10.0.0.2", 1_000_000)
    switch.await_log("records no more").terminate()
    assert "cannot write" in switch.finish(1)
    assert fields(tmp_path / "run", "frame.len")


def test_a_live_link_delays_and_limits_and_carries_tcp_through_loss(star, tmp_path):
    """Only lower bounds on time, which no load on the machine can break."""
    one, two = star.add_hosts(2)
    settings = ["number=2", "direction=both", "delay=5ms", "rate=50Mbps", "loss=1%"]
    switch = star.switch("--capture", tmp_path / "run",
                         *[f"--set=port.{each}" for each in settings])
    ping(one, "10.0.0.2")
    times = one.run("ping", "-c5", "-i0.02", "10.0.0.2")
    assert float(re.search(r"= ([\d.]+)/", times)[1]) >= 10
    check_transfer("tcp", one, two, "10.0.0.2", 1_000_000)
    assert switch.stop()["ports"][1]["dropped_out"]["link_loss"] > 0

    rows = fields(tmp_path / "run", "frame.interface_id", "frame.len", "frame.time_relative",
                  "tcp.len")
    data = [(int(size), float(time)) for port, size, time, tcp in rows if port == "1" and tcp]
    assert max(size for size, _ in data) == 1514
    assert data[-1][1] - data[0][1] >= 8 * 1_000_000 / 50e6
