"""--shuffle, --explore and --trace."""
import collections
import json
import shlex

import pytest

from captures import MS, PLAIN_JOB, START, frame, replay, write_pcap
from command import BUILD, report_of, run, triode
from trio_ml import contribution

CENSUS = ["--program", BUILD / "examples" / "census.so"]


@pytest.fixture
def burst(tmp_path):
    """Two frames from each of two sources, far enough apart that only some seeds mix them."""
    frames = [(0, frame(1)), (1600, frame(1)), (MS, frame(2)), (MS + 1600, frame(2))]
    return "-i1@" + str(write_pcap(tmp_path / "it's a burst", frames))


@pytest.fixture
def gradients(tmp_path):
    """Three workers send two blocks, all at once. The second block lacks the third worker."""
    frames = [(0, contribution(1, rank, block, [rank + 1] * 100))
              for block in range(2) for rank in range(3 - block)]
    return "-i1@" + str(write_pcap(tmp_path / "gradients", frames))


def test_explore_finds_the_first_seed_with_a_race_and_its_command_repeats_it(burst):
    done = triode("replay", "--json", burst, *CENSUS, "--explore", 1000)
    report = json.loads(done.stdout)
    found = report["explore"]["first_difference"]
    assert (done.returncode, report["counters"]) == (1, {"sources": 2})
    assert found["differences"] == ["counters.sources is 3, not 2"]
    assert report["explore"]["seeds_tried"] == found["seed"] > 1
    assert report_of(run(*shlex.split(found["command"]), "--json"))["counters"] == {"sources": 3}
    for seed in range(1, found["seed"]):
        assert replay(burst, *CENSUS, "--shuffle", seed)["counters"] == {"sources": 2}


def test_a_long_silence_makes_no_race_of_its_own(tmp_path):
    frames = [(0, frame(1)), (100_500 * MS, frame(1)), (100_500 * MS + 50_000, frame(1))]
    report = replay(f"-i1@{write_pcap(tmp_path / 'in', frames)}", "--set=program.limit=1",
                    "--program", BUILD / "examples" / "rate_guard.so", "--explore", 20)
    assert report["dropped"] == {"over_limit": 1}


def test_each_run_starts_with_fresh_statics(burst):
    report = replay(burst, "--program", BUILD / "tests" / "probe.so",
                    "--set=program.counts_loads=true", "--explore", 2)
    assert report["counters"]["load 1"] == 1


def test_the_cure_holds(burst):
    report = replay(burst, *CENSUS, "--set=program.cured=true", "--explore", 1000)
    assert report["explore"] == {"seeds_tried": 1000, "first_difference": None}


def test_explore_compares_the_frames_themselves(tmp_path):
    """Which of two frames is over the limit depends on order; the counts do not."""
    capture = write_pcap(tmp_path / "in", [(0, frame(1, destination)) for destination in [2, 3]])
    done = triode("replay", "--json", f"-i1@{capture}", "--set=program.limit=1", "--explore", 100,
                  "--program", BUILD / "examples" / "rate_guard.so")
    found = json.loads(done.stdout)["explore"]["first_difference"]
    assert found["differences"] == ["other frames leave port 2"]


@pytest.mark.parametrize("timing", ["fast", "chip"])
def test_aggregation_gives_the_same_frames_under_every_seed(gradients, timing):
    report = replay(gradients, *PLAIN_JOB, "--set=job.window=4", "--set=job.memory=1MB",
                    "--timing", timing, "--explore", 1000)
    assert (report["jobs"][0]["blocks"], report["jobs"][0]["aged_blocks"]) == (2, 1)
    assert report["explore"] == {"seeds_tried": 1000, "first_difference": None}


def test_a_seed_gives_the_same_bytes_each_time(tmp_path, gradients):
    def output(seed):
        replay(gradients, *PLAIN_JOB, "--shuffle", seed, "-o", tmp_path / "out")
        return (tmp_path / "out").read_bytes()

    assert output(7) == output(7) != output(8)


def slices_of(events):
    """(parent's name, beginning, end) of each slice. They must nest, each on its own track."""
    stacks = collections.defaultdict(list)
    found = []
    for event in events:
        track = (event["cat"], event["id2"]["local"]) if "id2" in event else event.get("tid")
        stack = stacks[track]
        if event["ph"] in "Bb":
            stack.append(event)
        elif event["ph"] in "Ee":
            begin = stack.pop()
            found.append((stack[-1]["name"] if stack else None, begin, event))
    assert not any(stacks.values())
    return found


def test_a_trace_shows_threads_xtxns_timers_and_blocks_and_changes_nothing(tmp_path, gradients):
    words = [gradients, *PLAIN_JOB, "--set=job.window=4", "--timing=chip"]
    report = replay(*words, "--trace", tmp_path / "trace", "-o", tmp_path / "traced")
    assert report == replay(*words, "-o", tmp_path / "untraced")
    assert (tmp_path / "traced").read_bytes() == (tmp_path / "untraced").read_bytes()

    trace = json.loads((tmp_path / "trace").read_text())
    assert trace["otherData"] == {"version": 1, "start_ns": str(START), "complete": True}
    by_kind = collections.defaultdict(list)
    for parent, begin, end in slices_of(trace["traceEvents"]):
        by_kind[begin["cat"]].append((parent, begin, end))
    assert [end["args"]["outcome"] for _, _, end in by_kind["packet"]] == ["consumed"] * 5
    assert len({begin["tid"] for _, begin, _ in by_kind["packet"]}) == 5
    assert len(by_kind["timer"]) == report["timer_ticks"]
    assert [parent for parent, begin, _ in by_kind["xtxn"]
            if begin["name"] == "take_vector job1.sums"] == ["packet", "sweep job1.slots"]
    assert all(end["ts"] - begin["ts"] >= 0.070 for _, begin, end in by_kind["xtxn"])
    assert [(end["args"]["contributors"], end["args"]["aged"], end["ts"] > 10_000)
            for _, _, end in by_kind["job 1 block"]] == [(3, 0, False), (2, 1, True)]


def test_a_programs_text_stays_text_in_a_trace(tmp_path):
    capture = write_pcap(tmp_path / "in", [(0, frame(1) / b"l")])
    done = triode("replay", f"-i1@{capture}", "--program", BUILD / "tests" / "probe.so",
                  "--trace", tmp_path / "trace", errors="replace")
    assert done.returncode == 0
    events = json.loads((tmp_path / "trace").read_text())["traceEvents"]
    assert [event["name"] for event in events if event.get("cat") == "log"] == ['"},\n\\\ufffd']


def test_a_trace_never_replaces_an_input(tmp_path, burst):
    capture = tmp_path / "it's a burst"
    before = capture.read_bytes()
    assert "both an input and the output" in triode("replay", burst, "--trace", capture).stderr
    assert capture.read_bytes() == before


def test_a_program_that_calls_exit_on_a_fiber_does_not_hang(tmp_path):
    capture = write_pcap(tmp_path / "in", [(0, frame(1) / b"s"), (0, frame(1) / b"q")])
    done = triode("replay", capture, "--program", BUILD / "tests" / "probe.so", "--timing=chip")
    assert done.returncode == 1 and "called exit()" in done.stderr
