"""What users stored still opens. The files in tests/formats are never edited."""

import shutil

import pytest
from command import ROOT, report_of, triode

FORMATS = ROOT / "tests" / "formats"


def test_a_scenario_and_its_trace():
    report = report_of(triode("sim", "--json", FORMATS / "scenario-v1.toml"))
    first, second = report["jobs"]
    assert (first["root"], first["partials"], first["iterations"]) == ("store", ["leaf1"], 12)
    assert [rank["host"] for rank in first["ranks"]] == ["h1", "h5", "h2", "h6"]
    assert first["verified"] and first["ranks"][3]["crashed"] and report["traffic"][0]["sent"] > 0
    assert second["root"] == "spine2"
    assert second["each_iteration_ms"][:2] == pytest.approx([30, 11], abs=0.1)


def test_a_switch_in_a_fabric():
    report = report_of(triode("replay", "--json", "--linger=1ms", "-c",
                              FORMATS / "switch-v1-fabric.toml"))
    assert [job["id"] for job in report["jobs"]] == [1]
    assert [(each["id"], each["parent"], each["slots"]) for each in report["partials"]] == [
        (2, "10.0.2.254", 16)]


def test_a_switch_with_a_model():
    report = report_of(triode("replay", "--json", "--linger=1ms", "-c",
                              FORMATS / "switch-v1-lightning.toml"))
    assert report["program"] == "lightning"


def test_a_scenario_of_requests():
    chain, model = report_of(triode("sim", "--json", FORMATS / "scenario-v1-requests.toml"))[
        "requests"]
    assert [step["site"] for step in chain["chain"]] == ["leaf1/spine1", "leaf1/spine1", "h4"]
    assert [(flow["received"], flow["verified"]) for flow in (chain, model)] == [
        (5, True), (3, True)]


def test_a_serving_study():
    report = report_of(triode("serving", "--json", FORMATS / "serving-v1.toml"))
    assert report["models"][0]["multiplications"] == 2 * 27 * 800 + 3 * 12 * 24
    assert [point["serve_ms"]["p50"] > 1 for point in report["points"]] == [False, True] * 2


def test_a_plan():
    report = report_of(triode("sim", "--json", FORMATS / "plan-v1.toml",
                              "--plan", FORMATS / "plan-v1.json"))
    job, = report["jobs"]
    assert job["verified"] and (job["root"], job["partials"], job["window"]) == ("A", ["B"], 16)


def test_a_sweeps_results(tmp_path):
    shutil.unpack_archive(FORMATS / "results-v1.tar.gz", tmp_path)
    assert report_of(triode("plot", "--json", tmp_path / "results"))["warnings"] == []
    for scenario in (tmp_path / "results" / "runs").glob("*.toml"):
        assert report_of(triode("sim", "--json", scenario))["jobs"][0]["verified"]
