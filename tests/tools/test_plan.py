"""`triode plan`, and plans at work in simulation."""

import json
import shutil
import sys
from xml.etree import ElementTree

import pytest
from command import BUILD, ROOT, report_of, run, triode
from scenarios import links_of, rows_of, saved, sets, simulate

THREE_RACKS = (ROOT / "examples" / "scenarios" / "three-racks.toml").read_text()
B_UNDER_A = ["job.root=A", 'job.partials=["B"]']

FAT_TREE = """
iterations = 1
job = [
  { workers = 6, server = "h1", size = "4MB", placement = "random", policy = "wait" },
  { workers = 5, server = "h9", size = "2MB", placement = "random", policy = "wait" },
]

[topology]
kind = "fat-tree"
k = 4
switch_memory = "256KiB"
"""


def plan(folder, text, *words):
    return report_of(triode("plan", "--json", saved(folder, text), *words))


def refusal(*words):
    done = triode(*words)
    assert done.returncode == 2, done.stderr
    return done.stderr


def bytes_of_a_step(folder, text, *assignments):
    """On each link. The first step is taken off, and with it the joining."""
    first, second = (links_of(simulate(folder, text, f"iterations={steps}", *assignments), "bytes")
                     for steps in (1, 2))
    return {link: total - first[link] for link, total in second.items() if total > first[link]}


def test_the_worked_example(tmp_path):
    plans = {each["algorithm"]: each for each in
             plan(tmp_path, THREE_RACKS, "--compare", "--simulate",
                  *sets("planner.switch=A", "job.congestion=none"))["plans"]}
    by_hand = {"server": (8.037, 40), "atp": (4.03625, 25), "switchml": (2.01925, 20),
               "dina": (1.3321875, 15), "exact": (1.3321875, 15)}
    for name, (time, megabytes) in by_hand.items():
        assert plans[name]["predicted_ms"] == pytest.approx(time, abs=1e-6)
        assert plans[name]["simulated_ms"] == pytest.approx(time, abs=0.002)
        assert plans[name]["network_bytes"] == megabytes * 10 ** 6
    assert plans["exact"]["optimal"] and plans["server"]["jobs"][0]["limit"] == "adder of h"
    assert [(role["node"], role["role"], role["slots"], role["window"])
            for role in plans["dina"]["roles"]] == [("A", "root", 32, 16), ("B", "partial", 16, 16)]


@pytest.mark.parametrize("algorithm, trees, copies", [
    *((name, "same", 99) for name in ["dina", "greedy", "atp", "switchml", "server", "nearest"]),
    *(("server", name, 99) for name in ["unicast", "shortest", "inmnt", "first-fit"]),
    ("dina", "kmmt", 3), ("atp", "omsm", 2), ("greedy", "omsm-strict", 2), ("atp", "inmnt", 0)])
def test_switches_take_the_time_and_carry_the_bytes_that_were_predicted(tmp_path, algorithm, trees,
                                                                        copies):
    keys = [f"plan={algorithm}", f"planner.trees={trees}", f"topology.switch_copies={copies}"]
    report = plan(tmp_path, FAT_TREE, "--simulate", *sets(*keys))
    assert report["predicted_ms"] == pytest.approx(report["simulated_ms"], rel=0.1)
    assert bytes_of_a_step(tmp_path, FAT_TREE, *keys) == links_of(report, "bytes")
    for node in {role["node"] for role in report["roles"]}:
        roles = [role for role in report["roles"] if role["node"] == node and role["feeder"]]
        assert sum(role["copies"] for role in roles) <= copies


def test_multicast_trees_lighten_the_load_and_come_unasked_when_copies_are_short(tmp_path):
    loads = [plan(tmp_path, FAT_TREE, "-a", "server", "--trees", trees)["network_bytes"]
             for trees in ["inmnt", "shortest", "unicast"]]
    assert loads[0] <= loads[1] < loads[2]
    short = sets("topology.switch_copies=1")
    assert plan(tmp_path, FAT_TREE, *short)["trees"] == "kmmt"
    short += sets(*B_UNDER_A)
    assert plan(tmp_path, THREE_RACKS, *short)["trees"] == "inmnt"
    assert "short of copies" in refusal("plan", tmp_path / "scenario.toml", *short, "--trees=same")


