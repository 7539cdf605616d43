"""What a user gets who chooses nothing, and what stored files keep of it."""
import json
import shutil
import tomllib

import pytest
from captures import MS, departures, dissected, frame, replay, write_pcap
from command import BUILD, ROOT, report_of, triode
from scenarios import NO_POLICY, job_of, saved, sets, simulate
from trio_ml import contribution

FORMATS = ROOT / "tests" / "formats"
PAUSING = NO_POLICY + '[job.stragglers]\npattern = "periodic"\nrank = 1\npause = "300ms"\n'


def sums(path):
    return {int(value) for sender, value in dissected(path, "src_id", "int") if sender == "255"}


def test_with_no_policy_every_sum_is_complete_and_the_straggler_is_named(tmp_path):
    job = job_of(tmp_path, PAUSING)
    assert (job["policy"], job["contribution"], job["stragglers"]) == ("wait", 1, [1])


def test_a_quorum_under_wait_is_said_to_be_idle(tmp_path):
    assert simulate(tmp_path, PAUSING)["warnings"] == []
    assert "`quorum` does nothing" in simulate(tmp_path, PAUSING, "job.quorum=2")["warnings"][0]


@pytest.mark.parametrize("pause", ["30ms", "300ms"])
def test_a_slow_ranks_rack_mates_are_not_named(tmp_path, pause):
    job = job_of(tmp_path, PAUSING, "topology.kind=leaf-spine", "topology.leaves=3",
                 "topology.spines=1", "topology.hosts_per_leaf=3", "job.workers=9", "job.size=4MB",
                 "job.root=spine1", "job.partials=[leaf1,leaf2,leaf3]", "job.stragglers.rank=7",
                 f"job.stragglers.pause={pause}")
    assert job["stragglers"] == [7]
    assert [rank["rank"] for rank in job["ranks"] if rank["straggled_calls"]] == [7]


def test_a_recording_states_the_defaults_that_it_used(tmp_path):
    late = write_pcap(tmp_path / "in", [(rank // 2 * 30 * MS, contribution(1, rank, 0, [10**rank]))
                                        for rank in range(3)])
    replay(late, "--capture", tmp_path / "run", *sets(
        "switch.address=10.0.0.254", "job.workers=3", "job.format=plain", "job.group=239.0.0.1"))
    assert sums(tmp_path / "run") == {111}
    stored = (tmp_path / "run").read_bytes()
    assert b'"job.1.policy=wait"' in stored and b'"chip.xtxn_budget=' in stored


# In each, the third of 1, 10 and 100 comes 30 ms late, and no policy was given.
@pytest.mark.parametrize("name, total", [("recording-v1-no-policy", 11), ("recording-v2", 111),
                                         ("recording-v3", 111)])
def test_a_stored_recording_replays_under_the_default_of_its_day(tmp_path, name, total):
    replay(FORMATS / f"{name}.pcapng.gz", "-o", tmp_path / "out")
    assert sums(tmp_path / "out") == {total}


def test_a_stored_run_with_no_policy_repeats_its_report(tmp_path):
    shutil.unpack_archive(FORMATS / "results-v1-no-policy.tar.gz", tmp_path)
    run, = tmp_path.glob("results/runs/*.toml")
    stored, = json.loads(run.with_suffix(".json").read_text())["jobs"]
    again, = report_of(triode("sim", "--json", run))["jobs"]
    assert again["policy"] == "adaptive" and again["contribution"] == stored["contribution"] < 1
    assert again["each_iteration_ms"] == stored["each_iteration_ms"]


def test_runs_and_plans_state_their_defaults(tmp_path):
    scenario = saved(tmp_path, PAUSING)
    report_of(triode("sweep", "--json", scenario, "-o", tmp_path / "out"))
    report_of(triode("plan", "--json", scenario, "-o", tmp_path / "plan.json"))
    run, = tmp_path.glob("out/runs/*.toml")
    for job, in [tomllib.loads(run.read_text())["job"],
                 json.loads((tmp_path / "plan.json").read_text())["scenario"]["job"]]:
        assert (job["policy"], job["timeout"], job["block"]) == ("wait", "10000000ns", 1024)


@pytest.mark.parametrize("words", [
    "plan scenario.toml -o steps.csv", "plan scenario.toml -o link.json",
    "plan scenario.toml --from plan.json -o plan.json",
    "lab run scenario.toml --capture steps.csv", "lab up scenario.toml --capture steps.csv",
    "lab run scenario.toml --plan plan.json --capture plan.json"])
def test_no_output_replaces_an_input(tmp_path, words):
    saved(tmp_path, NO_POLICY + '[job.stragglers]\npattern = "trace"\npath = "steps.csv"\n')
    saved(tmp_path, "step,rank,compute_ms\n" + "".join(f"0,{rank},10\n" for rank in range(4)),
          "steps.csv")
    (tmp_path / "link.json").symlink_to("steps.csv")
    report_of(triode("plan", "--json", "scenario.toml", "-o", "plan.json", cwd=tmp_path))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = triode(*words.split(), cwd=tmp_path)
    assert done.returncode == 2 and "both an input and the output" in done.stderr
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


@pytest.mark.parametrize("settings, port", [
    (["route.port=3", "route.to=02:00:00:00:00:09"], 3), (["bridge.blocked_ports=3"], 2)])
def test_a_programs_own_bridge_takes_the_configs_settings(tmp_path, settings, port):
    packet = frame(1)
    packet.dst = "02:00:00:00:00:09"
    empty = write_pcap(tmp_path / "empty", [])
    replay(f"-i1@{write_pcap(tmp_path / 'in', [(0, packet)])}", f"-i2@{empty}", f"-i3@{empty}",
           "--program", BUILD / "examples" / "heavy_hitters.so", *sets(*settings),
           "-o", tmp_path / "out")
    assert [each[0] for each in departures(tmp_path / "out")] == [port]
