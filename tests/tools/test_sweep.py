import json
import os
import shutil
import signal
import statistics
import struct

import pytest
from command import BUILD, TRIODE, eventually, report_of, run, triode
from scenarios import SLOW_WORKER, rows_of, saved, sets
from testbed import Process

AXES = ["--vary", "job.policy=wait,adaptive", "--vary", "job.stragglers.probability=0,0.3"]
TABLES = ["runs.csv", "summary.csv", "sweep.json"]
T_OF_FIVE_SEEDS = 2.776  # from a table of Student's t


def words(folder, *more, output="out"):
    scenario = folder / "scenario.toml"
    if not scenario.exists():
        saved(folder, SLOW_WORKER)
    return ["sweep", "--json", scenario, "-o", folder / output, *more]


def sweep(folder, *more, output="out", **options):
    return report_of(triode(*words(folder, *more, output=output), **options))


def tables(folder):
    return [(folder / name).read_text() for name in TABLES]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    sweep(folder, *AXES, "--seeds=5")
    return folder / "out"


def test_the_summary_has_each_points_mean_and_interval(whole):
    runs, summary = rows_of(whole / "runs.csv"), rows_of(whole / "summary.csv")
    assert (len(runs), len(summary)) == (20, 4)
    for index, point in enumerate(summary):
        own = runs[5 * index:5 * index + 5]
        assert [run["seed"] for run in own] == list("12345")
        assert (point["status"], point["seeds"], point["steps"]) == ("ok", "5", "50")
        for column in ["iteration_ms", "contribution"]:
            samples = [float(run[column]) for run in own]
            margin = T_OF_FIVE_SEEDS * statistics.stdev(samples) / 5 ** 0.5
            mean, low, high = (float(point[column + end]) for end in ["", "_low", "_high"])
            assert mean == pytest.approx(statistics.mean(samples))
            most = 1 if column == "contribution" else mean + margin
            assert (low, high) == pytest.approx((mean - margin, min(mean + margin, most)), rel=1e-4)


def test_each_run_can_be_made_again_from_its_own_scenario(whole):
    row = rows_of(whole / "runs.csv")[-1]
    again = report_of(triode("sim", "--json", whole / row["scenario"]))
    assert again == json.loads((whole / row["report"]).read_text())
    assert (again["seed"], again["jobs"][0]["policy"]) == (5, "adaptive")
    assert "triode " + row["triode"] == triode("--version").stdout.strip()


def test_a_wider_sweep_keeps_the_runs_it_shares_and_a_changed_scenario_none(tmp_path, whole):
    sweep(tmp_path, *AXES, "--seeds=2")
    wider = sweep(tmp_path, *AXES, "--seeds=5")
    assert (wider["kept"], wider["made"]) == (8, 12) and tables(tmp_path / "out") == tables(whole)
    assert sweep(tmp_path, *AXES, "--set=job.compute=90ms")["kept"] == 0


def test_an_interrupted_sweep_resumes(tmp_path):
    long = [*AXES, "--seeds=3", "--set=job.size=4MB"]
    with Process(["nohup", TRIODE, *words(tmp_path, *long, "-j1")]) as first:
        eventually(lambda: list(tmp_path.glob("out/runs/*.json")))
        first.send_signal(signal.SIGHUP)
        first.send_signal(signal.SIGINT)
        first.finish(130)
    assert "goes on from there" in first.log and not (tmp_path / "out" / "summary.csv").exists()
    resumed = sweep(tmp_path, *long)
    assert resumed["kept"] > 0 and resumed["kept"] + resumed["made"] == 12
    sweep(tmp_path, *long, output="straight")
    assert tables(tmp_path / "out") == tables(tmp_path / "straight")


def test_a_damaged_run_is_made_again(tmp_path):
    sweep(tmp_path, "--seeds=2")
    next(tmp_path.glob("out/runs/*.json")).write_text('{"version": 1, "jo')
    assert sweep(tmp_path, "--seeds=2")["made"] == 1


@pytest.mark.parametrize("first", [0, 1])
def test_shards_in_folders_of_their_own_merge_by_copying(tmp_path, whole, first):
    for index in range(first, first + 3):
        shard = sweep(tmp_path, *AXES, "--seeds=5", f"--shard={index}/3", output=f"part{index}")
        assert shard["made"] in (6, 7) and shard["points"][0]["status"] == "incomplete"
        shutil.copytree(tmp_path / f"part{index}", tmp_path / "out", dirs_exist_ok=True)
    assert sweep(tmp_path, *AXES, "--seeds=5")["made"] == 0
    assert tables(tmp_path / "out") == tables(whole)


