"""triode.sim() and triode.sweep()."""

import json
from statistics import mean

import command
import pytest
import triode
from scenarios import saved

SCENARIO = 'iterations = 3\n[[job]]\nworkers = 3\nsize = "100kB"\ncompute = "1ms"\n'


def test_sim_returns_the_commands_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = saved(tmp_path, SCENARIO, "-odd name.toml")
    assert triode.sim(path.name, set={"job.window": 2, "job.partials": []}, seed=4) == (
        command.report_of(command.triode("sim", "--json", path, "--set=job.window=2", "--seed=4")))


def test_sweep_returns_plain_rows_with_the_callers_own_values(tmp_path):
    options = {"vary": {"job.window": range(1, 3), "topology.loss": [0, 0.01]}, "seeds": 2,
               "output": tmp_path / "out"}
    points = triode.sweep(saved(tmp_path, SCENARIO), **options)
    runs = triode.sweep(tmp_path / "scenario.toml", per="run", **options)
    assert json.loads(json.dumps([points, runs])) == [points, runs]
    assert [(row["job.window"], row["topology.loss"]) for row in points] == [
        (1, 0), (1, 0.01), (2, 0), (2, 0.01)]
    assert [row["seed"] for row in runs] == [1, 2] * 4 and runs[0]["verified"] is True
    assert points[3]["iteration_ms"] == pytest.approx(mean(row["iteration_ms"] for row in runs[6:]))


def test_refusals_are_exceptions_and_warnings_are_warnings(tmp_path):
    path = saved(tmp_path, SCENARIO)
    with pytest.raises(triode.InputError, match="did you mean 'policy'"):
        triode.sim(path, set={"job.polcy": "wait"})
    with pytest.raises(triode.InputError, match="a list of values"):
        triode.sweep(path, vary={"job.policy": "wait"})
    with pytest.warns(triode.ScenarioWarning, match="planner.trees is idle"):
        triode.sim(path, set={"planner.trees": "inmnt"})
    with pytest.warns(triode.ScenarioWarning, match="1 of the 2 rows"):
        rows = triode.sweep(path, vary={"job.window": [4, -1]}, per="run")
    assert [(row["job.window"], row["status"]) for row in rows] == [(4, "ok"), (-1, "failed")]
