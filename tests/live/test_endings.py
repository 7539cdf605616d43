"""However a switch ends, it says why, keeps its capture and clears up."""
import json
import signal
import socket

import pytest

from captures import frames_in
from command import BUILD, TRIODE
from testbed import SWITCH
from traffic import ping
from wire import Link, ethernet

PROBE = ["--program", BUILD / "tests" / "probe.so"]
NO_CORE_FILE = ["prlimit", "--core=0"]


def wishing(wish):
    return ethernet(2, 1, 0x88B5, bytes(45) + wish)


def test_sighup_ends_a_switch_as_sigterm_does_but_not_under_nohup(star, tmp_path):
    [host] = star.add_hosts(1)
    switch = star.switch("--control", tmp_path / "socket")
    ping(host, SWITCH)
    assert switch.stop(signal.SIGHUP)["consumed"] > 0 and not (tmp_path / "socket").exists()

    switch = star.switch(wrapper=["nohup"])
    switch.send_signal(signal.SIGHUP)
    ping(host, SWITCH)
    switch.stop()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_endless_loop_is_ended_and_named_with_its_port(star, tmp_path, how):
    star.quieten()
    _, two = star.add_hosts(2)
    switch = star.switch(*PROBE, "--capture", tmp_path / "run", "--control", tmp_path / "socket")
    Link(two).send(wishing(b"e"))
    switch.await_log("spinning").send_signal(how)
    report = json.loads(switch.finish(1))
    assert "the program 'probe', on a packet from port 2, was still running" in report["error"]
    assert report["error"] in switch.log and report["frames_in"] == 1
    assert list(map(bytes, frames_in(tmp_path / "run"))) == [wishing(b"e")]
    assert not (tmp_path / "socket").exists()


@pytest.mark.parametrize("option, place", [("spins", "while it was being made"),
                                           ("timer_spins", "in its timer 'every 10 ms'")])
def test_so_is_one_in_a_constructor_or_a_timer(star, option, place):
    star.add_hosts(1)
    switch = star.centre.start(TRIODE, "run", "-i1@p1", *PROBE, f"--set=program.{option}=true")
    switch.await_log("spinning").terminate()
    switch.finish(1)
    assert f"the program 'probe', {place}, was still running" in switch.log


def test_the_capture_holds_the_frame_that_crashed_the_program(star, tmp_path):
    star.quieten()
    _, two = star.add_hosts(2)
    switch = star.switch(*PROBE, "--capture", tmp_path / "run", wrapper=NO_CORE_FILE)
    link = Link(two)
    switch.send_signal(signal.SIGSTOP)  # so that they come in one batch
    for wish in [b".", b"c", b"."]:
        link.send(wishing(wish))
    switch.send_signal(signal.SIGCONT)
    report = json.loads(switch.finish(-signal.SIGSEGV))
    assert report["error"] == "the program 'probe', on a packet from port 2, crashed with SIGSEGV"
    assert bytes(frames_in(tmp_path / "run")[-1]) == wishing(b"c")


def test_and_one_that_crashed_it_before_it_had_a_thread(star, tmp_path):
    star.quieten()
    _, two = star.add_hosts(2)
    switch = star.switch(*PROBE, "--capture", tmp_path / "run", wrapper=NO_CORE_FILE)
    with two.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
        sender.sendto(b"ends with C", ("10.0.0.1", 9))
        switch.finish(-signal.SIGABRT)
    assert "on a packet from port 2, crashed with SIGABRT" in switch.log
    assert bytes(frames_in(tmp_path / "run")[-1]).endswith(b"ends with C")