def test_ranks_of_open_mpi_share_the_runs(tmp_path, whole):
    done = run("mpirun", "--allow-run-as-root", "--oversubscribe", "--host", "localhost:3", "-n", 3,
               "--mca", "oob_tcp_if_include", "lo", "--mca", "plm_rsh_agent", "false",
               TRIODE, *words(tmp_path, *AXES, "--seeds=5"))
    assert done.returncode == 0, done.stderr
    assert all(f"shard {rank}/3" in done.stderr for rank in range(3))
    assert "there already" not in done.stderr and tables(tmp_path / "out") == tables(whole)


@pytest.mark.parametrize("variables, made", [
    ("SLURM_JOB_ID=9 SLURM_PROCID=1 SLURM_NTASKS=4 SLURM_STEP_NUM_TASKS=4", 2),
    ("SLURM_JOB_ID=9 SLURM_PROCID=0 SLURM_NTASKS=4", 8),  # a batch script, which runs once
    ("SLURM_ARRAY_TASK_ID=2 SLURM_ARRAY_TASK_MIN=1 SLURM_ARRAY_TASK_COUNT=2", 4)])
def test_slurms_variables_choose_the_shard(tmp_path, variables, made):
    environment = {**os.environ, **dict(each.split("=") for each in variables.split())}
    assert sweep(tmp_path, "--seeds=8", env=environment)["made"] == made


@pytest.mark.parametrize("ids, step, is_even", [([0, 2, 5], 1, False), ([1, 2, 4], 1, False),
                                                ([3, 5, 7], 2, True)])
def test_a_slurm_array_makes_every_run_or_none(tmp_path, ids, step, is_even):
    array = {"COUNT": len(ids), "MIN": ids[0], "MAX": ids[-1], "STEP": step}
    codes = [triode(*words(tmp_path, "--seeds=6"), env={**os.environ, **{
        f"SLURM_ARRAY_TASK_{name}": str(value) for name, value in {**array, "ID": task}.items()}}
    ).returncode for task in ids]
    made = len(list(tmp_path.glob("out/runs/*.json")))
    assert (codes, made) == (([0] * 3, 6) if is_even else ([2] * 3, 0))


def test_points_that_cannot_run_stay_as_rows_that_say_why(tmp_path):
    shutil.copy(BUILD / "tests" / "probe_policy.so", tmp_path)
    done = triode(*words(
        tmp_path, "--vary=job.policy=wait,adaptive,./probe_policy.so,=cmd|calc",
        *sets("job.stragglers.pattern=crash", "job.stragglers.at=0s", "job.options.does=crash")),
        cwd=tmp_path)
    assert done.returncode == 1 and "runs failed in 3 of the 4 rows" in done.stderr
    stuck, fine, crashed, refused = rows_of(tmp_path / "out" / "summary.csv")
    assert [row["status"] for row in (stuck, fine, crashed, refused)] == [
        "failed", "ok", "failed", "failed"]
    assert "can never end" in stuck["error"] and stuck["iteration_ms"] == ""
    assert "crashed with SIGABRT" in crashed["error"]
    assert "is unknown" in refused["error"] and refused["job.policy"] == "'=cmd|calc"
    # With one seed there is no interval, and three of the four points have no value.
    drawn = report_of(triode("plot", "--json", tmp_path / "out", "-o", tmp_path / "a.svg"))
    assert "3 of 4 points" in drawn["warnings"][0]
    assert (tmp_path / "a.svg").read_text().count("<!-- 0/1 -->") == 2 * 3


def test_a_plot_shows_speed_ups_and_the_distribution_at_a_papers_width(tmp_path):
    sweep(tmp_path, "--vary=job.policy=wait,adaptive", "--vary=job.workers=3,4", "--seeds=2")

    def drawn(*flags):
        report_of(triode("plot", "--json", tmp_path / "out", "-o", tmp_path / "a.svg", *flags))
        return (tmp_path / "a.svg").read_text()

    speed_up = drawn("--baseline=wait")
    assert "speed-up in time per full" in speed_up and 'width="239.76pt"' in speed_up
    distribution = drawn("--cdf")
    assert "wait, 100% kept" in distribution and 'width="504pt"' in distribution
    refused = triode("plot", tmp_path / "out", "--baseline=ring")
    assert refused.returncode == 2 and "wait, adaptive" in refused.stderr