def test_omsm_gives_the_copies_of_a_job_that_has_left_to_the_next(tmp_path):
    text = THREE_RACKS + '[[job]]\nworkers = ["w2", "w3"]\nserver = "h"\nsize = "1MB"\n'

    def copiers(start):
        report = plan(tmp_path, text, "-a", "server", "--trees=omsm",
                      *sets("topology.switch_copies=2", f"job.2.start={start}"))
        return {role["node"] for role in report["roles"] if role["job"] == 2 and role["feeder"]}

    assert copiers("0s") == set() and copiers("1h") == {"B"}


def test_a_straggler_is_left_out_though_its_partial_sees_no_results(tmp_path):
    text = THREE_RACKS + ('compute = "100ms"\npolicy = "adaptive"\n'
                          'stragglers = { pattern = "crash", at = "250ms" }\n')
    job, = simulate(tmp_path, text, "planner.trees=unicast", *B_UNDER_A)["jobs"]
    assert job["verified"] and (job["partials"], job["copiers"]) == (["B"], [])
    assert job["each_iteration_ms"][-1] == pytest.approx(job["each_iteration_ms"][0], rel=0.01)


def test_a_tensor_that_fits_in_its_window_is_not_paced_by_the_round_trip(tmp_path):
    report = plan(tmp_path, '[topology]\nhosts = 2\ndelay = "1ms"\n[[job]]\nworkers = 2\n'
                  'size = "1MB"\nwindow = 256\n', "--simulate")
    assert report["simulated_ms"] < 2.2 and report["jobs"][0]["limit"].startswith("link")
    assert report["predicted_ms"] == pytest.approx(report["simulated_ms"], rel=0.01)


def test_dina_is_the_default_on_more_than_one_switch(tmp_path):
    report = simulate(tmp_path, THREE_RACKS)
    job, = report["jobs"]
    assert (report["plan"], job["root"], job["window"], job["gap_ns"]) == ("dina", "A", 16, 1000)
    assert simulate(tmp_path, THREE_RACKS, "job.congestion=none")["jobs"][0]["gap_ns"] == 1313
    assert simulate(tmp_path, "[[job]]\nworkers = 3\nsize = 4")["plan"] == "racks"


def test_a_saved_plan_runs_as_its_algorithm_does_and_a_sweep_varies_both(tmp_path):
    path = tmp_path / "atp.json"
    plan(tmp_path, THREE_RACKS, "-a", "atp", "-o", path)
    from_file = report_of(triode("sim", "--json", tmp_path / "scenario.toml", "--plan", path))
    assert {**from_file, "plan": "atp"} == simulate(tmp_path, THREE_RACKS, "plan=atp")

    report_of(triode("sweep", "--json", tmp_path / "scenario.toml", "-o", tmp_path / "out",
                     f"--vary=plan=dina,server,{path}", *sets("iterations=1")))
    rows = rows_of(tmp_path / "out" / "runs.csv")
    assert [round(int(row["network_bytes"]) / 1e6) for row in rows] == [15, 40, 25]
    path.unlink()
    again = report_of(triode("sim", "--json", tmp_path / "out" / rows[2]["scenario"]))
    assert again["plan"] == "file"


@pytest.mark.parametrize("key, cause", [
    ("topology.k=6", "another topology, with 16 hosts, 20 switches and 48 links, not 54"),
    ("topology.rate=10Gbps", "another topology, whose link from 'edge1' to 'h1' has 100"),
    ("topology.switch_memory=8KiB", "overbooks the memory of"),
    ("seed=2", "made for a job 1 with rank 0 on"),
    ("job.block=512", "blocks of 1024 values, not 512"),
    ("job.1.root=core4", "another `root` or other `partials`"),
    ("job.2.id=7", "the scenario has no job 2")])
