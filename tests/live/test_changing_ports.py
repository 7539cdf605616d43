"""Ports that come and go, and ports that play a capture."""
import re
import signal

import pytest
import triode as package

from captures import MS, fields, frame, replay, write_pcap
from command import TRIODE, triode
from scenarios import saved
from traffic import Listener, ping, reaches
from wire import needs_taps


@pytest.mark.parametrize("io", ["raw", "pcap"])
def test_a_port_comes_and_goes_with_no_loss_on_the_others(star, tmp_path, io):
    one, _ = star.add_hosts(2)
    socket, capture = tmp_path / "ctl", tmp_path / "run.pcapng"
    switch = star.switch("--io", io, "--control", socket, "--capture", capture)
    late = star.add_hosts(1)[-1]
    ping(one, "10.0.0.2")
    steady = one.start("ping", "-i0.002", "10.0.0.2")
    for number in [5, 5, 9]:
        assert triode("ctl", "-s", socket, "add-port", f"{number}@p3").returncode == 0
        ping(late, "10.0.0.1")
        assert triode("ctl", "-s", socket, "remove-port", number).returncode == 0
    assert not reaches(late, "10.0.0.1")
    steady.send_signal(signal.SIGINT)
    answered = [int(number) for number in re.findall(r"icmp_seq=(\d+) ttl", steady.finish())]
    assert answered == list(range(1, len(answered) + 1)) != []

    live, again = switch.stop(), replay(capture)
    assert [port["state"] for port in live["ports"]] == ["up", "up", "removed", "removed"]
    assert [(port["port"], port["frames_in"], port["frames_out"]) for port in again["ports"]
            if port["port"] in [1, 2, 5, 9]] == [
                (port["port"], port["frames_in"], port["frames_out"]) for port in live["ports"]]


@needs_taps
def test_a_tap_that_is_removed_and_added_at_once_is_there(star, tmp_path):
    star.switch("--control", tmp_path / "ctl")
    switch = package.Switch(tmp_path / "ctl")
    for _ in range(5):
        switch.add_port(9, "tap:t9")
        star.centre.run("sh", "-c", "sleep 0.1; ip link show t9")
        switch.remove_port(9)


def test_a_port_that_cannot_be_added_or_removed_is_refused(star, tmp_path):
    one, _ = star.add_hosts(2)
    switch = star.switch("--control", tmp_path / "ctl")
    for words, cause in [("add-port 2@p9", "in use"), ("add-port 3@p1", "in use"),
                         ("add-port 3@p9", "no interface 'p9'"), ("add-port 0@p9", "1024"),
                         ("add-port 3@replay:none.pcap", "no file"),
                         ("remove-port 3", "no port 3")]:
        done = triode("ctl", "-s", tmp_path / "ctl", *words.split())
        assert done.returncode == 2 and cause in done.stderr, words
    ping(one, "10.0.0.2")
    assert len(switch.stop()["ports"]) == 2


def test_a_config_is_a_whole_switch_and_its_log_has_times_and_levels(star, tmp_path):
    one, *_ = star.add_hosts(3)
    config = saved(tmp_path, """port = [{ number = 1, interface = "p1" },
                                        { number = 2, interface = "p2" }]""")
    words = [TRIODE, "run", "--json", "-c", config, "--control", tmp_path / "ctl"]
    switch = star.centre.start(*words).await_log("ready")
    assert re.match(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z triode: ", switch.log)
    ping(one, "10.0.0.2")
    package.Switch(tmp_path / "ctl").add_port(3, "p3")
    ping(one, "10.0.0.3")
    switch.stop()
    quiet = star.centre.start(*words, "--log-level=warning")
    ping(one, "10.0.0.2")
    quiet.stop()
    assert quiet.log == ""


# Five frames of 61 bytes, 40 ms apart. At 34 kbit/s, each takes 20 ms on the wire.
@pytest.mark.parametrize("options, frames, gap_ms", [("", 5, 40), (",speed=4,loop=6", 30, 10),
                                                     (",rate=34kbps,loop", 25, 20)])
def test_a_capture_plays_at_its_pace_from_one_origin(star, tmp_path, options, frames, gap_ms):
    star.quieten()
    [host] = star.add_hosts(1)
    sent = [frame(source) for source in range(10, 15)]
    capture = write_pcap(tmp_path / "in.pcap", [(40 * n * MS, each) for n, each in enumerate(sent)])
    listener = Listener(host, tmp_path / "got", f"-c{frames}")
    switch = star.switch(f"-i2@replay:{capture}{options}")
    assert listener.frames() == [bytes(each) for each in sent] * (frames // 5)
    # A frame is never early, and lateness does not add up, so the least late of each half agree.
    lateness = [1000 * float(time) - number * gap_ms
                for number, [time] in enumerate(fields(tmp_path / "got", "frame.time_relative"))]
    assert min(lateness[frames // 2:]) == pytest.approx(min(lateness[:frames // 2]), abs=gap_ms)
    if not options.endswith("loop"):
        switch.await_log("has ended")
        assert switch.stop()["frames_in"] == frames