def test_a_policys_options_vary_and_a_rebuilt_policy_runs_again(tmp_path):
    shutil.copy(BUILD / "examples" / "fastest_k.so", tmp_path / "mine.so")
    flags = ["--set=job.policy=./mine.so", "--vary=job.options.k=3,4"]
    points = sweep(tmp_path, *flags, cwd=tmp_path)["points"]
    assert [point["contribution"] for point in points] == [0.75, 1]
    with open(tmp_path / "mine.so", "ab") as library:
        library.write(b"\0")
    assert sweep(tmp_path, *flags, cwd=tmp_path)["kept"] == 0


@pytest.mark.parametrize("flags, problem", [
    (["--vary=job.polcy=wait,timer"], "did you mean 'policy'?"),
    (["--vary=job.policy"], "KEY=A,B"),
    (["--vary=job.policy=wait,,timer"], "empty value"),
    (["--vary=job.policy=wait", "--vary=job.policy=timer"], "varied twice"),
    (["--seeds=999999"], "at most 100000 runs"),
    (["--shard=4/3"], "from 0 to 3")])
def test_a_bad_sweep_writes_nothing(tmp_path, flags, problem):
    done = triode(*words(tmp_path, *flags))
    assert done.returncode == 2 and problem in done.stderr and not (tmp_path / "out").exists()


def test_a_sweep_leaves_anothers_summary_alone(tmp_path):
    (tmp_path / "runs").mkdir()
    (tmp_path / "summary.csv").write_text("mine")
    assert triode(*words(tmp_path, output=".")).returncode == 2
    assert (tmp_path / "summary.csv").read_text() == "mine"


def test_plot_draws_labelled_figures(tmp_path, whole):
    files = report_of(triode("plot", "--json", whole, "-o", tmp_path / "a.svg"))["files"]
    figure, timeline = (open(name, encoding="utf-8").read() for name in files)
    for label in ["step time (ms)", "kept (%)", "probability of a pause", "adaptive",
                  "50 steps a point", "bars are 95%", "over 5 seeds"]:
        assert label in figure
    assert all(label in timeline for label in ["rank", "paused", "wait: 10 steps"])


def test_plot_takes_axes_and_formats(tmp_path, whole):
    flags = ["--x=job.policy", "--by=probability", "--y=iteration_p99_ms"]
    for name in ["b.png", "b.pdf", "b.svg"]:
        assert triode("plot", whole, *flags, "-o", tmp_path / name).returncode == 0
    assert struct.unpack(">4s12xII", (tmp_path / "b.png").read_bytes()[:24]) == (b"\x89PNG", 666,
                                                                                 700)
    assert (tmp_path / "b-timeline.pdf").read_bytes().startswith(b"%PDF")
    figure = (tmp_path / "b.svg").read_text()
    assert "99th percentile" in figure and "p = 0.3" in figure and "kept (%)" in figure


def test_plot_takes_a_measure_that_a_line_lacks(tmp_path, whole):
    assert triode("plot", whole, "--y=detection_ms", "-o", tmp_path / "c.png").returncode == 0


def test_plot_draws_the_timeline_of_one_report(tmp_path, whole):
    shutil.copy(whole / rows_of(whole / "runs.csv")[-1]["report"], tmp_path / "run.json")
    assert triode("plot", tmp_path / "run.json").returncode == 0 and (tmp_path / "run.png").exists()


@pytest.mark.parametrize("flags, problem", [
    (["--x=job.timeout"], "the sweep varies job.policy"), (["--y=speed"], "use one of"),
    (["-o", "figure.gif"], ".png"), (["-o", "/absent/figure.png"], "cannot write")])
def test_a_bad_plot_is_refused(whole, flags, problem):
    done = triode("plot", whole, *flags)
    assert done.returncode == 2 and problem in done.stderr


def test_plot_says_what_it_needs(tmp_path, whole):
    assert "no sweep.json" in triode("plot", tmp_path).stderr
    done = triode("plot", whole, env={**os.environ, "TRIODE_PYTHON": "false"})
    assert done.returncode == 1 and "install python3-matplotlib" in done.stderr
