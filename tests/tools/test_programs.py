"""Building and loading a user's program."""
import re
import shutil
import signal

import pytest

from captures import frame, replay, write_pcap
from command import BUILD, ROOT, report_of, run, triode

PROBE = BUILD / "tests" / "probe.so"
RATE_GUARD = ROOT / "examples" / "rate_guard.cpp"


@pytest.fixture
def wishes(tmp_path):
    """A capture with a frame for each letter, which tells the probe what to do."""
    return lambda letters: "-i1@" + str(write_pcap(
        tmp_path / "in.pcap", [(i, frame(1) / bytes([wish])) for i, wish in enumerate(letters)]))


def refusal(*words):
    done = triode(*words)
    assert done.returncode == 2, done.stderr
    return done.stderr


def test_one_command_builds_a_program_whatever_its_name(tmp_path, wishes):
    shutil.copy(RATE_GUARD, tmp_path / "@my $(file).cpp")
    built = report_of(triode("build", "--json", "@my $(file).cpp", cwd=tmp_path))
    assert built["library"] == "@my $(file).so"
    report = replay(wishes(b"..."), "--program", tmp_path / built["library"],
                    "--set", "program.limit=2")
    assert (report["program"], report["dropped"]) == ("rate-guard", {"over_limit": 1})


def test_the_manuals_cmake_file_builds_one_too(tmp_path, wishes):
    manual = (ROOT / "docs" / "firmware/programs.md").read_text()
    (tmp_path / "CMakeLists.txt").write_text(re.search("```cmake\n(.*?)```", manual, re.S)[1])
    shutil.copy(RATE_GUARD, tmp_path / "mine.cpp")
    for words in [["-GNinja", "-B", "out", f"-DTriode_DIR={BUILD}"], ["--build", "out"]]:
        done = run("cmake", *words, cwd=tmp_path)
        assert (done.returncode, done.stderr) == (0, ""), done.stdout
    assert replay(wishes(b"."), "--program", tmp_path / "out" / "mine.so")["forwarded"] == 1


@pytest.mark.parametrize("source, message", [("not C++", "did not build"),
                                             ("int answer = 42;", "TRIODE_PROGRAM")])
def test_a_failed_build_leaves_the_older_library(tmp_path, source, message):
    (tmp_path / "mine.cpp").write_text(source)
    (tmp_path / "mine.so").write_text("older")
    assert message in refusal("build", tmp_path / "mine.cpp", "-o", tmp_path / "mine.so")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "mine.cpp": source, "mine.so": "older"}


@pytest.mark.parametrize("damage, message", [
    (lambda data: re.sub(rb"(a program for Triode )\d", rb"\g<1>9", data),
     "built for Triode 9.*, and this is Triode .*; build it again"),
    (lambda data: data[:5000], "cut short"),
    (lambda data: data[:18] + b"\x15" + data[19:], "another kind of processor"),
    (lambda data: RATE_GUARD.read_bytes(), "no shared library; `triode build"),
    (lambda data: (BUILD / "tests" / "libold_kernel.so").read_bytes(), "holds no program"),
])
def test_a_library_that_cannot_run_here_is_refused(tmp_path, wishes, damage, message):
    (tmp_path / "bad.so").write_bytes(damage(PROBE.read_bytes()))
    error = refusal("replay", wishes(b"."), "--program", tmp_path / "bad.so")
    assert re.search(f"bad.so: .*{message}", error)


def test_version_1_of_the_keys_for_programs_opens_whole(tmp_path, wishes):
    shutil.copy(PROBE, tmp_path)
    config = shutil.copy(ROOT / "tests" / "formats" / "switch-v1-program.toml", tmp_path)
    report = replay("-c", config, wishes(b"b"), "--timing", "chip")
    assert report["counters"] == {"mine": 1, "small": 0, "time": 1_500_000, "size": 2048,
                                  "tenths": 25, "ports": 33, "10.0.0.1": 1, "10.0.0.2": 1}
    chip = report["chip"]
    units = ["threads", "processing_engines", "rmw_engines", "packet_buffer_banks"]
    assert [chip[unit]["count"] for unit in units] == [12, 4, 5, 6]
    # The whole budget of 100 XTXNs, each of 3 + 1 cycles of 1.25 ns, and 45 ns.
    assert (chip["xtxns"], chip["latency_us"]["max"]) == (100, 5.0)


@pytest.mark.parametrize("option, message", [
    ("smal = 1", "toml:2: program.smal: unknown key; did you mean 'small'?"),
    ("small = 128", "toml:2: program.small: give a whole number from -128 to 127"),
    ("time = 5", "toml:2: program.time: '5' is not a time"),
    ("ports = [0]", "toml:2: program.ports: give a whole number from 1"),
    ("[[program.peer]]", "toml:2: program.peer.address: the program needs this option"),
    ("peer = {address = '10.0.0.1', port = 1}", "toml:2: program.peer.port: unknown key"),
    ("cells = 0", "probe.so cannot start: the program threw 'table 'cells' has no slots'"),
    ("throws = true", "probe.so cannot start: the program threw 'as asked'"),
    ("[chip]\nclock = 1200", "toml:3: chip.clock: '1200' is not a frequency"),
    ("[chip]\nthreads_per_engine = 1000", "toml:3: chip.threads_per_engine: that makes 80000"),
])
def test_a_bad_option_is_named(tmp_path, wishes, option, message):
    (tmp_path / "switch.toml").write_text(f"[program]\n{option}\n")
    assert message in refusal("replay", "-c", tmp_path / "switch.toml", wishes(b"."),
                              "--program", PROBE)


@pytest.mark.parametrize("timing", ["fast", "chip"])
def test_faults_drop_their_packets_by_name_and_are_logged_once(wishes, timing):
    done = triode("replay", "--json", wishes(b"x.xb.m."), "--program", PROBE, "--timing", timing)
    report = report_of(done)
    assert report["dropped"] == {"program_exception": 2, "xtxn_budget": 1, "local_memory": 1}
    assert report["forwarded"] == 3
    assert done.stderr.count("the program threw 'as asked'") == 1


def test_a_crash_says_where_to_look_and_leaves_the_older_output(tmp_path, wishes):
    (tmp_path / "out").write_text("older")
    done = triode("replay", wishes(b".c"), "--program", PROBE, "-o", tmp_path / "out", cwd=tmp_path)
    assert done.returncode == -signal.SIGSEGV
    assert "crashed while it had your program loaded" in done.stderr
    assert (tmp_path / "out").read_text() == "older"