def test_a_plan_for_something_else_is_refused(tmp_path, key, cause):
    plan(tmp_path, FAT_TREE, "-a", "greedy", "-o", tmp_path / "plan.json")
    assert cause in refusal("sim", tmp_path / "scenario.toml", "--plan", tmp_path / "plan.json",
                            *sets(key))


@pytest.mark.parametrize("change, cause", [
    (lambda plan, job: plan.update(version=2), "upgrade"),
    (lambda plan, job: job.update(windw=3), "did you mean 'window'"),
    (lambda plan, job: job.update(window=64), "needs 142336 bytes of memory at 'A'"),
    (lambda plan, job: job.update(root="C"), "neither a switch that aggregates"),
    (lambda plan, job: job["partials"][0].update(parent="B"), "do not make a tree"),
    (lambda plan, job: job.update(copiers=[]), "do not make a tree")])
def test_a_plan_that_was_edited_badly_is_refused_by_line(tmp_path, change, cause):
    path = tmp_path / "plan.json"
    plan(tmp_path, THREE_RACKS, "-o", path)
    content = json.loads(path.read_text())
    change(content, content["jobs"][0])
    path.write_text(json.dumps(content, indent=1))
    message = refusal("sim", tmp_path / "scenario.toml", "--plan", path)
    assert cause in message and f"{path}:" in message


def test_a_job_that_fits_nowhere_is_refused_and_the_older_plan_stays(tmp_path):
    (tmp_path / "plan.json").write_text("older")
    scenario = saved(tmp_path, THREE_RACKS.replace('server = "h"', "window = 17"))
    message = refusal("plan", scenario, "-o", tmp_path / "plan.json")
    assert "for lack of memory" in message and "needs 37808 bytes" in message
    assert (tmp_path / "plan.json").read_text() == "older"
    assert "for lack of memory" in refusal("plan", scenario, "--compare")


def two_switches(memories, windows):
    """A block of a root's window takes 800 bytes."""
    nodes = [f'{{ name = "leaf{n}", memory = {800 * each} }}' for n, each in enumerate(memories, 1)]
    jobs = [f'{{ workers = ["h1", "h2", "h3"], size = "1MB", block = 100, window = {window} }}'
            for window in windows]
    return (f'node = [{", ".join(nodes)}]\njob = [{", ".join(jobs)}]\n[topology]\n'
            'kind = "leaf-spine"\nleaves = 2\nspines = 1\nhosts_per_leaf = 2\nswitch_memory = 1\n')


@pytest.mark.parametrize("algorithm", ["dina", "exact", "greedy", "atp"])
def test_jobs_that_fit_in_only_one_way_are_not_refused(tmp_path, algorithm):
    report = plan(tmp_path, two_switches([6, 6], [3, 3, 2, 2, 2]),
                  "-a", algorithm)
    roots = [job["root"] for job in report["jobs"]]
    assert roots[0] == roots[1] != roots[2] == roots[3] == roots[4]
    report = plan(tmp_path, two_switches([7, 9], [5, 4, 4, 3]), "-a", algorithm)
    assert sorted(job["window"] for job in report["jobs"] if job["root"] == "leaf1") == [3, 4]


def test_a_job_that_gives_its_root_leaves_its_partials_to_the_planner(tmp_path):
    roles = plan(tmp_path, THREE_RACKS, *sets("job.root=X"))["roles"]
    assert {role["node"]: role["role"] for role in roles} == {
        "A": "partial", "B": "partial", "X": "root"}
    report = plan(tmp_path, two_switches([4, 4], [4, 4]), *sets("job.1.root=leaf2"))
    assert [(role["node"], role["job"]) for role in report["roles"]] == [("leaf1", 2), ("leaf2", 1)]


def test_other_trees_for_results_void_the_proof_and_let_no_baseline_win(tmp_path):
    report = plan(tmp_path, THREE_RACKS, "--compare", *sets("topology.switch_copies=0"))
    plans = {each["algorithm"]: each for each in report["plans"]}
    assert not plans["exact"]["optimal"]
    assert plans["dina"]["predicted_ms"] == min(each["predicted_ms"] for each in plans.values())


