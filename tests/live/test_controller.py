"""Writing a running switch's tables, and controllers in Python."""
import re
import signal

import pytest
import triode as package

from captures import fields, frame, replay
from command import BUILD, ROOT, eventually, report_of, triode
from traffic import check_transfer, give_router_addresses, ping, reaches, send_frames

ROUTER = ["-c", ROOT / "examples" / "router.toml", "--program", BUILD / "examples" / "router.so"]
TABLE_SWITCH = ["--program", BUILD / "examples" / "table_switch.so"]


@pytest.fixture
def socket(tmp_path):
    return tmp_path / "ctl"


def departures_in(path, *flags):
    return fields(path, "frame.interface_id", "frame.md5_hash", flags=flags)


def test_routes_change_while_pings_run_and_the_recording_replays(star, socket, tmp_path):
    one, two = star.add_hosts(2)
    give_router_addresses(star.hosts)
    two.run("ip", "address", "add", "172.16.0.1/32", "dev", "eth0")
    switch = star.switch(*ROUTER, "--control", socket, "--capture", tmp_path / "run.pcapng")
    ping(one, "10.0.2.1")
    steady = one.start("ping", "-i0.005", "10.0.2.1")
    assert not reaches(one, "172.16.0.1")
    triode("ctl", "-s", socket, "write", "routes", "172.16.0.0/12", "port 2 via 10.0.2.1")
    assert reaches(one, "172.16.0.1")
    triode("ctl", "-s", socket, "erase", "routes", "172.16.0.0/12")
    assert not reaches(one, "172.16.0.1")
    steady.send_signal(signal.SIGINT)
    answered = [int(number) for number in re.findall(r"icmp_seq=(\d+) ttl", steady.finish())]
    assert answered == list(range(1, len(answered) + 1)) != []

    live = switch.stop()
    again = replay(tmp_path / "run.pcapng", *ROUTER[2:], "-o", tmp_path / "out")
    assert (again["forwarded"], again["dropped"]) == (live["forwarded"], live["dropped"])
    assert departures_in(tmp_path / "out") == departures_in(
        tmp_path / "run.pcapng", "-Yframe.packet_flags_direction == 2")


def test_a_refused_command_names_its_cause_and_changes_nothing(star, socket):
    star.add_hosts(2)
    switch = star.switch(*ROUTER, "--control", socket)
    before = package.Switch(socket).read("routes")
    for words, cause in [("write routs 10.9.0.0/16 port 2", "did you mean 'routes'"),
                         ("write routes 10.9.0/16 port 2", "the key"),
                         ("write routes 10.0.1.0/24 prot 2", "`port N`"),
                         ("write routes 10.0.1.0/24 port 7", "no interface"),
                         ("erase routes 10.9.0.0/16", "no entry"),
                         ("clear neighbours", "does not let"),
                         ("load missing.txt", "missing.txt")]:
        done = triode("ctl", "-s", socket, *words.split())
        assert done.returncode == 2 and cause in done.stderr, words
    assert package.Switch(socket).read("routes") == before and len(before) == 3
    switch.stop()


def test_files_and_python_write_many_entries(star, socket, tmp_path):
    star.add_hosts(2)
    routes = {f"11.{n // 256}.{n % 256}.0/24": f"port {1 + n % 2}" for n in range(3000)}
    lines = [f"write routes {key} {value}\n" for key, value in routes.items()]
    (tmp_path / "first").write_text("clear routes\n" + "".join(lines[:1000]))
    (tmp_path / "later").write_text(
        "".join(lines[1000:2000]) + "erase routes 1.0.0.0/8\n" + lines[-1])
    star.switch(*ROUTER, "--control", socket, "--commands", tmp_path / "first")
    switch = package.Switch(socket)
    assert "later:1001: " in triode("ctl", "-s", socket, "load", tmp_path / "later").stderr
    assert switch.read("routes") == dict(list(routes.items())[:2000])
    switch.write_all("routes", routes)
    assert switch.read("routes") == routes
    with pytest.raises(package.InputError, match="routes 11.0.0.1/24: .*own address"):
        switch.write("routes", "11.0.0.1/24", "port 1")
    switch.clear("routes")
    assert switch.read("routes") == {}


