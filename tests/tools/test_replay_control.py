"""Replay with what a controller would do: tables written first, recorded changes, and --split."""
import pytest

from captures import MS, departures, frame, replay, write_pcap
from command import BUILD, ROOT, triode

TABLE_SWITCH = ["--program", BUILD / "examples" / "table_switch.so"]
STATIONS = "write stations 02:00:00:00:00:01 1\nwrite stations 02:00:00:00:00:0a 3\n"


def play(folder, commands):
    (folder / "commands").write_bytes(commands.encode())
    return [write_pcap(folder / "in", [(0, frame(1, 10))]), *TABLE_SWITCH, "--ports=3",
            "--commands", folder / "commands", "-o", folder / "out"]


@pytest.mark.parametrize("text", [
    STATIONS, STATIONS.replace("\n", "\r"),
    "\ufeff# Stations\r\n\r\n" + STATIONS.replace("\n", "  # one\r\n"),
    STATIONS.replace("write", "WRITE").replace(" ", "\t").replace("0a", "0A").strip()])
def test_a_file_of_commands_is_read_as_people_type_it(tmp_path, text):
    replay(*play(tmp_path, text))
    assert departures(tmp_path / "out") == [(3, 0, 1)]


@pytest.mark.parametrize("line, cause", [
    ("wirte stations a 1", "'write'"), ("write stations a", "KEY"),
    ("write stations a 1", "the key"), ('erase stations "a', "quote")])
def test_a_bad_command_is_refused_with_its_line(tmp_path, line, cause):
    done = triode("replay", *play(tmp_path, STATIONS + line))
    assert done.returncode == 2 and "commands:3: " in done.stderr and cause in done.stderr
    assert not (tmp_path / "out").exists()


def test_split_lets_a_bridge_pass_both_directions(tmp_path):
    talk = [(1, 2), (2, 1), (1, 2), (3, 1), (1, 3), (2, 3), (3, 2)]
    capture = write_pcap(tmp_path / "in", [(n * MS, frame(*ends)) for n, ends in enumerate(talk)])
    assert replay(capture)["dropped"] == {"same_port": 6}
    assert replay(capture, "--split", "-o", tmp_path / "out")["dropped"] == {}
    assert [port for port, _, _ in departures(tmp_path / "out")][:5] == [2, 1, 2, 1, 2]


# Between its three frames, a station was written for port 2, and then for port 3, which was added.
def test_a_stored_recording_repeats_its_controllers_changes(tmp_path):
    replay(ROOT / "tests" / "formats" / "recording-v4.pcapng.gz", *TABLE_SWITCH,
           "-o", tmp_path / "out")
    assert [port for port, _, _ in departures(tmp_path / "out")] == [2, 3]