def test_a_solver_that_stops_says_so_and_gives_its_gap(tmp_path):
    text = FAT_TREE.replace('"fat-tree"\nk = 4', '"leaf-spine"\nleaves = 3\nspines = 2\n'
                            "hosts_per_leaf = 5").replace("256KiB", "64KiB")
    report = plan(tmp_path, text, "-a", "exact", *sets("planner.nodes=1"))
    assert report["stopped"] and not report["optimal"] and report["gap"] > 0
    assert report["gap"] == pytest.approx(1 - report["lower_bound_ms"] / report["streaming_ms"],
                                          abs=1e-4)
    assert any("stopped at its limit" in warning for warning in report["warnings"])


def test_a_switch_refuses_a_job_beyond_its_memory(tmp_path):
    job = "[[job]]\nid = {}\nworkers = 2\nblock = 100\nwindow = 4\nmemory = 3200\n"
    config = saved(tmp_path, '[switch]\naddress = "10.0.0.254"\n' + job.format(1) + job.format(2))
    replay = ["replay", "--linger=1ms", "-c", config]
    assert triode(*replay, *sets("switch.memory=6400")).returncode == 0
    assert "leave 3199 of its 6399 bytes" in refusal(*replay, *sets("switch.memory=6399"))
    assert "needs 3200 bytes" in refusal(*replay, *sets("job.memory=3199"))


def test_steps_between_plans(tmp_path):
    plan(tmp_path, FAT_TREE, "-a", "server", "-o", tmp_path / "old.json")
    earlier = ["--from", tmp_path / "old.json"]
    assert plan(tmp_path, FAT_TREE, "-a", "server", *earlier)["steps"] == []
    report = plan(tmp_path, FAT_TREE, "-a", "greedy", *earlier, *sets("job.2.id=3"))
    assert report["removed"] == [2]
    assert sorted(job for step in report["steps"] for job in step["moved"]) == [1, 3]


def test_the_drawing_shows_the_roles_and_both_trees(tmp_path):
    plan(tmp_path, THREE_RACKS, "--trees=unicast", *sets(*B_UNDER_A),
         "--draw", tmp_path / "plan.dot")
    lines = (tmp_path / "plan.dot").read_text().splitlines()
    assert any('"w2" -> "B"' in line and "penwidth" in line for line in lines)
    assert any('"A" -> "w2"' in line and "dashed" in line for line in lines)
    assert "ends in .svg" in refusal("plan", tmp_path / "scenario.toml", "--draw", tmp_path / "x")
    if not shutil.which("dot"):
        pytest.skip("needs Graphviz")
    plan(tmp_path, THREE_RACKS, "--draw", tmp_path / "plan.svg")
    texts = set(ElementTree.parse(tmp_path / "plan.svg").getroot().itertext())
    assert {"root, window 16", "partial"} <= texts


def test_the_benchmarks_keep_their_promises():
    table = run(sys.executable, ROOT / "benchmarks" / "planning.py", "--triode",
                BUILD / "triode", "small", "--cases=8").stdout
    rows = {cells[1]: cells[2:-1] for line in table.splitlines()
            if len(cells := [cell.strip() for cell in line.split("|")]) > 2}
    assert float(rows["`dina`"][1]) <= 1.03 and float(rows["`dina`"][2]) <= 1.2
    assert {rows[f"`{name}`"][3] for name in ["greedy", "atp", "server", "nearest"]} == {"0"}
    assert int(rows["slowest job"][1]) >= 0.9 * int(rows["slowest job"][0])

    row = run(BUILD / "multicast_admission", "2").stdout.splitlines()[2].split("|")
    kmmt, omsm, first_fit = (float(cell.split()[0]) for cell in row[4:7])
    assert kmmt >= 0.95 and omsm >= 0.85 and first_fit < omsm