def test_a_restart_writes_the_first_commands_again_and_survives_a_failure(star, socket, tmp_path):
    star.add_hosts(2)
    (tmp_path / "first").write_text("write routes 11.0.0.0/8 port 1")
    process = star.switch(*ROUTER, "--control", socket, "--commands", tmp_path / "first")
    switch = package.Switch(socket)
    switch.remove_port(2)
    switch.restart()
    process.await_log("the restart failed")
    switch.add_port(2, "p2")
    switch.restart()
    eventually(switch.tables)
    assert switch.read("routes")["11.0.0.0/8"] == "port 1"
    process.stop()


def test_the_learning_controller_takes_itself_out_of_the_path(star, socket, tmp_path):
    one, two, three = star.add_hosts(3)
    switch = star.switch(*TABLE_SWITCH, "--control", socket, "--capture", tmp_path / "run.pcapng")
    controller = star.centre.start("env", f"PYTHONPATH={BUILD / 'python'}",
                                   ROOT / "examples" / "learning_controller.py", socket)
    ping(one, "10.0.0.2")
    ping(three, "10.0.0.1")
    assert package.Switch(socket).read("stations") == {
        f"02:00:00:00:00:0{n}": n for n in [1, 2, 3]}
    controller.kill()
    check_transfer("tcp", one, two, "10.0.0.2", 100_000)
    live = switch.stop()
    again = replay(tmp_path / "run.pcapng", *TABLE_SWITCH)
    assert (again["forwarded"], again["frames_out"]) == (live["forwarded"], live["frames_out"])


def test_with_no_controller_its_queue_is_bounded_and_counts_its_drops(star, socket):
    star.quieten()
    one, _ = star.add_hosts(2)
    star.switch(*TABLE_SWITCH, "--control", socket)
    switch = package.Switch(socket)
    for sent in range(100, 1101, 100):
        send_frames(one, [frame(1)] * 100)
        eventually(lambda: switch.counters()["frames_in"] == sent)
    assert switch.counters()["controller"] == {"taken": 0, "waiting": 1024, "dropped": 76}
    assert list(switch.packets(timeout=0.05)) == [package.Packet(1, bytes(frame(1)))] * 1024


def test_python_manages_jobs_and_links(star, socket):
    [host] = star.add_hosts(1)
    process = star.switch("--program=aggregate", "--control", socket)
    switch = package.Switch(socket)
    switch.add_job(id=1, workers=1)
    assert switch.set_port(1, delay="1ms")["delay_ms"] == 1
    assert host.worker(0, "--size=1kB", "--iterations=2").report()["verified"]
    assert switch.change_job(1, policy="timer")["outcome"] == "changed"
    assert [(job["policy"], job["blocks"]) for job in switch.jobs()] == [("timer", 2)]
    switch.remove_job(1)
    with pytest.raises(package.InputError, match="14 bytes"):
        switch.send(1, b"short")
    process.stop()
    with pytest.raises(package.Error, match="cannot reach"):
        switch.counters()


def test_watch_shows_rates_drops_and_health(star, socket):
    one, _ = star.add_hosts(2)
    star.switch("--control", socket, "--set=port.number=2", "--set=port.loss=50%", workers=1)
    assert one.worker(0, "--size=1kB", "--iterations=1").report()["verified"]
    ping(one, "10.0.0.2")
    one.start("ping", "-q", "-i0.002", "-s1208", "10.0.0.254")
    eventually(lambda: package.Switch(socket).counters()["ports"][0]["frames_in"] > 50)
    port = report_of(triode("ctl", "--json", "-s", socket, "watch"))["ports"][0]
    assert port["frames_in_per_s"] > 0
    assert port["bits_in_per_s"] == pytest.approx(8 * 1250 * port["frames_in_per_s"], rel=0.2)
    views = triode("ctl", "-s", socket, "watch", "--interval=10ms", "--count=3").stdout
    assert views.count("out, frames/s") == views.count("healthy") == 3
