"""Arguments and config files."""
import json
import struct

import pytest

from command import ROOT, report_of, triode

HEAD = '[switch]\naddress = "10.0.0.254"\n[[job]]\n'
JOB = HEAD + "workers = 3\n"


@pytest.fixture
def load(tmp_path):
    empty = tmp_path / "empty.pcap"
    empty.write_bytes(struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1))

    def with_config(content, *words):
        config = tmp_path / "switch.toml"
        config.write_bytes(content if isinstance(content, bytes) else content.encode())
        return triode("replay", "-c", config, f"-i1@{empty}", *words)

    return with_config


def test_version_1_of_the_config_opens_whole(load):
    report = report_of(load((ROOT / "tests" / "formats" / "switch-v1.toml").read_text(), "--json"))
    keys = [
        "id",
        "workers",
        "format",
        "values",
        "policy",
        "timeout_ms",
        "quorum",
        "block",
        "window",
    ]
    assert (report["version"], report["program"]) == (1, "aggregate")
    assert [[job[key] for key in keys] for job in report["jobs"]] == [
        [1, 3, "plain", "int32", "timer", 10, 2, 1024, 4096],
        [200, 5, "full", "int32", "adaptive", 1500, 3, 100, 10],
    ]
    assert 20 <= report["jobs"][1]["history"] <= 2**20 / 400


def test_set_applies_to_every_job_of_a_file_saved_on_windows(load):
    text = "\ufeff" + (JOB + "[[job]]\nid = 2\nworkers = 5\n").replace("\n", "\r\n")
    report = report_of(load(text, "--json", "--set", "job.policy=wait"))
    assert [job["policy"] for job in report["jobs"]] == ["wait", "wait"]


@pytest.mark.parametrize(
    "content, message",
    [
        (
            JOB + 'timeuot = "1ms"',
            "switch.toml:5: job.timeuot: unknown key; did you mean 'timeout'?",
        ),
        (HEAD + "worker = 3", "switch.toml:4: job.worker: unknown key; did you mean 'workers'?"),
        ("[[jobs]]", "switch.toml:1: jobs: unknown key; did you mean 'job'?"),
        (HEAD, "switch.toml:3: job.workers: this key is required"),
        (HEAD + "workers = 256", "switch.toml:4: job.workers: give a whole number from 1 to 255"),
        (
            JOB + "timeout = 10",
            "switch.toml:5: job.timeout: '10' is not a time; give a number and a unit",
        ),
        (JOB + "timeout = 10ms", "switch.toml:5: not valid TOML, in 'timeout = 10ms'"),
        (JOB + 'timeout = "0ms"', "job.timeout: give from 10 us to 1 h"),
        (JOB + 'policy = "adaptiv"', "job.policy: 'adaptiv' is unknown; did you mean 'adaptive'?"),
        (JOB + "quorum = 4", "job.quorum: give a whole number from 1 to 3"),
        (JOB + 'format = "plain"', "job.group: a plain job sends its results to a group"),
        (JOB + 'group = "10.0.0.1"', "job.group: give a multicast address"),
        (JOB + "scale = 10", "job.scale: only an int32 job scales"),
        (JOB + 'memory = "1kB"', "switch.toml:5: job.memory: a window of"),
        (
            JOB + "[[job]]\nid = 1\nworkers = 3",
            "switch.toml:6: job.id: an earlier job has the id 1",
        ),
        ("[[job]]\nworkers = 3", "switch.address: a switch that aggregates needs an address"),
        ('[switch]\naddress = "10.0.0"', "switch.toml:2: switch.address: '10.0.0' is not an IPv4"),
        ("switch = 1", "switch.toml:1: switch: give a table"),
        ("version = 2\nnovelty = 1", "this Triode reads version 1; upgrade it"),
        (JOB.encode("utf-16"), "save the file as UTF-8"),
    ],
)
def test_a_bad_config_is_explained(load, content, message):
    done = load(content)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_two_workers_with_the_default_quorum_get_a_warning(load):
    job = HEAD + 'workers = 2\npolicy = "adaptive"\n'
    assert "acts as `wait`" in load(job).stderr
    assert load(job + "quorum = 1").stderr == ""


def test_an_empty_config_gets_a_warning(load):
    assert "switch.toml has no settings" in load("").stderr


def test_the_table_shows_ports_and_health(load):
    lines = [line.split() for line in load(JOB).stdout.splitlines()]
    assert ["frames", "in", "0"] in lines
    assert ["2", "healthy", "-", "0", "0", "0", "0"] in lines


WORKER = ["worker", "--root", "127.0.0.1", "--rank", "0"]


@pytest.mark.parametrize(
    "words, message",
    [
        ([], "subcommand is required"),
        (["rnu"], "did you mean 'run'?"),
        (["run"], "has no port; give --interface"),
        (["run", "--confg", "a"], "did you mean '--config'?"),
        (["run", "-i", "veth1"], "give PORT@SOURCE"),
        (["run", "-i", "0@veth1"], "ports count from 1"),
        (["run", "-i", "1@a", "-i", "2@a"], "in use already"),
        (["run", "-i", "1@a", "--program", "brigde"], "did you mean 'bridge'?"),
        (["run", "-i", "1@a", "-c", "/absent.toml"], "cannot read /absent.toml"),
        (["run", "-i", "1@a", "--set", "policy"], "give key=value"),
        (["worker", "--root", "switch", "--rank", "0"], "--root: 'switch' is not an IPv4 address"),
        (["worker", "--root", "127.0.0.1", "--rank", "255"], "--rank"),
        ([*WORKER, "--size", "10"], "--size: a value takes 4 bytes"),
        ([*WORKER, "--size", "900TB"], "more than this machine's memory"),
        ([*WORKER, "--deadline", "5"], "--deadline: '5' is not a time"),
        ([*WORKER, "--deadline", "0s"], "the deadline must be more than zero"),
    ],
)
def test_bad_usage_is_explained(words, message):
    done = triode(*words, "--json")
    assert done.returncode == 2
    assert message in done.stderr
    assert message in json.loads(done.stdout)["error"]


@pytest.mark.parametrize("command", ["demo", "run", "replay", "worker"])
def test_help_shows_an_example(command):
    done = triode(command, "--help")
    assert done.returncode == 0
    assert f"Example:\n  triode {command}" in done.stdout
